"""The part of an array that some accesses span."""

from collections.abc import Sequence
from functools import reduce

from prong.compiler.analysis.dependence import Access, assume_guards
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.nodes import ZERO, Node, variables_in


def box_of(
    accesses: Sequence[Access], shape: Sequence[Node], facts: Facts, unknown: set[Node]
) -> list[tuple[Node, Node]]:
    """For each axis a start and a length, within the shape, that do not mention the `unknown` variables."""

    def limit(access: Access, axis: int, upper: bool) -> Node:
        assert access.index is not None
        with facts.scope():
            assume_guards(facts, access.guards)
            found = facts.bound(
                facts.exact(access.index[axis]), upper, lambda atom: unknown.isdisjoint(variables_in([atom]))
            )
        is_exact = found is not None and facts.is_moderate(found)
        return found.node() if found and is_exact else shape[axis] if upper else ZERO

    box = []
    for axis, extent in enumerate(shape):
        low = reduce(lambda a, b: facts.refine(a.min(b)), (limit(access, axis, False) for access in accesses))
        high = reduce(lambda a, b: facts.refine(a.max(b)), (limit(access, axis, True) for access in accesses))
        low = facts.refine(low.max(0))
        box.append((low, facts.refine((facts.refine((high + 1).min(extent)) - low).max(0))))
    return box
