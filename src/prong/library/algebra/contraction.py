"""Sums of products over labelled axes, which is what `einsum`, `tensordot` and their kin compute.

A contraction is one loop nest, with the summed labels innermost. Only a pair of float factors that form a matrix
product of some size is rearranged for `@`.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from prong.ir import fold
from prong.ir.nodes import ZERO, Node, value_of
from prong.library import reshaping
from prong.library.arguments import as_stored_array
from prong.library.complex_kernels import on_parts
from prong.library.creation import converted
from prong.library.folding import fold_over
from prong.staging import arrays, layouts
from prong.staging.casts import cast_parts
from prong.staging.context import Context
from prong.staging.values import Array, DType, Index, Layout, Lazy, Parts, Static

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
) -> Array | Lazy:
    """The product of the factors, summed over the labels that `output` lacks. No factor may repeat a label."""
    factors = broadcast(context, factors)
    extents = {label: extent for factor in factors for label, extent in factor.extents.items()}
    if len(factors) == 2 and dtype.kind in "fc" and _is_matrix_product(factors[0], factors[1], output):
        return _by_matmul(context, factors, output, dtype, layout)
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
    result = Lazy(dtype, shape, element, tuple(factor.array for factor in factors), layout)
    return arrays.store(context, result) if summed and shape else result


def _roles(left: Factor, right: Factor, output: Labels) -> tuple[Labels, Labels, Labels, Labels]:
    """The labels of the stack, the rows, the sum and the columns."""
    stack = tuple(label for label in output if label in left.labels and label in right.labels)
    rows, columns = (tuple(k for k in f.labels if k in output and k not in stack) for f in (left, right))
    return stack, rows, tuple(label for label in left.labels if label not in output), columns


def _is_matrix_product(left: Factor, right: Factor, output: Labels) -> bool:
    _, rows, summed, columns = _roles(left, right, output)
    extents = left.extents | right.extents

    def exceeds(labels: Labels, limit: int) -> bool:
        size = value_of(fold.product(extents[label] for label in labels))
        return size is None or size > limit

    sums_both_alike = set(summed) == set(right.labels) - set(output)
    is_large = exceeds(summed, _SHORT_SUM) and exceeds(rows + columns, _FEW_RESULTS)
    is_matrix_and_vector = len(summed) == 1 and len(left.labels) + len(right.labels) == 3
    return sums_both_alike and is_large and (is_matrix_and_vector or (exceeds(rows, 1) and exceeds(columns, 1)))


def _by_matmul(
    context: Context, factors: Sequence[Factor], output: Labels, dtype: DType, layout: Layout
) -> Array | Lazy:
    left, right = factors if output[-1] not in factors[0].labels else factors[::-1]
    stack, rows, summed, columns = _roles(left, right, output)
    operands = [
        _as_matrices(context, left, stack, rows, summed, dtype),
        _as_matrices(context, right, stack, summed, columns, dtype),
    ]
    product = as_stored_array(context, context.call(Static(np.matmul), operands, {}))
    labels, extents = stack + rows + columns, left.extents | right.extents
    if len(labels) > len(product.shape):
        product = reshaping.in_c_order(product, tuple(extents[label] for label in labels))
    view = Factor(product, labels).view(output)
    result = replace(arrays.elements_of(context, view), layout=layout)
    wanted = layouts.constant_order(layouts.of_lazy(result), result.shape)
    return view if wanted is not None and wanted == layouts.nested_order(context.facts, view) else result


def _as_matrices(context: Context, factor: Factor, stack: Labels, rows: Labels, columns: Labels, dtype: DType) -> Array:
    """A vector or a stack of matrices: a view where the axes of each group are adjacent in memory, or else a copy."""

    def merged(array: Array, first: Labels) -> Array:
        kept, cut = len(stack), len(stack) + len(first)
        shape = array.shape
        return reshaping.in_c_order(array, (*shape[:kept], fold.product(shape[kept:cut]), fold.product(shape[cut:])))

    view = factor.view(stack + rows + columns)
    if len(view.shape) == 1:
        return view if view.dtype == dtype else arrays.store(context, converted(context, view, dtype), private=True)
    if view.dtype == dtype:
        if len(rows) == len(columns) == 1:
            return view
        if factor.labels == stack + rows + columns and context.speculate(reshaping.is_c_contiguous(context, view)):
            return merged(view, rows)
        if factor.labels == stack + columns + rows and context.speculate(
            reshaping.is_c_contiguous(context, factor.array)
        ):
            return merged(factor.array, columns).transposed((*range(len(stack)), -1, -2))
    return merged(arrays.store(context, converted(context, view, dtype), private=True), rows)
