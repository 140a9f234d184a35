"""Cut the ends off a fork, so that its boundary tests are decided in the middle.

    before                                   after
    fork i < n:                              fork i < min(1, n): a[0]
        a[max(i - 1, 0)]                     fork i < n - 1:     a[i]

Always legal: the iterations keep their order. The cuts are where a comparison of the index with something fixed changes
its answer. A clamp, a wrap-around and `if i > 0` are all such comparisons.
"""

from dataclasses import dataclass, replace
from functools import reduce

from prong.compiler.analysis.dependence import accesses_in, assume_guards
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Dim, Fork
from prong.compiler.ir.nodes import ZERO, Node, const, operands_first, value_of, variables_in
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.types import I64
from prong.compiler.passes.forks.fork_chunk import emit_range, emit_remainder

_WIDEST_MARGIN = 64


@dataclass(frozen=True)
class Cuts:
    """The middle runs from `start` up to the least of `stops`."""

    start: int
    stops: tuple[Node, ...]
    is_halved: bool  # a stop may be anywhere, so the last piece is as important as the middle


def find_cuts(fork: Fork, facts: Facts) -> Cuts | None:
    """From the tests in the index of an access's last axis, and in the branches round it."""
    inside, dim = defined_in([fork]), fork.dim
    start, stops = 0, []
    for access in accesses_in(fork.body):
        tests = [*(access.index or ())[-1:], *(guard for guard in access.guards if not isinstance(guard, Dim))]
        with facts.scope():
            assume_guards(facts, [dim, *(guard for guard in access.guards if isinstance(guard, Dim))])
            for low, high in _thresholds(tests, dim, inside, facts):
                if high.value is not None and high.value <= _WIDEST_MARGIN and value_of(dim.extent) is None:
                    start = max(start, high.value)
                elif low.value is None and facts.is_moderate(low):
                    stops.append(low.node())
    stops = list(dict.fromkeys(stops))
    for stop in stops[::-1]:
        if any(facts.proves(other <= stop) for other in stops if other is not stop):
            stops.remove(stop)
    if not (start or stops) or not facts.is_moderate(facts.exact(dim.extent)):
        return None
    return Cuts(start, tuple(stops), any(not facts.proves(dim.extent - stop <= _WIDEST_MARGIN) for stop in stops))


def _thresholds(roots: list[Node], dim: Dim, inside: set[Node], facts: Facts) -> list[tuple[Polynomial, Polynomial]]:
    """For each test, an index below which it has one answer, and an index from which it has the other."""

    def is_fixed(atom: Node) -> bool:
        return inside.isdisjoint(variables_in([atom]))

    found = []
    for node in operands_first(roots):
        if node.op not in ("min", "max", "lt", "le", "eq", "ne") or node.args[0].type is not I64:
            continue
        gap = facts.exact(node.args[0]) - facts.exact(node.args[1])
        # Inside a clamp, the other clamp is taken not to bite.
        for atom in [atom for atom in gap.atoms() if atom.op in ("min", "max") and not is_fixed(atom)]:
            moving = next(arg for arg in atom.args if not is_fixed(arg))
            factor, rest = gap.split(atom)
            gap = facts.exact(moving) * factor + rest
        factor, rest = gap.split(dim.index)
        if factor.value in (1, -1):
            crossing = rest * -(factor.value or 0)
            low, high = (facts.bound(crossing, upper, is_fixed) for upper in (False, True))
            # Whether the crossing itself has the answer of the indices before it, or of those after.
            with_before = node.op in ("min", "max") or (node.op, factor.value) in (("le", 1), ("lt", -1))
            with_after = node.op in ("min", "max") or (node.op, factor.value) in (("lt", 1), ("le", -1))
            found += [(low + int(with_before), high + int(not with_after))] if low and high else []
    return found


def peel(rewriter: Rewriter, fork: Fork, cuts: Cuts) -> list[Node]:
    dim, facts = fork.dim, rewriter.builder.facts
    start = const(cuts.start)
    stop = reduce(lambda a, b: facts.refine(a.min(b)), cuts.stops, dim.extent)
    resume = facts.refine(stop.max(start))
    inits = [carry.init for carry in fork.carries]
    values = emit_remainder(rewriter, fork, "~before", ZERO, facts.refine(start.min(dim.extent)), inits)
    values = emit_range(rewriter, fork, replace(dim, extent=stop - start), start, values)
    if not cuts.is_halved:
        return emit_remainder(rewriter, fork, "~after", resume, dim.extent - resume, values)
    with rewriter.renaming(".after"):
        second = replace(dim, extent=dim.extent - resume, name=f"{dim.name}.after")
        return emit_range(rewriter, fork, second, resume, values)
