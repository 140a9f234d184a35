"""Guess the types at the head of a loop from the last time that it was staged.

A body is staged until its types settle, and the loops inside it each time anew, so the work would double with each
level. A loop that is entered with at least the cases that it had before will need at least the head that it had then.
A guess is only where the rounds start: they still end at a fixed point.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from prong.compiler.frontend.values import cells
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.join import Locals
from prong.compiler.frontend.values.model import (
    Either,
    Frame,
    HeapObject,
    LocalObject,
    MaybeBound,
    Mixed,
    Static,
    StaticTuple,
    Value,
    is_plain,
)
from prong.compiler.frontend.values.pairing import form_of
from prong.compiler.frontend.values.views import Array, values_under

_Surroundings = Sequence[tuple[Hashable, Value]]


class _Head(NamedTuple):
    surroundings: _Surroundings
    carried: Locals


def remember(context: Context, name: str, top: Locals, assigned: Collection[str]) -> None:
    """`top` are the locals at the start of the body, in the round that settled."""
    carried = {name: top[name] for name in assigned if name in top}
    if any(isinstance(own, LocalObject) and not cells.is_current(own, top) for own in values_under(carried.values())):
        return
    context.knowledge.loop_heads.setdefault((context.site, name), []).append(_Head(_surroundings(context), carried))


def recall(context: Context, name: str) -> Locals:
    """For each name that the loop is likely to carry, a value with its types. The nodes mean nothing."""
    if not (heads := context.knowledge.loop_heads.get((context.site, name))):
        return {}
    present, now = context.frame.locals, _types(context, _surroundings(context))
    carried: Locals = next((head.carried for head in heads[::-1] if _types(context, head.surroundings) <= now), {})
    guess = {name: _renewed(context, carried, value) for name, value in carried.items()}
    if any(guess[cell] is None and cell not in present for cell in cells.among(guess)):  # an object would lack a field
        guess = {name: value if is_plain(value) else None for name, value in carried.items()}
        guess = {name: value for name, value in guess.items() if name in present or not name.startswith(cells.PREFIX)}
    return {name: value or present[name] for name, value in guess.items() if value or name in present}


def _renewed(context: Context, carried: Locals, value: Value) -> Value | None:
    """What stands for it here. None if it has parts that mean something only where it was."""
    if isinstance(value, LocalObject | cells.Birth) and value.site not in context.knowledge.on_heap:
        if isinstance(value, cells.Birth) or cells.name_of(value) in carried:
            return value
        birth = context.frame.locals.get(cells.name_of(value))
        return replace(value, token=birth.token) if isinstance(birth, cells.Birth) else None
    if isinstance(value, Either):
        cases = [(flag, own) for flag, case in value.cases if (own := _renewed(context, carried, case))]
        return Either(tuple(cases)) if len(cases) == len(value.cases) else None
    return value if is_plain(value) else None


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
