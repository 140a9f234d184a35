"""Block for registers, by unroll and jam, a nest that reduces over pairs: a product, distances, a convolution.

    fork rows: fork columns: s = fork depth: s + f(a[rows, depth], b[depth, columns])
    fork rows, columns and depth, in any order: c[rows, columns] += f(a[rows, depth], b[depth, columns])

A few rows and a few vectors of columns share one run of the reduction, so that each element that is loaded serves
several accumulators. A sum that goes through memory, as the second does, is cut into slabs too.
"""

from contextlib import suppress
from dataclasses import dataclass

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.effects import shows_its_order
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.strides import axis_along, size_of, stride_of
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import is_scalar, value_of
from prong.compiler.ir.queries import defined_in, loops_in, walk
from prong.compiler.ir.statements import If, Read, Write
from prong.compiler.ir.types import HOST
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle, perfect_nest
from prong.compiler.schedule.state import LoopHandle
from prong.errors import ScheduleError

_COSTLIEST_BODY = 150
_UPDATES, _COSTLIEST_UPDATE = 4, 12
_FEWEST = 16  # of a constant extent of rows or of columns
_BLOCKS_IN_A_BAND, _BLOCKS_IN_A_BAND_OF_SLABS = 24, 16
_SLAB = 256  # terms of the sum: that many rows of a panel fit the first-level cache


@dataclass(frozen=True)
class _Pairs:
    chain: list[Fork]  # from the rows to the columns
    depth: list[Fork]
    shared: list[Read]  # by the rows of a block
    is_in_memory: bool = False  # the sum


def block_contractions(s: Scheduler, loop: Loop) -> None:
    """The sums that go through memory."""
    pairs = _contraction_in(loop) if isinstance(loop, Fork) else None
    if not (pairs and all(map(s.is_free, pairs.chain))):
        for nested in s.each(loops_in(loop.body)):
            block_contractions(s, nested)
        return
    rows, columns, depth = map(handle, [*pairs.chain, *pairs.depth])
    with suppress(ScheduleError):  # it is then scheduled like any other nest
        if s.state.is_aligned and pairs.depth[0].reorders and _is_float_product(loop):
            s.reorder(rows, columns, depth)
            s.promote(depth)
            s.blas(rows, columns, depth)
        elif s.device == HOST:
            with s.state.trial(rows):
                s.parallel(_block(s, pairs))


def jam(s: Scheduler, loop: Loop) -> None:
    chain = perfect_nest(loop, lambda fork: s.is_free(fork) and not any(map(is_scalar, fork.results)))
    candidates = (_pairs_in(s, chain[start:]) for start in reversed(range(len(chain) - 1)))
    if (pairs := next(filter(None, candidates), None)) and s.choose("jam", pairs.chain[0], True, 0.02):
        if len(pairs.chain) == 2 and len(pairs.depth) == 1 and value_of(pairs.depth[0].dim.extent) is None:
            with suppress(ScheduleError):
                s.blas(*map(handle, [*pairs.chain, *pairs.depth]))
                return
        with suppress(ScheduleError):  # it is then scheduled like any other nest
            with s.state.trial(handle(pairs.chain[0])):
                top = _block(s, pairs)
            outer = (fork for fork in chain[: -len(pairs.chain)] if (value_of(fork.dim.extent) or _FEWEST) >= _FEWEST)
            s.parallel(next(map(handle, outer), top))
        return
    for nested in s.each(loops_in((chain[-1] if chain else loop).body)):
        jam(s, nested)


def jam_updates(s: Scheduler, loop: Loop) -> None:
    """Where each iteration adds to the same row, let several share one pass over it."""
    for fork in s.each([inner for inner in walk([loop]) if isinstance(inner, Fork)]):
        row = inner_fork(fork) if isinstance(fork, Fork) and value_of(fork.dim.extent) is None else None
        if not isinstance(fork, Fork) or row is None or loops_in(row.body) or not s.may_vectorize(row):
            continue
        writes = [statement for statement in walk(row.body) if isinstance(statement, Write)]
        is_same_row = all(write in row.body and stride_of(write, fork.dim.index) == 0 for write in writes)
        is_fixed = not depends_on(row.dim.extent, defined_in([fork]))
        if writes and is_same_row and is_fixed and flat_cost([row]) <= _COSTLIEST_UPDATE:
            s.unroll(handle(fork), _UPDATES)
            s.state.clean_up()
            _fuse_copies(s, handle(fork))


def _is_float_product(nest: Loop) -> bool:
    (write,) = (statement for statement in walk([nest]) if isinstance(statement, Write))
    terms = write.value.args if write.value.op == "add" and write.value.scalar.is_float else ()
    return any(term.op == "mul" and not any(arg.args for arg in term.args) for term in terms)


