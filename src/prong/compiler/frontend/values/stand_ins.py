"""Instances of the library's classes that stand for those of another package, such as SciPy's sparse matrices.

The program may keep one, pass it to its own functions, and use the attributes that its class offers. Any other use
could tell it from the original, and is refused. `library/common/stand_in.py` has their base class.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NoReturn

from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Either, StaticTuple, Value

_KEEPERS = ("append", "appendleft", "insert", "setdefault", "get", "__setitem__")


def is_stand_in(cls: Any) -> bool:
    return hasattr(cls, "stands_for") and cls.__module__.startswith("prong.")


def refuse_use(context: Context, cls: Any, use: str = "this use") -> NoReturn:
    context.refuse(
        f"{use} of a `{cls.stands_for}` that is made in compiled code is not supported", f"use only {cls.summary}"
    )


def check_read(context: Context, cls: Any, name: str) -> None:
    if is_stand_in(cls) and name not in cls.offers and not _is_its_own_code(context):
        refuse_use(context, cls, f"`.{name}`")


def check_assignment(context: Context, cls: Any, name: str) -> None:
    if is_stand_in(cls) and not _is_its_own_code(context):
        refuse_use(context, cls, f"assignment to `.{name}`")


def _is_its_own_code(context: Context) -> bool:
    """That of a module that defines such classes, and not the rest of the library, which acts for the program."""
    code = context.frame.code
    return bool(code.is_library) and "StandIn" in code.function.__globals__


def check_result(context: Context, cls: Any) -> None:
    if is_stand_in(cls):
        context.refuse(
            f"a `{cls.stands_for}` that is made in compiled code cannot be returned, or left in what was passed",
            "use its arrays instead, or make it outside",
        )


def check_arguments(context: Context, function: Any, arguments: Iterable[Value]) -> None:
    """Of a library function that the program calls. A container may keep one, but NumPy may not look in a tuple."""
    if context.frame.code.is_library or function is partial:
        return
    home = str(getattr(function, "__module__", "")).partition(".")[0]
    for value in arguments:
        cls = getattr(value, "cls", None)
        if is_stand_in(cls) and not (hasattr(function, "__objclass__") and function.__name__ in _KEEPERS):
            refuse_use(context, cls)
        if isinstance(value, Either) or (isinstance(value, StaticTuple) and home in ("numpy", "scipy")):
            check_arguments(context, function, value.children())
