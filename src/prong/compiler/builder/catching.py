"""Turn the checks that a `try` may catch into branches, so that nothing unwinds.

    before                                   after
    a1 = write a[0], x                       a1 = write a[0], x
    check i < n, IndexError                  code, a2, y1 = if i < n: (0, write a1[i], x; read b[i])
    a2 = write a1[i], x; y = read b[i]                      else: (1, a1, undefined)

What follows such a check goes inside its passing side. A branch or a loop that holds one gives a code too, which is
tested in turn. A fork becomes a `while`, to stop at the first failure. Each array from outside comes out as it then is.
"""

from collections.abc import Callable, Sequence

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.builder.builder import Builder, placeholder_for
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import unravel
from prong.compiler.ir.loops import Carry, Fork, Loop, While
from prong.compiler.ir.nodes import ZERO, Node, Var, const, is_collection, sizes_in, undefined, variables_in
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Bind, Block, Call, Check, Cooperate, If, Statement, Write
from prong.compiler.ir.types import F64, I64, Scalar

MOST_VALUES = 8  # of one check


def as_word(value: Node) -> Node:
    return fold.apply("reinterpret", value.cast(F64)) if value.scalar.is_float else value.cast(I64)


def from_word(word: Node, type_: Scalar) -> Node:
    return (fold.apply("reinterpret", word) if type_.is_float else word).cast(type_)


