"""Source text that travels with a pickled function, to a process that may not have the file or the notebook."""

import functools
import io
import linecache
import sys
import zlib
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

from prong.abi import references
from prong.abi.signature.groups import field_names, is_record_class
from prong.errors import CompileError, sources

Texts = dict[tuple[object, ...], tuple[str, str]]  # by a function's fingerprint: its file's name and text


def text_of(function: FunctionType) -> str:
    """That of its whole file or cell, if it is at hand. Nothing is searched or checked, so no compiler is needed."""
    return sources.filed_text(function.__code__.co_filename, function.__globals__)


def to_send(function: FunctionType, own_text: str) -> Texts:
    """The texts of a function, and of the helpers that it can reach and that another process could not import."""
    texts: Texts = {}
    shared: dict[str, str] = {}  # `pickle` writes an object once
    for found in _travelling_with(function):
        if text := _best_text(found, own_text if found is function else text_of(found)):
            texts[_fingerprint(found.__code__)] = found.__code__.co_filename, shared.setdefault(text, text)
    return texts


def receive(function: FunctionType, texts: Texts) -> None:
    """Give a file to each function that came without. The front end still checks the text against the code."""
    for found in _travelling_with(function):
        file, text = texts.get(_fingerprint(found.__code__), ("", ""))
        if text and (at_hand := text_of(found)) != text and _is_doubtful(found, at_hand):
            if sources.filed_text(file) != text:
                file = f"{file}#{zlib.crc32(text.encode(errors='replace')):08x}"  # the name may mean another text here
                linecache.cache[file] = (len(text), None, io.StringIO(text).readlines(), file)
            found.__code__ = _in_file(found.__code__, file)


def _is_doubtful(function: FunctionType, at_hand: str) -> bool:
    """Many texts share a name such as `<string>` or `<stdin>`."""
    return not at_hand or function.__code__.co_filename.startswith("<")


def _best_text(function: FunctionType, at_hand: str) -> str:
    if not _is_doubtful(function, at_hand):
        return at_hand
    from prong.compiler.frontend.syntax.source import definition_of

    try:
        definition = definition_of(function, at_hand)
    except CompileError:
        return at_hand
    return sources.text_of(function.__code__.co_filename, definition.lineno, getattr(definition, "name", "lambda"))


def _fingerprint(code: CodeType) -> tuple[object, ...]:
    """`cloudpickle` replaces the name of the file, so that is left out."""
    numbers = [repr(held) for held in code.co_consts if isinstance(held, int | float | complex)]
    return code.co_qualname, code.co_firstlineno, code.co_code, code.co_names, *numbers


def _in_file(code: CodeType, file: str) -> CodeType:
    constants = tuple(_in_file(held, file) if isinstance(held, CodeType) else held for held in code.co_consts)
    return code.replace(co_filename=file, co_consts=constants)


def _travelling_with(function: FunctionType) -> Iterator[FunctionType]:
    seen: dict[int, object] = {}
    pending: list[object] = [function]
    while pending:
        held = pending.pop()
        if id(held) in seen or (
            held is not function and isinstance(held, FunctionType | type) and _is_importable(held)
        ):
            continue
        seen[id(held)] = held
        pending += _reached_from(held)
        if isinstance(held, FunctionType):
            yield held


def _is_importable(held: FunctionType | type) -> bool:
    is_in_a_module = held.__module__ in sys.modules and sys.modules[held.__module__] is not sys.modules.get("__main__")
    return is_in_a_module and "<" not in held.__qualname__


def _reached_from(held: Any) -> Iterable[Any]:
    if isinstance(held, FunctionType):
        named = [held.__globals__[name] for name in _names_in(held.__code__) if name in held.__globals__]
        return [
            *named,
            *(references.Cell(cell)() for cell in held.__closure__ or ()),
            *references.defaults_of(held).values(),
        ]
    if isinstance(held, type):
        return [*vars(held).values(), *held.__bases__] if is_record_class(held) else ()
    if isinstance(held, functools.partial):
        return [held.func, *held.args, *held.keywords.values()]
    if isinstance(held, MethodType | staticmethod | classmethod):
        return [held.__func__, getattr(held, "__self__", None)]
    if isinstance(held, property):
        return [held.fget]
    if isinstance(held, tuple | list):
        return [type(held), *held]
    if is_record_class(type(held)):
        return [type(held), *(getattr(held, name, None) for name in field_names(type(held)))]
    return [getattr(held, "pyfunc", None) if type(held).__module__ == "numpy" else references.uncompiled(held)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
