"""Unroll tiny loops, and keep tiny arrays in registers."""

import math
from contextlib import suppress

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.strides import is_far, size_of, stride_of
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import value_of
from prong.compiler.ir.queries import defined_in, loops_in
from prong.compiler.ir.statements import Alloc, Call, Read, Write
from prong.compiler.ir.types import HOST
from prong.compiler.passes.arrays import scalarization
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle, perfect_nest
from prong.errors import ScheduleError

_TINY_EXTENT, _MOST_PLANES = 9, 16
_UNROLLED_COST, _ALWAYS_UNROLLED_COST = 900, 100
_MOST_JAMMED, _JAMMED_COST = 4, 200


def _unrolled_cost(loop: Loop, facts: Facts) -> float:
    if not isinstance(loop, Fork) or any(isinstance(statement, Alloc | Call) for statement in loop.body):
        return float("inf")
    low, high = facts.interval(loop.dim.extent)
    if high > _TINY_EXTENT:
        return float("inf")
    with facts.inside(loop):
        inner = sum(_unrolled_cost(nested, facts) - flat_cost([nested]) for nested in loops_in(loop.body))
    return (max(low, 0) + high) / 2 * (flat_cost(loop.body, loop.yields) + inner)


def _fills_a_register(s: Scheduler, fork: Fork) -> bool:
    accesses = [statement for statement in fork.body if isinstance(statement, Write)]
    is_dense = fork.independent and all(stride_of(a, fork.dim.index) == size_of(a) for a in accesses)
    return (
        is_dense
        and not loops_in(fork.body)
        and (value_of(fork.dim.extent) or 0) % natural_lanes(fork, s.state.target.vector_bytes) == 0
    )


def _shares_an_inner_loop(s: Scheduler, fork: Fork, is_nested: bool) -> bool:
    """Whether its few iterations each run the same reduction loop, which can then be run once for all."""
    inner, count = loops_in(fork.body), value_of(fork.dim.extent) or 0
    if len(inner) != 1 or count > _MOST_JAMMED or count * flat_cost(fork.body) > _JAMMED_COST:
        return False
    (sum_,) = inner
    if not isinstance(sum_, Fork) or sum_ not in fork.body or loops_in(sum_.body) or not s.is_a_reduction(sum_):
        return False
    shared = [read for read in sum_.body if isinstance(read, Read) and not is_far(read, fork.dim.index)]
    is_fixed = not depends_on(sum_.dim.extent, defined_in([fork]))
    return is_fixed and bool(shared) and (is_nested or s.is_free(fork))


def _is_worth_unrolling(s: Scheduler, fork: Fork, is_nested: bool) -> bool:
    if value_of(fork.dim.extent) is None or (not is_nested and s.device == HOST and _fills_a_register(s, fork)):
        return False
    most = max(_UNROLLED_COST * s.size_budget, _ALWAYS_UNROLLED_COST)
    return _unrolled_cost(fork, s.editor.facts_at(fork)) <= most or _shares_an_inner_loop(s, fork, is_nested)


def unroll(s: Scheduler, loop: Loop, is_nested: bool = False) -> None:
    """`is_nested` says whether a loop round it is free. Asking that after each step would take quadratic time."""
    inner = loops_in(loop.body)
    if isinstance(loop, Fork) and _is_worth_unrolling(s, loop, is_nested) and s.choose("unroll", loop, True, 0.02):
        s.unroll(handle(loop))
        inner = loops_in(s.editor.latest)
    elif inner:
        is_nested = is_nested or s.is_free(loop)
    for nested in inner:
        unroll(s, nested, is_nested)


def unroll_planes(s: Scheduler, loop: Loop) -> None:
    """A few planes that are all computed from the same cells are best done cell by cell, from registers."""
    chain = perfect_nest(loop, lambda fork: fork.independent)
    if len(chain) < 2 or loops_in(chain[-1].body):
        for nested in s.each(loops_in(loop.body)):
            unroll_planes(s, nested)
        return
    planes, cells = chain[0], chain[-1]
    count = value_of(planes.dim.extent) or math.inf
    reads = (read for read in cells.body if isinstance(read, Read) and stride_of(read, cells.dim.index) != 0)
    shared = [read for read in reads if stride_of(read, planes.dim.index) == 0]
    is_small = count <= _MOST_PLANES and count * flat_cost(cells.body) <= _UNROLLED_COST * s.size_budget
    if is_small and len(shared) >= 2 and value_of(cells.dim.extent) is None:
        with suppress(ScheduleError):
            s.reorder(*map(handle, chain[1:]), handle(planes))
            s.unroll(handle(planes))


def scalarize(s: Scheduler) -> None:
    s.state.clean_up(wholly=True)
    if s.is_alone and (names := dict.fromkeys(array.name for array in scalarization.small_arrays(s.state.function))):
        s.scalarize(*names)
