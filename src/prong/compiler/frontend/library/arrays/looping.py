"""NumPy's ways of running a Python function, or a loop's body, for each element."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import checked_shape
from prong.compiler.frontend.library.common.arguments import as_dtype, as_stored_array
from prong.compiler.frontend.library.common.axes import as_indices, integer_tuple, items_of
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing.laying_out import as_gufunc_result
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import Method, Static, StaticTuple, Value
from prong.compiler.ir import fold
from prong.compiler.ir.function import unravel
from prong.compiler.ir.nodes import Node


@primitive(np.ndindex)
def ndindex(context: Context, *shape: Value) -> Value:
    extents = as_indices(context, shape[0] if len(shape) == 1 else StaticTuple(shape))
    count = fold.product(checked_shape(context, extents, np.dtype(bool)))
    return SizedIterable(count, lambda k: integer_tuple(unravel(k, extents)), is_iterator=True)


@primitive(np.ndenumerate)
def ndenumerate(context: Context, arr: Value) -> Value:
    array = as_stored_array(context, arr)

    def item(k: Node) -> Value:
        index = unravel(k, array.shape)
        return StaticTuple((integer_tuple(index), arrays.read_element(context, array, index)))

    return SizedIterable(fold.product(array.shape), item, (array,), is_iterator=True)


@composite(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    lanes = np.moveaxis(arr, axis, -1)
    others = lanes.shape[:-1]
    if 0 in others:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    origin = (0,) * len(others)
    first = np.asarray(func1d(lanes[origin], *args, **kwargs))
    results = np.empty(others + first.shape, first.dtype)
    results[origin] = first
    for index in np.ndindex(others):
        if index != origin:
            results[index] = func1d(lanes[index], *args, **kwargs)
    own = tuple(k for k, _ in enumerate(first.shape))
    return np.moveaxis(results, [len(others) + k for k in own], [axis % lanes.ndim + k for k in own])


@primitive(np.vectorize, note="The function returns one number, and gets its arguments by position.")
def vectorize(context: Context, pyfunc: Value, otypes: Value = NONE) -> Value:
    """An instance that was made outside compiled code comes here too."""
    first, *others = items_of(otypes)
    if others or (isinstance(otypes, Static) and isinstance(otypes.held, str) and len(otypes.held) > 1):
        context.refuse("`otypes` of `np.vectorize` must be one dtype", fix="write a loop")
    dtype = NONE if is_none(otypes) else Static(as_dtype(context, first))
    return Method(dtype, Method(pyfunc, Static(_vectorized)))


def _vectorized(function: Any, dtype: Any, *args: Any) -> Any:
    """The function sees Python numbers, but for a trial on the first elements, which decides the dtype."""
    operands = np.broadcast_arrays(*args)
    lines = [operand.flatten() for operand in operands]
    if dtype is None:
        if lines[0].size == 0:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        dtype = np.asarray(function(*[line[0] for line in lines])).dtype
    results = np.empty_like(operands[0], dtype, shape=lines[0].size)
    for k in range(len(results)):
        results[k] = function(*[line[k].item() for line in lines])
    return as_gufunc_result(results.reshape(operands[0].shape), 0, *[(operand, 0) for operand in operands])


@composite(np.s_, note="It is indexed.")
def index_expression(key: Any, /) -> Any:
    return key
