"""How many rows a band has, where the schedule does not say: an expression in the sizes, computed at run time."""

from prong.compiler.analysis.cost import bytes_in
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ONE, ZERO, Node, const, is_scalar
from prong.compiler.ir.queries import walk
from prong.compiler.passes.arrays.band_plan import Plan
from prong.target.description import Target

_FEWEST_BANDS = 32  # where there are rows enough, so that threads can share them evenly
_FEWEST_BYTES = 2**15
_TALLEST_SLIDE, _TALLEST_TILE = 96, 2048
_ROWS_FOR_LANES = 16


def usual_height(plan: Plan, outer: Rewriter, rows: Node, target: Target) -> Node:
    """`outer` has copied what comes before the stages, and there are this many `rows` in all."""
    row_bytes, even = _bytes_in_a_row(plan, outer) + 1, rows // _FEWEST_BANDS
    inner = (loop for stage in plan.stages for loop in walk(stage.fork.body) if isinstance(loop, Loop))
    if all(isinstance(loop, Fork) and not any(map(is_scalar, loop.results)) for loop in inner):
        # The work is then in proportion to the data, and a band of little data is not worth its edges.
        even = even.max(const(_FEWEST_BYTES) // row_bytes)
    if plan.slides:
        # Neighbouring bands repeat each other's edges, which is worth some of the evenness.
        thrifty = ceil_div(rows, _FEWEST_BANDS // 4).min(16 * plan.overlap)
        return even.min(_TALLEST_SLIDE).max(thrifty).max(max(4 * plan.overlap, 1))
    fitting = (const(target.cache_bytes // 4) // row_bytes).min(even).min(_TALLEST_TILE).max(1)
    # A few more rows than fit are better than empty lanes, but not many more.
    rounded = ceil_div(fitting, _ROWS_FOR_LANES) * _ROWS_FOR_LANES
    return fold.select(fitting < _ROWS_FOR_LANES // 4, fitting, rounded).max(1 + 8 * plan.overlap)


def _bytes_in_a_row(plan: Plan, outer: Rewriter) -> Node:
    """Of all the arrays that the stages go through row by row."""
    arrays = {buffer: found for stage in plan.stages for buffer, found in stage.arrays_by_rows().items()}
    total: Node = ZERO
    for array, axis in arrays.values():
        type_ = outer.node(array).array
        total += bytes_in((*type_.shape[:axis], ONE, *type_.shape[axis + 1 :]), type_.element)
    return total
