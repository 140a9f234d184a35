"""On lanes, do for every lane the accesses that a branch guards but does not make safe, so that they need no mask.

    before                                   after
    fork i < n, on lanes:                    fork i < n, on lanes:
        if a[i] > 0 and b[i] > 0:                x = read b[i]
            write t[i], b[i]                     write t[i], select(a[i] > 0 & x > 0, x, read t[i])

A read must be in range outside the branch. A write must be too, to an array that the function made, and at an element
that no other iteration of a loop on threads or lanes can touch: it then puts back what was there.
"""

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.dependence import Access, DependenceTest, accesses_in
from prong.compiler.builder.builder import depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.function import Function, byte_offset, is_within
from prong.compiler.ir.loops import Dim, Fork
from prong.compiler.ir.nodes import ArrayType, Node, is_scalar, operands_first, variables_in
from prong.compiler.ir.queries import defined_in, is_marked, walk
from prong.compiler.ir.statements import If, Read, Statement, Write
from prong.compiler.passes.cleanup.simplify import builder_for

_COSTLIEST_BRANCH = 24  # in `flat_cost`: a costlier one is worth skipping when no lane takes it


def speculate(function: Function) -> None:
    forks = [fork for fork in walk(function.body) if isinstance(fork, Fork) and fork.dim.lanes > 1]
    branches = {branch: fork for fork in forks for branch in walk(fork.body) if type(branch) is If}
    if branches:
        editor = Editor(function)
        chosen = {branch for branch, fork in branches.items() if _is_harmless(branch, fork, editor)}
        function.rewrites["speculate"] += len(chosen)
        if chosen:
            _Speculator(function, chosen, editor.buffers).function(function)


def _is_harmless(branch: If, fork: Fork, editor: Editor) -> bool:
    statements, buffers, facts = branch.then + branch.otherwise, editor.buffers, editor.facts_at(branch)
    if flat_cost([branch]) > _COSTLIEST_BRANCH or not depends_on(branch.condition, defined_in([fork])):
        return False
    inside = defined_in(statements)
    if any(node.op == "sqrt" for node in operands_first(branch.yields, {*operands_first([branch.condition])})):
        return False
    if any(isinstance(s, Write) for s in branch.then) and any(isinstance(s, Read) for s in branch.otherwise):
        return False  # it would read what the first arm has overwritten
    for access in statements:
        if not isinstance(access, Read | Write) or not isinstance(access.array.type, ArrayType):
            return False
        rest = polynomial.of(byte_offset(access.array, access.index)).split(fork.dim.index)[1]
        is_gathered = fork.dim.index in variables_in(rest.atoms()) or any(depends_on(at, inside) for at in access.index)
        if (
            is_gathered
            or buffers.may_be_absent(access.array)
            or not facts.proves(is_within(access.array, access.index))
        ):
            return False
        if isinstance(access, Write) and not _is_own_element(access, editor):
            return False
    return all(is_scalar(m.result) or buffers.identity(m.if_true) is buffers.identity(m.result) for m in branch.merges)


def _is_own_element(write: Write, editor: Editor) -> bool:
    buffers = editor.buffers
    if not buffers.is_made_here(write.array) or buffers.is_shared(write.array):
        return False
    for fork in (outer for outer in editor.ancestors(write) if isinstance(outer, Fork) and is_marked(outer)):
        own = [a for a in accesses_in(fork.body) if buffers.family(a.array) is buffers.family(write.array)]
        loops = next(tuple(g for g in a.guards if isinstance(g, Dim)) for a in own if a.statement is write)
        unguarded = Access(write, write.array, write.index, True, loops)
        is_private = buffers.identity(write.array) in defined_in(fork.body)
        if not is_private and DependenceTest.of(editor.facts_at(fork), fork).find([unguarded], [unguarded, *own]):
            return False
    return True


class _Speculator(Rewriter):
    def __init__(self, function: Function, branches: set[If], buffers: Buffers) -> None:
        super().__init__(builder_for(function))
        self._branches, self._buffers = branches, buffers

    def statement(self, statement: Statement) -> None:
        if not isinstance(statement, If) or statement not in self._branches:
            return super().statement(statement)
        builder, identity = self.builder, self._buffers.identity
        latest: dict[Node, Node] = {}  # the second arm must write over what the first has left
        for taken, block, _ in statement.arms:
            for access in block:
                if isinstance(access, Write):
                    array, index = latest.get(identity(access.array), self.node(access.array)), self.nodes(access.index)
                    value = fold.select(self.node(taken), self.node(access.value), builder.read(array, tuple(index)))
                    latest[identity(access.array)] = builder.write(array, tuple(index), value)
                    self.bind([access.result], [latest[identity(access.array)]])
                else:
                    super().statement(access)
        for merge in statement.merges:
            sides = self.nodes([merge.if_true, merge.if_false])
            if is_scalar(merge.result):
                self.bind([merge.result], [fold.select(self.node(statement.condition), *sides)])
            else:
                self.bind([merge.result], [latest.get(identity(merge.result), sides[0])])
        return None
