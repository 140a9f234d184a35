"""`try`. A check that it may catch becomes a branch, which leaves as `return` does and sets RAISED to the check's code.

Each statement is attempted on its own, so after a failure the names have what the earlier statements gave them. An
error from a function that is inlined is caught at the statement that calls it.
"""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from prong.compiler.builder.catching import MOST_VALUES, from_word
from prong.compiler.frontend import variables
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.flags import BREAK, RAISED, RAISED_VALUES, RESULT, RETURN, SKIP
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.values import control
from prong.compiler.frontend.values.constants import UNBOUND, integer
from prong.compiler.frontend.values.context import Context, PathEnds
from prong.compiler.frontend.values.exceptions import Caught, is_catchable
from prong.compiler.frontend.values.model import Number, Static, StaticTuple, Value
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, TRUE, ZERO, Node
from prong.compiler.ir.statements import Check

HANDLING = "$handling"  # among the locals: what a bare `raise` raises
_NOT_CHECKS = (
    KeyboardInterrupt,
    MemoryError,
    RecursionError,
    Warning,
    OSError,
    SystemExit,
)  # these come from elsewhere


def guarded(stager: Stager, step: Callable[[], object], live: Collection[str]) -> None:
    """`live` are the names that a handler needs. Those that `step` assigns before its last check must be shared."""
    context, statements = stager.context, stager.statements
    if not (catching := context.frame.catching):
        step()
        return

    def code_for(check: Check) -> int | None:
        if not is_catchable(check.failure) or not any(issubclass(check.failure.error, own) for own in catching):
            return None
        if len(check.values) > MOST_VALUES:
            context.refuse(f"an error whose message has more than {MOST_VALUES} numbers cannot be caught")
        context.failures.append((check.failure, check.span, tuple(value.scalar for value in check.values)))
        return len(context.failures)

    def fail(code: Node, words: Sequence[Node]) -> None:
        statements.keep_only(live)
        context.frame.locals.pop(RESULT, None)
        context.frame.locals.update({RAISED: integer(code), RAISED_VALUES: StaticTuple(tuple(map(integer, words)))})
        statements.set_flags(TRUE, SKIP, BREAK, RETURN)

    control.attempt(context, step, code_for, fail)


def raise_again(context: Context, caught: Caught) -> None:
    """Unless its code is 0."""
    span = context.builder.span
    for code in caught.codes:
        failure, context.builder.span, types = context.failures[code - 1]
        context.builder.check(
            caught.code.ne(code), replace(failure, verbatim=True), *map(from_word, caught.words, types)
        )
    context.builder.span = span


