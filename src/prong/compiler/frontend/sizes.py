"""Hold a program to `prong.errors.limits`, and refuse before the work that would take too long."""

from dataclasses import dataclass

import numpy as np

from prong.compiler.frontend.library.common.axes import check_item_count, check_rank
from prong.compiler.frontend.syntax.size import FLATTEN_IT, SPLIT_IT, TOO_DEEP, TOO_LARGE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import HeapObject, LocalObject, Number, Outside, Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.errors import limits

_MOST_COPIED = 600  # operations on objects


@dataclass
class Budget:
    """What one attempt at staging has used, its callees included."""

    operations: int = 0
    on_objects: int = 0  # those of them that are in the library of containers and strings
    calls: int = 0
    iterations: int = 0
    depth: int = 0

    def enter(self, context: Context) -> None:
        """For each expression and statement, with `leave` after it."""
        self.operations += 1
        self.on_objects += context.frame.code.wraps
        self.depth += 1
        if self.operations > limits.MOST_OPERATIONS:
            context.refuse(f"with its helpers inlined and tuples unrolled, this has {TOO_LARGE}", fix=SPLIT_IT)
        if self.depth > limits.DEEPEST_SYNTAX:
            context.refuse(f"with helpers inlined, {TOO_DEEP}", fix=FLATTEN_IT)

    def leave(self) -> None:
        self.depth -= 1

    def inline(self, context: Context, name: str) -> None:
        self.calls += 1
        if len(context.frames) > limits.DEEPEST_CALLS:
            context.refuse(f"`{name}` is called through more than {limits.DEEPEST_CALLS} other functions")
        if self.calls > limits.MOST_INLINED_CALLS:
            context.refuse(
                f"more than {limits.MOST_INLINED_CALLS:,} calls would be inlined",
                fix="each call is a copy of its function: where a helper calls another several times, use a loop",
            )

    def is_costly(self, since: int, copies: int = 1) -> bool:
        """Whether so much has been done with objects that more copies of the code would slow the compilation."""
        return (self.on_objects - since) * copies > _MOST_COPIED

    def unroll(self, context: Context, count: int) -> None:
        self.iterations += count
        if self.iterations > limits.MOST_UNROLLED_ITERATIONS:
            context.refuse(
                f"more than {limits.MOST_UNROLLED_ITERATIONS:,} iterations would be unrolled",
                fix="loops over tuples, and comprehensions, are unrolled: write a `for` over a `range` or an array",
            )


def check_loop(context: Context) -> None:
    if context.loop_depth >= limits.DEEPEST_LOOPS + sum(frame.code.is_library for frame in context.frames):
        context.refuse(
            f"loops are nested more than {limits.DEEPEST_LOOPS} deep",
            fix="run one loop over the product of several extents, and find the indices with `divmod`",
        )


def check_value(context: Context, value: Value) -> Value:
    """`value`, unless it is too large. A tuple that is held twice counts twice, as it does in the compiler's walks."""
    if isinstance(value, Array | Elementwise):
        check_rank(context, len(value.shape))
    count, level = 0, [value]
    for _ in range(limits.DEEPEST_TUPLE + 1):
        groups = [item for item in level if isinstance(item, StaticTuple)]
        if not groups:
            return value
        count += sum(len(group.items) for group in groups)
        check_item_count(context, count)
        level = [item for group in groups for item in group.items]
    context.refuse(f"tuples are nested more than {limits.DEEPEST_TUPLE} deep", fix="use an array")


def check_operator(context: Context, ufunc: np.ufunc, left: Value, right: Value) -> None:
    """Python would work out a repetition, a power or a shift of constants in full."""
    a, b, size = _known(left), _known(right), 0
    if ufunc is np.multiply and isinstance(a, int) and not isinstance(b, int):
        a, b = b, a
    if not isinstance(b, int):
        return
    if ufunc is np.multiply and isinstance(a, tuple):
        check_item_count(context, len(a) * b)
    elif ufunc is np.multiply and isinstance(a, str | int):
        size = len(a) * b if isinstance(a, str) else a.bit_length() + b.bit_length()
    elif ufunc is np.power and isinstance(a, int):
        size = (a.bit_length() - 1) * b * (b > 0)
    elif ufunc is np.left_shift and isinstance(a, int) and a:
        size = b
    if size > limits.LARGEST_CONSTANT:
        unit = "characters" if isinstance(a, str) else "bits"
        context.refuse(f"this constant would have more than {limits.LARGEST_CONSTANT:,} {unit}")


def _known(value: Value) -> object:
    if isinstance(value, Number):
        return value.constant if value.kind.weak else None
    return value.items if isinstance(value, StaticTuple) else value.held if isinstance(value, Static) else None


def need_not_unroll(items: Value) -> bool:
    """Whether they are several values of one type, none of which is known."""
    parts = items.items if isinstance(items, StaticTuple) else ()
    are_unknown = all(isinstance(part, Number) and part.constant is None for part in parts)
    return len(parts) > 1 and are_unknown and len({vars(part)["kind"] for part in parts}) == 1


def lists_to_roll(context: Context, items: Value) -> list[Value]:
    """The lists that make a loop over these items unroll, if they would all lose nothing on the heap."""

    def unrolled(value: Value) -> list[StaticTuple]:
        parts = value.sources if isinstance(value, SizedIterable) else ()
        return [value] if isinstance(value, StaticTuple) else [found for part in parts for found in unrolled(part)]

    places = (tuple,) if context.terms.is_piece else (tuple, Outside)
    found = unrolled(items)
    are_placed = all(type(origin) in places for own in found for origin in own.origins or [None])
    return [*found] if are_placed and all(map(_is_uniform_list, found)) else []


def _is_uniform_list(items: StaticTuple) -> bool:
    def type_of(value: Value) -> object:
        if isinstance(value, StaticTuple) and value.is_sequence:
            parts = tuple(map(type_of, value.items))
            return None if None in parts else (value.cls, parts)
        return (
            value.kind
            if isinstance(value, Number)
            else value.cls
            if isinstance(value, HeapObject | LocalObject)
            else None
        )

    types = set(map(type_of, items.items))
    return items.cls is list and len(items.items) > 2 and len(types) == 1 and None not in types
