"""`for` and `while`. A `for` over a tuple is unrolled; any other is a fork, or a `while` if it may be left early."""

import ast
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from prong.compiler.frontend import appending, objects, own_streams, sizes
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.flags import BREAK, RAISED, RAISED_VALUES, RESULT, RETURN, SKIP
from prong.compiler.frontend.handlers import guarded
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.python.iteration import for_a_loop, has_changed
from prong.compiler.frontend.syntax import scopes
from prong.compiler.frontend.values import cells, control, intrinsics
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.context import PathEnds
from prong.compiler.frontend.values.heap import sharing
from prong.compiler.frontend.values.heap.objects import absence_of, on_heap
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import Static, Value
from prong.compiler.frontend.values.numbers import overflow_unless
from prong.compiler.frontend.values.swapped_arrays import lending
from prong.compiler.ir.nodes import FALSE, TRUE, Node, const, value_of

_RAISES, _CHANGES = "raises", "changes"  # facts about a loop: a `try` round it catches, or what it goes over changes
_ROLLED = "rolled"  # a fact about a loop over a tuple


class _NeedsStatements(Exception):
    """A `while` condition reads memory or may raise, so it must be tested inside the body."""


class Loops:
    def __init__(self, stager: Stager, expressions: Expressions) -> None:
        self.context, self.expressions = stager.context, expressions
        self._stager, self._statements = stager, stager.statements

    def run(self, loop: ast.For | ast.While) -> None:
        context, code = self.context, self.context.frame.code
        key, failures = (self._stager.call_path, loop), len(context.failures)
        raises = (_RAISES, key) in context.knowledge.facts
        breaks, returns = scopes.has_break(loop), scopes.has_return(loop) or raises
        own = [loop.target if isinstance(loop, ast.For) else loop.test, *loop.body]
        assigned = scopes.assigned_in(own) + [BREAK] * (breaks or returns) + [RETURN, RESULT] * returns
        assigned += [RAISED, RAISED_VALUES] * raises
        swapped = scopes.swapped_in(loop.body)
        if not code.is_library:
            sizes.check_loop(context)
        context.knowledge.sweeps |= context.loop_depth > 0 and not code.is_library

        def iteration(body: Sequence[ast.stmt] = loop.body) -> None:
            self._statements.resume(body, code.live_at_head[loop])
            self._statements.set_flags(FALSE, SKIP)
            self._statements.keep_only(code.live_at_head[loop])

        if isinstance(loop, ast.For):
            source = self.expressions.value(loop.iter, objects.as_iterable)
            counted = for_a_loop(context, source, may_change=(_CHANGES, key) in context.knowledge.facts)
            if not code.is_library:
                sharing.note_loop(context, counted.length if isinstance(counted, SizedIterable) else None)
            rolled = (_ROLLED, key) if sizes.need_not_unroll(source) else None
            if rolled in context.knowledge.facts and isinstance(counted, SizedIterable):
                counted = replace(counted, must_unroll=False)
            is_unrolled = isinstance(counted, SizedIterable) and counted.must_unroll
            with context.holding(counted):
                self._statements.keep_only(code.live_at_head[loop])
                with lending(context, () if is_unrolled else swapped, assigned):
                    if isinstance(counted, SizedIterable) and not is_unrolled and BREAK not in assigned:
                        self._fork(loop, counted, assigned, iteration)
                    else:
                        self._for(loop, counted, assigned, iteration, rolled)
            if isinstance(counted, SizedIterable) and has_changed(context, counted):
                context.knowledge.facts.add((_CHANGES, key))
        else:
            with lending(context, swapped, assigned):
                self._while(loop, assigned, iteration)
            if isinstance(loop.test, ast.Constant) and loop.test.value and not breaks:
                if RESULT not in context.frame.locals and len(context.failures) == failures:
                    raise PathEnds
                self._statements.set_flags(TRUE, BREAK, RETURN)
        if context.frame.catching and len(context.failures) > failures:
            context.knowledge.facts.add((_RAISES, key))
        if returns and not raises and RESULT not in context.frame.locals:  # no `return` in it can be reached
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

    def _fork(self, loop: ast.For, counted: SizedIterable, assigned: list[str], body: Callable[..., None]) -> None:
        context, first = self.context, len(self.context.drawn_from)
        overflow_unless(context, counted.excess.eq(0))  # Python would never get to its end
        plan = appending.plan(self._stager, self.expressions, loop, counted, (self._stager.call_path, loop))
        items, block = (plan.items, plan.body) if plan else (counted, loop.body)
        with context.holding(items), appending.placing(context, plan) if plan else nullcontext(lambda _: None) as place:

            def iteration(k: Node) -> None:
                del context.drawn_from[first:]  # those of an earlier round
                place(k)
                self._iteration(loop, items, partial(body, block), k)

            control.counted_loop(context, assigned, items.length, self._name_of(loop), iteration, items.independent)
            own_streams.free(context, items, set(context.drawn_from[first:]))

    def _name_of(self, loop: ast.For) -> str:
        names = [node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        return self._statements.qualified(names[0] if names else "for")

    def _iteration(self, loop: ast.For, items: SizedIterable, body: Callable[[], None], k: Node) -> None:
        def with_item() -> None:
            self._statements.assign(loop.target, items.item(k))
            body()

        is_present = TRUE if items.is_present is None else items.is_present(k)
        control.when(self.context, is_present, partial(self._guarded, loop, with_item), lambda: None)

    def _for(
        self, loop: ast.For, counted: Value, assigned: list[str], body: Callable[[], None], rolled: Hashable
    ) -> None:
        """`rolled` is the fact to record if it need not be unrolled, and turns out too costly for that."""
        context, name = self.context, self._name_of(loop)
        if not isinstance(counted, SizedIterable):
            return self._over_iterator(loop, counted, assigned, name, body)
        iteration = partial(self._iteration, loop, counted, body)
        if counted.must_unroll:
            count = int(value_of(counted.length) or 0)
            (budget := self._stager.recursion.budget).unroll(context, count)
            before = budget.on_objects
            for k in range(count):
                with self._stager.unrolled(self._stager.call_path, k):
                    control.when(context, self._statements.flag(BREAK), lambda: None, partial(iteration, const(k)))
                if rolled and k == 0 and budget.is_costly(before):
                    return context.knowledge.facts.add(rolled)
                if k == 0 and budget.is_costly(before, count - 1) and (lists := sizes.lists_to_roll(context, counted)):
                    for items in lists:
                        on_heap(context, items)
                    break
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
        return None

    def _guarded(self, loop: ast.stmt, step: Callable[[], None]) -> None:
        guarded(self._stager, step, self.context.frame.code.live_on_error[loop])

    def _over_iterator(
        self, loop: ast.For, iterator: Value, assigned: list[str], name: str, body: Callable[[], None]
    ) -> None:
        context = self.context

        def step(stop: Callable[[], None]) -> None:
            is_done, item = absence_of(
                context.call(Static(intrinsics.advance), [iterator], {}), Static(intrinsics.DONE)
            )

            def go_on() -> None:
                self._statements.assign(loop.target, item or NONE)
                body()

            control.when(context, is_done, stop, go_on)

        self._until_done(loop, assigned, name, step)

    def _until_done(
        self, loop: ast.stmt, assigned: list[str], name: str, step: Callable[[Callable[[], None]], None]
    ) -> None:
        """`step` is given what to call when there is no more to do."""
        context, statements, done = self.context, self._statements, f"$done{self.context.loop_depth}"
        statements.set_flags(FALSE, done)
        iteration = partial(self._guarded, loop, partial(step, partial(statements.set_flags, TRUE, done)))
        control.while_loop(
            context, [*assigned, done], lambda: ~statements.flag(done) & ~statements.flag(BREAK), name, iteration
        )
        del context.frame.locals[done]

    def _while(self, loop: ast.While, assigned: list[str], iteration: Callable[[], None]) -> None:
        context, name = self.context, self._statements.qualified("while")

        def pure_condition() -> Node:
            before = dict(context.frame.locals)
            try:
                condition = self.expressions.exit_condition(loop.test)
            except PathEnds:
                raise _NeedsStatements from None
            has_effect = any(
                value is not before.get(cell)
                for cell, value in context.frame.locals.items()
                if cell[:2] == cells.PREFIX
            )
            if (
                context.builder.block
                or has_effect
                or any(isinstance(node, ast.NamedExpr) for node in ast.walk(loop.test))
            ):
                raise _NeedsStatements
            return condition & ~self._statements.flag(BREAK)

        def test_then_iterate(stop: Callable[[], None]) -> None:
            control.when(context, self.expressions.exit_condition(loop.test), iteration, stop)

        try:
            control.while_loop(context, assigned, pure_condition, name, iteration)
        except _NeedsStatements:
            self._until_done(loop, assigned, name, test_then_iterate)