class Try:
    def __init__(self, stager: Stager, expressions: Expressions, statement: ast.Try) -> None:
        self._statements, self._expressions, self._context = stager.statements, expressions, stager.context
        self._statement, self._code = statement, stager.context.frame.code
        self._after = self._code.live_after[statement] | self._code.live_on_leaving[statement]
        self._first = len(self._context.failures) + 1

    def run(self) -> None:
        context, final = self._context, self._statement.finalbody
        context.frame.locals[RAISED] = integer(0)
        if final:
            with self._catching((BaseException,)):
                self._with_handlers(self._code.live_before[final[0]])
            self._finally(final)
            if not context.frame.catching:
                raise_again(context, self._caught((BaseException,)))
        else:
            self._with_handlers(self._after)
        if not context.frame.catching:
            context.frame.locals.pop(RAISED, None)  # a `try` in a handler or in `else` has dropped it
            context.frame.locals.pop(RAISED_VALUES, None)
            if RESULT not in context.frame.locals and self._statements.flag(RETURN) == TRUE:
                raise PathEnds

    @contextmanager
    def _catching(self, classes: tuple[type, ...]) -> Iterator[None]:
        self._context.frame.catching.append(classes)
        try:
            yield
        finally:
            self._context.frame.catching.pop()

    def _classes_of(self, handler: ast.ExceptHandler) -> tuple[type, ...]:
        value = Static(BaseException) if handler.type is None else self._expressions.value(handler.type)
        classes = [getattr(item, "held", None) for item in (value.items if isinstance(value, StaticTuple) else [value])]
        for cls in classes:
            if not (isinstance(cls, type) and issubclass(cls, BaseException)) or issubclass(cls, _NOT_CHECKS):
                self._context.refuse(f"`{ast.unparse(handler.type or handler)}` cannot be caught in compiled code")
        return tuple(cls for cls in classes if cls)

    def _caught(self, classes: tuple[type, ...], last: int | None = None) -> Caught:
        """Whatever has been raised in this statement, if it is one of these."""
        failures, values = self._context.failures, self._context.frame.locals.get(RAISED_VALUES)
        codes = (code for code in range(self._first, (len(failures) if last is None else last) + 1))
        words = (
            tuple(item.node for item in values.children() if isinstance(item, Number))
            if values
            else (ZERO,) * MOST_VALUES
        )
        return Caught(
            self._statements.flag(RAISED),
            words,
            tuple(k for k in codes if issubclass(failures[k - 1][0].error, classes)),
        )

    def _with_handlers(self, after: Collection[str]) -> None:
        context, statement, statements = self._context, self._statement, self._statements
        handlers = [(handler, self._classes_of(handler)) for handler in statement.handlers]
        with self._catching(tuple(cls for _, classes in handlers for cls in classes)):
            statements.block(statement.body, self._code.live_after[statement.body[-1]] | {*after})
        last, leave = (
            len(context.failures),
            partial(statements.keep_only, {*after, *self._code.live_on_error[statement]}),
        )

        def from_handler(position: int) -> None:
            if position == len(handlers):
                goes_on = partial(statements.resume, statement.orelse, after) if statement.orelse else leave
                return control.when(context, statements.flag(SKIP) if statement.orelse else TRUE, leave, goes_on)
            caught = self._caught(handlers[position][1], last)
            is_its_own = fold.any_of(caught.code.eq(code) for code in caught.codes)
            if position == len(handlers) - 1 and not context.frame.catching:  # nothing else was turned into a branch
                is_its_own = caught.code.ne(0) if caught.codes else FALSE
            handle = partial(self._handle, handlers[position][0], caught, after)
            return control.when(context, is_its_own, handle, partial(from_handler, position + 1))

        from_handler(0)

    def _handle(self, handler: ast.ExceptHandler, caught: Caught, after: Collection[str]) -> None:
        context, outer = self._context, self._context.frame.locals.get(HANDLING)
        context.frame.locals[HANDLING] = caught
        if handler.name:
            variables.assign(context, handler.name, caught)
        self._statements.resume(handler.body, after)
        if handler.name:
            variables.assign(context, handler.name, UNBOUND)
        context.frame.locals.pop(HANDLING)
        context.frame.locals.update({HANDLING: outer} if outer else {})

    def _finally(self, block: list[ast.stmt]) -> None:
        """The way in which the rest was left is put aside, and taken up again unless this block leaves too."""
        context, statements = self._context, self._statements
        saved = {
            name: f"$saved{self._statement.lineno}{name}"
            for name in (SKIP, BREAK, RETURN, RESULT, RAISED, RAISED_VALUES)
        }

        def move(pairs: Collection[tuple[str, str]]) -> None:
            values: dict[str, Value] = context.frame.locals
            values.update({new: values.pop(old) for old, new in pairs if old in values})

        def forget() -> None:
            for name in saved.values():
                context.frame.locals.pop(name, None)
            context.frame.locals.setdefault(RAISED, integer(0))  # a `try` in the block has dropped it

        move(saved.items())
        context.frame.locals[RAISED] = integer(0)
        statements.resume(block, self._after)
        control.when(context, statements.flag(SKIP), forget, lambda: move([(new, old) for old, new in saved.items()]))
