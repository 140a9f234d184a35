"""Find the syntax tree of a running function, and make sure that it is the one that is running."""

import __future__

import ast
import bisect
import dis
import functools
import inspect
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType

from prong.errors import CompileError, Span

Definition = ast.FunctionDef | ast.Lambda

# How a call is loaded depends on what else its module imports, and notebooks compile each statement alone.
_IGNORED = frozenset({"PUSH_NULL", "EXTENDED_ARG", "NOP"})
_ALIASES = {"LOAD_METHOD": "LOAD_ATTR"}
_ASSERTION_HOOK = "@pytest_ar"


def definition_of(function: FunctionType, earlier_text: str | None = None) -> Definition:
    """`earlier_text` is the function's file as it was when the function was decorated."""
    code = function.__code__
    at = Span(code.co_filename, code.co_firstlineno, code.co_name)
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise CompileError("`async` functions are not supported", at=at, fix="call a plain function from it")
    found_text = False
    for text in _texts(function, earlier_text):
        found_text = True
        if (definition := _find(code, text)) is not None:
            return definition
    if found_text:
        raise CompileError(
            f"the source of `{code.co_name}` no longer matches the function that is running",
            at=at,
            fix="its file was edited after it was imported: reload the module, or restart Python",
        )
    raise CompileError(
        f"the source of `{code.co_name}` is not available", at=at, fix="define it in a file or a notebook cell"
    )


def _texts(function: FunctionType, earlier_text: str | None) -> Iterator[str]:
    file = function.__code__.co_filename
    if earlier_text:
        yield earlier_text
    for _ in range(2):
        if text := "".join(linecache.getlines(file, function.__globals__)):
            yield text
        linecache.checkcache(file)


@functools.lru_cache(maxsize=32)
def _parse(text: str, file: str, flags: int) -> tuple[list[Definition], list[CodeType]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
            module = compile(tree, file, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], []
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)], list(_codes_in(module))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _find(code: CodeType, text: str) -> Definition | None:
    definitions, codes = _parse(text, code.co_filename, code.co_flags & __future__.annotations.compiler_flag)
    twins = [other for other in codes if (other.co_name, other.co_firstlineno) == (code.co_name, code.co_firstlineno)]
    if not any(_is_same_code(code, twin) for twin in twins):
        return None
    candidates = [
        node
        for node in definitions
        if (getattr(node, "name", "<lambda>"), _first_line(node)) == (code.co_name, code.co_firstlineno)
    ]
    # Several lambdas can share a line: ours is the innermost one that holds all its instructions.
    holders = [node for node in candidates if len(candidates) == 1 or _holds(node, code)]
    return max(holders, key=lambda node: node.col_offset, default=None)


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
    return running.co_varnames == fresh.co_varnames and _outline(running) == _outline(fresh)


@functools.lru_cache(maxsize=256)
def _outline(code: CodeType) -> tuple[tuple[str, object], ...]:
    instructions = [item for item in dis.get_instructions(code) if item.opname not in _IGNORED]
    offsets = [item.offset for item in instructions]

    def argument(item: dis.Instruction) -> object:
        if item.opcode in dis.hasjrel:
            return bisect.bisect_left(offsets, item.argval)
        if isinstance(item.argval, CodeType):
            return None if _ASSERTION_HOOK in code.co_names else _outline(item.argval)
        return repr(item.argval)

    return tuple((_ALIASES.get(item.opname, item.opname), argument(item)) for item in instructions)
