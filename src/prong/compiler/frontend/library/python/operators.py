"""Python's operators on any values: each picks Python's rules or NumPy's from its operands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import isfunction
from typing import NoReturn

import numpy as np

from prong.compiler.frontend.library.python import identity, instances
from prong.compiler.frontend.library.python.python_numbers import OPERATORS, python_operation
from prong.compiler.frontend.library.scalars import integer_routines
from prong.compiler.frontend.library.scalars.real_arithmetic import COMPARISONS, KERNELS
from prong.compiler.frontend.library.ufuncs.ufunc_calls import call_ufunc
from prong.compiler.frontend.values import error_state
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.constants import boolean, is_none, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.iterables import SizedIterable, holds_iterator
from prong.compiler.frontend.values.kinds import PY_FLOAT, Kind
from prong.compiler.frontend.values.members import method_of, refuse_special_methods
from prong.compiler.frontend.values.model import Closure, Method, Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import by_cases, is_huge_int, kinds_of, settled, static_int, truth
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, TRUE, Node

_NEVER_RAISE = (np.add, np.subtract, np.multiply, np.negative, np.positive, np.absolute)


def operate(context: Context, ufunc: np.ufunc, *values: Value) -> Value:
    """The operator that `ufunc` stands for."""
    values = tuple(settled(context, value) for value in values)
    if any(map(instances.is_instance, values)) and (result := instances.operate(context, ufunc, values, operate)):
        return result
    if any(isinstance(value, Records) for value in values):
        context.refuse("operators are not supported on structured arrays or records", fix="apply it to a field")
    if any(map(_is_passed_function, values)) and not any(map(is_none, values)):
        context.refuse("a lambda, nested function or method cannot be compared, or be an operand")
    if ufunc is np.matmul:
        return context.call(Static(np.matmul), values, {})
    if any(isinstance(value, Static) and not is_huge_int(value) for value in values):
        return _on_static(context, ufunc, values)
    if any(isinstance(value, StaticTuple) for value in values) and not any(
        isinstance(v, Array | Elementwise) for v in values
    ):
        return _on_sequences(context, ufunc, values)
    if any(isinstance(value, SizedIterable) for value in values) and not any(map(_is_numpys, values)):
        _refuse_operands(context, values)
    if not all(map(_may_be_weak, values)):
        if ufunc is np.power and _is_bool_array(values[0]) and values[1] == lift(2):
            return call_ufunc(context, np.square, values[:1])
        return call_ufunc(context, ufunc, values, is_operator=True)
    if (result := _on_doubles(context, ufunc, values)) is not None:
        return result
    if any(isinstance(value, Mixed) for value in values):
        return by_cases(context, values, lambda *cases: operate(context, ufunc, *cases))
    return python_operation(context, ufunc, *(value for value in values if isinstance(value, Number | Static)))


def _refuse_operands(context: Context, values: tuple[Value, ...]) -> NoReturn:
    context.refuse(f"this operator is not supported between {' and '.join(value.describe() for value in values)}")


def _is_numpys(value: Value) -> bool:
    """Whether it would take the other operand for an array."""
    return isinstance(value, Array | Elementwise) or (isinstance(value, Number | Mixed) and not _may_be_weak(value))


def _is_passed_function(value: Value) -> bool:
    """Such a value has lost the identity of the object that it stands for."""
    return isinstance(value, Closure | Method)


def _may_be_weak(value: Value) -> bool:
    return is_huge_int(value) or (isinstance(value, Number | Mixed) and any(kind.weak for kind in kinds_of(value)))


def _is_bool_array(value: Value) -> bool:
    return isinstance(value, Array | Elementwise) and value.dtype.kind == "b"


def _on_doubles(context: Context, ufunc: np.ufunc, values: tuple[Value, ...]) -> Value | None:
    """`float` and `np.float64` add and multiply alike, so a number that may be either needs no branch."""
    strong = Kind(PY_FLOAT.dtype)
    numbers = [
        value for value in values if isinstance(value, Number | Mixed) and {*kinds_of(value)} <= {PY_FLOAT, strong}
    ]
    mixed = [value for value in numbers if isinstance(value, Mixed)]
    if ufunc not in _NEVER_RAISE or not mixed or len(numbers) < len(values) or not error_state.is_silent(context):
        return None
    nodes = [value.payloads[strong.dtype][0] if isinstance(value, Mixed) else value.node for value in numbers]
    is_strong = fold.any_of(value.flags[strong] for value in mixed)
    return Mixed({PY_FLOAT: ~is_strong, strong: is_strong}, {strong.dtype: (KERNELS[ufunc](*nodes),)})


def operate_in_place(context: Context, ufunc: np.ufunc, target: Value, value: Value) -> Value:
    if isinstance(target, StaticTuple) and target.cls is list:
        context.refuse("a list cannot be changed", fix="use a tuple, or an array made with its final size")
    if not isinstance(target, Array | Elementwise):
        return instances.operate_in_place(context, ufunc, target, value) or operate(context, ufunc, target, value)
    target = stored(context, target)
    if ufunc is np.matmul:
        return context.call(Static(np.matmul), [target, value, target], {})
    return call_ufunc(context, ufunc, [target, value], out=target, is_operator=True)


def _on_static(context: Context, ufunc: np.ufunc, values: tuple[Value, ...]) -> Value:
    name = OPERATORS[ufunc].__name__.rstrip("_")
    specials = ("eq", "ne", "lt", "le", "gt", "ge") if ufunc in COMPARISONS else (name, f"r{name}")
    for value in values:
        refuse_special_methods(context, value, "this operator on", *specials)
    held = [
        value.held if isinstance(value, Static) else value.constant if isinstance(value, Number) else None
        for value in values
    ]
    if all(isinstance(value, Static) or known is not None for value, known in zip(values, held, strict=True)):
        try:
            return lift(OPERATORS[ufunc](*held))
        except (TypeError, ValueError) as error:
            context.fail_like(error)
    if ufunc in (np.equal, np.not_equal) and not any(isinstance(value, Array | Elementwise) for value in values):
        return boolean(ufunc is np.not_equal)
    if ufunc not in (np.equal, np.not_equal) and any(map(is_none, values)):
        context.fail(TypeError, f"unsupported operands for {ufunc.__name__}: {' and '.join(v.noun for v in values)}")
    _refuse_operands(context, values)


def _on_sequences(context: Context, ufunc: np.ufunc, values: tuple[Value, ...]) -> Value:
    groups = [value for value in values if isinstance(value, StaticTuple) and value.is_sequence]
    plain = [list if group.cls is list else tuple for group in groups]
    if len(groups) == 2 and ufunc is np.add and plain[0] is plain[1]:
        return StaticTuple(groups[0].items + groups[1].items, plain[0])
    if len(groups) == 2 and ufunc in COMPARISONS and plain[0] is plain[1]:
        return boolean(_compare_sequences(context, ufunc, groups[0].items, groups[1].items))
    others = [value for value in values if not isinstance(value, StaticTuple)]
    if (
        len(groups) == len(others) == 1
        and ufunc is np.multiply
        and isinstance(others[0], Number)
        and others[0].kind.weak
    ):
        if holds_iterator(groups[0]):
            context.refuse("a sequence that holds an iterator cannot be repeated", fix="use slices with a step")
        return replace(groups[0], items=groups[0].items * static_int(context, others[0], "the count"), cls=plain[0])
    _refuse_operands(context, values)


def _compare_sequences(context: Context, ufunc: np.ufunc, a: tuple[Value, ...], b: tuple[Value, ...]) -> Node:
    """The first items that differ decide, or else the lengths."""
    if any(isinstance(item, Array | Elementwise) for item in a + b):
        context.refuse("tuples that hold arrays cannot be compared")
    result: Node = TRUE if OPERATORS[ufunc](len(a), len(b)) else FALSE
    undecided: Node = TRUE
    for x, y in zip(a, b, strict=False):
        same = _only_if(context, undecided, FALSE, partial(_is_same_item, context, x, y))
        result = _only_if(context, undecided & ~same, result, partial(_holds, context, ufunc, x, y))
        undecided = same
    return result


def _only_if(context: Context, condition: Node, otherwise: Node, test: Callable[[], Node]) -> Node:
    """A test that Python does not reach must not raise."""
    return truth(context, choose(context, condition, lambda: boolean(test()), lambda: boolean(otherwise)))


def _holds(context: Context, ufunc: np.ufunc, a: Value, b: Value) -> Node:
    return truth(context, operate(context, ufunc, a, b))


def _is_same_item(context: Context, a: Value, b: Value) -> Node:
    if a is b and isinstance(a, Number | Mixed | StaticTuple):
        return TRUE
    identity.require_known(context, a, b)
    return _holds(context, np.equal, a, b)


def is_identical(context: Context, a: Value, b: Value) -> Node:
    if any(isinstance(x, Closure) and isinstance(y, Static) and isfunction(y.held) for x, y in ((a, b), (b, a))):
        context.refuse("`is` cannot compare a lambda or a nested function", fix="pass a string that tells which it is")
    if isinstance(a, Static) or isinstance(b, Static):
        return TRUE if isinstance(a, Static) and isinstance(b, Static) and a.held is b.held else FALSE
    for x, y in ((a, b), (b, a)):
        if isinstance(y, Number) and isinstance(y.constant, bool):
            return _is_the_bool(x, y.constant)
    if a is b and isinstance(a, Array):
        return TRUE
    if isinstance(a, Array) and isinstance(b, Array):
        # Two arguments may be one object in a later call, whatever they are in this one.
        may_share = a.root is b.root or b.root in a.root.aliases | a.root.doubles
        if not may_share and not (a.root.may_be_from_outside and b.root.may_be_from_outside):
            return FALSE
    context.refuse("`is` can only compare with None, True and False here", fix="compare outside, and pass a bool")


def _is_the_bool(value: Value, constant: bool) -> Node:
    weak_bool = boolean(True).kind
    if not isinstance(value, Number | Mixed) or weak_bool not in kinds_of(value):
        return FALSE
    if isinstance(value, Mixed):
        return value.flags[weak_bool] & value.case(weak_bool).node.eq(constant)
    return value.node.eq(constant)


def contains(context: Context, container: Value, item: Value) -> Node:
    if method := method_of(context, container, "__contains__"):
        return truth(context, context.call(method, [item], {}))
    if isinstance(container, StaticTuple) and container.is_sequence:
        found: Node = FALSE
        for other in container.items:
            found = _only_if(context, ~found, TRUE, partial(_is_same_item, context, item, other))
        return found
    if isinstance(container, Array | Elementwise):
        return truth(context, context.call(Static(np.any), [operate(context, np.equal, container, item)], {}))
    if isinstance(container, SizedIterable) and not container.is_iterator and isinstance(item, Number | Mixed):
        return truth(context, context.call(Static(integer_routines.is_among), [item, container], {}))
    if isinstance(container, Static) and isinstance(item, Static) and isinstance(container.held, str):
        return TRUE if item.held in container.held else FALSE
    context.refuse(f"`in` is not supported for {container.noun}", fix="write a loop that compares each item")