class Catcher(Rewriter):
    """The *state* is the code, which is 0 while nothing has failed, the values, and the arrays from outside."""

    def __init__(self, builder: Builder, block: Block, code_for: Callable[[Check], int | None]) -> None:
        super().__init__(builder)
        self._block, self._buffers, statements = block, Buffers(block), list(walk(block))
        self._codes = {s: code for s in statements if isinstance(s, Check) and (code := code_for(s))}
        self.has_work, self._inside = bool(self._codes), defined_in(block)
        written = [array for s in statements if isinstance(s, Write | Call) for array in s.consumes]
        buffers = [buffer for buffer in dict.fromkeys(map(self._buffers.identity, written))]
        self.code, self.values = Var(I64, "raised"), [Var(I64) for _ in range(MOST_VALUES)]
        self.arrays = {old: old.fresh() for old in buffers if isinstance(old, Var) and old not in self._inside}
        self.obstacle: str | None = None
        if any(
            self._buffers.may_be_from_outside(own) and not self._buffers.is_shared(own)
            for own in buffers
            if own in self._inside
        ):
            self.obstacle = "this may fail inside a `try` while it writes to arrays that it also exchanges"
        if any(isinstance(s, Cooperate) and self._may_fail(s) for s in statements):
            self.obstacle = "a cooperation cannot fail inside a `try`"

    def emit(self, wanted: Sequence[Node]) -> list[Node]:
        """Defines `code`, `values` and `arrays`. Gives what the wanted nodes are if nothing fails."""
        sizes = [size for node in wanted for size in sizes_in(node)]
        needed = [own for own in variables_in([*wanted, *sizes]) if own in self._inside]
        state = [ZERO, *[undefined(I64)] * MOST_VALUES, *self.arrays]
        kept = self._others(needed)
        results = self._run(self._block, state, kept, None)
        for variable, value in zip([self.code, *self.values, *self.arrays.values()], results, strict=False):
            self.builder.emit(Bind(variable, value))
        self._bind_results(needed, [*results[: 1 + MOST_VALUES], *self.arrays.values()], results[len(state) :])
        return self.nodes(wanted)

    def _may_fail(self, statement: Statement) -> bool:
        return any(inner in self._codes for inner in walk([statement]))

    def _place_of(self, value: Node) -> int | None:
        """In the state."""
        buffer = self._buffers.identity(value) if is_collection(value) else None
        return next((k for k, array in enumerate(self.arrays, 1 + MOST_VALUES) if array is buffer), None)

    def _others(self, values: Sequence[Node]) -> list[Node]:
        return [value for value in values if self._place_of(value) is None]

    def _bind_results(self, olds: Sequence[Node], state: Sequence[Node], others: Sequence[Node]) -> None:
        rest = iter(others)
        self.bind(olds, [next(rest) if (place := self._place_of(old)) is None else state[place] for old in olds])

    def _run(
        self, block: Block, state: list[Node], yields: Sequence[Node], instead: Sequence[Node] | None
    ) -> list[Node]:
        """The state after the block, and then its yields. After a failure those are `instead`, or placeholders."""
        builder, state = self.builder, list(state)
        for position, statement in enumerate(block):
            builder.span = statement.span
            if not self._may_fail(statement):
                self.statement(statement)
                for result in statement.results:
                    if (place := self._place_of(result)) is not None:
                        state[place] = self.node(result)
                continue
            if isinstance(statement, Check):
                words = [as_word(value) for value in self.nodes(statement.values)]
                passes, failed = (
                    self.node(statement.condition),
                    [const(self._codes[statement]), *words, *state[1 + len(words) :]],
                )
            else:
                failed = (
                    self._branch_in(statement, state) if isinstance(statement, If) else self._loop_in(statement, state)
                )
                passes, state = failed[0].eq(0), [*state[: 1 + MOST_VALUES], *failed[1 + MOST_VALUES :]]
            rest = block[position + 1 :]
            with self.scope():
                return builder.branch(
                    passes,
                    lambda: self._run(rest, state, yields, instead),  # noqa: B023 - it is called at once
                    lambda: [*failed, *([placeholder_for(builder, v) for v in yields] if instead is None else instead)],  # noqa: B023
                )
        return [*state, *self.nodes(yields)]

    def _branch_in(self, branch: If, state: list[Node]) -> list[Node]:
        merges = [merge for merge in branch.merges if self._place_of(merge.result) is None]

        def side(block: Block, yields: list[Node]) -> list[Node]:
            with self.scope():
                return self._run(block, state, yields, None)

        results = self.builder.branch(
            self.node(branch.condition),
            lambda: side(branch.then, [merge.if_true for merge in merges]),
            lambda: side(branch.otherwise, [merge.if_false for merge in merges]),
        )
        self._bind_results(branch.results, results, results[len(state) :])
        return results[: len(state)]

    def _loop_in(self, loop: Statement, state: list[Node]) -> list[Node]:
        assert isinstance(loop, Loop)
        builder, own = self.builder, [carry for carry in loop.carries if self._place_of(carry.param) is None]
        extents = tuple(self.node(dim.extent).max(0) for dim in loop.dims) if isinstance(loop, Fork) else ()
        inits, count = [*state, *self.nodes(carry.init for carry in own), ZERO], Var(I64, "count", (0, I64.limits[1]))
        with self.scope(), builder.nested() as body:
            params = [*(Var(value.type) for value in state), *self.variables([carry.param for carry in own]), count]
            self._bind_results([carry.param for carry in loop.carries], params, params[len(state) :])
            if isinstance(loop, Fork):
                self.bind([dim.index for dim in loop.dims], unravel(count, extents))
            goes_on = self.node(loop.condition) if isinstance(loop, While) else count < fold.product(extents)
            builder.facts.assume(goes_on)
            at_top = [*state[: 1 + MOST_VALUES], *params[1 + MOST_VALUES : len(state)]]
            nexts = [*self._run(loop.body, at_top, [carry.next for carry in own], params[len(state) : -1]), count + 1]
        results = [*(Var(value.type) for value in state), *self.variables([carry.result for carry in own]), Var(I64)]
        name = loop.dims[0].name if isinstance(loop, Fork) else getattr(loop, "name", "while")
        carries = list(map(Carry, inits, params, nexts, results))
        builder.emit(
            While(carries, body, params[0].eq(0) & goes_on, name, "a `try` may catch its errors", span=loop.span)
        )
        self._bind_results(loop.results, results, results[len(state) :])
        return list(results[: len(state)])
