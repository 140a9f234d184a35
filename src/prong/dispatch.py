"""`prong.jit`: find the variant that serves a call, or load one from the disk cache, or compile one.

The compiler is imported only in the last case.
This is the one definition of which code serves a call. Each call that comes this way leaves a native entry behind,
which takes later calls of the same form.
"""

from __future__ import annotations

import functools
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, ParamSpec, SupportsIndex, TypeVar, cast, overload

import numpy as np

from prong import pickling, places, shipping, signature, sources, wrappers
from prong.cache import policy
from prong.errors import CompileError, DeviceError, Span
from prong.runtime.threads import get_num_threads
from prong.variant import EntryImage, Form, Variant

if TYPE_CHECKING:
    from prong.entry.chain import Chain
    from prong.frontend.stager import Request
    from prong.persistence.shelf import Stored
    from prong.pipeline import Compilation, Options
    from prong.report import Report

P = ParamSpec("P")
R = TypeVar("R")
ScheduleOption = Callable[[Any], object] | Literal["none"] | None

_MOST_SPECULATIONS = 4  # for one signature; then a general variant serves
_MOST_SPECIALIZATIONS = 4  # sets of small extents, for one signature
_MOST_VARIANTS = 64  # for one signature, and signatures for one function; the oldest is dropped

_compiling = threading.RLock()


def _renew_lock() -> None:
    global _compiling
    _compiling = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Settings(NamedTuple):
    """The options of `jit`."""

    schedule: ScheduleOption
    device: str
    fp: str
    cache: bool


@dataclass(eq=False)
class _Variant(Variant):
    stored: Stored | None  # where it is in the disk cache
    compilation: Compilation | None  # None if it came from there


@dataclass
class _Family:
    """The variants for one signature, by their small extents."""

    variants: dict[tuple[int, ...] | None, list[_Variant]] = field(default_factory=dict)
    without_arena: list[_Variant] = field(default_factory=list)
    needs_whole_closures: bool = False  # so another family serves its calls

    def bucket_for(self, extents: tuple[int, ...] | None) -> tuple[int, ...] | None:
        """These extents, if they have or can get variants of their own."""
        is_full = sum(key is not None for key in self.variants) >= _MOST_SPECIALIZATIONS
        return None if is_full and extents not in self.variants else extents


class _Match(NamedTuple):
    variant: _Variant
    leaves: list[Any]
    values: list[Any]
    arena_bytes: int


class _Call(NamedTuple):
    arguments: tuple[Any, ...]  # one for each parameter
    key: signature.Key
    leaves: list[Any]
    extents: tuple[int, ...] | None
    threads: int
    opens_closures: bool


