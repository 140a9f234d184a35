"""`import` inside a function. It only looks up a module that is already loaded, so that its order does not matter."""

import ast
import importlib
import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from prong.abi import references
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, Value


def imported(expressions: Expressions, statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Value]]:
    """The names that it binds, with their values."""
    context = expressions.context
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            module, package = _module(context, statement, alias.name), alias.name.partition(".")[0]
            yield (alias.asname, module) if alias.asname else (package, _module(context, statement, package))
        else:
            name = "." * statement.level + (statement.module or "")
            yield alias.asname or alias.name, expressions.attribute(_module(context, statement, name), alias.name)


def _module(context: Context, statement: ast.stmt, name: str) -> Value:
    code = context.frame.code
    with suppress(ImportError):
        name = importlib.util.resolve_name(name, code.function.__globals__.get("__package__"))
        if len(context.frames) == 1 and statement in takewhile(_is_preamble, code.body):  # so Python would now
            importlib.import_module(name)
    module = context.guard(("module", name), name, references.Imported(name))
    if not isinstance(module, Static) or module.held in (references.MISSING, None):
        context.refuse(f"`{name}` has not been imported yet", fix="import it at the top of the file or the function")
    return module


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)
