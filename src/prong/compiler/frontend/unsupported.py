"""What to tell a user whose syntax or call cannot be compiled."""

import ast
import inspect
import sysconfig
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import PurePath
from types import FunctionType
from typing import Any, NoReturn

from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.values.context import Context
from prong.errors import CompileError
from prong.errors.advice import advice_for_function, advice_for_misspelling

_INSTALLED = ("site-packages", "dist-packages")
_REFUSALS: list[tuple[tuple[type, ...], str, str | None]] = [
    ((ast.TryStar,), "`except*` is not supported", "catch the error outside"),
    ((ast.Global,), "assignment to a global is not supported", "return the value instead"),
    ((ast.ClassDef,), "classes cannot be defined in compiled code", "define it outside"),
]


def refusal_of(node: ast.AST) -> tuple[str, str | None] | None:
    """A summary and a fix, for syntax that is seldom or never compiled."""
    return next(((summary, fix) for classes, summary, fix in _REFUSALS if isinstance(node, classes)), None)


def refuse_syntax(context: Context, node: ast.stmt | ast.expr) -> NoReturn:
    what = "form of statement" if isinstance(node, ast.stmt) else "kind of expression"
    context.refuse(*refusal_of(node) or (f"this {what} ({type(node).__name__}) is not supported", None))


def refuse_function(context: Context, target: object, label: str) -> NoReturn:
    name = label or registry.spelling(target) or type(target).__name__
    context.refuse(f"`{name}` is not supported in compiled code", advice_for_function(target))


@contextmanager
def blaming_the_call(context: Context, function: FunctionType, label: str) -> Iterator[None]:
    """The user cannot edit another package, so a refusal in one of its functions is only the cause of the call's."""
    call, callers = context.builder.span, context.callers[::-1]
    try:
        yield
    except CompileError as error:
        home, place = _package_of(call.file), error.at or call
        is_in_callback = place != call and _package_of(place.file) == home
        if is_in_callback or _package_of(function.__code__.co_filename) in (None, home, "prong"):
            raise
        blamed = CompileError(
            f"`{label or function.__name__}` is not supported in compiled code",
            at=call,
            callers=callers,
            cause=error.cause or error.summary + ("" if place == call else f" ({place})"),
            fix=advice_for_function(function),
        )
        blamed.in_loop = context.is_repeated
        raise blamed from None


def blaming_the_class(context: Context, cls: type, label: str) -> AbstractContextManager[None]:
    """So that the refusal names the class, and not its `__init__`."""
    maker = inspect.getattr_static(cls, "__init__")
    return blaming_the_call(context, maker, label or cls.__name__) if isinstance(maker, FunctionType) else nullcontext()


def is_foreign_code(function: FunctionType, entry: FunctionType) -> bool:
    """Whether it belongs to an installed package, and to another than the function that is being compiled."""
    return _package_of(function.__code__.co_filename) not in (None, _package_of(entry.__code__.co_filename))


@lru_cache(maxsize=256)
def _package_of(file: str) -> str | None:
    """None for a file that is not installed. Each module of the standard library counts as one."""
    path = PurePath(file)
    packages = [name for folder, name in zip(path.parts, path.parts[1:], strict=False) if folder in _INSTALLED]
    if not packages and path.is_relative_to(standard := sysconfig.get_path("stdlib")):
        return path.relative_to(standard).parts[0]
    return packages[-1] if packages else file if file.startswith("<frozen ") else None


def refuse_arguments(
    context: Context, target: object, label: str, count: int, keywords: Collection[str], error: TypeError
) -> NoReturn:
    """A call with `count` positional arguments does not fit the parameters that the library has for `target`."""
    parameters = registry.signature_of(target).parameters.values()
    kinds = {parameter.kind for parameter in parameters}
    by_name = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    by_position = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    unknown = [] if inspect.Parameter.VAR_KEYWORD in kinds else [name for name in keywords if name not in by_name]
    if count > len(by_position) and inspect.Parameter.VAR_POSITIONAL not in kinds:
        unknown += _original_parameters(target)[len(by_position) : count]
    fix = f"it takes {', '.join(f'`{p.name}`' for p in parameters) or 'no arguments'}"
    if not unknown:
        context.refuse(f"this call of `{label}` is not supported: {error}", fix)
    if unknown[0] in by_name:
        context.refuse(f"`{unknown[0]}` of `{label}` is not supported by position", f"write `{unknown[0]}=`")
    fix = advice_for_misspelling(unknown[0], by_name) or fix
    context.refuse(f"the argument `{unknown[0]}` of `{label}` is not supported", fix)


def _original_parameters(target: Any) -> list[str]:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):  # older NumPy has no signatures for what it writes in C
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
