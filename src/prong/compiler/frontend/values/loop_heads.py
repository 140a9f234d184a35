"""Guess the types at the head of a loop from the last time that it was staged.

A body is staged until its types settle, and the loops inside it each time anew, so the work would double with each
level. A loop that is entered with at least the cases that it had before will need at least the head that it had then.
A guess is only where the rounds start: they still end at a fixed point.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from prong.compiler.frontend.values import cells
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.join import Locals
from prong.compiler.frontend.values.model import (
    Either,
    Frame,
    HeapObject,
    MaybeBound,
    Mixed,
    Static,
    StaticTuple,
    Value,
    is_plain,
)
from prong.compiler.frontend.values.pairing import form_of
from prong.compiler.frontend.values.views import Array

_Surroundings = Sequence[tuple[Hashable, Value]]


class _Head(NamedTuple):
    surroundings: _Surroundings
    carried: Locals


def remember(context: Context, name: str, top: Locals, assigned: Collection[str]) -> None:
    """`top` are the locals at the start of the body, in the round that settled."""
    carried = {name: top[name] for name in assigned if name in top}
    context.knowledge.loop_heads.setdefault((context.site, name), []).append(_Head(_surroundings(context), carried))


def recall(context: Context, name: str) -> Locals:
    """For each name that the loop is likely to carry, a value with its types. The nodes mean nothing."""
    if not (heads := context.knowledge.loop_heads.get((context.site, name))):
        return {}
    present, now = context.frame.locals, _types(context, _surroundings(context))
    carried: Locals = next((head.carried for head in heads[::-1] if _types(context, head.surroundings) <= now), {})
    return {
        name: value if is_plain(value) else present[name]
        for name, value in carried.items()
        if name in present or (is_plain(value) and not name.startswith(cells.PREFIX))
    }


def _surroundings(context: Context) -> _Surroundings:
    """What the body can read, with what the loop goes over."""
    found: list[tuple[Hashable, Value]] = [(None, value) for value in context.held[-1:]]
    frame: Frame | None = context.frame
    while frame is not None:
        found, frame = [*found, *frame.locals.items()], frame.parent
    return found


def _types(context: Context, values: _Surroundings) -> set[Hashable]:
    def under(path: Hashable, value: Value) -> Iterator[Hashable]:
        if numbers := Mixed.of(value):
            yield from ((path, kind) for kind in numbers.flags)
        elif isinstance(value, HeapObject):
            yield path, context.knowledge.types.find(value.type)
        elif not isinstance(value, Either):
            yield path, form_of(value) if isinstance(value, Array | Static | StaticTuple) else type(value)
        for position, child in enumerate(value.children()):
            yield from under(path if isinstance(value, Either | MaybeBound) else (path, position), child)

    return {found for name, value in values for found in under(name, value)}
