"""Run a nest whose loops both carry dependences as a wavefront of tiles.

    before                                   after
    fork i < n:                              fork wave < down + across - 1:
        fork j < m:                              fork p in the tiles with p + q == wave:     (these are independent)
            a[i, j] = f(a[i - 1, j],                 fork i in tile p:
                        a[i, j - 1])                     fork j with j + slope * i in tile q: ...

Legal when nothing that an iteration meets in a later row lies to its left, once each row has been shifted `slope`
places further right than the one above. Then a tile needs only those above it and to its left, which are in earlier
waves. An in-place sweep with diagonal neighbours needs a slope of 1.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import (
    EARLIER,
    LATER,
    Conflict,
    DependenceTest,
    accesses_in,
    array_name,
    by_buffer,
)
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, shows_its_order
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Dim, Fork
from prong.compiler.ir.nodes import Node, Var, is_collection
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Read
from prong.compiler.ir.types import I64
from prong.compiler.passes.forks.fork_chunk import emit_range

_STEEPEST = 2
LARGEST_TILE = 2048


def slope_for(outer: Fork, inner: Fork, editor: Editor) -> int | Conflict | str:
    """The least slope that is legal, or why there is none. `inner` is all of `outer`'s body, but for reads."""
    buffers, inside, facts = Buffers([outer]), defined_in([outer]), editor.facts_at(outer)
    extents = (outer.dim.extent, inner.dim.extent)
    if depends_on(inner.dim.extent, inside) or not all(
        facts.is_moderate(facts.exact(n) * LARGEST_TILE) for n in extents
    ):
        return "the nest is not a rectangle of moderate size"
    for carry in inner.carries:
        if not is_collection(carry.param) or not buffers.keeps_its_buffer(carry):
            return f"each iteration needs `{array_name(carry.param)}` from the one before"
    groups = by_buffer(accesses_in(inner.body), buffers)
    own = [[a for a in groups[buffers.identity(c.param)] if a.array not in outer.consumes] for c in inner.carries]
    conflict: Conflict | str = ""
    for slope in range(_STEEPEST + 1):
        skewed = Dim(Var(I64), inner.dim.extent + outer.dim.extent * slope, "")
        moves: dict[Node, Node] = {inner.dim.index: skewed.index - outer.dim.index * slope}
        tester = DependenceTest(facts, [outer.dim, skewed], inside)
        pairs = ((a, b) for accesses in own for a in accesses for b in accesses if a.is_write or b.is_write)
        meetings = (
            Conflict(a, b)
            for a, b in pairs
            if tester.may_meet(a.substituted(moves), b.substituted(moves), [LATER, EARLIER])
        )
        if not (conflict := next(meetings, "")):
            return ERRORS_IN_ORDER if shows_its_order(outer, editor.buffers) else slope
    return conflict


def skew(rewriter: Rewriter, outer: Fork, inner: Fork, slope: int, height: int, width: int) -> list[Node]:
    """The two new loops are named after the outer one, with `.waves` and `.tiles`."""
    builder, rows, columns = rewriter.builder, outer.dim.extent, inner.dim.extent
    order = [[carry.init for carry in inner.carries].index(carry.param) for carry in outer.carries]
    down, across = ceil_div(rows, height), ceil_div(columns + (rows - 1) * slope, width)
    model = replace(outer, independent=False)

    def row(i: Node, q: Node, values: list[Node]) -> list[Node]:
        first = (q * width - i * slope).max(0)
        dim = replace(inner.dim, extent=((q + 1) * width - i * slope).min(columns) - first)
        with rewriter.scope():
            rewriter.bind([outer.dim.index], [i])
            rewriter.block([statement for statement in outer.body if isinstance(statement, Read)])
            nexts = emit_range(rewriter, inner, dim, first, [values[order.index(k)] for k in range(len(order))])
        return [nexts[k] for k in order]

    def tile(p: Node, wave: Node, values: list[Node]) -> list[Node]:
        dim = replace(outer.dim, extent=(rows - p * height).min(height))
        return builder.fork_like(model, dim, values, lambda i, held: row(p * height + i[0], wave - p, held))

    def named(suffix: str, extent: Node) -> Dim:
        return Dim(outer.dim.index, extent, f"{outer.dim.name}.{suffix}", role=outer.dim.role)

    def wave(at: Index, values: list[Node]) -> list[Node]:
        # Only the tiles that hold an iteration: a tall, narrow nest has far more that do not.
        pitch = width + height * slope
        first = ((at[0] * width - columns - (height - 1) * slope) // pitch + 1).max(0)
        stop = ceil_div((at[0] + 1) * width, pitch).min(down)
        dim, tiles = named("tiles", stop - first), replace(outer, independent=True)
        return builder.fork_like(tiles, dim, values, lambda k, held: tile(first + k[0], at[0], held))

    waves, inits = named("waves", down + across - 1), [c.init for c in outer.carries]
    is_empty = (rows <= 0) | (columns <= 0)
    return builder.branch(is_empty, lambda: inits, lambda: builder.fork_like(model, waves, inits, wave))
