"""The operators of lists, dicts, sets and strings."""

import array
import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from prong.abi.objects import types
from prong.abi.objects.types import IMMUTABLE
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.containers import counters, dicts, lists, sets
from prong.compiler.frontend.library.python.python_numbers import OPERATORS
from prong.compiler.frontend.library.scalars.real_arithmetic import COMPARISONS
from prong.compiler.frontend.library.text import core, formatting
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.constants import boolean, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.members import class_of
from prong.compiler.frontend.values.model import Keywords, Mixed, Number, Static, Value
from prong.compiler.frontend.values.numbers import kinds_of, truth

_OF_SETS = {
    np.bitwise_or: (sets.union, sets.update),
    np.bitwise_and: (sets.intersection, sets.intersection_update),
    np.subtract: (sets.difference, sets.difference_update),
    np.bitwise_xor: (sets.symmetric_difference, sets.symmetric_difference_update),
}
_SEQUENCES = (list, tuple, collections.deque, array.array, bytes, str)

_MODULES: dict[type | None, Any] = {str: core, set: sets, dict: None, None: None}  # any other family is a sequence


def _family(value: Value) -> type | None:
    """Operands of one family go together."""
    cls = dict if isinstance(value, Keywords) else class_of(value) or getattr(value, "cls", None)
    if isinstance(value, Number | Mixed):
        return int if any(kind.letter in "biu" for kind in kinds_of(value)) else float
    if cls in (*types.SETS, dicts.KEYS, dicts.ITEMS):
        return set
    return (
        bytes
        if cls is bytearray
        else next((base for base in (*_SEQUENCES, dict) if cls and issubclass(cls, base)), None)
    )


@primitive(intrinsics.operate, takes_objects=True)
def operate(context: Context, operator: Static, is_in_place: Value, *values: Value) -> Value:
    """One of the values is a container or a string, and no class of the user's has defined the operator for them."""
    ufunc, families = operator.held, list(map(_family, values))

    def by(function: Any, *arguments: Value) -> Value:
        return context.call(Static(function), arguments or values, {})

    is_alike = len(values) == 2 and families[0] is families[1]
    changes = vars(is_in_place)["held"] is not None and getattr(values[0], "cls", None) not in (*IMMUTABLE, None)
    if all(class_of(value) is collections.Counter for value in values):
        if len(values) == 1 and ufunc in (np.positive, np.negative):
            return by(counters.signed, integer(1 if ufunc is np.positive else -1), *values)
        if ufunc in COMPARISONS:
            return by(counters.compared, Static(OPERATORS[ufunc]), *values)
        if combine := counters.COMBINE.get(ufunc):
            result = by(counters.combine_into if changes else counters.combined, Static(combine), *values)
            return values[0] if changes else result
    if changes and (method := _in_place(ufunc, families)):
        target = objects.on_heap(context, values[0]) if families[0] is list else values[0]
        by(method, target, values[1])
        return target
    if bytes in families and (ufunc is np.remainder or array.array in families):
        context.refuse("this operator is not supported for `bytes`")
    if ufunc is np.remainder and families[0] is str:
        return formatting.with_percent(context, *values)
    if (
        ufunc is np.multiply
        and int in families
        and (sequence := next((v for v in values if _family(v) in _SEQUENCES), None))
    ):
        return by(core.repeated if _family(sequence) is str else lists.repeated, sequence, values[families.index(int)])
    if is_alike and ufunc is np.add and families[0] in _SEQUENCES:
        return core.joined(context, values) if families[0] is str else by(lists.concatenated)
    if is_alike and ufunc in COMPARISONS and (module := _MODULES.get(families[0], lists)):
        return by(module.compared, Static(OPERATORS[ufunc]), *values)
    if is_alike and families[0] is set and ufunc in _OF_SETS:
        return by(_OF_SETS[ufunc][0], *_as_sets(context, values))
    if is_alike and families[0] is dict and ufunc is np.bitwise_or:
        return by(dicts.merged)
    if ufunc in (np.equal, np.not_equal):
        is_equal = truth(context, by(dicts.are_equal)) if is_alike and families[0] is dict else boolean(False).node
        return boolean(is_equal if ufunc is np.equal else ~is_equal)
    if changes and class_of(values[0]) is collections.Counter:
        context.refuse("a `Counter` can only be combined in place with another", fix="use `update` or `subtract`")
    context.fail(
        TypeError,
        f"unsupported operand type(s) for {ufunc.__name__}: {' and '.join(repr(v.describe()) for v in values)}",
    )


def _in_place(ufunc: np.ufunc, families: Sequence[type | None]) -> Any:
    if families[0] in _SEQUENCES and ufunc in (np.add, np.multiply):
        return lists.extend if ufunc is np.add else lists.repeat_in_place
    if families[0] is dict and ufunc is np.bitwise_or:
        return dict.update
    return _OF_SETS[ufunc][1] if families == [set, set] and ufunc in _OF_SETS else None


def _as_sets(context: Context, values: Sequence[Value]) -> list[Value]:
    """A view of a dict is made a set first, of the dict itself if it shows the keys."""
    first = values[0]
    if class_of(first) in types.SETS:
        return list(values)
    return [context.call(Static(set), [*first.children()] if class_of(first) is dicts.KEYS else [first], {}), values[1]]
