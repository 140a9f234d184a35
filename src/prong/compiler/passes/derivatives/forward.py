"""Forward mode: beside each active value, compute its tangent.

    before                                   after
    s = fork i < n: s + sin(x[i])            s, ds = fork i < n: s + sin(x[i]), ds + cos(x[i]) * dx[i]

An array's tangent is another array, which is written wherever that is. The primal statements stay as they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.builder.builder import Builder
from prong.compiler.ir import callees, derivatives
from prong.compiler.ir.derivatives import FORWARD
from prong.compiler.ir.fold import select
from prong.compiler.ir.function import dense
from prong.compiler.ir.loops import SEQUENTIAL, Carry, Loop
from prong.compiler.ir.nodes import TRUE, Node, Var, const, holds_floats, is_scalar, operands_first
from prong.compiler.ir.statements import Block, Call, If, Merge, Read, Statement, Write
from prong.compiler.passes.derivatives import shadows, special
from prong.compiler.passes.derivatives.activity import Activity
from prong.compiler.passes.derivatives.partials import STEEP, carriers, partial
from prong.compiler.passes.derivatives.program import Program


class Tangents:
    def __init__(
        self, builder: Builder, body: Block, activity: Activity, program: Program, given: Mapping[Node, Node]
    ) -> None:
        self._builder, self._activity, self._program = builder, activity, program
        self._buffers, self._tangents, self._done = Buffers(body), dict(given), set(given)

    def of(self, value: Node) -> Node:
        """That of an array which does not vary is new each time."""
        if value not in self._activity and value not in self._tangents:
            return shadows.zero_like(self._builder, value, shadows.name_of(value, "tangent"))
        for node in operands_first([value], self._done):
            if node.args and node in self._activity:
                self._tangents[node] = self._through(node)
        return self._tangents[value]

    def _through(self, node: Node) -> Node:
        zero, terms = const(0, node.scalar), []
        for position in (k for k in carriers(node) if node.args[k] in self._activity):
            tangent, (factor, is_taken) = self._tangents[node.args[position]].cast(node.scalar), partial(node, position)
            term = _times(tangent, factor) if node.op in STEEP else tangent * factor
            terms.append((is_taken, term))
        if any(is_taken is not TRUE for is_taken, _ in terms):
            return reduce(lambda rest, own: select(own[0], own[1], rest), terms[:1], terms[1][1] if terms[1:] else zero)
        return reduce(Node.__add__, (term for _, term in terms))

    def block(self, block: Block) -> None:
        for statement in block:
            self._builder.span = statement.span
            if self._activity.holds(statement):
                self._statement(statement)
            else:
                self._builder.emit(statement)

    def _statement(self, statement: Statement) -> None:
        builder = self._builder
        match statement:
            case Read(result, array, index):
                builder.emit(statement)
                self._tangents[result] = builder.read(self.of(array), index)
            case Write(result, array, index, value):
                builder.emit(statement)
                self._tangents[result] = builder.write(self.of(array), index, self.of(value))
            case If():
                self._branch(statement)
            case Loop():
                self._loop(statement)
            case Call(callee="call"):
                self._recursion(statement)
            case Call():
                builder.emit(statement)
                self._tangents.update(zip(statement.outputs, self._call(statement), strict=True))

    def _like(self, variable: Var, first: Node) -> Var:
        """For its tangent, whose first value is given."""
        keeps_type = is_scalar(variable) or self._buffers.identity(variable) is not variable
        type_ = first.type if keeps_type else dense(variable.array.element, variable.array.shape)
        self._tangents[variable] = tangent = Var(type_, shadows.name_of(variable, "tangent"))
        return tangent

    def _passed(self, value: Node, to: Var) -> Node:
        tangent = self.of(value)
        return shadows.as_dense(self._builder, tangent) if self._buffers.identity(to) is to else tangent

    def _branch(self, branch: If) -> None:
        active, blocks, sides = [merge for merge in branch.merges if merge.result in self._activity], [], []
        for is_then, block in zip((True, False), branch.blocks, strict=True):
            with self._builder.nested() as made:
                self.block(block)
                sides.append([self._passed(m.if_true if is_then else m.if_false, m.result) for m in active])
            blocks.append(made)
        merges = [Merge(self._like(m.result, a), a, b) for m, a, b in zip(active, *sides, strict=True)]
        self._builder.emit(replace(branch, then=blocks[0], otherwise=blocks[1], merges=[*branch.merges, *merges]))

    def _loop(self, loop: Loop) -> None:
        active = [carry for carry in loop.carries if carry.param in self._activity]
        inits = [self._passed(carry.init, carry.param) for carry in active]
        params = [self._like(carry.param, init) for carry, init in zip(active, inits, strict=True)]
        with self._builder.nested() as body:
            self.block(loop.body)
            nexts = [self._passed(carry.next, carry.param) for carry in active]
        results = [self._like(carry.result, init) for carry, init in zip(active, inits, strict=True)]
        kinds = [carry.reduction if carry.reduction == "add" else SEQUENTIAL for carry in active]
        tangents = map(Carry, inits, params, nexts, results, kinds)
        self._builder.emit(replace(loop, body=body, carries=[*loop.carries, *tangents]))

    def _call(self, call: Call) -> Sequence[Node]:
        builder, (result, *_) = self._builder, call.outputs
        if call.callee == "derivative":
            operands = derivatives.operands_of(call)
            tangents = [shadows.as_dense(builder, self.of(value)) for value in operands.inputs]
            return self._program.apply_rule(builder, call, tangents, operands.captured)
        if call.callee == "view":
            lender = shadows.laid_like(builder, self.of(call.arguments[0]), call.arguments[0].array)
            return [shadows.dense_copy(builder, builder.call("view", [lender, call.arguments[1]], [result.type])[0])]
        terms = (
            _times(self.of(operand).cast(result.scalar), special.factor(builder, call, k, result, [*call.arguments]))
            for k, operand in enumerate(call.arguments)
            if operand in self._activity
        )
        return [reduce(Node.__add__, terms)]

    def _recursion(self, call: Call) -> None:
        """See `callees` for the operands of the function that gives tangents too."""
        builder, updates = self._builder, len(call.consumes)
        arrays, offsets, scalars = callees.split_operands(call, call.arguments)
        written = [k for k in range(updates) if holds_floats(arrays[k])]
        read = [k for k in range(updates, len(arrays)) if holds_floats(arrays[k])]
        given = {k: self.of(arrays[k]) for k in (*written, *read)}
        first, last = ([shadows.laid_like(builder, given[k], arrays[k].array) for k in own] for own in (written, read))
        arguments = (
            *first, *arrays, *last, *(offsets[k] for k in written), *offsets, *(offsets[k] for k in read),
            *scalars, *map(self.of, filter(holds_floats, scalars)),
        )  # fmt: skip
        successors = [Var(own.type, shadows.name_of(own, "tangent")) for own in first]
        results = [self._like(own, own) for own in call.outputs[updates:] if holds_floats(own)]
        attributes = {
            **call.attributes,
            "function": self._program.derived(call, FORWARD),
            "updates": len(first) + updates,
        }
        if "borrows" in attributes:
            attributes["borrows"] = tuple(position + len(first) for position in call.attributes["borrows"])
        builder.emit(Call((*successors, *call.outputs, *results), "call", arguments, attributes))
        for k, lent, updated in zip(written, first, successors, strict=True):
            self._tangents[call.outputs[k]] = shadows.brought_back(builder, given[k], lent, updated)


def _times(tangent: Node, factor: Node) -> Node:
    """What does not change has no effect, even where the slope is infinite."""
    term = tangent * factor
    return select(tangent.ne(0) | term.eq(term), term, const(0, term.scalar))
