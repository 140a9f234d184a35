"""Cut a fork's body in two. The values that cross the cut go through buffers, with an axis for each dimension.

    before                                   after
    fork i < n:                              t = fork i < n: write t[i], f(i)
        x = f(i)                             fork i < n: write b[i], b[i - 1] + t[i]
        write b[i], b[i - 1] + x

Now every first half runs before any second half. That is legal unless a first half needs, or overwrites, something of
an earlier iteration's second half: a carried scalar, or an element, which dependence analysis rules out. Nor may an
error show the new order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import EARLIER, Conflict, DependenceTest, accesses_in, array_name, by_buffer
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, Effects, blocker_of_running_ahead
from prong.compiler.builder.builder import Body, Builder, Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import native
from prong.compiler.ir.loops import SEQUENTIAL, Carry, Fork, Role
from prong.compiler.ir.nodes import Node, is_collection, is_scalar, operands_first, value_of, variables_in
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Block
from prong.compiler.ir.types import BOOL, I64


@dataclass(frozen=True)
class _Half:
    block: Block
    carries: dict[Carry, tuple[Node, Node]]  # for each, its value at the start of the half and at the end


class Cut:
    """`fork`'s body, cut before the statement at `position`."""

    def __init__(self, fork: Fork, position: int, computes_early: bool = False, runs_ahead: bool = False) -> None:
        """With `computes_early`, the first half also does what it can of the arithmetic of the second.

        With `runs_ahead`, an error in the second may find later first halves done, as it may in a parallel loop.
        """
        self.fork, self._buffers, self._runs_ahead = fork, Buffers([fork]), runs_ahead
        blocks = fork.body[:position], fork.body[position:]
        late = self._late_values(*blocks)
        first: dict[Carry, tuple[Node, Node]] = {}
        second: dict[Carry, tuple[Node, Node]] = {}
        for carry in fork.carries:
            if is_scalar(carry.param):
                (second if carry.param in late else first)[carry] = carry.param, carry.next
            else:
                own = self._buffers.identity(carry.param)
                versions = [r for s in blocks[0] for r in s.results if self._buffers.identity(r) is own]
                middle = versions[-1] if versions else carry.param
                first[carry], second[carry] = (carry.param, middle), (middle, carry.next)
        self.first, self.second = _Half(blocks[0], first), _Half(blocks[1], second)
        early = (defined_in(blocks[0]) | {carry.param for carry in first}) - {start for start, _ in second.values()}
        roots = [*used_in(blocks[1]), *(end for _, end in second.values())]
        ready = (
            _computable(roots, early, defined_in([fork]) - {dim.index for dim in fork.dims})
            if computes_early
            else early
        )
        needed = (arg for node in operands_first(roots, {*ready}) for arg in node.args)
        self.crossing = [value for value in dict.fromkeys([*needed, *roots]) if value in ready]

    @property
    def head(self) -> Fork:
        """The first half as a fork."""
        carries = [replace(carry, next=end) for carry, (_, end) in self.first.carries.items()]
        return replace(self.fork, body=self.first.block, carries=carries)

    def _late_values(self, first: Block, second: Block) -> set[Node]:
        """What only the second half can compute, with the carried scalars that depend on it or only it looks at."""
        late, early = defined_in(second), variables_in(used_in(first))
        scalars = {carry.param for carry in self.fork.carries if is_scalar(carry.param)}
        late.update(scalars.intersection(variables_in(used_in(second))).difference(early))
        while found := [
            c.param
            for c in self.fork.carries
            if c.param not in late and is_scalar(c.param) and depends_on(c.next, late)
        ]:
            late.update(found)
        return late

    def blocker(self, editor: Editor) -> Conflict | str | None:
        fork, buffers, inside = self.fork, self._buffers, defined_in([self.fork])
        first, second = (Effects.of(half.block, editor.buffers) for half in (self.first, self.second))
        may_run_ahead = self._runs_ahead and not first.errors
        if may_run_ahead and (blocker := blocker_of_running_ahead(fork, editor.function.body, lambda: editor.buffers)):
            return blocker
        if not (may_run_ahead or first.commutes_with(second)):
            return ERRORS_IN_ORDER
        early_uses = set(variables_in(used_in(self.first.block)))
        for carry in fork.carries:
            if is_scalar(carry.param) and carry in self.second.carries and carry.param in early_uses:
                return f"the first part needs `{carry.param.name}` from the second part of the iteration before"
            if is_collection(carry.param) and not buffers.keeps_its_buffer(carry):
                return f"`{array_name(carry.param)}` becomes another array from one iteration to the next"
        for value in filter(is_collection, self.crossing):
            is_local = (
                buffers.identity(value) in inside and not buffers.is_shared(value) and not buffers.may_be_absent(value)
            )
            if not is_local or any(depends_on(extent, inside) for extent in value.array.shape):
                return f"`{array_name(value)}` would cross the cut, and is a view, an old value or of changing size"
        firsts, seconds = (by_buffer(accesses_in(half.block), buffers) for half in (self.first, self.second))
        tester = DependenceTest.of(editor.facts_at(fork), fork)
        carried = [buffers.identity(carry.param) for carry in fork.carries if is_collection(carry.param)]
        return next(filter(None, (tester.find(firsts[own], seconds[own], [EARLIER]) for own in carried)), None)


