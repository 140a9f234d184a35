"""Find the syntax tree of a running function, and make sure that it is the one that is running."""

import __future__

import ast
import bisect
import dis
import functools
import inspect
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import NoReturn, cast

from prong.abi import set_constants
from prong.compiler.frontend.syntax.mangling import mangle_private_names
from prong.compiler.frontend.syntax.set_displays import mark_uses
from prong.compiler.frontend.syntax.size import check_syntax
from prong.compiler.frontend.syntax.texts import filed_texts, unfiled_texts
from prong.errors import CompileError, Span, sources

Definition = ast.FunctionDef | ast.Lambda
GIVEN_DEFINITION = "$definition"  # the attribute of a function that was made from a syntax tree


class MaybeUnbound(ast.Name):
    """In such a tree, a name whose value is `references.UNBOUND` if it has no other."""


# How a call is loaded depends on what else its module imports, and notebooks compile each statement alone.
_IGNORED = frozenset({"PUSH_NULL", "EXTENDED_ARG", "NOP"})
_ALIASES = {"LOAD_METHOD": "LOAD_ATTR"}
_ASSERTION_HOOK = "@pytest_ar"
_TOP_LEVEL_AWAIT = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # as notebooks allow
_FIRST_MARK = 2**24  # a line number that no text reaches
_check_size = functools.lru_cache(maxsize=256)(check_syntax)  # a helper is looked up at each of its calls
_FIXES_BY_FILE = {
    "<stdin>": "Python keeps none of what it reads from a pipe, or at a prompt without `readline`: "
    "run it as a file, with `python -c`, in IPython, or at the prompt of Python 3.13 or later",
    "<string>": "if `exec` or `eval` made it, keep the text in a variable until the first call; or define it in a file",
}


def definition_of(function: FunctionType, earlier_text: str | None = None) -> Definition:
    """`earlier_text` is the function's file as it was when the function was decorated."""
    code = function.__code__
    if given := vars(function).get(GIVEN_DEFINITION):
        return cast(Definition, given)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise CompileError("`async` functions are not supported", at=_span(code), fix="call a plain function from it")
    for text in filter(None, itertools.chain([earlier_text], filed_texts(function), unfiled_texts(function))):
        if (definition := _find(code, text)) is not None:
            sources.remember(code.co_filename, text, _functions_in(definition))
            _check_size(definition, code.co_filename)
            return definition
    _refuse_lost(function, had_file=bool(earlier_text) or any(filed_texts(function)))


def _span(code: CodeType) -> Span:
    return Span(code.co_filename, code.co_firstlineno, code.co_name)


def _refuse_lost(function: FunctionType, had_file: bool) -> NoReturn:
    code = function.__code__
    if had_file and not code.co_filename.startswith("<"):
        summary = f"the source of `{code.co_name}` no longer matches the function that is running"
        fix = "its file was edited after it was imported: reload the module, or restart Python"
    else:
        summary = f"the source of `{code.co_name}` is not available"
        fix = _FIXES_BY_FILE.get(code.co_filename, "define it in a notebook cell, or keep its `.py` file in place")
    refusal = CompileError(summary, at=_span(code), fix=fix, quotes_line=False)
    refusal.is_lasting = False
    raise refusal


@functools.lru_cache(maxsize=256)
def _functions_in(definition: Definition) -> list[tuple[str, range]]:
    """The name and lines of this one and of those inside it. The front end calls a lambda `lambda`."""
    return [
        (getattr(node, "name", "lambda"), range(_first_line(node), (node.end_lineno or 0) + 1))
        for node in _definitions_in(definition)
    ]


def _definitions_in(tree: ast.AST) -> list[Definition]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


@functools.lru_cache(maxsize=32)
def _parse(text: str, file: str, flags: int) -> list[tuple[Definition, CodeType]]:
    """Each definition, with the code that Python makes of it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
            definitions = _definitions_in(tree)
            marks = _marks_for(definitions)
            with _moved(marks):
                module = compile(tree if marks else text, file, "exec", flags | _TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return []
    except (RecursionError, MemoryError):
        raise CompileError(
            f"{file} has code that is nested too deeply for Python to give its syntax tree",
            fix="split its longest expressions into statements",
        ) from None
    mangle_private_names(tree)
    mark_uses(tree)
    nodes = {(getattr(node, "name", "<lambda>"), marks.get(node) or _first_line(node)): node for node in definitions}
    return [(nodes[key], code) for code in _codes_in(module) if (key := (code.co_name, code.co_firstlineno)) in nodes]


def _marks_for(definitions: list[Definition]) -> dict[Definition, int]:
    """A line of its own for each lambda that shares one. Compiled there, its code says which lambda it is."""
    lambdas = [node for node in definitions if isinstance(node, ast.Lambda)]
    counts = Counter(node.lineno for node in lambdas)
    return {node: mark for mark, node in enumerate(lambdas, _FIRST_MARK) if counts[node.lineno] > 1}


@contextmanager
def _moved(marks: dict[Definition, int]) -> Iterator[None]:
    places = {node: (node.lineno, node.end_lineno) for node in marks}
    for node, mark in marks.items():
        node.lineno, node.end_lineno = mark, mark + 1
    yield
    for node, place in places.items():
        node.lineno, node.end_lineno = place


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _find(code: CodeType, text: str) -> Definition | None:
    pairs = _parse(text, code.co_filename, code.co_flags & __future__.annotations.compiler_flag)
    twins = [
        node
        for node, fresh in pairs
        if (fresh.co_name, _first_line(node)) == (code.co_name, code.co_firstlineno) and _is_same_code(code, fresh)
    ]
    # Lambdas with the same code mean the same, but messages should point at the right one.
    return max(twins, key=lambda node: len(twins) > 1 and _holds(node, code), default=None)


def _first_line(node: Definition) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _holds(node: Definition, code: CodeType) -> bool:
    body = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [((a or 0, c or 0), (b or 0, d or 0)) for a, b, c, d in code.co_positions() if d]
    return all(start <= first and last <= end for first, last in spans)


def _is_same_code(running: CodeType, fresh: CodeType) -> bool:
    if _ASSERTION_HOOK in running.co_names:
        # pytest has rewritten its assertions, which only adds instructions.
        return {item for item in _outline(fresh) if item[0] in ("LOAD_CONST", "BINARY_OP", "LOAD_GLOBAL")} <= set(
            _outline(running)
        )
    return _interface(running) == _interface(fresh) and _outline(running) == _outline(fresh)


def _interface(code: CodeType) -> tuple[object, ...]:
    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return code.co_varnames, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, stars


@functools.lru_cache(maxsize=256)
def _outline(code: CodeType) -> tuple[tuple[str, object], ...]:
    instructions = [item for item in dis.get_instructions(code) if item.opname not in _IGNORED]
    offsets = [item.offset for item in instructions]

    def argument(item: dis.Instruction) -> object:
        if item.opcode in dis.hasjrel:
            return bisect.bisect_left(offsets, item.argval)
        if isinstance(item.argval, CodeType):
            return None if _ASSERTION_HOOK in code.co_names else (_interface(item.argval), _outline(item.argval))
        return set_constants.spelling_of(item.argval) if isinstance(item.argval, frozenset) else repr(item.argval)

    return tuple((_ALIASES.get(item.opname, item.opname), argument(item)) for item in instructions)
