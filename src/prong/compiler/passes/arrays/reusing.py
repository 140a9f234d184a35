"""Keep in one buffer an array that a loop makes anew in each iteration.

    before                                   after
    fork t < steps, carrying x:              y = copy of x
        u = fork i < n: f(x[i])              fork t < steps, carrying y:
        go on with u                             u = fork i < n: f(y[i])
                                                 go on with (fork i < n: write y[i], u[i])

The last copy then fuses with the loops before it, `u` vanishes, and the rows of `y` can be seen to stay apart from one
iteration to the next. Always legal where the array keeps its type and is not written in place too.
"""

from collections.abc import Sequence

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import array_name
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import dense
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import ArrayType, Node
from prong.compiler.ir.queries import used_in, walk
from prong.compiler.ir.statements import Alloc


def rebuilt_arrays(fork: Fork, buffers: Buffers) -> list[Carry]:
    """All of them or none. One that is handed on to another name could be the caller's when the loop ends."""
    written = {buffers.identity(array) for statement in walk(fork.body) for array in statement.consumes}
    made = {statement.result for statement in fork.body if isinstance(statement, Alloc)}
    own = [c for c in fork.carries if isinstance(c.param.type, ArrayType) and not buffers.keeps_its_buffer(c)]
    for carry in own:
        type_ = carry.param.array
        is_plain = not (buffers.is_shared(carry.param) or buffers.may_be_absent(carry.param) or carry.param in written)
        is_fixed = not any(depends_on(extent, {*fork.params}) for extent in type_.shape)
        if not (is_plain and is_fixed and type_ == dense(type_.element, type_.shape)):
            return []
    successors = {buffers.identity(carry.next) for carry in own}
    return own if successors <= made and len(successors) == len(own) else []


def is_spare(fork: Fork, array: Node, editor: Editor) -> bool:
    """Whether it was made for the loop to start from, and for nothing else."""
    buffers, block = editor.buffers, editor.block_of(fork)
    is_fresh = any(isinstance(top, Alloc) and top.result is buffers.identity(array) for top in block)
    uses = [value for value in used_in([fork]) if value is array]
    return is_fresh and len(uses) == 1 and array not in editor.used_beside([fork])


def reuse(rewriter: Rewriter, fork: Fork, carries: Sequence[Carry], spare: Sequence[Carry]) -> list[Node]:
    """The first arrays of the `spare` carries are overwritten, and those of the others are copied."""
    builder, inits = rewriter.builder, [carry.init for carry in fork.carries]

    def copied(target: Node, source: Node, name: str) -> Node:
        return builder.fill(target, target.array.shape, name, lambda at: (at, builder.read(source, at)))

    def body(at: Index, values: list[Node]) -> list[Node]:
        nexts = rewriter.iteration(fork, at, values)
        builder.span = fork.span
        for k in map(fork.carries.index, carries):
            nexts[k] = copied(values[k], nexts[k], f"{array_name(values[k])}.kept")
        return nexts

    def in_place() -> list[Node]:
        firsts = [
            copied(
                builder.alloc(c.init.array.element, c.init.array.shape, c.param.name),
                c.init,
                f"{array_name(c.param)}.first",
            )
            if c in carries and c not in spare
            else c.init
            for c in fork.carries
        ]
        return builder.fork_like(fork, fork.dim, firsts, body)

    if len(spare) == len(carries):
        return in_place()
    return builder.branch(fork.dim.extent > 0, in_place, lambda: inits)  # with no iteration, it gives the very arrays
