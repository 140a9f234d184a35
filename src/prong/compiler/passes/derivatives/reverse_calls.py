"""The adjoints of calls: of those with a rule, of SciPy's ufuncs, of views and of recursive functions."""

from collections.abc import Callable

from prong.compiler.builder.builder import Index
from prong.compiler.builder.strided import span_of
from prong.compiler.ir import callees, derivatives, fold
from prong.compiler.ir.derivatives import REVERSE
from prong.compiler.ir.function import byte_offset, unravel
from prong.compiler.ir.nodes import (
    TRUE,
    ZERO,
    ArrayType,
    Node,
    Var,
    const,
    holds_floats,
    is_collection,
    is_region,
    is_scalar,
    sizes_in,
)
from prong.compiler.ir.statements import Call
from prong.compiler.passes.derivatives import shadows, special
from prong.compiler.passes.derivatives.activity import Activity
from prong.compiler.passes.derivatives.adjoints import Term
from prong.compiler.passes.derivatives.program import Program, require_plain_strides
from prong.compiler.passes.derivatives.replay import Part, Replay
from prong.compiler.passes.derivatives.slicing import Slice

Take = Callable[[Node], Node]
Seed = Callable[[Node, Term | Node], None]


class CallAdjoint:
    def __init__(self, call: Call, replay: Replay, activity: Activity, program: Program) -> None:
        self._call, self._replay, self._builder, self._activity = call, replay, replay.builder, activity
        self._program = program

    def forward(self, kept: Slice | None) -> None:
        arrays = (own for own in self._call.consumes if not is_region(own))  # `callees` refuses the others
        self._copies = [self._replay.copy(Part(array, None)) for array in arrays]
        self._replay.run([self._call], kept)

    def backward(self, take: Take, seed: Seed) -> None:
        {"derivative": self._by_rule, "ufunc": self._ufunc, "view": self._view, "call": self._recursion}[
            self._call.callee
        ](take, seed)

    def _type_of(self, array: Node) -> ArrayType:
        return array.array.with_sizes(self._replay.nodes(sizes_in(array)))

    def _by_rule(self, take: Take, seed: Seed) -> None:
        operands, seeds = derivatives.operands_of(self._call), [*map(take, self._call.outputs)]
        adjoints = self._program.apply_rule(self._builder, self._call, seeds, self._replay.nodes(operands.captured))
        # An unused number gives nothing, even where its derivative is not finite.
        is_used = fold.any_of(own.ne(0) if is_scalar(own) else TRUE for own in seeds)
        for value, adjoint in zip(operands.inputs, adjoints, strict=True):
            seed(value, Term(adjoint, TRUE, is_used.cast(adjoint.scalar), True) if is_scalar(value) else adjoint)

    def _ufunc(self, take: Take, seed: Seed) -> None:
        call, (result,) = self._call, self._call.outputs
        term, operands = Term.of_unknown_use(take(result)), self._replay.nodes(call.arguments)
        for position, operand in enumerate(call.arguments):
            if operand in self._activity:
                own = term.times(special.factor(self._builder, call, position, self._replay.node(result), operands))
                seed(operand, own._replace(value=own.value.cast(operand.scalar)))

    def _view(self, take: Take, seed: Seed) -> None:
        """The elements may repeat, so they are added one by one, at their offsets."""
        builder, (lender, offset), (view,) = self._builder, self._call.arguments, self._call.outputs
        adjoint, own, whole = take(view), Var(self._type_of(view)), Var(self._type_of(lender))
        size, name = whole.array.element.size, shadows.name_of(lender, "adjoint")
        low, count = span_of(whole.array)

        def add(at: Index, arrays: list[Node]) -> list[Node]:
            start = self._replay.node(offset) + byte_offset(own, at)
            place = unravel(start // size, whole.array.shape) if is_dense else ((start - low) // size,)
            return [builder.write(arrays[0], place, builder.read(arrays[0], place) + builder.read(adjoint, at))]

        def move(at: Index, arrays: list[Node]) -> list[Node]:
            place = ((byte_offset(whole, at) - low) // size,)
            total = builder.write(arrays[0], at, builder.read(arrays[0], at) + builder.read(arrays[1], place))
            return [total, builder.write(arrays[1], place, const(0, whole.array.element))]

        def sweep(shape: Index, arrays: list[Node], body: Callable[[Index, list[Node]], list[Node]]) -> Node:
            return builder.loop(shape, [f"{name}[{axis}]" for axis in range(len(shape))], arrays, body)[0]

        total = take(lender)
        if is_dense := shadows.is_dense(whole):
            return seed(lender, sweep(own.array.shape, [total], add))
        flat = sweep(own.array.shape, [shadows.zeros(builder, whole.array.element, (count,), name)], add)
        return seed(lender, sweep(whole.array.shape, [total, flat], move))

    def _recursion(self, take: Take, seed: Seed) -> None:
        """See `callees` for the operands of the adjoint function."""
        builder, call, replay, updates = self._builder, self._call, self._replay, len(self._call.consumes)
        arrays, offsets, scalars = callees.split_operands(call, call.arguments)
        callee = self._program.derived(call, REVERSE)
        floats = [k for k, array in enumerate(arrays) if holds_floats(array)]
        taken = {k: take(arrays[k]) for k in floats}
        adjoints = [shadows.laid_like(builder, taken[k], self._type_of(arrays[k])) for k in floats]
        seeds = [shadows.as_dense(builder, take(own)) for own in call.outputs[updates:] if holds_floats(own)]
        primals, starts = [*self._copies, *replay.nodes(arrays[updates:])], replay.nodes(offsets)
        tables = [own for own in seeds if is_collection(own)]
        require_plain_strides(builder, self._program.functions[call.attributes["function"]], replay.nodes(scalars))
        arguments = (
            *adjoints, *primals, *tables, *(starts[k] for k in floats), *starts, *[ZERO] * len(tables),
            *replay.nodes(scalars), *filter(is_scalar, seeds), *(n for table in tables for n in table.array.shape),
        )  # fmt: skip
        inputs = [scalar for scalar in scalars if holds_floats(scalar)]
        outputs = tuple(Var(own.type, getattr(own, "name", "")) for own in (*adjoints, *self._copies, *inputs))
        attributes = {**call.attributes, "function": callee, "updates": len(adjoints) + updates}
        attributes.pop("borrows", None)
        builder.emit(Call(outputs, "call", arguments, attributes))
        for k, lent, updated in zip(floats, adjoints, outputs, strict=False):
            seed(arrays[k], shadows.brought_back(builder, taken[k], lent, updated))
        for scalar, adjoint in zip(inputs, outputs[len(outputs) - len(inputs) :], strict=True):
            seed(scalar, adjoint)
