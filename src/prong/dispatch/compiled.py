"""What `prong.jit` gives: a function that runs compiled code, shows that code, and can be pickled."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, SupportsIndex, TypeVar, cast, overload

from prong.abi import references
from prong.abi.artifact import Form
from prong.cache import policy
from prong.dispatch import pickling, source_transfer, wrappers
from prong.dispatch.calls import Call
from prong.dispatch.selection import Match, Selector
from prong.dispatch.settings import ScheduleOption, Settings, check_option
from prong.dispatch.variant_loader import VariantLoader
from prong.errors import DeviceError
from prong.target import locks

if TYPE_CHECKING:
    from prong.compiler.report import Report
    from prong.dispatch.native_entries import Chain

P = ParamSpec("P")
R = TypeVar("R")


class Compiled(Generic[P, R]):
    """A function that is compiled for each combination of argument types that it is called with."""

    # Python finds `__call__` on the class. As a slot it gives each instance its own, with no Python frame on the way.
    # The others are slots so that `functools.wraps` does not copy them to a wrapper.
    __slots__ = (
        "__call__",
        "__dict__",
        "__weakref__",
        "_chain",
        "_function",
        "_loader",
        "_own_payload",
        "_selector",
        "_settings",
        "py_func",
    )  # fmt: skip
    __call__: Callable[P, R]

    def __init__(self, target: Callable[P, R], settings: Settings) -> None:
        self.py_func: Callable[P, R] = references.uncompiled(target)
        self._function, self._settings = wrappers.function_for(self.py_func), settings
        functools.update_wrapper(self, self._function)
        self.__wrapped__, self.__doc__ = self.py_func, self.py_func.__doc__
        self._loader = VariantLoader(self._function, settings, source_transfer.text_of(self._function))
        self._selector = Selector(self._loader)
        self._chain: Chain | None = None
        self._own_payload: pickling.PicklePayload | None = None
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
        state = target, self._settings, source_transfer.to_send(function, self._loader.source_text)
        if found is not self:
            return pickling.owner_or_blank, (None, Compiled), state
        if int(protocol) < 4:  # which brought dotted names
            return function.__qualname__
        self._payload.pack(state)
        return pickling.owner_or_blank, (self._payload.label, Compiled), self._payload.contents

    def __setstate__(self, state: Any) -> None:
        if not hasattr(self, "py_func"):  # else it was found by its name
            target, settings, texts = state() if callable(state) else state
            Compiled.__init__(self, target, settings)
            source_transfer.receive(self._function, texts)
            self._loader.source_text = source_transfer.text_of(self._function)

    @property
    def _payload(self) -> pickling.PicklePayload:
        if self._own_payload is None:
            with locks.COMPILING:
                name = self._function.__module__, self._function.__qualname__
                self._own_payload = self._own_payload or pickling.PicklePayload(self, *name)
        return self._own_payload

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.py_func)

    def _call_in_python(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with policy.wanting(self._settings.cache):
            return self._run(args, kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
        call, match = self._selector.resolve(args, kwargs)
        from prong.runtime import workspace

        scratch = workspace.borrow()
        try:
            if scratch.grow(match.arena_bytes):
                self._add_entry(call, match, len(args), tuple(kwargs))
                with suppress(workspace.ArenaRefused):
                    return cast(R, match.variant.run(match.leaves, match.values, scratch, call.threads))
            # The arena covers arrays that this call may never make, so let each fail where it is made.
            match = self._selector.find(call, uses_arena=False)
            if not scratch.grow(match.arena_bytes):
                raise MemoryError(f"Unable to allocate {match.arena_bytes} bytes for copies of the arrays on the GPU")
            return cast(R, match.variant.run(match.leaves, match.values, scratch, call.threads))
        finally:
            workspace.give_back(scratch)

    def _add_entry(self, call: Call, match: Match, positional: int, keywords: tuple[str, ...]) -> None:
        variant = match.variant
        has_any_extents = call.extents is not None and not variant.specializes
        form = Form(call.key, positional, keywords, None if has_any_extents else call.extents, has_any_extents)
        chain, arrays = self._chain or self._new_chain(), match.arrays
        if chain.lacks(variant, form, arrays):
            with locks.COMPILING:
                self.__call__ = chain.add(variant, form, lambda: self._loader.entry(variant, form, arrays))

    def _new_chain(self) -> Chain:
        with locks.COMPILING:  # so that no fork lands in the middle of the import
            from prong.dispatch.native_entries import Chain

            self._chain = self._chain or Chain(self._call_in_python)
            return self._chain

    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Report:
        """A report on the code for these arguments. It compiles and does not run."""
        from prong.compiler.report import Report
        from prong.dispatch.native_entries import why_no_entry

        with policy.wanting(self._settings.cache):
            call, match = self._selector.resolve(args, kwargs)
            self._add_entry(call, match, len(args), tuple(kwargs))  # so that the call has nothing left to compile
        why = why_no_entry(match.variant, match.arrays) if match.variant.artifact.conditions else None
        remarks = [f"each call is tested in Python, which costs some microseconds, because {why}"] if why else []
        return Report(self._loader.compilation(call, match.variant), match.arena_bytes, remarks)

    def tune(self, *args: Any, seconds: float = 30, **kwargs: Any) -> Report:
        """Time other schedules on copies of the arguments, keep the fastest for such calls, and report on it."""
        from prong.dispatch.tuning import Tuner

        if isinstance(seconds, bool) or not isinstance(seconds, Real) or not seconds >= 0:
            raise ValueError(f"seconds must be a number that is not negative, not {seconds!r}")
        with policy.wanting(self._settings.cache):
            call, match = self._selector.resolve(args, kwargs)
            if (best := Tuner(self._loader, call, match.variant).tune(seconds)) is not match.variant:
                with locks.COMPILING:
                    self._loader.keep(call, best)
                    self._selector.replace(call, match.variant, best)
                    self._chain, self.__call__ = None, self._call_in_python
        return self.explain(*args, **kwargs)

    def ir(self, *args: Any, after: str | None = None, **kwargs: Any) -> str:
        """The IR as text, after the pass named or at the end."""
        call, match = self._selector.resolve(args, kwargs)
        return self._loader.ir(call, match.variant, after)

    def source(self, *args: Any, kind: str = "llvm", **kwargs: Any) -> str:
        """The host's code as `"llvm"`, before LLVM has optimized it, or `"asm"`; the kernels as `"cuda"` or `"ptx"`."""
        from prong.runtime.cuda.nvrtc import ptx
        from prong.target.llvm import assembly

        check_option("kind", kind, ("llvm", "asm", "cuda", "ptx"))
        call, match = self._selector.resolve(args, kwargs)
        module = self._loader.compilation(call, match.variant).module
        if kind in ("llvm", "asm"):
            texts = (part.text if kind == "llvm" else assembly(part.text, part.target) for part in module.with_kernels)
            return "\n".join(f"{';' if kind == 'llvm' else '#'} module\n{text}" for text in texts)
        if module.cuda is None:
            raise DeviceError(f'there is no {kind} source, since nothing runs on the GPU: compile with device="cuda"')
        return module.cuda if kind == "cuda" else ptx(module.cuda)


@overload
def jit(
    function: Callable[P, R],
    /,
    schedule: ScheduleOption = ...,
    device: str = ...,
    fp: str | None = ...,
    cache: bool = ...,
) -> Compiled[P, R]: ...
@overload
def jit(
    *, schedule: ScheduleOption = ..., device: str = ..., fp: str | None = ..., cache: bool = ...
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None,
    /,
    schedule: ScheduleOption = None,
    device: str = "cpu",
    fp: str | None = None,
    cache: bool = True,
) -> Any:
    """Compile `function` as it is. See docs/api.md for the options."""
    settings = Settings(schedule, device, fp, cache)
    settings.check()
    if function is None:
        return functools.partial(jit, **settings._asdict())
    if type(function) in (staticmethod, classmethod):
        return type(function)(Compiled(function.__func__, settings))
    return Compiled(function, settings)
