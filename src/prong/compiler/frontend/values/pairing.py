"""Which parts of two values stand for each other when their paths merge. None is a part that its path never uses."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from prong.compiler.frontend.values.big_integers import Estimate, Formula, Wide
from prong.compiler.frontend.values.cells import Birth
from prong.compiler.frontend.values.constants import UNBOUND
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import (
    Closure,
    Either,
    Foreign,
    HeapObject,
    LocalObject,
    MaybeBound,
    Method,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.views import Array, Records
from prong.compiler.ir.nodes import FALSE, TRUE, Node

T = TypeVar("T")
U = TypeVar("U")
Pair = tuple[Value | None, Value | None]


def both(a: T | None, b: T | None, function: Callable[[T], U]) -> tuple[U | None, U | None]:
    return None if a is None else function(a), None if b is None else function(b)


def form_of(value: Value) -> object:
    """Values of one form merge into a value of that form."""
    match value:
        case Number() | Mixed() | Formula():
            return Number
        case Wide() | Estimate():
            return type(value)
        case Array():
            return Array, value.dtype, len(value.shape)
        case StaticTuple():
            return value.cls, len(value.items)
        case Records():
            return Records, value.dtype, value.rank, value.is_scalar
        case HeapObject():
            return HeapObject, value.cls
        case LocalObject():
            return LocalObject, value.number
        case SizedIterable(is_range=True):
            return range
        case Text() | Birth():
            return type(value)
        case Foreign() if value.leaf < 0:
            return Foreign, value.cls
        case Method():
            return Method, form_of(value.function)
        case Static():
            return type(value.held), value.held if isinstance(value.held, Hashable) else id(value.held)
        case Closure() if not value.defaults:
            return value.definition.lineno, value.definition.col_offset, id(value.frame)
    return id(value)


def paired_cases(a: Value | None, b: Value | None) -> list[tuple[tuple[Node, Node], Pair]]:
    """For each form that either may have: the flag of that on each side, and the value there."""
    left, right = _cases_by_form(a), _cases_by_form(b)
    cases = []
    # An order that does not depend on which came first lets a loop settle.
    forms = {**left, **right}
    for form in sorted(forms, key=repr) if len(forms) > 1 else forms:
        (left_flag, x), (right_flag, y) = left.get(form, (FALSE, None)), right.get(form, (FALSE, None))
        cases.append(((left_flag, right_flag), (x, y)))
    return cases


def _cases_by_form(value: Value | None) -> dict[object, tuple[Node, Value]]:
    cases = () if value is None else value.cases if isinstance(value, Either) else ((TRUE, value),)
    return {form_of(case): (flag, case) for flag, case in cases}


def bound_value(value: Value | None) -> Value | None:
    return value.value if isinstance(value, MaybeBound) else None if value is UNBOUND else value


def paired_items(a: Value | None, b: Value | None) -> list[Pair]:
    lefts, rights = (
        tuple(value.children()) if isinstance(value, StaticTuple | Records | Method) else () for value in (a, b)
    )
    return [(lefts[k] if lefts else None, rights[k] if rights else None) for k in range(len(lefts or rights))]


def paired_arrays(a: Value | None, b: Value | None) -> list[tuple[Array | None, Array | None]]:
    arrays: list[tuple[Array | None, Array | None]] = []
    for _, (x, y) in paired_cases(bound_value(a), bound_value(b)):
        if isinstance(x, Array) or isinstance(y, Array):
            arrays.append((x if isinstance(x, Array) else None, y if isinstance(y, Array) else None))
        arrays += [pair for items in paired_items(x, y) for pair in paired_arrays(*items)]
    return arrays