class Compiled(Generic[P, R]):
    """A function that is compiled for each combination of argument types that it is called with."""

    # Python finds `__call__` on the class. As a slot it gives each instance its own, with no Python frame on the way.
    # The others are slots so that `functools.wraps` does not copy them to a wrapper.
    __slots__ = (
        "__call__", "__dict__", "__weakref__", "_chain", "_families", "_function", "_own_parcel", "_settings",
        "_source_text", "py_func",
    )  # fmt: skip
    __call__: Callable[P, R]

    def __init__(self, target: Callable[P, R], settings: Settings) -> None:
        self.py_func: Callable[P, R] = places.uncompiled(target)
        self._function, self._settings = wrappers.function_for(self.py_func), settings
        functools.update_wrapper(self, self._function)
        self.__wrapped__, self.__doc__ = self.py_func, self.py_func.__doc__
        self._families: dict[signature.Key, _Family] = {}
        self._source_text = shipping.text_of(self._function)
        self._chain: Chain | None = None
        self._own_parcel: pickling.Parcel | None = None
        self.__call__ = self._call_in_python

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """Only a plain function becomes a method."""
        return self if instance is None or self.py_func is not self._function else MethodType(self, instance)

    def __copy__(self) -> Compiled[P, R]:
        return self

    def __deepcopy__(self, memo: object) -> Compiled[P, R]:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Machine code is not pickled. A decorated function goes by its name wherever a plain one would."""
        function, target = self._function, self.py_func
        found = pickling.named(function.__module__, function.__qualname__)
        if isinstance(found, Compiled) and found is not self and found.py_func is target:
            target = found  # the plain function has lost its name to that one
        state = target, self._settings, shipping.to_send(function, self._text_of)
        if found is not self:
            return pickling.owner_or_blank, (None, Compiled), state
        if int(protocol) < 4:  # which brought dotted names
            return function.__qualname__
        self._parcel.pack(state)
        return pickling.owner_or_blank, (self._parcel.label, Compiled), self._parcel.contents

    def _text_of(self, function: FunctionType) -> str:
        """Where `linecache` has none, as under `python -c`, the front end searches."""
        if text := self._source_text if function is self._function else shipping.text_of(function):
            return text
        from prong.frontend.source import definition_of

        try:
            line = definition_of(function).lineno
        except CompileError:
            return ""
        return sources.text_of(function.__code__.co_filename, line, function.__code__.co_name)

    def __setstate__(self, state: Any) -> None:
        if not hasattr(self, "py_func"):  # else it was found by its name
            target, settings, texts = state() if callable(state) else state
            Compiled.__init__(self, target, settings)
            shipping.receive(self._function, texts)
            self._source_text = self._source_text or shipping.text_of(self._function)

    @property
    def _parcel(self) -> pickling.Parcel:
        if self._own_parcel is None:
            with _compiling:
                name = self._function.__module__, self._function.__qualname__
                self._own_parcel = self._own_parcel or pickling.Parcel(self, *name)
        return self._own_parcel

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.py_func)

    def _call_in_python(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with policy.wanting(self._settings.cache):
            return self._run(args, kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
        call, match = self._resolve(args, kwargs)
        from prong.runtime import workspace

        scratch = workspace.borrow()
        try:
            if scratch.grow(match.arena_bytes):
                self._add_entry(call, match, len(args), tuple(kwargs))
                with suppress(workspace.ArenaRefused):
                    return cast(R, match.variant.run(match.leaves, match.values, scratch, call.threads))
            # The arena covers arrays that this call may never make, so let each fail where it is made.
            match = self._find(call, uses_arena=False)
            if not scratch.grow(match.arena_bytes):
                raise MemoryError(f"Unable to allocate {match.arena_bytes} bytes for copies of the arrays on the GPU")
            return cast(R, match.variant.run(match.leaves, match.values, scratch, call.threads))
        finally:
            workspace.give_back(scratch)

    def _add_entry(self, call: _Call, match: _Match, positional: int, keywords: tuple[str, ...]) -> None:
        from prong.entry.chain import Chain

        has_any_extents = call.extents is not None and not match.variant.specializes
        form = Form(call.key, positional, keywords, None if has_any_extents else call.extents, has_any_extents)
        arrays = sum(isinstance(leaf, np.ndarray) for leaf in match.leaves)
        chain = self._chain = self._chain or Chain(self._call_in_python)
        variant = match.variant

        def build() -> EntryImage:
            from prong.entry.building import build_entry

            return build_entry(self._function, variant, form, arrays)

        if chain.lacks(variant, form, arrays):
            with _compiling:
                obtain = functools.partial(variant.stored.entry, form, build) if variant.stored else build
                self.__call__ = chain.add(variant, form, obtain)

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Report:
        """A report on the code for these arguments. It compiles and does not run."""
        from prong.report import Report

        with policy.wanting(self._settings.cache):
            call, match = self._resolve(args, kwargs)
            self._add_entry(call, match, len(args), tuple(kwargs))  # so that the call has nothing left to compile
        return Report(self._compilation(call, match.variant), match.arena_bytes)

    def ir(self, *args: Any, after: str | None = None, **kwargs: Any) -> str:
        """The IR as text, after the pass named or at the end."""
        from prong.pipeline import text_after

        call, (variant, *_) = self._resolve(args, kwargs)
        request = self._request(call, variant.speculates, variant.specializes)
        with _compiling:
            return text_after(after, request, self._options())

    def source(self, *args: Any, kind: str = "llvm", **kwargs: Any) -> str:
        """The host's code as `"llvm"`, before LLVM has optimized it, or `"asm"`; the kernels as `"cuda"` or `"ptx"`."""
        from prong.runtime.cuda.nvrtc import ptx
        from prong.runtime.machine import assembly

        _check_option("kind", kind, ("llvm", "asm", "cuda", "ptx"))
        call, match = self._resolve(args, kwargs)
        module = self._compilation(call, match.variant).module
        if kind in ("llvm", "asm"):
            return module.text() if kind == "llvm" else assembly(module.text())
        if module.cuda is None:
            raise DeviceError(f'there is no {kind} source, since nothing runs on the GPU: compile with device="cuda"')
        return module.cuda if kind == "cuda" else ptx(module.cuda)

    def _compilation(self, call: _Call, variant: _Variant) -> Compilation:
        from prong.translation import translate

        with _compiling:
            if variant.compilation is None:
                request = self._request(call, variant.speculates, variant.specializes)
                variant.compilation = translate(request, self._options())[0]
            return variant.compilation

    def _options(self, uses_arena: bool = True) -> Options:
        from prong.pipeline import Options

        return Options(self._settings.schedule, uses_arena)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        code = self._function.__code__
        if not kwargs and len(args) == code.co_argcount and not code.co_kwonlyargcount and not code.co_flags & 0x0C:
            return args
        bound = self._signature().bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = list(bound.arguments.values())
        if code.co_flags & inspect.CO_VARKEYWORDS:
            arguments[-1] = signature.Named(part for pair in arguments[-1].items() for part in pair)
        return tuple(arguments)

    def _signature(self) -> inspect.Signature:
        return places.parameters_of(self._function)

    def _request(self, call: _Call, speculates: bool, specializes: bool) -> Request:
        from prong.frontend.stager import Request

        named = dict(zip(self._signature().parameters, call.arguments, strict=True))
        _, device, fp, _ = self._settings
        return Request(
            self._function, named, fp, speculates, specializes, self._source_text, call.opens_closures, device
        )

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[_Call, _Match]:
        """Closures are taken apart, unless that leads to a refusal: the function may compare them, or return them."""
        call = self._describe(self._bind(args, kwargs), opens_closures=True)
        family = self._family_of(call)
        try:
            if not family.needs_whole_closures:
                return call, self._find(call)
        except CompileError:
            if self._describe(call.arguments, opens_closures=False).key == call.key:
                raise
        call = self._describe(call.arguments, opens_closures=False)
        match = self._find(call)
        family.needs_whole_closures = True
        return call, match

    def _family_of(self, call: _Call) -> _Family:
        return self._families.get(call.key) or self._families.setdefault(call.key, _Family())

    def _describe(self, arguments: tuple[Any, ...], opens_closures: bool) -> _Call:
        leaves: list[Any] = []
        try:
            key = tuple([signature.describe(argument, leaves, False, opens_closures) for argument in arguments])
        except CompileError:
            raise self._refusal_of(arguments) from None
        return _Call(arguments, key, leaves, signature.small_extents(leaves), get_num_threads(), opens_closures)

    def _find(self, call: _Call, uses_arena: bool = True) -> _Match:
        family = self._family_of(call)
        bucket = family.bucket_for(call.extents) if uses_arena else None
        variants = family.variants.setdefault(bucket, []) if uses_arena else family.without_arena
        if match := _first_match(variants, call):
            return match
        with _compiling, policy.wanting(self._settings.cache):
            return _first_match(variants, call) or self._add_variant(call, variants, bucket is not None, uses_arena)

    def _add_variant(self, call: _Call, variants: list[_Variant], specializes: bool, uses_arena: bool) -> _Match:
        # Small calls have their own allowance, so that edge cases cannot use up that of the calls where speed matters.
        leaves, is_large = call.leaves, signature.is_large(call.leaves)
        rivals = [v for v in variants if v.is_for_large_calls == is_large and v.leaves_if_current(leaves) is not None]
        variant = self._load_or_compile(call, len(rivals) < _MOST_SPECULATIONS, specializes, uses_arena)
        variants[:] = sorted([*variants[1 - _MOST_VARIANTS :], variant], key=lambda v: not v.speculates)
        for stale in list(self._families)[:-_MOST_VARIANTS]:
            del self._families[stale]
        match = _first_match([variant], call)
        if match is None:
            raise CompileError(f"a global that `{self._function.__name__}` reads changed while it was being compiled")
        return match

    def _load_or_compile(self, call: _Call, speculates: bool, specializes: bool, uses_arena: bool) -> _Variant:
        from prong.persistence.shelf import Shelf

        schedule, device, fp, _ = self._settings
        choices = device, fp, speculates, specializes and call.extents, uses_arena, call.opens_closures
        shelf = Shelf(self._function, call.arguments, call.key, schedule, choices)
        traits = speculates, specializes, signature.is_large(call.leaves)
        if found := shelf.find(call.leaves):
            return _Variant(found.blueprint, found.watches, *traits, found.stored, None)

        from prong.translation import findings_of, translate

        try:
            compilation, blueprint = translate(self._request(call, speculates, specializes), self._options(uses_arena))
        except CompileError as refusal:
            if hint := wrappers.hint_for(self._function):
                refusal.add_note(hint)
            raise
        stored = shelf.keep(blueprint, findings_of(compilation.staged), call.leaves) if shelf.is_usable else None
        return _Variant(blueprint, compilation.staged.watches, *traits, stored, compilation)

    def _refusal_of(self, arguments: tuple[Any, ...]) -> CompileError:
        code = self._function.__code__
        for name, argument in zip(self._signature().parameters, arguments, strict=True):
            try:
                signature.describe(argument, [])
            except CompileError as error:
                at = Span(code.co_filename, code.co_firstlineno, code.co_name)
                return CompileError(f"argument `{name}`: {error.summary}", at=at, fix=error.fix)
        raise AssertionError


