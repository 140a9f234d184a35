"""Activity analysis: a value is *active* if it varies with the sources and goes into the sinks.

Only active values get derivatives. Whatever has none is refused if it is active, so no zero is ever silent.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

from prong.compiler.ir import derivatives
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.native import is_draw
from prong.compiler.ir.nodes import Node, is_collection, is_region, is_scalar, operands_first
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Bind, Block, Call, If, Read, Statement, Write
from prong.compiler.passes.derivatives import special
from prong.compiler.passes.derivatives.partials import carriers
from prong.errors import NoDerivative, Span

OWN_RULE = "put that in a function of its own, and give it a derivative with `prong.custom_vjp`"
IN_A_REGION = "is kept in a list, an object or arrays that may overlap, and then used by a routine or a recursion"


def refuse(at: Statement | Span, what: str, fix: str = OWN_RULE) -> NoReturn:
    callers = [at if isinstance(at, Span) else at.span]
    while caller := callers[-1].caller:
        callers.append(caller)
    summary = f"a value that depends on the differentiated arguments {what}"
    raise NoDerivative(summary, at=callers[0], fix=fix, callers=callers[1:])


class Activity:
    def __init__(self, body: Block, sources: Iterable[Node], sinks: Iterable[Node], level: int) -> None:
        self.level = level
        origins = dict(flow for statement in walk(body) for flow in self._flows(statement))
        users: dict[Node, list[Node]] = defaultdict(list)
        self._sinks = list(sinks)
        useful = set(pending := self._sinks.copy())
        while pending:
            node = pending.pop()
            for source in origins.get(node) or [node.args[k] for k in (carriers(node) if node.args else ())]:
                users[source].append(node)
                pending += [source] * (source not in useful)
                useful.add(source)
        self._active = useful.intersection(sources)
        pending = list(self._active)
        while pending:
            found = {*users[pending.pop()]} - self._active
            self._active |= found
            pending += found
        self._statements: set[Statement] = set()
        for statement in reversed(list(walk(body))):
            inner = (own for block in statement.blocks for own in block)
            if not (self._active.isdisjoint(statement.results) and self._statements.isdisjoint(inner)):
                self._statements.add(statement)
        self._body, self.has_regions = body, any(map(is_region, self._active))

    def require_derivatives(self, at: Span) -> "Activity":
        """The sinks are `at` that place."""
        seen: set[Node] = set()
        for statement in walk(self._body):
            self._require_no_bits([*statement.operands, *statement.yields], seen, statement.span)
            self._require_derivative(statement)
        self._require_no_bits(self._sinks, seen, self._body[-1].span if at.is_prongs and self._body else at)
        return self

    def __contains__(self, value: object) -> bool:
        return value in self._active

    def holds(self, statement: Statement) -> bool:
        """A branch that writes a parameter needs no result for it, so what is inside counts too."""
        return statement in self._statements

    def nodes_in(self, statement: Statement) -> Iterator[Node]:
        """The active scalars that it computes or uses, each after its operands."""
        roots = (node for node in used_in([statement]) if is_scalar(node) and node in self)
        return filter(self.__contains__, operands_first(roots))

    def inputs_of(self, statement: Statement) -> list[Node]:
        """The active scalars from outside it that its blocks use, as far as they are computed outside."""
        inner, found = defined_in([statement]), dict[Node, None]()
        roots = [*used_in([own for block in statement.blocks for own in block]), *statement.yields]
        nodes = list(operands_first(node for node in roots if is_scalar(node) and node in self))
        for node in nodes:
            if not inner.isdisjoint(node.args):
                inner.add(node)
        for node in [*roots, *(n.args[k] for n in nodes if n.args and n in inner and n in self for k in carriers(n))]:
            if is_scalar(node) and node in self and node not in inner:
                found[node] = None
        return list(found)

    def _flows(self, statement: Statement) -> Iterator[tuple[Node, Sequence[Node]]]:
        """Each variable that it defines, with the values that go into it."""
        match statement:
            case Read(result, array):
                yield result, [array]
            case Write(result, array, _, value):
                yield result, [array, value]
            case Bind(result, value):
                yield result, [value]
            case If():
                yield from ((merge.result, [merge.if_true, merge.if_false]) for merge in statement.merges)
            case Loop():
                for carry in statement.carries:
                    yield from ((carry.param, [carry.init, carry.next]), (carry.result, [carry.param]))
            case Call() if derivatives.has_rule(statement, self.level):
                _, inputs, hidden, _ = derivatives.operands_of(statement)
                yield from ((output, [*inputs, *hidden]) for output in statement.outputs)
            case Call():
                # A generator's next state is no function of the parameters of a draw.
                outputs = (own for own in statement.outputs if not (is_draw(statement) and is_region(own)))
                yield from ((output, list(statement.arguments)) for output in outputs)

    def _require_no_bits(self, values: Sequence[Node], seen: set[Node], at: Span) -> None:
        if any(node.op == "reinterpret" and node in self for node in operands_first(filter(is_scalar, values), seen)):
            refuse(at, "is taken apart into its bits, or kept where a number may have several types")

    def _require_derivative(self, statement: Statement) -> None:
        if not self.holds(statement) or statement.blocks:
            return
        values = () if derivatives.has_rule(statement, self.level) else (*statement.operands, *statement.results)
        if any(is_region(value) and value in self for value in values):
            refuse(statement, IN_A_REGION, "keep it in an array of its own")
        if isinstance(statement, Call):
            self._require_rule(statement)

    def _require_rule(self, call: Call) -> None:
        if derivatives.has_rule(call, self.level):
            if any(value in self for value in derivatives.operands_of(call).hidden):
                refuse(call, *call.attributes["refusal"].split("; "))
        elif call.callee == "ufunc":
            for position, operand in enumerate(call.arguments):
                if operand in self and not special.rule_for(call, position):
                    name = call.attributes["name"].rpartition(".")[2].strip("_")
                    refuse(call, f"is argument {position + 1} of `{name}`, by which that has no derivative here")
        elif call.callee == "view":
            if call.arguments[0].array.element is not call.outputs[0].array.element:
                refuse(call, "is viewed as another dtype")
        elif call.callee != "call":
            routine = f"passes through the routine `{call.attributes.get('routine', call.callee)}`, with no derivative"
            refuse(call, "is a parameter of a random draw" if is_draw(call) else routine)
        elif "borrows" in call.attributes and any(is_collection(output) and output in self for output in call.outputs):
            refuse(call, "is returned by a recursive function as one of its arguments, or a view", "return a copy")
