"""A nested function as plain data: the variables that it needs, in a tuple whose class says which function it is.

That can be stored, merged and outlive its frame. A variable that may be assigned again cannot be copied, so it becomes
a field of its frame's `CELLS`, an object that the function then holds. So do the variables that `nonlocal` names.
"""

from typing import Any, ClassVar

from prong.compiler.frontend.values.constants import UNBOUND
from prong.compiler.frontend.values.context import Context, Restart
from prong.compiler.frontend.values.model import CELLS, Closure, Frame, MaybeBound, StaticTuple, Value


class Flat:
    """The base of those classes."""

    definition: ClassVar[Any]
    scopes: ClassVar[tuple[tuple[Any, tuple[str, ...]], ...]]  # the code and the names of each frame, outermost first
    defaults: ClassVar[tuple[str, ...]]


def is_flat(value: Value) -> bool:
    return isinstance(value, StaticTuple) and issubclass(value.cls, Flat)


def flattened(context: Context, closure: Closure, within: tuple[Closure, ...] = ()) -> StaticTuple:
    free, scopes, items = set(context.code_of(closure).free), list[Any](), list[Value]()
    frame: Frame | None = closure.frame
    while frame is not None:
        own, free = sorted(free & frame.code.locals), free - frame.code.locals
        values = {CELLS if name in frame.code.shared else name: name for name in own}
        for name in values:
            value = frame.locals.get(name, UNBOUND)
            is_cycle = any(value is outer for outer in (closure, *within))
            if name != CELLS and (
                is_cycle or value is UNBOUND or isinstance(value, MaybeBound) or frame.code.may_rebind(name)
            ):
                frame.code.shared.add(name)
                raise Restart
        scopes.insert(0, (frame.code, tuple(values)))
        items[:0] = (frame.locals[name] for name in values)
        frame = frame.parent
    members = {"definition": closure.definition, "scopes": tuple(scopes), "defaults": tuple(closure.defaults)}
    cls = context.knowledge.classes.setdefault(tuple(members.values()), type("function", (Flat,), members))
    parts = (*items, *closure.defaults.values())
    inner = (flattened(context, part, (*within, closure)) if isinstance(part, Closure) else part for part in parts)
    return StaticTuple(tuple(inner), cls, frozenset())


def restored(flat: StaticTuple) -> Closure:
    assert issubclass(flat.cls, Flat)
    items, frame = iter(flat.items), None
    for code, names in flat.cls.scopes:
        frame = Frame({name: next(items) for name in names}, code, frame)
    assert frame is not None
    return Closure(flat.cls.definition, frame, {name: next(items) for name in flat.cls.defaults})
