"""How far an integer that goes round a loop can move.

    fork k < 100:
        count = count + (a[k] > 0)      gains 0 or 1 in each iteration
        best = min(best, b[k])          gains nothing, or is replaced by a uint8

Only constants and the ranges of types and variables are used, so the answer holds wherever the loop stands.
"""

from typing import NamedTuple

from prong.compiler.analysis.intervals import Interval, static_interval
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Carry, Fork, Loop
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import If, Merge


class Growth(NamedTuple):
    """A value is the carried one plus something in `gain`, or else it is in `replacement`. None: it never is."""

    gain: Interval | None
    replacement: Interval | None

    def joined(self, other: "Growth") -> "Growth":
        return Growth(_hull(self.gain, other.gain), _hull(self.replacement, other.replacement))

    def plus(self, term: Interval) -> "Growth":
        return Growth(*(own and (own[0] + term[0], own[1] + term[1]) for own in self))

    def then(self, later: "Growth") -> "Growth":
        return (self.plus(later.gain) if later.gain else Growth(None, None)).joined(Growth(None, later.replacement))


def _hull(a: Interval | None, b: Interval | None) -> Interval | None:
    return (min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b


def growth_in_an_iteration(loop: Loop, carry: Carry) -> Growth:
    sources: dict[Node, Merge | tuple[Loop, Carry]] = {}
    for statement in walk(loop.body):
        if isinstance(statement, If):
            sources.update((merge.result, merge) for merge in statement.merges)
        elif isinstance(statement, Loop):
            sources.update((inner.result, (statement, inner)) for inner in statement.carries)
    known: dict[Node, Growth] = {carry.param: Growth((0, 0), None)}

    def of(node: Node) -> Growth:
        if node not in known:
            known[node] = find(node)
        return known[node]

    def find(node: Node) -> Growth:
        source = sources.get(node)
        if isinstance(source, Merge):
            return of(source.if_true).joined(of(source.if_false))
        if source is not None:
            return of(source[1].init).then(growth_in_all(*source))
        if node.rank >= carry.param.rank and node.op in ("select", "min", "max"):
            return of(node.args[-2]).joined(of(node.args[-1]))
        if node.rank >= carry.param.rank and node.op in ("add", "sub"):
            terms = polynomial.of(node).terms
            for (atom,) in (own for own, factor in terms.items() if len(own) == factor == 1 and own[0] is not node):
                if of(atom).gain:
                    return of(atom).plus(static_interval(node - atom))
        return Growth(None, static_interval(node))

    return of(carry.next)


def growth_in_all(loop: Loop, carry: Carry) -> Growth:
    """Over any number of the loop's iterations, none included."""
    gain, replacement = growth_in_an_iteration(loop, carry)
    trips = max(Facts().interval(loop.dim.extent)[1], 0) if isinstance(loop, Fork) else 2**64
    low, high = gain or (0, 0)
    return Growth((0, 0), replacement).plus((min(low, 0) * trips, max(high, 0) * trips))


def carried_interval(loop: Loop, carry: Carry) -> Interval:
    """Of its param and its result, as unbounded integers: it means nothing unless it fits their type."""
    interval = Growth(None, static_interval(carry.init)).then(growth_in_all(loop, carry)).replacement
    assert interval is not None
    return interval
