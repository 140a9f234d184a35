"""Give a tall stencil a block for each tile, which first copies the tile and its halo to shared memory.

    before                                   after
    fork i < n: fork j < m:                  kernel tile, a block for each:
        b[i, j] = a[i, j] + ... + a[i + 4, j]    t = the part of `a` that the tile reads, on lanes
                                                 fork (i, j) in the tile, on lanes: b[i, j] = t[..] + ... + t[..]

Otherwise a block lies along one row, and fetches from L2 every row that it reads. That pays only where L2 cannot keep
up with memory, so a stencil of three rows is left as it is.
"""

import math
from collections import defaultdict
from contextlib import suppress

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.dependence import Access, accesses_in, array_name
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.strides import is_far
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ArrayType, Node, is_scalar, value_of
from prong.compiler.ir.queries import defined_in, holds_cooperation, is_marked, loops_in, walk
from prong.compiler.ir.statements import Alloc, Call, Write
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle, perfect_nest
from prong.compiler.schedule.state import LoopHandle
from prong.errors import ScheduleError

_HEIGHT, _WIDTH = 16, 64
_A_BLOCK = 64  # as a number of lanes
_CLEARLY = 1.2


def tile_stencils(s: Scheduler, loop: Loop) -> None:
    if loop.is_remainder or is_marked(loop):
        return
    if not s.is_free(loop):
        for nested in s.each(loops_in(loop.body)):
            tile_stencils(s, nested)
        return
    nest = perfect_nest(loop, lambda fork: s.is_free(fork) and _is_an_axis(fork, loop))
    if len(nest) >= 2 and _suit_tiles(*nest[-2:]) and (arrays := _worth_sharing(s, *nest[-2:])):
        with suppress(ScheduleError), s.state.trial(handle(loop)):
            _tile(s, [*map(handle, nest)], arrays)


def _is_an_axis(fork: Fork, top: Loop) -> bool:
    return not any(map(is_scalar, fork.results)) and not depends_on(fork.dim.extent, defined_in([top]))


def _suit_tiles(rows: Fork, columns: Fork) -> bool:
    are_long = all((value_of(fork.dim.extent) or _HEIGHT) >= _HEIGHT for fork in (rows, columns))
    writes = [statement for statement in walk(columns.body) if isinstance(statement, Write)]
    has_others = holds_cooperation(columns) or any(isinstance(s, Alloc | Call) for s in walk(columns.body))
    return are_long and not has_others and not any(is_far(write, columns.dim.index) for write in writes)


def _worth_sharing(s: Scheduler, rows: Fork, columns: Fork) -> list[str]:
    """The arrays of which each point reads several rows, if they fit and L2 would otherwise set the pace."""
    accesses, inside, gpu = defaultdict[Node, list[Access]](list), defined_in([rows]), s.state.target.gpu
    for access in accesses_in(columns.body):
        if any(depends_on(at, {columns.dim.index}) for at in access.index or ()):
            accesses[s.editor.buffers.identity(access.array)].append(access)
    facts, heights, room = s.editor.facts_at(columns), {}, 0.0
    with facts.inside(columns):
        for array, own in accesses.items():
            if all(not a.is_write and a.array not in inside and _goes_with(a, rows, columns) for a in own):
                *planes, height, width = _reach(own, facts, defined_in(columns.body))
                if math.prod(planes) == 1 and 1 < height < math.inf:
                    heights[array_name(own[0].array)] = height
                    room += (_HEIGHT + height - 1) * (_WIDTH + width - 1) * array.array.element.size
    from_cache = len(accesses) + sum(height - 1 for height in heights.values())
    return [*heights] if room <= gpu.shared_bytes and from_cache >= _CLEARLY * gpu.cache_speedup * len(accesses) else []


def _goes_with(access: Access, rows: Fork, columns: Fork) -> bool:
    """Whether its last two axes take steps with the two loops. A clamped index does not."""
    if not isinstance(access.array.type, ArrayType) or len(access.index or ()) < 2:
        return False
    pairs = zip((access.index or ())[-2:], (rows, columns), strict=True)
    return all(polynomial.of(at).split(fork.dim.index)[0].value for at, fork in pairs)


def _reach(accesses: list[Access], facts: Facts, unknown: set[Node]) -> list[float]:
    """For each axis, the most elements that they span."""
    box = box_of(accesses, accesses[0].array.array.shape, facts, unknown)
    return [facts.constant_bound(length) for _, length in box]


def _tile(s: Scheduler, nest: list[LoopHandle], arrays: list[str]) -> None:
    *planes, rows, columns = nest
    (down, row), (across, column) = s.tile(rows, _HEIGHT), s.tile(columns, _WIDTH)
    s.reorder(down, across, row, column)
    for array in arrays:
        s.pack(array, at=across)
    s.state.clean_up()
    body = s.editor.loops[across.name].body
    for copy in (statement for statement in body if isinstance(statement, Alloc)):
        extents = map(s.editor.facts_at(copy).constant_bound, copy.result.array.shape)
        if math.prod(extents) * copy.result.array.element.size > s.state.target.gpu.shared_bytes:
            s.state.refuse("a tile's part of the array is not known to fit in shared memory", copy)
    for inner in s.each(loops_in(body)):
        s.vectorize(_collapsed(s, [*map(handle, perfect_nest(inner, s.is_free))]), _A_BLOCK)
    s.parallel(_collapsed(s, [*planes, down, across]))


def _collapsed(s: Scheduler, nest: list[LoopHandle]) -> LoopHandle:
    return nest[0] if len(nest) == 1 else s.collapse(nest[0], _collapsed(s, nest[1:]))
