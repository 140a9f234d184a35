"""Objects that need no address. Their fields are *cells*: hidden locals, which branches and loops merge like any other.

    p = Point(0.0, a)                        $.1 = birth, $.1.x = 0.0, $.1.y = a
    for k in range(n): p.x += k              fork k < n: $.1.x = $.1.x + k

So a field can be an array that fuses, or a constant. Each site has one set of cells, for the last object made there.
A value that stands for an earlier one has another birth, and to use it puts the site's objects on the heap.
Cells pass into each frame that is entered, and back.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn, cast

from prong.abi import references
from prong.compiler.frontend.values.context import Context, Restart
from prong.compiler.frontend.values.model import LocalObject, Static, Value
from prong.compiler.frontend.values.views import Site, values_under

PREFIX = "$."
ABSENT = Static(references.UNBOUND)  # the value of a field that is not set


@dataclass(frozen=True, eq=False)
class Birth(Value):
    site: Site
    cls: type
    token: object
    keys: tuple[str, ...] = ()  # of a dict, in order


def name_of(held: LocalObject) -> str:
    return f"{PREFIX}{held.number}:"


def owner_of(cell: str) -> str:
    """The name of its object's birth."""
    return cell[: cell.index(":") + 1]


def among(values: Iterable[str]) -> list[str]:
    return [name for name in values if name.startswith(PREFIX)]


def new(context: Context, site: Site, cls: type) -> LocalObject:
    held, values = LocalObject(cls, site, context.knowledge.number(site), object()), context.frame.locals
    for name in [name for name in values if name.startswith(name_of(held))]:
        del values[name]
    values[name_of(held)], context.has_cells = Birth(site, cls, held.token), True
    return held


def is_current(held: LocalObject, values: Mapping[str, Value]) -> bool:
    return getattr(values.get(name_of(held)), "token", None) is held.token


def birth_of(context: Context, held: LocalObject) -> Birth:
    if not is_current(held, context.frame.locals):
        escape(context, held.site, held.cls)
    birth = context.frame.locals[name_of(held)]
    assert isinstance(birth, Birth)
    return birth


def escape(context: Context, site: Site, cls: type) -> NoReturn:
    context.knowledge.type_at(site, cls)
    raise Restart


def fields_of(context: Context, held: LocalObject) -> dict[str, Value]:
    birth_of(context, held)
    return fields_in(context.frame.locals, held)


def fields_in(values: Mapping[str, Value], held: LocalObject) -> dict[str, Value]:
    start = name_of(held)
    keys = cast(Birth, values[start]).keys
    names = [f"[{key}" for key in keys] or [name[len(start) :] for name in values if name.startswith(start)]
    return {name: values[start + name] for name in names if name}


def get(context: Context, held: LocalObject, name: str) -> Value:
    birth_of(context, held)
    return context.frame.locals.get(name_of(held) + name, ABSENT)


def put(context: Context, held: LocalObject, name: str, value: Value) -> None:
    birth = birth_of(context, held)
    if name[0] == "[" and name[1:] not in birth.keys:
        context.frame.locals[name_of(held)] = Birth(birth.site, birth.cls, birth.token, (*birth.keys, name[1:]))
    context.frame.locals[name_of(held) + name] = value
    context.changed_cells.add(name_of(held))


@contextmanager
def kept(context: Context) -> Iterator[None]:
    """Round a branch that the caller does not know of, and so has not told the context what it holds."""
    outer, context.drops_cells = context.drops_cells, False
    try:
        yield
    finally:
        context.drops_cells = outer


def drop_unreachable(context: Context, values: dict[str, Value]) -> None:
    """From `values`, which are the current frame's on some path. Their arrays are then free to move."""
    if not (context.has_cells and context.drops_cells and (cells := among(values))):
        return
    outer = (frame.locals for frame in context.frames[:-1])
    pending = [*_plain(values), *(value for own in outer for value in _plain(own)), *context.held]
    reached: set[str] = set()
    while pending:
        found = {name_of(v) for v in values_under(pending) if isinstance(v, LocalObject) and is_current(v, values)}
        pending = [values[cell] for cell in cells if owner_of(cell) in found - reached]
        reached |= found
    for cell in (cell for cell in cells if owner_of(cell) not in reached):
        del values[cell]


def _plain(values: Mapping[str, Value]) -> Iterator[Value]:
    return (value for name, value in values.items() if not name.startswith(PREFIX))


def with_absent_fields(values: dict[str, Value], others: Mapping[str, Value]) -> None:
    """Before a merge. A cell that is missing would count as never used, and an attribute that is missing is not."""
    values.update({cell: ABSENT for cell in among(others) if cell not in values and owner_of(cell) in values})