def _first_match(variants: list[_Variant], call: _Call) -> _Match | None:
    for variant in variants:
        if not variant.serves_large_calls and signature.is_large(call.leaves):
            continue
        leaves = variant.leaves_if_current(call.leaves)
        if leaves is not None and (admitted := variant.admit(leaves, call.threads)):
            return _Match(variant, leaves, *admitted)
    return None


def _check_option(name: str, value: object, valid: tuple[object, ...], also: str = "") -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in valid):
        raise ValueError(f"{name}={value!r} is not valid: use {', '.join(map(repr, valid))}{also}")


@overload
def jit(
    function: Callable[P, R], /, schedule: ScheduleOption = ..., device: str = ..., fp: str = ..., cache: bool = ...
) -> Compiled[P, R]: ...
@overload
def jit(
    *, schedule: ScheduleOption = ..., device: str = ..., fp: str = ..., cache: bool = ...
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None,
    /,
    schedule: ScheduleOption = None,
    device: str = "cpu",
    fp: str = "reorder",
    cache: bool = True,
) -> Any:
    """Compile `function` as it is. See docs/api.md for the options."""
    _check_option("fp", fp, ("exact", "reorder", "fast"))
    _check_option("device", device, ("cpu", "cuda"))
    _check_option("cache", cache, (True, False))
    if not callable(schedule):
        _check_option("schedule", schedule, (None, "none"), " or a function of one argument")
    if function is None:
        return functools.partial(jit, schedule=schedule, device=device, fp=fp, cache=cache)
    settings = Settings(schedule, device, fp, cache)
    if type(function) in (staticmethod, classmethod):
        return type(function)(Compiled(function.__func__, settings))
    return Compiled(function, settings)
