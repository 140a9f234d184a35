"""Sums of products over labelled axes, which is what `einsum`, `tensordot` and their kin compute.

A contraction is one loop nest, with the summed labels innermost. Only a pair of float factors that form a matrix
product of some size is rearranged for `@`. The two round differently, so the sizes at run time choose.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from prong.compiler.frontend.library.arrays.creation import converted
from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.indexing import reshaping
from prong.compiler.frontend.library.indexing.shapes import each_transposed
from prong.compiler.frontend.library.reductions.reduction_loops import fold_over
from prong.compiler.frontend.library.scalars.complex_arithmetic import on_parts
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Parts, Static
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, ZERO, Node

Labels = tuple[Hashable, ...]

_SHORT_SUM = 8  # up to this many terms, or this many results, a loop nest beats a matrix product
_FEW_RESULTS = 16


@dataclass(frozen=True)
class Factor:
    array: Array
    labels: Labels  # one for each axis

    @property
    def extents(self) -> dict[Hashable, Node]:
        return dict(zip(self.labels, self.array.shape, strict=True))

    def view(self, labels: Iterable[Hashable]) -> Array:
        """With its axes in this order."""
        return self.array.transposed(map(self.labels.index, labels))


def require_equal(context: Context, a: Node, b: Node, message: str) -> None:
    context.require_equal(a, b, ValueError, message + " ({} != {})", a, b)


def on_diagonals(context: Context, factor: Factor) -> Factor:
    """With one axis for each label."""
    axes: dict[Hashable, tuple[Node, Index]] = {}
    for label, extent, step in zip(factor.labels, factor.array.shape, factor.array.steps, strict=True):
        first, so_far = axes.get(label, (extent, factor.array.no_step))
        require_equal(context, first, extent, f"dimensions for collapsing index '{label}' don't match")
        axes[label] = first, tuple(a + b for a, b in zip(so_far, step, strict=True))
    return Factor(factor.array.with_axes((e for e, _ in axes.values()), (s for _, s in axes.values())), tuple(axes))


def broadcast(context: Context, factors: Sequence[Factor]) -> list[Factor]:
    """With one extent for each label."""
    extents: dict[Hashable, Node] = {}
    for factor in factors:
        for label, extent in factor.extents.items():
            (extents[label],) = arrays.common_shape(context, [(extents.get(label, extent),), (extent,)])

    def stretched(factor: Factor) -> Factor:
        array, shape = factor.array, [extents[label] for label in factor.labels]
        scales = map(partial(arrays.stretch_factor, context), array.shape, shape)
        steps = (tuple(stride * scale for stride in step) for step, scale in zip(array.steps, scales, strict=True))
        return Factor(array.with_axes(shape, steps), factor.labels)

    return list(map(stretched, factors))


def iterated_layout(context: Context, factors: Sequence[Factor], output: Labels, sorts_sums: bool = True) -> Layout:
    """Of the result of one `np.nditer` over the factors. In `einsum` the summed axes take part, by their letters."""
    factors = broadcast(context, factors)
    extents = {label: extent for factor in factors for label, extent in factor.extents.items()}
    labels = [*output, *sorted((label for label in extents if sorts_sums and label not in output), key=str)]
    strides = [dict(zip(f.labels, arrays.layout_of(context, f.array), strict=True)) for f in factors]
    operands = [tuple(own.get(label, layouts.STILL) for label in labels) for own in strides]
    return layouts.of_ufunc(operands, tuple(extents[label] for label in labels))[: len(output)]


def contract(
    context: Context, factors: Sequence[Factor], output: Labels, dtype: DType, layout: Layout = ()
) -> Array | Elementwise:
    """The product of the factors, summed over the labels that `output` lacks. No factor may repeat a label."""
    factors = broadcast(context, factors)
    return either(
        context,
        _is_matrix_product(factors[0], factors[1], output) if len(factors) == 2 and dtype.kind in "fc" else FALSE,
        partial(_by_matmul, context, factors, output, dtype, layout),
        partial(_by_loops, context, factors, output, dtype, layout),
        layout,
    )


def either(
    context: Context,
    condition: Node,
    then: Callable[[], Array | Elementwise],
    otherwise: Callable[[], Array | Elementwise],
    layout: Layout,
) -> Array | Elementwise:
    """One of two ways to the same array. Only where the condition cannot be assumed are both compiled."""
    if (decided := context.decide(condition)) is not None:
        return then() if decided else otherwise()

    def stored(way: Callable[[], Array | Elementwise]) -> Array:
        return arrays.store(context, replace(arrays.elements_of(context, way()), layout=layout))

    return as_stored_array(context, choose(context, condition, partial(stored, then), partial(stored, otherwise)))


def _by_loops(
    context: Context, factors: Sequence[Factor], output: Labels, dtype: DType, layout: Layout
) -> Array | Elementwise:
    extents = {label: extent for factor in factors for label, extent in factor.extents.items()}
    summed = [label for label in extents if label not in output]
    sources = [converted(context, factor.array, dtype) for factor in factors]
    zero, add = cast_parts((ZERO,), dtype), partial(on_parts, np.add)

    def element(outer: Index) -> Parts:
        def term(inner: Index) -> Parts:
            at = dict(zip((*output, *summed), outer + inner, strict=True))
            places = (tuple(at[label] for label in factor.labels) for factor in factors)
            elements = [source.element(place) for source, place in zip(sources, places, strict=True)]
            return reduce(partial(on_parts, np.multiply), elements)

        names = [f"{context.name}.sum[{k}]" for k in range(len(summed))]
        total = fold_over(context, tuple(extents[label] for label in summed), names, zero, add, term)
        return total if summed else add(total, zero)  # as a sum of one term, -0.0 becomes 0.0

    shape = tuple(extents[label] for label in output)
    result = Elementwise(dtype, shape, element, tuple(factor.array for factor in factors), layout)
    return arrays.store(context, result) if summed and shape else result


def _roles(left: Factor, right: Factor, output: Labels) -> tuple[Labels, Labels, Labels, Labels]:
    """The labels of the stack, the rows, the sum and the columns."""
    stack = tuple(label for label in output if label in left.labels and label in right.labels)
    rows, columns = (tuple(k for k in f.labels if k in output and k not in stack) for f in (left, right))
    return stack, rows, tuple(label for label in left.labels if label not in output), columns


def _is_matrix_product(left: Factor, right: Factor, output: Labels) -> Node:
    _, rows, summed, columns = _roles(left, right, output)
    if set(summed) != set(right.labels) - set(output):
        return FALSE
    extents = left.extents | right.extents

    def exceeds(labels: Labels, limit: int) -> Node:
        return fold.product(extents[label].min(limit + 1) for label in labels) > limit

    return exceeds(summed, _SHORT_SUM) & exceeds(rows + columns, _FEW_RESULTS) & exceeds(rows, 1) & exceeds(columns, 1)


def _by_matmul(
    context: Context, factors: Sequence[Factor], output: Labels, dtype: DType, layout: Layout
) -> Array | Elementwise:
    left, right = factors if output[-1] not in factors[0].labels else factors[::-1]
    stack, rows, summed, columns = _roles(left, right, output)
    first = _as_matrices(context, left, stack, rows, summed, dtype)
    if left.view(stack + rows + summed) == right.view(stack + columns + summed):
        second = each_transposed(first)  # so that `@` sees a symmetric product, whether or not `first` is a copy
    else:
        second = _as_matrices(context, right, stack, summed, columns, dtype)
    product = as_stored_array(context, context.call(Static(np.matmul), [first, second], {}))
    labels, extents = stack + rows + columns, left.extents | right.extents
    if len(labels) > len(product.shape):
        product = reshaping.in_c_order(product, tuple(extents[label] for label in labels))
    view = Factor(product, labels).view(output)
    result = replace(arrays.elements_of(context, view), layout=layout)
    wanted = layouts.constant_order(layouts.of_elementwise(result), result.shape)
    return view if wanted is not None and wanted == layouts.nested_order(context.facts, view) else result


def _as_matrices(context: Context, factor: Factor, stack: Labels, rows: Labels, columns: Labels, dtype: DType) -> Array:
    """A stack of matrices: a view where the axes of each group are adjacent in memory, or else a copy.

    BLAS may round a transposed operand differently, so a copy has its axes where the view would.
    """
    view = factor.view(stack + rows + columns)
    if view.dtype == dtype and len(rows) == len(columns) == 1:
        return view
    if factor.labels == stack + columns + rows:
        return each_transposed(_as_matrices(context, factor, stack, columns, rows, dtype))
    is_in_order = view.dtype == dtype and factor.labels == stack + rows + columns
    if not (is_in_order and context.speculate(reshaping.is_c_contiguous(context, view))):
        view = arrays.store(context, converted(context, view, dtype), private=True)
    shape, kept, cut = view.shape, len(stack), len(stack) + len(rows)
    return reshaping.in_c_order(view, (*shape[:kept], fold.product(shape[kept:cut]), fold.product(shape[cut:])))
