"""Compile an operation once for each thing that its operands may be.

An operand may be an `Either`, such as a name that starts as `None`. An operation may also find that a run-time value
decides a type, as an `axis` does, and raise `Undecided`. Both become a branch whose sides know the answer.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.context import Context, Undecided
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.iterables import SizedIterable, holds_iterator
from prong.compiler.frontend.values.model import Either, Method, Static, StaticTuple, Value
from prong.compiler.ir.nodes import Node


def each_case(context: Context, compute: Callable[..., Value], *values: Value) -> Value:
    """`compute(*values)`, which is never given an `Either`. It must have no effect before it raises `Undecided`."""
    either = _first_either(values)
    if either is not None:
        (flag, first), *others = either.cases

        def as_if(case: Value) -> Value:
            result = each_case(context, compute, *(_replaced(value, either, case) for value in values))
            is_iterator = isinstance(result, SizedIterable) and holds_iterator(result)  # as plain data, it can merge
            return context.call(Static(iter), [result], {}) if is_iterator else stored(context, result)

        rest = others[0][1] if len(others) == 1 else Either(tuple(others))
        return choose(context, flag, lambda: as_if(first), lambda: as_if(rest))
    try:
        return compute(*values)
    except Undecided as undecided:
        condition: Node = undecided.condition

    def supposing(truth: bool) -> Value:
        context.suppositions[condition] = truth
        try:
            return stored(context, each_case(context, compute, *values))
        finally:
            del context.suppositions[condition]

    return choose(context, condition, lambda: supposing(True), lambda: supposing(False))


def without_impossible_cases(context: Context, value: Value) -> Value:
    if not isinstance(value, Either):
        return value
    certain = [case for flag, case in value.cases if context.facts.proves(flag)]
    possible = [(flag, case) for flag, case in value.cases if not context.facts.proves(flag, False)]
    if certain or len(possible) == 1:
        return certain[0] if certain else possible[0][1]
    return Either(tuple(possible)) if 0 < len(possible) < len(value.cases) else value


def _first_either(values: Iterable[Value]) -> Either | None:
    for value in values:
        found = _first_either(value.children()) if isinstance(value, StaticTuple | Method) else value
        if isinstance(found, Either):
            return found
    return None


def _replaced(value: Value, either: Either, case: Value) -> Value:
    if isinstance(value, StaticTuple):
        return replace(value, items=tuple(_replaced(item, either, case) for item in value.items))
    if isinstance(value, Method):
        return replace(value, receiver=_replaced(value.receiver, either, case))
    return case if value is either else value
