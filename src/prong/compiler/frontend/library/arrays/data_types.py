"""Questions about types, which are all answered at compile time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_casting, as_dtype, dtype_of, promoted
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Static, Value
from prong.compiler.frontend.values.views import Array

_SAFE = Static("safe")


def _register_description(function: Callable[[Any], object]) -> None:
    @primitive(function)
    def describe(context: Context, dtype: Value) -> Value:
        takes_numbers = function is not np.dtype and isinstance(dtype, Number)
        try:
            return Static(function(dtype_of(context, dtype) if takes_numbers else as_dtype(context, dtype)))
        except ValueError as error:
            context.fail_like(error)


for _function in (np.dtype, np.finfo, np.iinfo):
    _register_description(_function)


@primitive(np.result_type)
def result_type(context: Context, *arrays_and_dtypes: Value) -> Value:
    if not arrays_and_dtypes:
        context.fail(ValueError, "at least one array or dtype is required")
    return Static(promoted(context, arrays_and_dtypes))


@primitive(np.promote_types)
def promote_types(context: Context, type1: Value, type2: Value, /) -> Value:
    return Static(np.promote_types(as_dtype(context, type1), as_dtype(context, type2)))


@primitive(np.can_cast)
def can_cast(context: Context, from_: Value, to: Value, casting: Value = _SAFE) -> Value:
    is_typed = isinstance(from_, Array) or (isinstance(from_, Number) and not from_.kind.weak)
    source = dtype_of(context, from_) if is_typed else as_dtype(context, from_)
    return boolean(np.can_cast(source, as_dtype(context, to), as_casting(context, casting)))


@primitive(np.issubdtype)
def issubdtype(context: Context, arg1: Value, arg2: Value) -> Value:
    if not (isinstance(arg1, Static) and isinstance(arg2, Static)):
        context.refuse("the arguments of `np.issubdtype` must be dtypes", fix="pass the array's `.dtype`")
    try:
        return boolean(bool(np.issubdtype(arg1.held, arg2.held)))
    except TypeError as error:
        context.fail_like(error)


@primitive(np.iscomplexobj)
def iscomplexobj(context: Context, x: Value) -> Value:
    return boolean(dtype_of(context, x).kind == "c")


@primitive(np.isrealobj)
def isrealobj(context: Context, x: Value) -> Value:
    return boolean(dtype_of(context, x).kind != "c")


@primitive(np.isscalar)
def isscalar(context: Context, element: Value) -> Value:
    return boolean(np.isscalar(element.held) if isinstance(element, Static) else isinstance(element, Number | Mixed))
