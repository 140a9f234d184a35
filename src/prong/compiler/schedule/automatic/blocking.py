"""Recognize a contraction written as three loops, and block it for registers as docs/schedules.md does by hand."""

from contextlib import suppress

from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.ir.nodes import value_of
from prong.compiler.ir.statements import Fork, Loop, Read, Write, walk
from prong.compiler.ir.types import HOST
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle, loops_in
from prong.compiler.schedule.automatic.strides import stride_of
from prong.compiler.schedule.state import LoopHandle
from prong.compiler.schedule.steps import Schedule
from prong.errors import ScheduleError

# Six rows of two registers, and three registers for operands, fill the sixteen that AVX2 has.
_ROWS, _REGISTERS_IN_A_ROW, _BLOCKS_IN_A_BAND = 6, 2, 16
_SLAB = 256  # terms of the sum: that many rows of a panel fit the first-level cache


def block(s: Scheduler, loop: Loop) -> None:
    nest = contraction_in(loop) if isinstance(loop, Fork) else None
    if nest and s.is_free(nest[0]) and s.is_free(nest[1]):
        if s.state.is_aligned and _is_float_product(nest, loop):
            with suppress(ScheduleError):  # `jamming` then blocks what is left
                rows, columns, depth = map(handle, nest)
                s.reorder(rows, columns, depth)
                s.promote(depth)
                s.blas(rows, columns, depth)
            return None
        return block_for_registers(s, nest, s.state.target.vector_bytes) if s.device == HOST else None
    for nested in s.each(loops_in(loop.body)):
        block(s, nested)
    return None


def _is_float_product(nest: tuple[Fork, Fork, Fork], outer: Loop) -> bool:
    (write,) = (statement for statement in walk([outer]) if isinstance(statement, Write))
    terms = write.value.args if write.value.op == "add" and write.value.scalar.is_float else ()
    return nest[2].reorders and any(term.op == "mul" and not any(arg.args for arg in term.args) for term in terms)


def contraction_in(outer: Fork) -> tuple[Fork, Fork, Fork] | None:
    """The loops over rows, over columns and over the sum, if the nest accumulates into one matrix, in any order."""
    middle = inner_fork(outer)
    inner = inner_fork(middle) if middle else None
    if middle is None or inner is None or not all(isinstance(statement, Read | Write) for statement in inner.body):
        return None
    nest = [outer, middle, inner]
    writes = [statement for statement in inner.body if isinstance(statement, Write)]
    is_rectangular = all(fork.dim.extent.is_known_at_entry and value_of(fork.dim.extent) is None for fork in nest)
    if len(writes) != 1 or len(inner.carries) != 1 or not is_rectangular:
        return None
    size, reads = writes[0].value.scalar.size, [s for fork in nest for s in fork.body if isinstance(s, Read)]
    by_stride = {stride_of(writes[0], fork.dim.index): fork for fork in nest}
    if by_stride.keys() != {None, size, 0}:
        return None
    rows, columns, depth = by_stride[None], by_stride[size], by_stride[0]
    suits_lanes = all(stride_of(read, columns.dim.index) in (0, size) for read in reads)
    return (rows, columns, depth) if suits_lanes and _shared_by_rows(rows, columns, depth) else None


def _shared_by_rows(rows: Fork, columns: Fork, depth: Fork) -> list[Read]:
    """The reads that a block of rows makes once, in place of once for each row."""
    reads = (s for fork in (rows, columns, depth) for s in fork.body if isinstance(s, Read))
    return [read for read in reads if stride_of(read, rows.dim.index) == 0 != stride_of(read, columns.dim.index)]


def block_for_registers(s: Schedule, nest: tuple[Fork, Fork, Fork], vector_bytes: int) -> None:
    lanes = min(natural_lanes(nest[1], vector_bytes) * _REGISTERS_IN_A_ROW, 64)
    shared = dict.fromkeys(array_name(read.array) for read in _shared_by_rows(*nest))
    rows, columns, depth = (LoopHandle(fork.dim.name) for fork in nest)
    band, rows = s.tile(rows, _ROWS * _BLOCKS_IN_A_BAND)
    block, row = s.tile(rows, _ROWS)
    panel, column = s.tile(columns, lanes)
    slab, depth = s.tile(depth, _SLAB)
    with suppress(ScheduleError):  # a dependence: the nest is then scheduled like any other
        s.reorder(band, slab, panel, block, column, depth, row)
        for name in shared:
            with suppress(ScheduleError):
                s.vectorize(s.pack(name, at=panel), lanes)
        s.parallel(band)
        s.vectorize(column, lanes)
        s.unroll(row)