def _contraction_in(outer: Fork) -> _Pairs | None:
    nest = perfect_nest(outer, lambda fork: fork.dim.extent.is_known_at_entry and value_of(fork.dim.extent) is None)
    if len(nest) != 3 or not all(isinstance(statement, Read | Write) for statement in nest[2].body):
        return None
    writes = [statement for statement in nest[2].body if isinstance(statement, Write)]
    if len(writes) != 1 or len(nest[2].carries) != 1:
        return None
    size, reads = writes[0].value.scalar.size, [s for fork in nest for s in fork.body if isinstance(s, Read)]
    by_stride = {stride_of(writes[0], fork.dim.index): fork for fork in nest}
    if by_stride.keys() != {None, size, 0}:
        return None
    rows, columns, depth = by_stride[None], by_stride[size], by_stride[0]
    suits_lanes = all(stride_of(read, columns.dim.index) in (0, size) for read in reads)
    shared = [read for read in reads if stride_of(read, rows.dim.index) == 0 != stride_of(read, columns.dim.index)]
    return _Pairs([rows, columns], [depth], shared, is_in_memory=True) if suits_lanes and shared else None


def _pairs_in(s: Scheduler, chain: list[Fork]) -> _Pairs | None:
    rows, columns, inside = chain[0], chain[-1], defined_in([chain[0]])
    loops = [statement for statement in walk(columns.body) if isinstance(statement, Loop)]
    depth = [fork for fork in loops if isinstance(fork, Fork) and all(map(is_scalar, fork.results))]
    is_one_nest = all(inner in outer.body for outer, inner in zip([columns, *depth], depth, strict=False))
    if shows_its_order(rows, s.editor.buffers):
        return None
    if not depth or len(depth) < len(loops) or not is_one_nest or not s.may_vectorize(columns):
        return None
    is_rectangular = not any(depends_on(fork.dim.extent, inside) for fork in (*chain, *depth))
    is_large = all((value_of(fork.dim.extent) or _FEWEST) >= _FEWEST for fork in (rows, columns))
    is_plain = flat_cost([columns]) <= _COSTLIEST_BODY and not any(
        isinstance(inner, If) for inner in walk(columns.body)
    )
    reads = [read for read in depth[-1].body if isinstance(read, Read) and stride_of(read, columns.dim.index) != 0]
    shared = [read for read in reads if stride_of(read, rows.dim.index) == 0]
    is_regular = shared == reads and all(axis_along(read, columns.dim.index) is not None for read in reads)
    return _Pairs(chain, depth, shared) if is_rectangular and is_large and is_plain and shared and is_regular else None


def _block(s: Scheduler, pairs: _Pairs) -> LoopHandle:
    """Returns the new outermost loop."""
    (first, *between, last), sums = pairs.chain, pairs.depth[0]
    # Twelve accumulators fill the registers, and need a body that is one multiply-add.
    is_cheap = pairs.is_in_memory or flat_cost([sums]) <= 4 * len(pairs.shared)
    height = 2 if len(sums.carries) > 1 and not pairs.is_in_memory else 6 if is_cheap else 4
    lanes = min(2 * natural_lanes(last, s.state.target.vector_bytes), 64)
    is_gathered = any(stride_of(read, last.dim.index) != size_of(read) for read in pairs.shared)
    if between and not is_gathered:
        top, row = s.tile(handle(first), height)
        s.reorder(*map(handle, between), column := handle(last), row)
    else:
        blocks = _BLOCKS_IN_A_BAND_OF_SLABS if pairs.is_in_memory else _BLOCKS_IN_A_BAND
        top, rows = s.tile(handle(first), height * blocks)
        block, row = s.tile(rows, height)
        panel, column = s.tile(handle(last), lanes)
        shared = {array_name(read.array): axis_along(read, last.dim.index) or 0 for read in pairs.shared}
        if pairs.is_in_memory:
            slab, term = s.tile(handle(sums), _SLAB)
            s.reorder(top, slab, panel, block, column, term, row)
            for name in shared:
                with suppress(ScheduleError):
                    s.vectorize(s.pack(name, at=panel), lanes)
        else:
            s.reorder(*map(handle, between), panel, block, column, row)
            for name, axis in shared.items():
                s.vectorize(s.transpose(name, axis, block), lanes)
    s.vectorize(column, lanes)
    s.unroll(row)
    _fuse_copies(s, column)
    return top


def _fuse_copies(s: Scheduler, column: LoopHandle) -> None:
    """Of the reduction, one level at a time."""
    holder = s.editor.loops.get(column.name)
    while holder is not None and len(copies := loops_in(holder.body)) > 1:
        names = [handle(copy).name for copy in copies]
        s.fuse_loops(*map(handle, copies))
        left = [s.editor.loops[name] for name in names if name in s.editor.loops]
        holder = left[0] if len(left) == 1 else None
