"""Find out first whether any check of a loop would fail, and if none would, run the loop without them.

    before                                   after
    fork i < n:                              ok = fork i < n: ok & (key[i] < m)
        check key[i] < m                     if ok: fork i < n: h[key[i]] += 1
        h[key[i]] += 1                       else: the loop as it was

The usual version cannot raise, so no error can show its order and other steps may have it. The one that will raise
stays serial. Legal when no check depends on what the loop writes, and none may be what keeps an inner loop finite. The
first pass goes on past a check that fails, so each of its reads is guarded.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.effects import is_pythons_error, may_run_long
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function, is_within
from prong.compiler.ir.loops import Carry, Fork, Loop
from prong.compiler.ir.nodes import TRUE, ArrayType, Node, Var, const, variables_in
from prong.compiler.ir.queries import always_fails, is_marked, used_in, walk
from prong.compiler.ir.statements import Block, Check, If, Merge, Read, Statement
from prong.compiler.ir.types import BOOL
from prong.compiler.passes.cleanup.dead_code import remove_dead_code
from prong.compiler.passes.forks.fork_chunk import emit_range, emit_remainder

_PASSES = "all checks pass"  # no variable of the program has this name


def inspector_for(fork: Fork, buffers: Buffers) -> tuple[Block, Node] | str:
    """The statements that find whether every check passes, and that answer. Or why they cannot run first."""
    if not any(map(is_pythons_error, walk(fork.body))):
        return "it has no check"
    if may_run_long(fork) or any(map(is_marked, walk([fork]))):
        return "a check may be what ends a loop inside it, or a loop is already on threads or lanes"
    if any(isinstance(read, Read) and buffers.may_be_absent(read.array) for read in walk(fork.body)):
        return "it reads an array that is not assigned on every path"
    copier = Rewriter(Builder())
    copier.suffix = ".checks"
    copier.statement(fork)
    block = copier.builder.block
    passes = _collect_checks(block, TRUE)
    remove_dead_code(Function("inspector", [], block, [passes]))
    for statement in walk(block):
        if isinstance(statement, Fork) and _repeats_itself(statement):
            statement.dims = (replace(statement.dim, extent=statement.dim.extent.min(1)),)
        is_plain_read = isinstance(statement, Read) and isinstance(statement.array.type, ArrayType)
        if not (is_plain_read or (isinstance(statement, If | Loop) and not statement.consumes)):
            return f"a check depends on line {statement.span.line}, which does more than read an array"
    return block, passes


def _repeats_itself(fork: Fork) -> bool:
    """As the checks of a time loop do, when they are of indices that it does not change."""
    is_only_checks = [carry.param.name for carry in fork.carries] == [_PASSES] and len(fork.dims) == 1
    return is_only_checks and fork.dim.index not in variables_in([*used_in(fork.body), *fork.yields])


def _collect_checks(block: Block, passes: Node) -> Node:
    """Take the checks out, and give `passes` and-ed with them all."""
    for statement in list(block):
        if isinstance(statement, Check):
            block.remove(statement)
            passes &= statement.condition if is_pythons_error(statement) else TRUE
        elif isinstance(statement, If):
            statement.merges.append(Merge(Var(BOOL), *(_collect_checks(arm, TRUE) for arm in statement.blocks)))
            passes &= statement.merges[-1].result
        elif isinstance(statement, Loop):
            param = Var(BOOL, _PASSES)
            statement.carries.append(Carry(TRUE, param, _collect_checks(statement.body, param), param.fresh()))
            passes &= statement.carries[-1].result
    return passes


class Guarder(Rewriter):
    """A read that is out of range gives 0."""

    def read(self, read: Read) -> Node:
        array, index, builder = self.node(read.array), tuple(self.nodes(read.index)), self.builder
        nothing = const(0, read.result.scalar)
        return builder.branch(is_within(array, index), lambda: [builder.read(array, index)], lambda: [nothing])[0]


class Unchecker(Rewriter):
    """Leaves out the checks of the statements that were inspected."""

    def __init__(self, builder: Builder, inspected: Block) -> None:
        super().__init__(builder)
        self._inspected = {*walk(inspected)}

    def statement(self, statement: Statement) -> None:
        if statement not in self._inspected:
            super().statement(statement)
        elif isinstance(statement, Check) and is_pythons_error(statement):
            self.builder.facts.assume(self.node(statement.condition))
        elif isinstance(statement, If) and any(map(_raises, statement.blocks)):
            self.builder.facts.assume(self.node(statement.condition), _raises(statement.otherwise))
            _, block, values = statement.arms[_raises(statement.then)]
            self.block(block)
            self.bind(statement.results, self.nodes(values))
        else:
            super().statement(statement)


def _raises(block: Block) -> bool:
    return always_fails(list(filter(is_pythons_error, block)))


def precheck(rewriter: Rewriter, fork: Fork, usual: Rewriter, inspector: Block, passes: Node) -> list[Node]:
    """`usual` copies the loop for when all has passed. The first pass is named after the loop, with `.checks`."""
    guarder, inits = Guarder(rewriter.builder), [carry.init for carry in fork.carries]
    guarder.block(inspector)

    def unchecked() -> list[Node]:
        return emit_range(usual, fork, fork.dim, const(0), inits)

    def as_it_was() -> list[Node]:
        return emit_remainder(rewriter, fork, "~failing", const(0), fork.dim.extent, inits)

    return rewriter.builder.branch(guarder.node(passes), unchecked, as_it_was)
