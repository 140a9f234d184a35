"""`for` and `while`. A `for` over a tuple is unrolled; any other is a fork, or a `while` if it may be left early."""

import ast
from collections.abc import Callable
from functools import partial

from prong.compiler.frontend import objects, sizes
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.flags import BREAK, RESULT, RETURN, SKIP
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.python.iteration import as_sized_iterable
from prong.compiler.frontend.syntax import scopes
from prong.compiler.frontend.values import control
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import PathEnds
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.numbers import overflow_unless
from prong.compiler.frontend.values.swapped_arrays import lending
from prong.compiler.ir.nodes import FALSE, TRUE, Node, const, value_of


class _NeedsStatements(Exception):
    """A `while` condition reads memory or may raise, so it must be tested inside the body."""


class Loops:
    def __init__(self, stager: Stager, expressions: Expressions) -> None:
        self.context, self.expressions = stager.context, expressions
        self._stager, self._statements = stager, stager.statements

    def run(self, loop: ast.For | ast.While) -> None:
        context, code = self.context, self.context.frame.code
        breaks, returns = scopes.has_break(loop), scopes.has_return(loop)
        own = [loop.target if isinstance(loop, ast.For) else loop.test, *loop.body]
        assigned = scopes.assigned_in(own) + [BREAK] * (breaks or returns) + [RETURN, RESULT] * returns
        swapped = scopes.swapped_in(loop.body)
        if not code.is_library:
            sizes.check_loop(context)

        def iteration() -> None:
            self._statements.resume(loop.body, code.live_at_head[loop])
            self._statements.set_flags(FALSE, SKIP)
            self._statements.keep_only(code.live_at_head[loop])

        if isinstance(loop, ast.For):
            counted = as_sized_iterable(context, self.expressions.value(loop.iter, objects.as_iterable))
            self._statements.keep_only(code.live_at_head[loop])
            with context.holding(counted), lending(context, () if counted.must_unroll else swapped, assigned):
                self._for(loop, counted, assigned, iteration)
        else:
            with lending(context, swapped, assigned):
                self._while(loop, assigned, iteration)
            if isinstance(loop.test, ast.Constant) and loop.test.value and not breaks:
                if RESULT not in context.frame.locals:
                    raise PathEnds
                self._statements.set_flags(TRUE, BREAK, RETURN)
        if returns and RESULT not in context.frame.locals:  # no `return` in it can be reached
            self._statements.set_flags(FALSE, RETURN)
        left = self._statements.flag(BREAK)
        self._statements.set_flags(self._statements.flag(RETURN), SKIP, BREAK)
        if loop.orelse:
            after = code.live_after[loop]
            control.when(
                context,
                left,
                lambda: self._statements.keep_only(after | code.live_on_leaving[loop]),
                lambda: self._statements.resume(loop.orelse, after),
            )

    def _for(self, loop: ast.For, counted: SizedIterable, assigned: list[str], body: Callable[[], None]) -> None:
        context = self.context
        names = [node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        name = self._statements.qualified(names[0] if names else "for")

        def iteration(k: Node) -> None:
            self._statements.assign(loop.target, counted.item(k))
            body()

        if counted.must_unroll:
            count = int(value_of(counted.length) or 0)
            self._stager.recursion.budget.unroll(context, count)
            for k in range(count):
                control.when(context, self._statements.flag(BREAK), lambda: None, partial(iteration, const(k)))
        elif BREAK not in assigned:
            overflow_unless(context, counted.excess.eq(0))  # Python would never get to its end
            control.counted_loop(context, assigned, counted.length, name, iteration, counted.independent)
        else:
            counter = f"$count{context.loop_depth}"

            def step() -> None:
                context.facts.assume((k := self._statements.flag(counter)) >= 0)
                context.frame.locals[counter] = integer(k + 1)
                iteration(k)

            def goes_on() -> Node:
                return (self._statements.flag(counter) < counted.length) & ~self._statements.flag(BREAK)

            context.frame.locals[counter] = integer(0)
            control.while_loop(context, [*assigned, counter], goes_on, name, step, "it may be left early")
            del context.frame.locals[counter]

    def _while(self, loop: ast.While, assigned: list[str], iteration: Callable[[], None]) -> None:
        context, name, done = self.context, self._statements.qualified("while"), f"$done{self.context.loop_depth}"

        def pure_condition() -> Node:
            try:
                condition = self.expressions.exit_condition(loop.test)
            except PathEnds:
                raise _NeedsStatements from None
            if context.builder.block or any(isinstance(node, ast.NamedExpr) for node in ast.walk(loop.test)):
                raise _NeedsStatements
            return condition & ~self._statements.flag(BREAK)

        def test_then_iterate() -> None:
            control.when(
                context,
                self.expressions.exit_condition(loop.test),
                iteration,
                lambda: self._statements.set_flags(TRUE, done),
            )

        try:
            control.while_loop(context, assigned, pure_condition, name, iteration)
        except _NeedsStatements:
            self._statements.set_flags(FALSE, done)
            control.while_loop(
                context,
                [*assigned, done],
                lambda: ~self._statements.flag(done) & ~self._statements.flag(BREAK),
                name,
                test_then_iterate,
            )
            del context.frame.locals[done]
