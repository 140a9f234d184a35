"""Products of vectors and tensors, other than `@` and `einsum`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import converted
from prong.compiler.frontend.library.common.arguments import as_array, as_stored_array, supported
from prong.compiler.frontend.library.common.axes import as_axis, as_rank, integers_of
from prong.compiler.frontend.library.common.installed_numpy import CROSS_TAKES_PLANE_VECTORS, installed
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing import reshaping
from prong.compiler.frontend.library.indexing.laying_out import as_gufunc_result
from prong.compiler.frontend.library.linalg.contraction import Factor, contract, iterated_layout, require_equal
from prong.compiler.frontend.library.python.iteration import unpack
from prong.compiler.frontend.library.ufuncs.ufunc_calls import call_ufunc
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_int
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, ONE, ZERO, Node, const
from prong.compiler.ir.types import F64

_TWO, _LAST = integer(2), integer(-1)


@composite(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(np.asarray(a).flatten()[:, None], np.asarray(b).flatten(), out=out)


@composite(np.linalg.outer)
def outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return outer(x1, x2)


@composite(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.asarray(a).flatten().conj() @ np.asarray(b).flatten()


@composite(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Any:
    return np.matmul(x1, x2)


@composite(np.trace, np.ndarray.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1, dtype, out)


@composite(np.linalg.trace)
def trace_of_each(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return trace(x, offset, -2, -1, dtype)


@composite(np.linalg.diagonal)
def diagonal_of_each(x: Any, /, *, offset: int = 0) -> Any:
    return np.diagonal(x, offset, -2, -1)


@composite(np.linalg.matrix_transpose)
def matrix_transpose(x: Any, /) -> Any:
    return np.matrix_transpose(x)


def _summed_over(
    context: Context, a: Array, b: Array, a_axes: Sequence[int], b_axes: Sequence[int]
) -> Array | Elementwise:
    """The other axes of `a`, then those of `b`."""
    left = [("a", axis) for axis in range(len(a.shape))]
    right = [("b", axis) for axis in range(len(b.shape))]
    for own, other in zip(a_axes, b_axes, strict=True):
        require_equal(context, a.shape[own], b.shape[other], "shape-mismatch for sum")
        right[other] = left[own]
    output = tuple(label for label in left + right if (label in left) != (label in right))
    dtype = supported(context, np.result_type(a.dtype, b.dtype))
    return contract(context, [Factor(a, tuple(left)), Factor(b, tuple(right))], output, dtype)


@primitive(np.tensordot, np.linalg.tensordot)
def tensordot(context: Context, a: Value, b: Value, axes: Value = _TWO) -> Value:
    operands = as_stored_array(context, a), as_stored_array(context, b)
    if isinstance(axes, StaticTuple) or (isinstance(axes, Array) and axes.shape):
        pair = [integers_of(context, side) for side in unpack(context, axes, 2)]
        sides = [[static_int(context, k, "an axis") for k in side] for side in pair]
    else:
        count = as_rank(context, axes, "`axes`")
        sides = [list(range(-count, 0)), list(range(count))]
    if len(sides[0]) != len(sides[1]):
        context.fail(ValueError, "shape-mismatch for sum")
    for side, operand in zip(sides, operands, strict=True):
        rank = len(operand.shape)
        if not all(-rank <= axis < rank for axis in side):
            context.fail(IndexError, "tuple index out of range")
        side[:] = [axis % rank for axis in side]
        if len(set(side)) < len(side):
            context.fail(ValueError, "duplicate axes are not allowed in tensordot")
    return arrays.stored(context, _summed_over(context, *operands, *sides))


@primitive(np.inner)
def inner(context: Context, a: Value, b: Value, /) -> Value:
    left, right = as_stored_array(context, a), as_stored_array(context, b)
    if not left.shape or not right.shape:
        return call_ufunc(context, np.multiply, [left, right])
    return _returned(context, _summed_over(context, left, right, [-1], [-1]))


def _returned(context: Context, result: Array | Elementwise) -> Value:
    return result if isinstance(result, Array) else arrays.result_of(context, result)


@primitive(np.vecdot, np.linalg.vecdot)
def vecdot(context: Context, x1: Value, x2: Value, /, *, axis: Value = _LAST) -> Value:
    def factor(operand: Value) -> Factor:
        array = as_stored_array(context, operand)
        if not array.shape:
            context.fail(ValueError, "vecdot: an operand does not have enough dimensions")
        labels: list[object] = list(range(1 - len(array.shape), 0))
        labels.insert(as_axis(context, axis, len(array.shape)), "sum")
        return Factor(array, tuple(labels))

    left, right = factor(x1), factor(x2)
    require_equal(context, left.extents["sum"], right.extents["sum"], "vecdot: the vectors differ in length")
    if left.array.dtype.kind == "c":
        left = replace(left, array=as_stored_array(context, call_ufunc(context, np.conjugate, [left.array])))
    output = tuple(range(1 - max(len(left.labels), len(right.labels)), 0))
    dtype = supported(context, np.result_type(left.array.dtype, right.array.dtype))
    layout = iterated_layout(context, [left, right], output, sorts_sums=False)
    return _returned(context, contract(context, [left, right], output, dtype, layout))


@composite(*installed("matvec"))  # from NumPy 2.2
def matvec(x1: Any, x2: Any, /) -> Any:
    if np.ndim(x1) < 2 or np.ndim(x2) < 1 or np.shape(x1)[-1] != np.shape(x2)[-1]:
        raise ValueError("the matrix and the vector do not match")
    return as_gufunc_result(np.einsum("...ij,...j->...i", x1, x2), 1, (x1, 2), (x2, 1))


@composite(*installed("vecmat"))  # from NumPy 2.2
def vecmat(x1: Any, x2: Any, /) -> Any:
    return matvec(np.asarray(x2).mT, np.asarray(x1).conj())


@primitive(np.kron)
def kron(context: Context, a: Value, b: Value) -> Value:
    left, right = as_stored_array(context, a), as_stored_array(context, b)
    if not left.shape or not right.shape:
        return call_ufunc(context, np.multiply, [left, b if not right.shape else right])
    rank = max(len(left.shape), len(right.shape))

    def spread(array: Array, side: int) -> Array:
        """Its axes in every other place, so that the product has each block's elements inside its position."""
        axes: list[tuple[Node, Index]] = [(ONE, array.no_step)] * (2 * rank)
        axes[2 * (rank - len(array.shape)) + side :: 2] = zip(array.shape, array.steps, strict=True)
        return array.with_axes((extent for extent, _ in axes), (step for _, step in axes))

    blocks = as_stored_array(context, call_ufunc(context, np.multiply, [spread(left, 0), spread(right, 1)]))
    shape = tuple(x * y for x, y in zip(blocks.shape[::2], blocks.shape[1::2], strict=True))
    return reshaping.reshaped(context, blocks, shape)


