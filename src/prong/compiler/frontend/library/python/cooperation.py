"""`prong.cooperate`: both callbacks are inlined, as the two sides of one statement."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import prong.abi.cooperation
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values import arrays, control, error_state
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Either, Mixed, Number, StaticTuple, Value
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.nodes import Node

_CALLBACKS = ("together", "alone")


@primitive(prong.abi.cooperation.cooperate)
def cooperate(context: Context, together: Value, alone: Value, shared: Value, own: Value) -> Value:
    is_tuple = isinstance(shared, StaticTuple) and issubclass(shared.cls, tuple)
    items = shared.items if isinstance(shared, StaticTuple) and is_tuple else (shared,)
    if odd := [item for item in items if not _nodes_of(item)]:
        context.refuse(
            f"the key of `cooperate` must be an integer or a tuple of integers, and {'holds' if is_tuple else 'is'} "
            f"{odd[0].noun}",
            fix="pass its position in a table, and look it up in the callbacks",
        )

    def side(callback: Value) -> Callable[[Sequence[Node]], Value]:
        def call(keys: Sequence[Node]) -> Value:
            given = iter(keys)
            parts = tuple(_with_nodes(item, given) for item in items)
            key = replace(shared, items=parts) if isinstance(shared, StaticTuple) else parts[0]
            return arrays.stored(context, context.call(callback, [key, own], {}))

        return call

    def check(results: Sequence[Value], writes: Sequence[bool]) -> None:
        for name in (name for name, has_written in zip(_CALLBACKS, writes, strict=True) if has_written):
            context.refuse(
                f"the callback `{name}` of `cooperate` writes to an array that it did not make, and both must be pure",
                fix="return the value, and store it after the call",
            )
        if _type_of(results[0]) != _type_of(results[1]):
            context.refuse(
                f"the callbacks of `cooperate` have different result types: `together` gives {_type_of(results[0])}, "
                f"and `alone` gives {_type_of(results[1])}",
                fix="convert one result to the type of the other",
            )

    keys = [node for item in items for node in _nodes_of(item)]
    if not error_state.is_silent(context):  # the floating-point errors must be those of `alone`, each in its turn
        return side(alone)(keys)
    return control.cooperate(context, keys, [side(together), side(alone)], check)


def _nodes_of(key: Value) -> list[Node]:
    """Empty if it is not an integer. One that may be of several types has a node for each."""
    if isinstance(key, Number):
        return [key.node] * (key.dtype.kind in "iu")
    is_integer = isinstance(key, Mixed) and all(dtype.kind in "iu" for dtype in key.payloads)
    return [parts[0] for parts in key.payloads.values()] if isinstance(key, Mixed) and is_integer else []


def _with_nodes(key: Value, nodes: Iterator[Node]) -> Value:
    if isinstance(key, Mixed):
        return replace(key, payloads={dtype: (next(nodes),) for dtype in key.payloads})
    assert isinstance(key, Number)
    return replace(key, parts=(next(nodes),))


def _type_of(result: Value) -> str:
    """Python's float is float64 here, since a sum that starts at `0.0` may be either."""
    if isinstance(result, Number):
        return str(result.dtype)
    if isinstance(result, Mixed) and result.common is not None:
        return str(result.common)
    if isinstance(result, StaticTuple):
        return f"{'' if result.cls is tuple else result.cls.__name__}({', '.join(map(_type_of, result.items))})"
    if isinstance(result, Either):
        return " or ".join(sorted({_type_of(case) for case in result.children()}))
    return result.noun if isinstance(result, Array) else result.describe()
