"""`np.errstate`, as a `with` and as a decorator, and `np.seterr` and `np.geterr`."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np

from prong.abi import references
from prong.compiler.frontend.library.float_errors.handling import publish
from prong.compiler.frontend.values import error_state
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.error_state import ErrorState
from prong.compiler.frontend.values.model import Either, Keywords, Static, StaticTuple, Value
from prong.compiler.frontend.values.pairing import form_of
from prong.compiler.ir.nodes import TRUE


@contextmanager
def block(context: Context, settings: Mapping[str, Value]) -> Iterator[None]:
    """The body of `with np.errstate(**settings)`."""
    before = error_state.as_local(context)
    error_state.change(context, StaticTuple(_changed(context, settings)._replace(is_in_block=Static(True))))
    yield
    error_state.change(context, before)


def _changed(context: Context, settings: Mapping[str, Value]) -> ErrorState:
    old = error_state.current(context)

    def of_case(*values: Value) -> Value:
        given = dict(zip(settings, values, strict=True))
        _check(context, given)
        chosen = {name: value for name, value in given.items() if name == "call" or not is_none(value)}
        everything = dict.fromkeys(references.ERROR_KINDS, chosen.pop("all")) if "all" in chosen else {}
        return StaticTuple(old._replace(**everything | chosen))

    return ErrorState(*each_case(context, of_case, *settings.values()).children())


def _check(context: Context, settings: Mapping[str, Value]) -> None:
    """NumPy is asked what is wrong with them."""
    if not isinstance(settings.get("call", Static(None)), Static):
        context.refuse("the handler must be defined outside the compiled function", fix="move it to the module")
    held: dict[str, Any] = {name: value.held if isinstance(value, Static) else 0 for name, value in settings.items()}
    try:
        np.errstate(**held)(lambda: None)()
    except (TypeError, ValueError) as error:
        context.fail_like(error)


def key(context: Context) -> Hashable:
    """A recursive function is compiled once for each state that it is called in."""
    return _constant(context, error_state.current(context))


def _constant(context: Context, state: ErrorState) -> Hashable:
    if any(isinstance(item, Either) for item in state):
        context.refuse(
            "NumPy's error state must be a constant where a recursive function is called or returns",
            fix="use `with np.errstate(...)` and literal modes, or set the state outside",
        )
    return tuple(map(form_of, state))


@contextmanager
def of_callee(context: Context, state: Value) -> Iterator[None]:
    error_state.change(context, state)
    before, entered = error_state.current(context), key(context)
    yield
    if key(context) == entered:
        return
    if _constant(context, _exact(context, before)) != _constant(context, _exact(context, error_state.current(context))):
        context.refuse("a recursive function must undo its `np.seterr`", fix="use `with np.errstate(...)`")


def is_handled(target: object) -> bool:
    return target is np.seterr or target is np.geterr or target is np.seterrcall or references.is_under_errstate(target)


def call(context: Context, target: Any, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
    if target is np.seterrcall:
        context.refuse("`np.seterrcall` is not supported", fix="call it outside, or use `with np.errstate(call=...)`")
    if references.is_under_errstate(target):
        parts = context.guard((id(target), "errstate"), target.__name__, references.ErrstateOf(target))
        function, *values = parts.children()
        with block(context, dict(zip(("all", *ErrorState._fields), values, strict=False))):
            return context.call(function, positional, named)
    try:
        settings = signature(target).bind(*positional, **named).arguments
    except TypeError as error:
        context.fail_like(error)
    old = _exact(context, error_state.current(context))
    if target is np.seterr:
        _set(context, settings)
    return Keywords(dict(zip(references.ERROR_KINDS, old.modes, strict=True)))


def _exact(context: Context, state: ErrorState) -> ErrorState:
    """With the names of the caller's modes."""

    def name(kind: int, mode: Value) -> Value:
        return Static(error_state.callers_modes(context, exact=True)[kind]) if error_state.is_callers(mode) else mode

    modes = [each_case(context, lambda case, k=kind: name(k, case), mode) for kind, mode in enumerate(state.modes)]
    return state._replace(**dict(zip(references.ERROR_KINDS, modes, strict=True)))


def _set(context: Context, settings: Mapping[str, Value]) -> None:
    """Outside any block, the change outlives the call."""
    error_state.change(context, StaticTuple(state := _changed(context, settings)))
    assert isinstance(state.is_in_block, Static)
    if not state.is_in_block.held:
        cases = (mode.cases if isinstance(mode, Either) else [(TRUE, mode)] for mode in _exact(context, state).modes)
        publish(context, [{case.held: flag for flag, case in own if isinstance(case, Static)} for own in cases])
