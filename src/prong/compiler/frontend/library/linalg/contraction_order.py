"""A contraction of several factors as a sequence of smaller ones, for `einsum(..., optimize=...)`.

The order changes the rounding, so it must not depend on which extents a variant has as constants. NumPy therefore plans
a few *paths* for made-up extents, and the real ones pick the cheapest of those at run time.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.linalg.contraction import Factor, Labels, broadcast, contract, either
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.views import Array, Elementwise, Layout
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import F64

Path = tuple[tuple[int, ...], ...]  # each step replaces the factors at these positions by their contraction, at the end

_LONG, _SHORT = 64, 2
_MOST_PATHS = 4  # a general variant has code for each


def contract_in_steps(
    context: Context, factors: Sequence[Factor], output: Labels, dtype: DType, layout: Layout, strategy: Any
) -> Array | Elementwise:
    """As `contract`. `strategy` is NumPy's `optimize`."""

    def contracted(group: Sequence[Factor], others: Sequence[Factor]) -> Factor:
        labels = _kept([f.labels for f in group], [f.labels for f in others], output)
        if len(group) == 1 and labels == group[0].labels:
            return group[0]
        if group[0].array.dtype.kind in "biu" and group[0].array.dtype != dtype and len(group) == 1:
            _refuse_mixed_integers(context, dtype)
        return Factor(as_stored_array(context, contract(context, group, labels, dtype)), labels)

    def along(path: Path) -> Array | Elementwise:
        left = reduced
        for step in path[:-1]:
            others = [factor for k, factor in enumerate(left) if k not in step]
            left = [*others, contracted([left[k] for k in sorted(step)], others)]
        return contract(context, left, output, dtype, layout)

    def by_cheapest(paths: Sequence[Path]) -> Array | Elementwise:
        if len(paths) == 1:
            return along(paths[0])
        first, *rest = (_cost(reduced, output, path) for path in paths)
        is_cheapest = fold.all_of(first <= cost for cost in rest)
        return either(context, is_cheapest, partial(along, paths[0]), partial(by_cheapest, paths[1:]), layout)

    given = broadcast(context, factors)
    if sum(factor.array.dtype.kind in "biu" and factor.array.dtype != dtype for factor in given) > 1:
        _refuse_mixed_integers(context, dtype)
    reduced = [contracted([factor], given[:k] + given[k + 1 :]) for k, factor in enumerate(given)]
    return by_cheapest(_paths([factor.labels for factor in reduced], output, strategy))


def _refuse_mixed_integers(context: Context, dtype: DType) -> None:
    context.refuse(
        "with `optimize`, the dtype in which NumPy would sum these integers or booleans depends on the sizes",
        fix=f"convert them with `.astype(np.{dtype})` first",
    )


def _kept(group: Sequence[Labels], others: Sequence[Labels], output: Labels) -> Labels:
    """The labels of a step's result."""
    wanted = {*output, *(label for other in others for label in other)}
    return tuple(dict.fromkeys(label for own in group for label in own if label in wanted))


def _cost(factors: Sequence[Factor], output: Labels, path: Path) -> Node:
    """The number of terms, as a float."""
    extents = {label: extent.cast(F64) for factor in factors for label, extent in factor.extents.items()}
    left = [factor.labels for factor in factors]
    total: Node = const(0.0, F64)
    for step in path:
        group, others = [left[k] for k in step], [own for k, own in enumerate(left) if k not in step]
        total += fold.product((extent for k, extent in extents.items() if any(k in own for own in group)), F64)
        left = [*others, _kept(group, others, output)]
    return total


def _paths(factors: Sequence[Labels], output: Labels, strategy: Any) -> list[Path]:
    """For equal extents, and for each label's being the one short one."""
    if len(factors) < 3:
        return [()]
    numbers = {label: k for k, label in enumerate(dict.fromkeys(label for own in factors for label in own))}
    long = min(_LONG, 2 ** (48 // max(1, *map(len, factors))))  # or NumPy could not describe them

    def planned(extents: Mapping[Hashable, int]) -> Path:
        arguments: list[Any] = []
        for own in factors:
            arguments += [np.broadcast_to(0.0, [extents.get(k, long) for k in own]), [numbers[k] for k in own]]
        path: list[Any] = np.einsum_path(*arguments, [numbers[label] for label in output], optimize=strategy)[0]
        return tuple(tuple(sorted(step)) for step in path[1:])

    return list(dict.fromkeys([planned({}), *(planned({label: _SHORT}) for label in numbers)]))[:_MOST_PATHS]
