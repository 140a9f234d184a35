"""A generator is an object whose fields are the variables that outlive a `yield`. `Code.resumed` advances it."""

from typing import ClassVar

from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.syntax import state_machines
from prong.compiler.frontend.syntax.scopes import Code
from prong.compiler.frontend.values import cells, closures
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.iterables import Generator
from prong.compiler.frontend.values.model import CELLS, Closure, Frame, HeapObject, LocalObject, StaticTuple, Value

_CLOSURE = "..closure"


class _Compiled(Generator):
    code: ClassVar[Code]


def start(stager: Stager, code: Code, arguments: dict[str, Value], parent: Frame | None) -> Value:
    context, site = stager.context, stager.context.site
    if not context.frames:
        context.refuse("a generator cannot leave compiled code", fix="make a list of it")
    try:
        cls = context.knowledge.classes.setdefault(code, type("generator", (_Compiled,), {"code": code.resumed}))
    except state_machines.Unsupported:
        context.refuse(
            f"`{code.name}` uses the value of a `yield`, or has one inside `try` or `with`",
            fix="make each `yield` a statement of its own, outside those",
        )
    site = (*site, cls)
    fields = {
        f".{name}": closures.flattened(context, v) if isinstance(v, Closure) else v for name, v in arguments.items()
    }
    fields[f".{state_machines.PLACE}"] = integer(0)
    if parent is not None:
        fields[_CLOSURE] = closures.flattened(context, Closure(code.definition, parent))
    if site in context.knowledge.on_heap:
        return objects.new_object(context, context.knowledge.on_heap[site], fields)
    generator = cells.new(context, site, cls)
    for name, value in fields.items():
        cells.put(context, generator, name, value)
    return generator


def resume(stager: Stager, generator: HeapObject | LocalObject) -> Value:
    assert issubclass(generator.cls, _Compiled)
    flat = objects.get_field(stager.context, generator, _CLOSURE)
    parent = closures.restored(flat).frame if isinstance(flat, StaticTuple) else None
    return stager.recursion.call(stager, generator.cls.code, {CELLS: generator}, parent)
