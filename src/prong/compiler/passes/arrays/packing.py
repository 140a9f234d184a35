"""In each iteration of a fork, work on a dense copy of the part of an array that it uses.

    before                                   after
    fork i < n:                              fork i < n:
        fork t < steps:                          p = fork k < m: write p[0, k], w[i, k]
            fork k < m: w[i, k] += f(t, k)       fork t < steps: fork k < m: p[0, k] += f(t, k)
                                                 fork k < m: write w[i, k], p[0, k]

The copy's rows are adjacent and aligned. If the fork is on lanes they interleave it, and gather just once.

Always legal for an array that is fixed while the fork runs. One that it writes is copied back, elements that were only
read too. So the part must be the iteration's own, and no error may leave the caller's array without its updates.
"""

from functools import partial

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in, accesses_to, array_name, own_axis
from prong.compiler.analysis.effects import ERRORS_IN_ORDER
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, sizes_in
from prong.compiler.ir.queries import defined_in, may_fail, runs_at_once, walk
from prong.compiler.ir.statements import Read
from prong.compiler.ir.types import I64
from prong.compiler.passes.arrays.relocation import Relocator


def blocker_of_packing(fork: Fork, array: Node, editor: Editor) -> str | None:
    """`array` is defined before the fork."""
    buffers, name = editor.buffers, array_name(array)
    carry = next((carry for carry in fork.carries if carry.init is array), None)
    if buffers.may_be_absent(array):
        return f"`{name}` is not assigned on every path"
    if carry is None:
        return None
    own = accesses_to(carry, accesses_in(fork.body), buffers)
    if not own or any(a.index is None or a.array is array for a in own) or sizes_in(carry.param) != sizes_in(array):
        return f"`{name}` is not updated element by element"
    if buffers.is_shared(array) or own_axis(own, fork) is None:
        return f"an iteration does not keep to its own row of `{name}`"
    if any(map(may_fail, walk(fork.body))) and buffers.may_be_from_outside(array):
        return ERRORS_IN_ORDER
    outer = [
        o
        for o in editor.ancestors(fork)
        if isinstance(o, Fork) and buffers.identity(array) in map(buffers.identity, o.consumes)
    ]
    is_shared = any(runs_at_once(loop) and own_axis(own, loop) is None for loop in outer)
    return f"`{name}` is shared with other iterations of a loop round it" if is_shared else None


def _moved(corner: Index, index: Index, sign: int = 1) -> Index:
    return tuple(at + low * sign for at, low in zip(index, corner, strict=True))


class _Redirector(Rewriter):
    """Whatever uses the array as a whole still has the original."""

    def __init__(self, builder: Builder, array: Node, copy: Node, corner: Index) -> None:
        super().__init__(builder)
        self._array, self._copy, self._corner = array, copy, corner

    def read(self, read: Read) -> Node:
        if read.array is not self._array:
            return super().read(read)
        return self.builder.read(self._copy, _moved(self._corner, tuple(self.nodes(read.index)), -1))


def pack(rewriter: Rewriter, fork: Fork, array: Node) -> list[Node]:
    """The loops of the copies are named after the array, with `.packed` and `.unpacked`."""
    builder, buffers, name = rewriter.builder, Buffers([fork]), array_name(array)
    position = next((k for k, carry in enumerate(fork.carries) if carry.init is array), None)
    accesses = [
        a
        for a in accesses_in(fork.body)
        if a.index is not None and buffers.identity(a.array) is buffers.identity(array)
    ]
    with builder.facts.inside(fork):
        box = box_of(accesses, array.array.shape, builder.facts, defined_in(fork.body) | {*fork.params[1:]})
        axis = None if position is None else own_axis(accesses, fork)
        if axis is not None and not builder.facts.proves(box[axis][1] <= 1):  # the other rows are other iterations'
            row = (accesses[0].index or ())[axis]
            box[axis] = row, ((row >= 0) & (row < array.array.shape[axis])).cast(I64)

    def body(at: Index, values: list[Node]) -> list[Node]:
        with rewriter.scope():
            rewriter.bind([fork.dim.index], at)
            corner, shape = (tuple(rewriter.nodes(side[k] for side in box)) for k in (0, 1))
        source = array if position is None else values[position]
        empty = builder.alloc(array.array.element, shape, f"{name}.packed")
        copy = builder.fill(empty, shape, f"{name}.packed", lambda k: (k, builder.read(source, _moved(corner, k))))
        if position is None:
            return _Redirector(builder, array, copy, corner).iteration(fork, at, values)
        inside = Relocator(builder, buffers, {array: partial(_moved, corner, sign=-1)})
        nexts = inside.iteration(fork, at, [copy if value is source else value for value in values])
        builder.span, last = fork.span, nexts[position]
        nexts[position] = builder.fill(
            source, shape, f"{name}.unpacked", lambda k: (_moved(corner, k), builder.read(last, k))
        )
        return nexts

    return builder.fork_like(fork, fork.dim, [carry.init for carry in fork.carries], body)
