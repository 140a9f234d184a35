"""Make every fork's marks something that a back end can honour, judging each of its reductions.

    before                                   after
    parallel fork i < n:                     fork i < n:
        carries a (parallel), s (sequential)     ...

A fork stays on threads only if all that it carries is parallel, and on lanes only if all is parallel or a monoid.
Neither nests. Forks on threads also get their grain here, and every index its range.
"""

from dataclasses import replace

from prong.compiler.analysis.cost import grain_of
from prong.compiler.analysis.lanes import blocker_of_lanes
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import PARALLEL, SEQUENTIAL, Fork
from prong.compiler.ir.queries import is_on_gpu
from prong.compiler.ir.statements import Block


def fix_up(function: Function) -> int:
    return _fix_block(function.body, Facts(function.assumptions), on_threads=False)


def _fix_block(block: Block, facts: Facts, on_threads: bool) -> int:
    count = 0
    for statement in block:
        is_shared = on_threads
        if isinstance(statement, Fork):
            count += _fix_fork(statement, facts, on_threads)
            is_shared |= is_on_gpu(statement) or statement.dim.parallel
        for inner in statement.blocks:
            with facts.inside(statement, inner):
                count += _fix_block(inner, facts, is_shared)
    return count


def _fix_fork(fork: Fork, facts: Facts, on_threads: bool) -> bool:
    dim, reductions = fork.dim, [carry.reduction for carry in fork.carries]
    dim.index.bounds = 0, max(facts.interval(dim.extent)[1] - 1, 0)
    parallel = dim.parallel and not on_threads and all(reduction == PARALLEL for reduction in reductions)
    wants_lanes, interleaves = dim.lanes > 1 or dim.is_spread, not (is_on_gpu(fork) or dim.is_spread)
    suits_lanes = wants_lanes and SEQUENTIAL not in reductions and not blocker_of_lanes(fork, reductions, interleaves)
    why = "what it carries cannot be split" if dim.parallel and not (parallel or on_threads) else dim.why_serial
    lanes, is_spread = dim.lanes if suits_lanes else 1, dim.is_spread and suits_lanes and not fork.consumes
    fork.dims = (replace(dim, parallel=parallel, lanes=lanes, why_serial=why, is_spread=is_spread),)
    if not parallel or is_on_gpu(fork):
        fork.grain = None
    elif fork.grain is None:
        fork.grain = grain_of(fork, facts)
    return fork.dim != dim
