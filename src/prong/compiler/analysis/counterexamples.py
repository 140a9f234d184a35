"""Show quickly that a proof will fail. Most questions to the prover have no proof, and its search is slow to find so.

Each fact bounds an atom by older ones, so values that satisfy them all can be chosen from the oldest atom on. They are
chosen greedily, to make the polynomial small. If it comes out negative there is nothing to prove. A mistake here could
only lose a proof.
"""

import operator
from collections.abc import Callable, Hashable, Mapping

from prong.compiler.analysis.intervals import Bound, static_interval
from prong.compiler.ir import polynomial
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.types import BOOL, I64

_LARGE = 2**13 + 5
_DEPTH = 12  # of atoms inside atoms: the prover's search never gets so far
_MEANINGS: dict[str, Callable[..., int]] = {
    "min": min, "max": max, "abs": abs, "floordiv": lambda a, b: b and a // b, "mod": lambda a, b: b and a % b,
    "lt": operator.lt, "le": operator.le, "eq": operator.eq, "ne": operator.ne, "not": operator.not_,
    "and": operator.and_, "or": operator.or_, "cast": int, "select": lambda condition, a, b: a if condition else b,
}  # fmt: skip


def has_counterexample(p: Polynomial, bounds: Mapping[Node, Mapping[Hashable, Bound]]) -> bool:
    """To `p >= 0`. `bounds` are the facts, by the atom that each bounds."""
    return any(_is_refuted(p, bounds, small) for small in (-_LARGE, 3))  # at an extreme, then where no array is empty


def _is_refuted(p: Polynomial, bounds: Mapping[Node, Mapping[Hashable, Bound]], small: int) -> bool:
    values: dict[Node, int] = {}
    is_consistent = True

    def total(p: Polynomial, wish: int, depth: int) -> int:
        """`wish` is positive if it should be large. The older atoms have their way first."""
        result = 0
        for monomial, term in sorted(p.terms.items(), key=lambda term: term[0][-1].rank if term[0] else 0):
            own = wish * term
            for atom in monomial:
                term *= value(atom, own, depth)
            result += term
        return result

    def value(atom: Node, wish: int, depth: int) -> int:
        nonlocal is_consistent
        if atom in values:
            return values[atom]
        low, high = static_interval(atom)
        for factor, rest in bounds.get(atom, {}).values() if depth else ():
            room = total(rest, 1, depth - 1)
            low, high = (max(low, -(room // factor)), high) if factor > 0 else (low, min(high, room // -factor))
        if depth and atom.op in _MEANINGS and all(arg.type in (I64, BOOL) for arg in atom.args):
            operands = (total(polynomial.of(arg), wish, depth - 1) for arg in atom.args)
            chosen = _MEANINGS[atom.op](*operands)
        else:
            chosen = min(max(_LARGE if wish > 0 else small, low), high)
        is_consistent &= low <= chosen <= high
        return values.setdefault(atom, chosen)

    return total(p, -1, _DEPTH) < 0 and is_consistent