@primitive(np.cross)
def cross(
    context: Context,
    a: Value,
    b: Value,
    axisa: Value = _LAST,
    axisb: Value = _LAST,
    axisc: Value = _LAST,
    axis: Value = NONE,
) -> Value:
    if not is_none(axis):
        axisa = axisb = axisc = axis
    left, right = _vectors(context, a, axisa), _vectors(context, b, axisb)
    dtype = supported(context, np.result_type(left.dtype, right.dtype))
    if dtype.kind == "b":
        context.fail(TypeError, "numpy boolean subtract, the `-` operator, is not supported")
    first, second = ([converted(context, part, dtype) for part in _components(context, v)] for v in (left, right))

    def component(i: int, j: int) -> Elementwise:
        """A vector in the plane has no third term at all, where a zero would turn an infinity into NaN."""
        plus, minus = (
            [call_ufunc(context, np.multiply, [first[p], second[q]])] if p < len(first) and q < len(second) else []
            for p, q in ((i, j), (j, i))
        )
        ufunc = np.subtract if plus and minus else np.positive if plus else np.negative
        return arrays.elements_of(context, as_array(context, call_ufunc(context, ufunc, plus + minus)))

    if len(first) == len(second) == 2:
        return arrays.store_in_c_order(context, component(0, 1))
    position = as_axis(context, axisc, max(len(left.shape), len(right.shape)))
    product = arrays.store(context, _interleaved(context, [component(1, 2), component(2, 0), component(0, 1)]))
    order = list(range(len(product.shape) - 1))
    order.insert(position, len(order))
    return product.transposed(order)


