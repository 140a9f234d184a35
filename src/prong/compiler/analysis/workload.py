"""How much a call does, as a formula of its sizes. A schedule chosen for one call does not serve a far larger."""

import math
from functools import reduce

from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.evaluator import can_evaluate
from prong.compiler.ir.fold import product
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import While
from prong.compiler.ir.nodes import Const, Node, const, order
from prong.compiler.ir.queries import is_ufunc, loops_in
from prong.compiler.ir.statements import Block
from prong.compiler.ir.types import F64

SMALL_CALL = 2.0**21  # iterations: the sizes of a smaller one say little about the calls to come
_GROWTH = 16
_MOST_TERMS = 4
_UNKNOWN = const(32)  # the trips of a loop that the data decide
_UFUNC = const(32)  # plain iterations that cost as much as one that calls SciPy


def iterations_of(function: Function) -> Node | None:
    """Of its deepest nests, as a float. None if it has no nest, so that its sizes would not change its schedule."""
    terms: dict[tuple[Node, ...], None] = {}
    facts = Facts(function.assumptions)

    def visit(block: Block, extents: tuple[Node, ...]) -> None:
        for loop in loops_in(block):
            bounds = (facts.bound(facts.exact(dim.extent), True, can_evaluate) for dim in getattr(loop, "dims", ()))
            own = (*extents, *(_UNKNOWN if bound is None else bound.node() for bound in bounds))
            own += (_UNKNOWN,) * isinstance(loop, While)
            weight = (_UFUNC,) if extents and any(map(is_ufunc, loop.body)) else ()
            terms[tuple(sorted(own + weight, key=order))] = None
            with facts.inside(loop):
                visit(loop.body, own)

    visit(function.body, ())
    nests = sorted(
        (term for term in terms if len(term) > 1), key=lambda term: -sum(not isinstance(n, Const) for n in term)
    )
    products = [product((extent.max(1).cast(F64) for extent in term), F64) for term in nests[:_MOST_TERMS]]
    return reduce(Node.__add__, products) if products else None


def most_iterations(now: float) -> float:
    """That a schedule serves, if it was chosen for this many."""
    return SMALL_CALL if now <= SMALL_CALL else _GROWTH * 2.0 ** math.ceil(math.log2(now))
