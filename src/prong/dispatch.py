"""`prong.jit`: find the variant that serves a call, or compile one. The compiler is imported only then.

This is the one definition of which code serves a call. Each call that comes this way leaves a native entry behind,
which takes later calls of the same form.
"""

from __future__ import annotations

import functools
import inspect
import linecache
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, ParamSpec, TypeVar, overload

import numpy as np

from prong import signature
from prong.errors import CompileError, DeviceError, Span
from prong.runtime.threads import get_num_threads

if TYPE_CHECKING:
    from prong.entry.chain import Chain
    from prong.frontend.stager import Request
    from prong.report import Report
    from prong.variant import Variant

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


@dataclass
class _Family:
    """The variants for one signature, by their small extents."""

    variants: dict[tuple[int, ...] | None, list[Variant]] = field(default_factory=dict)
    without_arena: list[Variant] = field(default_factory=list)
    needs_whole_closures: bool = False  # so another family serves its calls

    def bucket_for(self, extents: tuple[int, ...] | None) -> tuple[int, ...] | None:
        """These extents, if they have or can get variants of their own."""
        is_full = sum(key is not None for key in self.variants) >= _MOST_SPECIALIZATIONS
        return None if is_full and extents not in self.variants else extents


class _Match(NamedTuple):
    variant: Variant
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
        "__call__", "__dict__", "__weakref__", "_chain", "_families", "_fp", "_function", "_schedule", "_source_text",
        "py_func",
    )  # fmt: skip
    __call__: Callable[P, R]

    def __init__(self, function: Callable[P, R], schedule: ScheduleOption, fp: str) -> None:
        assert isinstance(function, FunctionType)
        functools.update_wrapper(self, function)
        self.py_func: Callable[P, R] = function
        self._function, self._schedule, self._fp = function, schedule, fp
        self._families: dict[signature.Key, _Family] = {}
        self._source_text = "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))
        self._chain: Chain | None = None
        self.__call__ = self._call_in_python

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __deepcopy__(self, memo: object) -> Compiled[P, R]:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Machine code is not pickled. A decorated function goes by its name, as a plain one does."""
        name = self._function.__qualname__
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (Compiled, (self._function, self._schedule, self._fp))

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._function)

    def _call_in_python(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        call, match = self._resolve(args, kwargs)
        from prong.runtime import workspace

        scratch = workspace.borrow()
        try:
            if scratch.grow(match.arena_bytes):
                self._add_entry(call, match, len(args), tuple(kwargs))
            else:
                # The arena covers arrays that this call may never make, so let each fail where it is made.
                match = self._find(call, uses_arena=False)
            result: R = match.variant.run(match.leaves, match.values, scratch, call.threads)
            return result
        finally:
            workspace.give_back(scratch)

    def _add_entry(self, call: _Call, match: _Match, positional: int, keywords: tuple[str, ...]) -> None:
        from prong.entry.admission import Form
        from prong.entry.chain import Chain

        has_any_extents = call.extents is not None and not match.variant.specializes
        form = Form(call.key, positional, keywords, None if has_any_extents else call.extents, has_any_extents)
        arrays = sum(isinstance(leaf, np.ndarray) for leaf in match.leaves)
        chain = self._chain = self._chain or Chain(self._function, self._call_in_python)
        if chain.lacks(match.variant, form, arrays):
            with _compiling:
                self.__call__ = chain.add(match.variant, form, arrays)

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Report:
        """A report on the code for these arguments. It compiles and does not run."""
        from prong.report import Report

        call, match = self._resolve(args, kwargs)
        self._add_entry(call, match, len(args), tuple(kwargs))  # so that the call has nothing left to compile
        return Report(match.variant.compilation, match.arena_bytes)

    def ir(self, *args: Any, after: str | None = None, **kwargs: Any) -> str:
        """The IR as text, after the pass named or at the end."""
        from prong.pipeline import text_after

        call, (variant, *_) = self._resolve(args, kwargs)
        request = self._request(call, variant.speculates, variant.specializes)
        with _compiling:
            return text_after(after, request, variant.compilation.options)

    def source(self, *args: Any, kind: str = "llvm", **kwargs: Any) -> str:
        """The generated code: `"llvm"` before LLVM has optimized it, or `"asm"`."""
        from prong.runtime.machine import assembly

        if kind in ("cuda", "ptx"):
            raise DeviceError(f"there is no {kind} source: this version of Prong has no CUDA back end")
        _check_option("kind", kind, ("llvm", "asm"))
        text = self._resolve(args, kwargs)[1].variant.compilation.module.text()
        return text if kind == "llvm" else assembly(text)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        code = self._function.__code__
        if not kwargs and len(args) == code.co_argcount and not code.co_kwonlyargcount and not code.co_flags & 0x0C:
            return args
        bound = self._signature().bind(*args, **kwargs)
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._function, follow_wrapped=False)

    def _request(self, call: _Call, speculates: bool, specializes: bool) -> Request:
        from prong.frontend.stager import Request

        named = dict(zip(self._signature().parameters, call.arguments, strict=True))
        return Request(self._function, named, self._fp, speculates, specializes, self._source_text, call.opens_closures)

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
        with _compiling:
            return _first_match(variants, call) or self._compile(call, variants, bucket is not None, uses_arena)

    def _compile(self, call: _Call, variants: list[Variant], specializes: bool, uses_arena: bool) -> _Match:
        from prong.pipeline import Options
        from prong.variant import Variant

        # Small calls have their own allowance, so that edge cases cannot use up that of the calls where speed matters.
        leaves, is_large = call.leaves, signature.is_large(call.leaves)
        rivals = [v for v in variants if v.is_for_large_calls == is_large and v.leaves_if_current(leaves) is not None]
        request = self._request(call, len(rivals) < _MOST_SPECULATIONS, specializes)
        variant = Variant(request, Options(self._schedule, uses_arena), is_large)
        variants[:] = sorted([*variants[1 - _MOST_VARIANTS :], variant], key=lambda v: not v.speculates)
        for stale in list(self._families)[:-_MOST_VARIANTS]:
            del self._families[stale]
        match = _first_match([variant], call)
        if match is None:
            raise CompileError(f"a global that `{self._function.__name__}` reads changed while it was being compiled")
        return match

    def _refusal_of(self, arguments: tuple[Any, ...]) -> CompileError:
        code = self._function.__code__
        for name, argument in zip(self._signature().parameters, arguments, strict=True):
            try:
                signature.describe(argument, [])
            except CompileError as error:
                at = Span(code.co_filename, code.co_firstlineno, code.co_name)
                return CompileError(f"argument `{name}`: {error.summary}", at=at, fix=error.fix)
        raise AssertionError


def _first_match(variants: list[Variant], call: _Call) -> _Match | None:
    for variant in variants:
        if not variant.serves_large_calls and signature.is_large(call.leaves):
            continue
        leaves = variant.leaves_if_current(call.leaves)
        if leaves is not None and (admitted := variant.admit(leaves, call.threads)):
            return _Match(variant, leaves, *admitted)
    return None


def _check_option(name: str, value: object, valid: tuple[object, ...], also: str = "") -> None:
    if value not in valid:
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
    if device == "cuda":
        raise DeviceError('this version of Prong has no CUDA back end: use device="cpu"')
    if function is None:
        return functools.partial(jit, schedule=schedule, device=device, fp=fp, cache=cache)
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise TypeError(f"prong.jit takes a function defined in Python, not a {type(function).__name__}")
    return Compiled(function, schedule, fp)
