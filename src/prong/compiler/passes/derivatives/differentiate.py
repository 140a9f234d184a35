"""Replace each request for a derivative by the code that computes it. `ir/derivatives.py` has the operations.

    before                                   after
    x1 = vary(x)                             y = x * sin(x)
    y = x1 * sin(x1)                         dx = dy * sin(x) + dy * x * cos(x)
    dx = vjp(y, dy)

The innermost go first, and leave plain IR for those round them. So derivatives of any order need nothing more.
"""

from collections.abc import Iterator, Sequence

from prong.compiler.builder.builder import Builder
from prong.compiler.builder.editor import Editor, name_loops
from prong.compiler.builder.outlining import facts_at_entry
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import derivatives
from prong.compiler.ir.derivatives import FORWARD, REVERSE
from prong.compiler.ir.function import Function, dense
from prong.compiler.ir.nodes import Node, Var, holds_floats, is_collection, is_scalar
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Bind, Block, Call, Statement
from prong.compiler.passes.cleanup.simplify import builder_for, simplify
from prong.compiler.passes.derivatives import shadows
from prong.compiler.passes.derivatives.callees import derive
from prong.compiler.passes.derivatives.modes import pull_back, push_forward
from prong.compiler.passes.derivatives.program import Program
from prong.errors import CompileError


def differentiate(entry: Function, reorders: bool = True) -> None:
    """With `reorders`, the sums that make up an adjoint have no fixed order."""
    calls = [call for function in entry.with_callees for call in _calls_in(function.body, *derivatives.OPERATIONS)]
    if not calls:
        return
    program = Program(entry, reorders, lambda function: _expand(function, program), derive)
    for program.level in (0, *range(max(call.attributes["level"] for call in calls), 0, -1)):
        for function in _reachable(entry, program):
            _expand(function, program)
        for function in _reachable(entry, program):
            _Stripper(builder_for(function), program.level).function(function)
    entry.callees = _reachable(entry, program)[1:]
    entry.apply_to_all(simplify)
    name_loops([statement for function in entry.with_callees if not function.is_runtime for statement in function.body])
    entry.rewrites["differentiate"] += 1


def request(function: Function, mode: str) -> None:
    """Make it give the derivatives by all its floats, after its results. It takes their seeds last."""
    builder = builder_for(function)
    rewriter, sources = Rewriter(builder), [*filter(holds_floats, function.params)]
    copies = [own if is_scalar(own) else shadows.dense_copy(builder, own) for own in sources]

    def like(value: Node, is_parameter: bool = False) -> Var:
        type_ = value.type if is_scalar(value) else dense(value.array.element, value.array.shape)
        return Var(type_, f"d{getattr(value, 'name', '')}", entry=is_parameter and is_scalar(value))

    def copied(values: Sequence[Node]) -> list[Node]:
        return [own if is_scalar(own) else shadows.dense_copy(builder, own) for own in values]

    seeds = [like(own, True) for own in sources] if mode == FORWARD else []
    varied = tuple(Var(own.type, source.name) for own, source in zip(copies, sources, strict=True))
    builder.emit(Call(varied, "vary", (*copies, *copied(seeds)), {"level": 1}))
    rewriter.bind(sources, varied)
    rewriter.block(function.body)
    results = rewriter.nodes(function.returns)
    floats = [*filter(holds_floats, results)]
    if mode == REVERSE:
        if not all(extent.is_known_at_entry for own in filter(is_collection, floats) for extent in own.array.shape):
            raise CompileError("`vjp` takes a function whose results have shapes that follow from its parameters")
        seeds = [like(own, True) for own in floats]
    outputs = tuple(map(like, floats if mode == FORWARD else sources))
    builder.emit(Call(outputs, mode, (*copied(floats), *copied(seeds if mode == REVERSE else [])), {"level": 1}))
    function.params, function.body, function.returns = [*function.params, *seeds], builder.block, [*results, *outputs]


def _calls_in(block: Block, *names: str) -> Iterator[Call]:
    return (statement for statement in walk(block) if isinstance(statement, Call) and statement.callee in names)


def _reachable(entry: Function, program: Program) -> list[Function]:
    found = [entry]
    for function in found:
        names = dict.fromkeys(derivatives.functions_named_in(function.body))
        found += [own for name in names if (own := program.functions[name]) not in found]
    return found


def _expand(function: Function, program: Program) -> None:
    """The requests of the level at hand."""
    while opener := next((c for c in _calls_in(function.body, "vary") if c.attributes["level"] == program.level), None):
        editor = Editor(function)
        block = editor.block_of(opener)
        rest = block[block.index(opener) :]
        ends = (
            k
            for k, s in enumerate(rest)
            if isinstance(s, Call) and s.callee in (FORWARD, REVERSE) and s.attributes == opener.attributes
        )
        if (end := next(ends, None)) is not None:
            editor.apply(rest[: end + 1], lambda between: _expand_one(between, program))
        else:  # the function always raises, or only new names were wanted
            editor.replace(opener, lambda _: opener.arguments[: len(opener.outputs)])


def _expand_one(function: Function, program: Program) -> None:
    opener, *body, closer = function.body
    assert isinstance(opener, Call) and isinstance(closer, Call)
    sources, builder, wanted = opener.outputs, Builder(facts_at_entry(function)), function.returns
    count = len(closer.arguments) // (1 if closer.callee == FORWARD else 2)
    primal = [own for own in wanted if own not in closer.outputs]
    function.body, function.returns, function.params = body, [*closer.arguments, *primal], [*function.params, *sources]
    builder.span = closer.span
    builder.block += [
        Bind(source, value, span=opener.span) for source, value in zip(sources, opener.arguments, strict=False)
    ]
    if closer.callee == FORWARD:
        tangents: dict[Node, Node] = dict(zip(sources, opener.arguments[len(sources) :], strict=True))
        results, found = push_forward(builder, function, tangents, count, program)
    else:
        results, found = pull_back(builder, function, sources, count, lambda own: own[count : 2 * count], program)
    values = dict(zip([*primal, *closer.outputs], [*results[len(closer.arguments) :], *found], strict=True))
    # The primal statements may have been kept, and their results are about to be defined again.
    rewriter = Rewriter(Builder(facts_at_entry(function)))
    function.body, function.returns = builder.block, [values[own] for own in wanted]
    rewriter.function(function)


class _Stripper(Rewriter):
    """Removes the rules of a level that is done."""

    def __init__(self, builder: Builder, level: int) -> None:
        super().__init__(builder)
        self._level = level

    def statement(self, statement: Statement) -> None:
        if derivatives.has_rule(statement, self._level):
            self.bind(statement.outputs, self.nodes(derivatives.operands_of(statement).values))
        else:
            super().statement(statement)
