"""The expressions that write out a tuple, a list, a set, a dict or a formatted string."""

import ast
from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

from prong.abi import set_constants
from prong.compiler.frontend import sizes
from prong.compiler.frontend.library.containers import lists, records, sets
from prong.compiler.frontend.library.python.iteration import has_constant_length, unpack
from prong.compiler.frontend.library.text.core import joined
from prong.compiler.frontend.syntax.set_displays import Use, constant_members, use_of
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap.objects import new_dict, new_sequence, placed
from prong.compiler.frontend.values.model import Static, StaticTuple, Value


class Evaluator(Protocol):
    context: Context

    def kept(self, node: ast.expr) -> Value: ...
    def exact_value(self, node: ast.expr) -> Value: ...
    def references(self, nodes: Sequence[ast.expr]) -> list[Value]: ...
    def to_unpack(self, node: ast.expr) -> Value: ...
    def keepable(self, value: Value) -> Value: ...


def evaluate(evaluator: Evaluator, node: ast.Tuple | ast.List | ast.Set | ast.Dict | ast.JoinedStr) -> Value:
    context = evaluator.context
    if isinstance(node, ast.JoinedStr):
        return joined(context, [_piece(evaluator, part) for part in node.values])
    if isinstance(node, ast.Dict):
        return _dict(evaluator, node)
    if isinstance(node, ast.Set) and (frozen := _set_constant(evaluator, node)):
        return frozen if use_of(node) is Use.ITERATED else context.call(Static(set), [frozen], {})
    made = _sequence(evaluator, node.elts, tuple if isinstance(node, ast.Tuple) else list)
    if isinstance(node, ast.Set):
        return context.call(Static(set), [made], {})
    return placed(context, stored(context, sizes.check_value(context, made)), context.site)


def _set_constant(evaluator: Evaluator, node: ast.Set) -> Value | None:
    """The frozenset that Python has made of it, if it has and the order may matter."""
    context, use = evaluator.context, use_of(node)
    function = context.frame.code.function
    if context.frame.code.is_library or use is Use.SEARCHED or (use is not Use.ITERATED and len(node.elts) < 3):
        return None
    members = constant_members(node)
    spelling = set_constants.spelling_of(members)
    if not members or set_constants.find(function.__code__, spelling) is None:
        return None
    places = context.guard((id(function), spelling), "the order of a set", set_constants.Layout(function, spelling))
    items = _sequence(evaluator, [members[member] for member in sorted(members, key=repr)], list)
    return context.call(Static(sets.from_constant), [items, places], {})


def _sequence(evaluator: Evaluator, nodes: Sequence[ast.expr], cls: type) -> Value:
    context = evaluator.context
    if not any(isinstance(node, ast.Starred) for node in nodes):
        return StaticTuple(tuple(evaluator.references(nodes)), cls)
    with context.holding() as held:
        first, result = len(held), None
        for node in nodes:
            part = (
                evaluator.to_unpack(node.value)
                if isinstance(node, ast.Starred)
                else StaticTuple((evaluator.kept(node),))
            )
            if result is None and has_constant_length(context, part):
                held += unpack(context, part)
            else:
                result = result or new_sequence(context, (*context.site, "starred"), cls, held[first:])
                context.call(Static(lists.extend), [result, part], {})
        return result or StaticTuple(tuple(held[first:]), cls)


def _dict(evaluator: Evaluator, node: ast.Dict) -> Value:
    """Each `**` is unpacked before what follows it is evaluated."""
    context = evaluator.context
    runs = [
        list(run) for _, run in groupby(zip(node.keys, node.values, strict=True), lambda pair: pair[0] is None and pair)
    ]
    pairs = _pairs(evaluator, runs[0] if runs else [])
    if len(runs) < 2 and all(key and records.is_constant_key(key) for key, _ in pairs):
        return new_dict(context, context.site, {f"[{vars(key)['held']}": value for key, value in pairs})
    with context.holding(made := new_dict(context, context.site, {})):
        for position, run in enumerate(runs):
            pairs = _pairs(evaluator, run) if position else pairs
            with context.holding(*(value for _, value in pairs)):
                for key, value in pairs:
                    operands = [made, key, value] if key else [made, value]
                    context.call(Static(dict.__setitem__ if key else dict.update), operands, {})
    return made


def _pairs(evaluator: Evaluator, nodes: Sequence[tuple[ast.expr | None, ast.expr]]) -> list[tuple[Value | None, Value]]:
    context = evaluator.context
    values = evaluator.references([part for pair in nodes for part in pair if part])
    rest = iter([evaluator.keepable(stored(context, context.narrow(value))) for value in values])
    return [(next(rest) if key else None, next(rest)) for key, _ in nodes]


def _piece(evaluator: Evaluator, node: ast.expr) -> Value:
    if not isinstance(node, ast.FormattedValue):
        return evaluator.kept(node)
    value, conversion = evaluator.exact_value(node.value), NONE if node.conversion < 0 else Static(chr(node.conversion))
    spec = evaluator.kept(node.format_spec) if node.format_spec else Static("")
    return evaluator.context.call(Static(intrinsics.formatted), [value, conversion, spec], {})
