"""NumPy's floating-point error state, as it is where the program is being compiled.

It is kept among the locals of the current frame, so that branches and loops merge it like any other value. A mode is a
constant unless the program chooses it at run time. What the function has not set is the caller's: that is read
through a guard, so each call selects code that was compiled for its own state.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from prong.abi import references
from prong.compiler.frontend.values import cells
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Either, Frame, Static, StaticTuple, Value
from prong.compiler.ir.nodes import TRUE, Node

ERROR_STATE = "$errors"
CALLERS = Static(references.MISSING)

Modes = dict[str, Node]  # for one kind of error: each mode that does something, and when it applies


class ErrorState(NamedTuple):
    divide: Value = CALLERS
    over: Value = CALLERS
    under: Value = CALLERS
    invalid: Value = CALLERS
    call: Value = CALLERS
    is_in_block: Value = Static(False)  # of `np.errstate`, whose end undoes any `np.seterr`

    @property
    def modes(self) -> tuple[Value, ...]:
        return self[: len(references.ERROR_KINDS)]


_AT_ENTRY = StaticTuple(ErrorState())


SILENT = StaticTuple(ErrorState(*[Static("ignore")] * len(references.ERROR_KINDS)))


def as_local(context: Context) -> Value:
    return context.frame.locals[ERROR_STATE] if context.frames else context.errors_outside or _AT_ENTRY


def current(context: Context) -> ErrorState:
    return ErrorState(*as_local(context).children())


def change(context: Context, state: Value) -> None:
    if context.frames:
        context.frame.locals[ERROR_STATE] = state
    else:
        context.errors_outside = state


@contextmanager
def entered(context: Context, frame: Frame) -> Iterator[None]:
    """Make a new frame the current one. The state and the cells pass in and back. The user's code is never muted."""
    frame.locals[ERROR_STATE], frame.scope = as_local(context), context.scope
    outer = context.frame if context.frames else None
    _hand_cells(context, outer, frame)
    context.frames.append(frame)
    try:
        with muted(context, context.is_muted and frame.code.is_library):
            yield
    finally:
        context.frames.pop()
        _hand_cells(context, frame, outer)
    change(context, frame.locals[ERROR_STATE])


def _hand_cells(context: Context, giver: Frame | None, taker: Frame | None) -> None:
    if context.has_cells and giver and taker:
        taker.locals.update({name: giver.locals.pop(name) for name in cells.among(giver.locals)})


def is_callers(value: Value) -> bool:
    return isinstance(value, Static) and value.held is CALLERS.held


def callers_modes(context: Context, exact: bool = False) -> Sequence[str]:
    """Unless `exact`, "warn" reads as "ignore", so that one variant serves both."""
    modes = context.guard(("error modes", exact), "np.geterr()", references.ErrorModes(exact))
    assert isinstance(modes, Static)
    return str(modes.held).split()


def modes_in_force(context: Context) -> list[Modes]:
    """For each kind of error."""

    def of_kind(kind: int, mode: Value) -> Modes:
        found: Modes = {}
        for flag, case in mode.cases if isinstance(mode, Either) else ((TRUE, mode),):
            assert isinstance(case, Static)
            name = callers_modes(context)[kind] if is_callers(case) else case.held
            if name not in references.SILENT_MODES:
                found[name] = found[name] | flag if name in found else flag
        return found

    return [{} if context.is_muted else of_kind(*pair) for pair in enumerate(current(context).modes)]


def is_silent(context: Context) -> bool:
    return not any(modes_in_force(context))


@contextmanager
def muted(context: Context, is_muted: bool = True) -> Iterator[None]:
    """For the library's own arithmetic, which NumPy does not do, or does without a look at the flags."""
    before, context.is_muted = context.is_muted, is_muted
    try:
        yield
    finally:
        context.is_muted = before
