"""The native routines that the IR's `native` intrinsic can call: where each one is, and its C signature.

A routine must be safe to call from several threads at once without the GIL, and must keep none of its pointers.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from prong.runtime import blas

SYMBOL_PREFIX = "prong_native_"

_C_TYPES: dict[str, Any] = {
    "in": ctypes.c_void_p,
    "out": ctypes.c_void_p,
    "i8": ctypes.c_int8,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
}


class Parameter(NamedTuple):
    """`kind` is a scalar type, `in` for a pointer that is only read, or `out` for one that may be written too."""

    kind: str
    name: str

    @property
    def is_pointer(self) -> bool:
        return self.kind in ("in", "out")

    @property
    def is_float(self) -> bool:
        return self.kind in ("f32", "f64")

    @property
    def fixed(self) -> int | None:
        """A number in place of the name is always passed, and is no operand of the call."""
        return int(self.name) if self.name.isdigit() else None


@dataclass(frozen=True)
class Routine:
    locate: Callable[[], int]  # gives its address; called only when code that needs it is linked
    signature: str  # such as "i32 102, i32 n, out a"
    returns: str | None = None  # an integer type
    work: str = ""  # the parameters whose product, times `cycles`, is about what a call costs
    cycles: float = 1.0

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(*text.split()) for text in self.signature.split(","))

    @cached_property
    def operands(self) -> tuple[Parameter, ...]:
        """The parameters that a call supplies."""
        return tuple(parameter for parameter in self.parameters if parameter.fixed is None)

    def run(self, operands: Sequence[int | float]) -> int | None:
        """Call it from Python, with addresses for its pointers."""
        supplied = iter(operands)
        prototype = ctypes.CFUNCTYPE(_C_TYPES.get(self.returns or ""), *(_C_TYPES[p.kind] for p in self.parameters))
        result: int | None = prototype(self.locate())(
            *(next(supplied) if parameter.fixed is None else parameter.fixed for parameter in self.parameters)
        )
        return result


def _lapack(name: str, signature: str, work: str) -> Routine:
    """Through LAPACKE, on column-major matrices, which it passes straight on. It returns LAPACK's `info`."""
    return Routine(partial(blas.address_of, f"scipy_LAPACKE_{name}"), f"i32 102, {signature}", "i32", work)


ROUTINES: dict[str, Routine] = {
    "dgetrf": _lapack("dgetrf_work", "i32 m, i32 n, out a, i32 lda, out pivots", "m n n"),
}


def symbols(declared: Iterable[str]) -> dict[str, int]:
    """The addresses of the routines among the names that a module declares."""
    wanted = (name for name in declared if name.startswith(SYMBOL_PREFIX))
    return {name: ROUTINES[name.removeprefix(SYMBOL_PREFIX)].locate() for name in wanted}