def _computable(roots: Sequence[Node], early: set[Node], inside: set[Node]) -> set[Node]:
    """`early`, and the operations on it that need no other variable of the loop. Tests stay with their branches."""
    found, late = set(early), inside - early
    for node in operands_first(roots):
        if not late.isdisjoint(node.args):
            late.add(node)
        elif not found.isdisjoint(node.args):
            found.add(node)
    return {node for node in found if not (node.args and (node.type is BOOL or _is_offset(node)))}


def _is_offset(node: Node) -> bool:
    return node.type is I64 and node.op == "add" and value_of(node.args[1]) is not None


def free_prefix(fork: Fork, reductions: list[str]) -> Cut | None:
    """The cut before the first statement that uses a sequential reduction, if any statement comes before it."""
    tied = {carry.param for carry, kind in zip(fork.carries, reductions, strict=True) if kind == SEQUENTIAL}
    uses = (not tied.isdisjoint(variables_in(used_in([statement]))) for statement in fork.body)
    position = next((position for position, is_tied in enumerate(uses) if is_tied), len(fork.body))
    if position == 0 or not tied:
        return None
    cut = Cut(fork, position, computes_early=True)
    return None if any(is_scalar(carry.param) and carry.param in tied for carry in cut.first.carries) else cut


def after_the_draws(fork: Fork, reductions: list[str]) -> Cut | None:
    """The cut after the last random draw, if the generators' region is the only array that keeps the fork serial."""
    draws = [k for k, top in enumerate(fork.body) if any(map(native.is_draw, walk([top])))]
    tied = [
        c for c, kind in zip(fork.carries, reductions, strict=True) if kind == SEQUENTIAL and is_collection(c.param)
    ]
    if not draws or len(tied) != 1:
        return None
    last = max(k for k, top in enumerate(fork.body) if k == 0 or tied[0].next in top.results)
    return Cut(fork, last + 1, runs_ahead=True) if last >= draws[-1] else None


def bufferize(rewriter: Rewriter, cut: Cut) -> list[Node]:
    """The two forks are named after the old one, with `.1` and `.2`."""
    return _Bufferizer(rewriter, cut).emit()


class _Bufferizer:
    def __init__(self, rewriter: Rewriter, cut: Cut) -> None:
        self._rewriter, self._builder, self._cut = rewriter, rewriter.builder, cut
        self._extents = tuple(self._builder.facts.refine(rewriter.node(dim.extent).max(0)) for dim in cut.fork.dims)
        self._current = {carry: rewriter.node(carry.init) for carry in cut.fork.carries}

    def emit(self) -> list[Node]:
        rewriter, builder, cut = self._rewriter, self._builder, self._cut

        def first(index: Index, buffers: list[Node]) -> list[Node]:
            ends = self._copy(cut.first)
            pairs = zip(buffers, rewriter.nodes(cut.crossing), strict=True)
            return ends + [_saved(builder, buffer, index, value) for buffer, value in pairs]

        def second(index: Index, _: list[Node]) -> list[Node]:
            pairs = zip(filled, cut.crossing, strict=True)
            rewriter.bind(cut.crossing, [_restored(builder, buffer, index, value) for buffer, value in pairs])
            return self._copy(cut.second)

        filled = self._fork(cut.first, ".1", [self._buffer_for(value) for value in cut.crossing], first)
        self._fork(cut.second, ".2", [], second)
        return list(self._current.values())

    def _buffer_for(self, value: Node) -> Node:
        if is_scalar(value):
            return self._builder.alloc(value.scalar, self._extents, getattr(value, "name", ""))
        shape = self._extents + tuple(self._rewriter.nodes(value.array.shape))
        return self._builder.alloc(value.array.element, shape, array_name(value))

    def _copy(self, half: _Half) -> list[Node]:
        self._rewriter.block(half.block)
        return self._rewriter.nodes(end for _, end in half.carries.values())

    def _fork(self, half: _Half, suffix: str, buffers: list[Node], run: Body) -> list[Node]:
        """It carries the half's own values, then the buffers. `run` is given the buffers, and so is the caller."""
        fork, count = self._cut.fork, len(half.carries)
        params = [*(dim.index for dim in fork.dims), *(start for start, _ in half.carries.values())]

        def body(index: Index, values: list[Node]) -> Sequence[Node]:
            with self._rewriter.scope():
                self._rewriter.bind(params, [*index, *values[:count]])
                return run(index, values[count:])

        self._builder.span = fork.span
        pairs = zip(fork.dims, self._extents, strict=True)
        dims = [replace(dim, index=dim.index.fresh(), extent=extent, name=dim.name + suffix) for dim, extent in pairs]
        inits = [*(self._current[carry] for carry in half.carries), *buffers]
        results = self._builder.fork(
            dims, inits, body, independent=fork.independent, reorders=fork.reorders, pairwise=fork.pairwise
        )
        self._current.update(zip(half.carries, results, strict=False))
        return results[count:]


def _copied(builder: Builder, target: Node, at: Index, source: Node, start: Index, shape: Index) -> Node:
    name = f"{array_name(source)}~copy"
    return builder.fill(
        target, shape, name, lambda index: (at + index, builder.read(source, start + index)), role=Role.REMAINDER
    )


def _saved(builder: Builder, buffer: Node, index: Index, value: Node) -> Node:
    if is_scalar(value):
        return builder.write(buffer, index, value)
    return _copied(builder, buffer, index, value, (), value.array.shape)


def _restored(builder: Builder, buffer: Node, index: Index, value: Node) -> Node:
    shape = buffer.array.shape[len(index) :]
    if is_scalar(value):
        return builder.read(buffer, index)
    return _copied(builder, builder.alloc(buffer.array.element, shape, array_name(buffer)), (), buffer, index, shape)
