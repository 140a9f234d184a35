"""Test once, before a loop, that none of its indices is negative or too large, and then run it without those tests.

    before                                   after
    fork k < stop - start:                   if 0 <= start and stop <= n:
        check -n <= start + k < n                fork k < stop - start: a[start + k]
        a[wrap(start + k)]                   else: the loop as it was

Always legal: both versions do what the loop did. Only an index that moves by a fixed step has ends that can be tested.
"""

from functools import partial

from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Builder, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import TRUE, ZERO, Node, order, variables_in
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Check
from prong.compiler.ir.types import I64
from prong.compiler.passes.forks.fork_chunk import emit_range, emit_remainder

_MODERATE = 2**48


def usual_case(fork: Fork, facts: Facts) -> Node | None:
    """What makes the index checks of the loop's own body needless."""
    if not _index_checks(fork):
        return None
    with facts.scope():
        is_moderate = _are_moderate(fork, facts)
        facts.assume(is_moderate)
        usual = _ends_in_range(fork, facts)
    return is_moderate & usual if usual.args else None


def _index_checks(fork: Fork) -> list[Check]:
    return [s for s in fork.body if isinstance(s, Check) and s.failure.error is IndexError and len(s.values) == 2]


def _are_moderate(fork: Fork, facts: Facts) -> Node:
    """Bounds from 64-bit data, as a sparse row's may be, must be small before their sums can be trusted."""
    bounds = (variable for variable in variables_in([fork.dim.extent]) if variable.type is I64)
    wide = (bound for bound in bounds if not facts.is_moderate(polynomial.of(bound)))
    return fold.all_of((bound >= -_MODERATE) & (bound <= _MODERATE) for bound in sorted(wide, key=order))


def _ends_in_range(fork: Fork, facts: Facts) -> Node:
    inside, index = defined_in([fork]), fork.dim.index
    count = Rewriter(Builder(facts), thorough=True).node(fork.dim.extent)
    usual: Node = TRUE
    for check in _index_checks(fork):
        position, extent = check.values
        if position.type is not I64 or extent.type is not I64 or depends_on(extent, inside):
            continue
        with facts.scope():
            facts.assume_index(index, count)
            step, start = facts.exact(position).split(index)
        last = start + step * (facts.exact(count) - 1)
        if step.value and not depends_on(start.node(), inside) and facts.is_moderate(start) and facts.is_moderate(last):
            low, high = (start, last) if step.value > 0 else (last, start)
            usual = usual & fold.all_of(map(facts.refine, (low.node() >= 0, (high + 1).node() <= extent)))
    return usual


def version(rewriter: Rewriter, fork: Fork, usual: Node) -> list[Node]:
    inits = [carry.init for carry in fork.carries]
    checked = partial(emit_remainder, rewriter, fork, "~checked", ZERO, fork.dim.extent, inits)
    return rewriter.builder.branch(usual, partial(emit_range, rewriter, fork, fork.dim, ZERO, inits), checked)
