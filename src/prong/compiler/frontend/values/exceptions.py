"""An exception that compiled code has caught is the code of the check that failed, and that check's values."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from prong.abi.messages import ARGUMENTS
from prong.compiler.frontend.values import enums
from prong.compiler.frontend.values.context import Context, literal
from prong.compiler.frontend.values.model import Number, Static, StaticTuple, Text, Value
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.statements import OVERFLOW, Failure

UNFINISHED = Failure(RuntimeError, "a call of Python did not finish")  # its own exception is raised instead


@dataclass(frozen=True, eq=False)
class Caught(Value):
    code: Node
    words: tuple[Node, ...]
    codes: tuple[int, ...]  # that it may have: places in `Context.failures`, from 1

    def describe(self) -> str:
        return "exception"


def is_catchable(failure: Failure) -> bool:
    """Not if it is raised where Python would go on, or for want of memory."""
    is_own = not failure.verbatim and failure.error in (NotImplementedError, SystemError, MemoryError)
    return not is_own and failure.message not in (OVERFLOW.message, UNFINISHED.message)


def as_arguments(context: Context, values: Sequence[Value], or_else: str | None = None) -> tuple[str, list[Node]]:
    """A failure's template and values, for an exception with these arguments. `or_else` stands for any other kind."""
    words: list[Node] = []

    def text_of(value: Value) -> str:
        if isinstance(value, Number) and value.kind.letter != "c":
            words.append(value.node)
            return f"(b'{value.kind}', '{{}}')"
        if enums.is_member(value) and (name := _importable_name(value.cls)):
            words.append(enums.position_of(value))
            return f"({name.encode()!r}, {{}})"
        if isinstance(value, Text):
            words.extend((value.address, value.length))
            return "{!q}"
        if isinstance(value, StaticTuple) and value.cls is tuple:
            return f"({''.join(text_of(item) + ', ' for item in value.items)})"
        if isinstance(value, Static) and type(value.held) in (str, type(None)):
            return literal(repr(value.held))
        if or_else is None:
            context.refuse(f"{value.noun} cannot be the argument of an exception", fix="use an f-string")
        return repr(or_else.format(value.noun))

    return ARGUMENTS + text_of(StaticTuple(tuple(values))), words


def _importable_name(cls: type) -> str | None:
    module: object = sys.modules.get(cls.__module__)
    is_found = reduce(lambda owner, name: getattr(owner, name, None), cls.__qualname__.split("."), module) is cls
    return f"{cls.__module__}:{cls.__qualname__}" if is_found else None
