"""Find the routines of `abi/routines` in this process, for compiled code and for the IR's interpreter."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

from prong.abi.routines.table import ROUTINES, SYMBOL_PREFIX, Convention, Parameter, Routine
from prong.runtime import blas, ufunc_loops, ziggurat

_C_TYPES: dict[str, Any] = {
    "in": ctypes.c_void_p,
    "out": ctypes.c_void_p,
    "i8": ctypes.c_int8,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "&c64": ctypes.c_float * 2,
    "&c128": ctypes.c_double * 2,
}


def symbols(declared: Iterable[str]) -> dict[str, int]:
    """The addresses of the routines among the names that a module declares."""
    wanted = [name for name in declared if name.startswith(SYMBOL_PREFIX)]
    return {name: _address_of(ROUTINES[name.removeprefix(SYMBOL_PREFIX)]) for name in wanted} | ziggurat.symbols(wanted)


def _address_of(routine: Routine) -> int:
    return blas.address_of(routine.locate) if isinstance(routine.locate, str) else routine.locate()


def run(routine: Routine, operands: Sequence[int | float]) -> float | None:
    """Call it from Python, with addresses for its pointers."""
    supplied = iter(operands)
    values = [_passed(p, next(supplied)) if p.fixed is None else p.fixed for p in routine.parameters]
    if routine.convention is Convention.PYTHON:
        words = (ctypes.c_int64 * len(values))(*values)
        ctypes.cast(_address_of(routine), ctypes.py_object).value(ctypes.addressof(words))
        return 1
    if routine.convention in (Convention.GUFUNC, Convention.FOURIER):
        call = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
        words = (ctypes.c_int64 * len(values))(*values)
        wrapper = ufunc_loops.wrappers()[f"prong_call_{routine.convention.name.lower()}"]
        return int(call(wrapper)(_address_of(routine), words))
    make = ctypes.PYFUNCTYPE if routine.convention is Convention.CPYTHON else ctypes.CFUNCTYPE
    prototype = make(_C_TYPES.get(routine.returns or ""), *(_C_TYPES[p.kind] for p in routine.parameters))
    result: float | None = prototype(_address_of(routine))(*values)
    return result


def _passed(parameter: Parameter, number: int | float) -> Any:
    return _C_TYPES[parameter.kind](number) if parameter.is_complex else number
