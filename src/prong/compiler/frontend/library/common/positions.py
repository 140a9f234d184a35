"""From Python's indices and slices, which may be negative or out of range, to positions that are in range."""

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.frontend.values.constants import is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index, is_huge_int
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ONE, ZERO, Node, const, value_of


def wrapped(context: Context, index: Node, extent: Node, axis: int) -> Node:
    """`index` counted from the front, checked."""
    known = context.speculate if context.loop_depth else context.facts.proves
    message = f"index {{}} is out of bounds for axis {axis} with size {{}}"
    if known(index >= 0):
        context.require(index < extent, IndexError, message, index, extent)
        return index
    context.require((index >= -extent) & (index < extent), IndexError, message, index, extent)
    return from_front(context, index, extent)


def from_front(context: Context, index: Node, extent: Node) -> Node:
    return select(context.facts.refine(index < 0), index + extent, index)


def range_length(context: Context, start: Node, stop: Node, step: Node) -> Node:
    """How many values `range` gives, or a number below that if it gives none."""
    backwards = context.facts.refine(step < 0)
    distance = select(backwards, start - stop, stop - start)
    stride = select(backwards, -context.facts.refine(step.max(1 - 2**63)), step)  # the least int has no negative
    return (
        distance
        if value_of(stride) == 1
        else select(context.facts.refine(distance > 0), (distance - 1) // stride + 1, ZERO)
    )


def slice_bounds(context: Context, key: StaticTuple, extent: Node) -> tuple[Node, Node, Node]:
    """The start, length and step of a slice of an axis."""
    start, stop, step_value = key.items
    step = ONE if is_none(step_value) else as_index(context, step_value)
    context.require(step.ne(0), ValueError, "slice step cannot be zero")
    forwards = context.decide(step > 0)
    is_forwards = step > 0 if forwards is None else const(forwards, (step > 0).scalar)
    low, high = select(is_forwards, ZERO, -ONE), select(is_forwards, extent, extent - 1)
    first = select(is_forwards, low, high) if is_none(start) else _clamped(context, start, extent, low, high)
    last = select(is_forwards, high, low) if is_none(stop) else _clamped(context, stop, extent, low, high)
    length = range_length(context, first, last, step)
    if context.speculate(length >= 0):
        return first, length, step
    if step == ONE:
        # In this form, `a[2:]`, `a[1:-1]` and `a[:-2]` have one length, whatever is known of the extent.
        length = _unclamped(last, "max", low) - _unclamped(first, "min", high)
    return first, length.max(0), step


def _unclamped(position: Node, op: str, limit: Node) -> Node:
    """A position beyond this limit makes the slice empty, whether or not it is clamped."""
    if position.op != op or limit not in position.args:
        return position
    inner = position.args[position.args[0] == limit]
    return inner if all(abs(end) < 2**60 for end in static_interval(inner)) else position


def _clamped(context: Context, bound: Value, extent: Node, low: Node, high: Node) -> Node:
    if is_huge_int(bound):
        assert isinstance(bound, Static)
        return high if bound.held > 0 else low
    index = as_index(context, bound)
    from_the_front = index if context.speculate(index <= high) else index.min(high)
    negative = context.builder.decide(index < 0)
    if negative is False or (negative is None and context.speculate(index >= 0)):
        return from_the_front
    from_the_back = index + extent if context.speculate(index + extent >= low) else (index + extent).max(low)
    return select(context.facts.refine(index < 0), from_the_back, from_the_front)
