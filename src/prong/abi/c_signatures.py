"""The signature of a callback, such as `f64(f64)`, and the C function that it stands for."""

import ctypes
import re
from typing import Any, NamedTuple

import numpy as np

from prong.abi.declarations import DTYPES, ArrayType
from prong.abi.results import Recipe, Scalar
from prong.abi.structures import DType

_PARAMETER = re.compile(r"(?P<star>\*)?(?P<type>\w+)(?:(?P<pointer>\*)|\[(?P<extent>:|\d+)\])?")
_FORMS = "write it as 'f64(f64)', 'f64(f64[:])', 'f64(*f64)' or 'i32(f64*, i64, void*)'"
NUMBER, ARRAY, POINTER, STARRED = "number", "array", "pointer", "starred"


class intptr_t(ctypes.c_ssize_t):
    """SciPy knows a type by its name, and has this one on every platform."""


# On Windows, that of `ctypes` is called `long`.
_C_INT: Any = type("int", (ctypes.c_int,), {"_check_retval_": staticmethod(lambda result: result.value)})
_BY_VALUE: dict[DType, Any] = {np.dtype(np.int32): _C_INT, np.dtype(np.int64): intptr_t}


class Parameter(NamedTuple):
    form: str
    dtype: DType
    extent: int | None = None

    @property
    def declared(self) -> Any:
        """What the function is compiled for. Numbers are Python's, as SciPy passes them to a Python function."""
        if self.form in (ARRAY, POINTER):
            return ArrayType(self.dtype, (self.extent,))
        if self.dtype == np.int64:
            return 2**62
        if self.dtype == np.uint32:
            return 2**32
        number = self.dtype.type(1)
        return number if self.dtype in (np.float32, np.uint64) else number.item()


class Signature(NamedTuple):
    result: DType | None
    parameters: tuple[Parameter, ...]

    @property
    def gives_status(self) -> bool:
        """As for `scipy.ndimage`: the result goes through a pointer, a `void *` follows, and 0 is a failure."""
        return any(parameter.form == ARRAY for parameter in self.parameters)

    def can_return(self, recipe: Recipe) -> bool:
        if self.result is None or not isinstance(recipe, Scalar):
            return self.result is None
        return np.dtype(recipe.cls).kind in ("biuf" if self.result.kind == "f" else "biu")

    @property
    def prototype(self) -> Any:
        takes: list[Any] = []
        for form, dtype, _ in self.parameters:
            element = ctypes.c_void_p if dtype is _ADDRESS else np.ctypeslib.as_ctypes_type(dtype)
            pointer = ctypes.POINTER(element)
            forms: dict[str, list[Any]] = {
                NUMBER: [element if dtype is _ADDRESS else _BY_VALUE.get(dtype, element)],
                ARRAY: [pointer, intptr_t],
                POINTER: [pointer],
                STARRED: [_C_INT, pointer],
            }
            takes += forms[form]
        gives: Any = None if self.result is None else np.ctypeslib.as_ctypes_type(self.result)
        if self.gives_status:
            # So that a call from Python raises the exception that it sets.
            return ctypes.PYFUNCTYPE(_C_INT, *takes, *([ctypes.POINTER(gives)] if gives else []), ctypes.c_void_p)
        return ctypes.CFUNCTYPE(_C_INT if self.result == np.int32 else gives, *takes)


_ADDRESS = np.dtype(np.int64, metadata={"c": "void *"})


def parse(text: str) -> Signature:
    if not isinstance(text, str):
        raise TypeError(f"a callback's signature is a string, not {type(text).__name__}: {_FORMS}")
    whole = re.fullmatch(r"(\w+)\((.*)\)", "".join(text.split()))
    parts = [_PARAMETER.fullmatch(part) for part in whole[2].split(",")] if whole and whole[2] else []
    if not whole or not all(parts):
        raise ValueError(f"{text!r} is no signature: {_FORMS}")
    parameters = tuple(_parameter(part, text) for part in parts if part)
    if len(parameters) > 1 and any(parameter.form == STARRED for parameter in parameters):
        raise ValueError(f"in {text!r}, a parameter that begins with `*` must be the only one")
    return Signature(None if whole[1] == "void" else _dtype(whole[1], text), parameters)


def _parameter(part: re.Match[str], text: str) -> Parameter:
    if part[0] == "void*":
        return Parameter(NUMBER, _ADDRESS)
    if part["star"] and (part["pointer"] or part["extent"]):
        raise ValueError(f"{text!r} is no signature: {_FORMS}")
    form = STARRED if part["star"] else POINTER if part["pointer"] else ARRAY if part["extent"] else NUMBER
    return Parameter(form, _dtype(part["type"], text), int(part["extent"]) if (part["extent"] or ":") != ":" else None)


def _dtype(name: str, text: str) -> DType:
    if name not in DTYPES or DTYPES[name].kind == "c" or DTYPES[name] == np.float16:
        raise ValueError(
            f"`{name}` in {text!r} is no type that C passes: use f64, f32, bool, or i8 to i64 and u8 to u64"
        )
    return DTYPES[name]