def _vectors(context: Context, value: Value, axis: Value) -> Array:
    """With their components along the first axis."""
    array = as_stored_array(context, value)
    if not array.shape:
        context.fail(ValueError, "At least one array has zero dimension")
    first = as_axis(context, axis, len(array.shape))
    return array.transposed(sorted(range(len(array.shape)), key=lambda k: k != first))


def _components(context: Context, vectors: Array) -> list[Array]:
    length = vectors.shape[0]
    is_solid = context.require_static(length.eq(3))
    if not is_solid:
        allowed = length.eq(2) if CROSS_TAKES_PLANE_VECTORS else FALSE
        context.require(allowed, ValueError, "incompatible dimensions for cross product")
    return [vectors.row(const(k)) for k in range(2 + is_solid)]


def _interleaved(context: Context, components: Sequence[Elementwise]) -> Elementwise:
    """Along a new last axis. The choice among them folds away when that short loop is unrolled."""

    def element(index: Index) -> Parts:
        x, y, z = (component.element(index[:-1]) for component in components)
        at = index[-1]
        return tuple(fold.select(at.eq(0), p, fold.select(at.eq(1), q, r)) for p, q, r in zip(x, y, z, strict=True))

    return Elementwise(components[0].dtype, (*components[0].shape, const(3)), element)


@composite(np.linalg.cross)
def cross_in_space(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    if np.shape(x1)[axis] != 3 or np.shape(x2)[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return np.cross(x1, x2, axis=axis)


@primitive(np.linalg.multi_dot, note="multiplies from the left or from the right, whichever is cheaper")
def multi_dot(context: Context, arrays: Value, *, out: Value = NONE) -> Value:
    chain = [as_stored_array(context, item) for item in unpack(context, arrays)]
    if len(chain) < 2:
        context.fail(ValueError, "Expecting at least two arrays.")

    def dot(a: Value, b: Value, out: Value = NONE) -> Value:
        return context.call(Static(np.dot), [a, b, out], {})

    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    if any(len(a.shape) != 2 for a in chain[1:-1]) or not all(1 <= len(a.shape) <= 2 for a in (chain[0], chain[-1])):
        context.fail(np.linalg.LinAlgError, "Array must be two-dimensional")
    if not is_none(out) and len(chain[0].shape) + len(chain[-1].shape) < 4:
        context.refuse("`out` of `multi_dot` is not supported for vectors", fix="assign the result instead")
    if len({array.dtype for array in chain}) > 1 and any(array.dtype.kind in "biu" for array in chain) and chain[3:]:
        context.refuse("`multi_dot` of integers and other dtypes depends on the order", fix="use `.astype` first")
    ends = (ONE, *chain[0].shape)[-2], (*chain[-1].shape, ONE)[1]
    sizes = [extent.cast(F64) for extent in (ends[0], *(array.shape[0] for array in chain[1:]), ends[1])]

    def cost(sizes: Sequence[Node]) -> Node:
        return sum((sizes[0] * x * y for x, y in pairwise(sizes[1:])), ZERO.cast(F64))

    values: list[Value] = [*chain]
    return choose(
        context,
        cost(sizes) < cost(sizes[::-1]),
        lambda: dot(reduce(dot, values[:-1]), values[-1], out),
        lambda: dot(values[0], reduce(lambda b, a: dot(a, b), values[:0:-1]), out),
    )
