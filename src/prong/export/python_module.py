"""Write the Python module of an exported function: `caller.py`, then these descriptions, then the function.

a parameter    (kind, name, detail)              the detail of a group is its items
a result       (its tag's field, its cases)      a case is (kind, detail, fields or items)
a check        (class, template, format)         with no template, the library's message is its argument
"""

import ast
import builtins
import inspect
import keyword
import sys
from typing import Any

import numpy as np

from prong.abi import messages
from prong.abi.artifact import FailureRecord
from prong.abi.declarations import ArrayType
from prong.errors import ExportError
from prong.export import caller
from prong.export.interface import MARK, MOST_VALUES, Fixed, Group, Interface, Number, Result, is_passed, literal

_OWN = "_prong_function"


class _Text(str):
    """Its `repr` is itself."""

    def __repr__(self) -> str:
        return str(self)


def _caller() -> str:
    return inspect.getsource(caller).partition("\n")[2]


def check_name(name: str) -> None:
    """The function is a global of the module."""
    used = {node.id for node in ast.walk(ast.parse(_caller())) if isinstance(node, ast.Name)}
    taken = used & {*vars(builtins), *vars(caller)} | {"numpy", *sys.stdlib_module_names & {*vars(caller)}}
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name) or name in taken:
        raise ExportError(f"`{name}` cannot be the name of a library and a module: give the function another")


def text(interface: Interface) -> str:
    name, bound = interface.name, interface.bound
    classes: dict[type, str] = {}
    descriptions = (
        [_parameter(*pair) for pair in bound.arguments.items()],
        [
            (field, len(own.shape) if isinstance(own, ArrayType) else own)
            for field, own in interface.result.fields().items()
        ]
        or [("unused", "int64_t")],
        _result(interface.result),
        [_check(failure, classes) for failure in interface.failures],
    )
    parameters = [
        own.replace(
            annotation=own.empty, default=own.empty if own.default is own.empty else _Text(literal(own.default))
        )
        for own in bound.signature.parameters.values()
    ]
    exceptions = "".join(
        f"\n\nclass {own}({', '.join(_exception(base, {}) for base in _known_bases(cls))}):\n    pass\n"
        for cls, own in classes.items()
    )
    return (
        f'"""{MARK}. It needs NumPy, and lib{name}.so beside it."""\n{_caller()}{exceptions}\n\n'
        f"{_OWN} = _Function(\n" + "".join(f"    {own!r},\n" for own in (name, *descriptions)) + ")\n\n\n"
        f"def {name}{inspect.Signature(parameters)}:\n"
        + (f"    {interface.doc!r}\n" if interface.doc else "")
        + f"    return {_OWN}({', '.join(bound.arguments)})\n\n\n"
        f"{name}.set_num_threads, {name}.release_memory = {_OWN}.set_num_threads, {_OWN}.release_memory\n"
    )


def _number_class(cls: type) -> _Text:
    return _Text(f"np.{np.dtype(cls).name}" if issubclass(cls, np.generic) else cls.__name__)


def _parameter(name: str, value: Any) -> tuple[Any, ...]:
    if type(value) in (tuple, list):
        return "group", name, [_parameter(f"{name}[{k}]", item) for k, item in enumerate(value)]
    if isinstance(value, ArrayType):
        return "array", name, (value.dtype.str, len(value.shape))
    return ("number", name, _number_class(type(value))) if is_passed(value) else ("constant", name, value)


def _result(result: Result) -> tuple[Any, ...]:
    cases: list[tuple[Any, ...]] = []
    for case, items in result.cases.items():
        if isinstance(case, Fixed):
            cases.append(("constant", _Text(case.text), ()))
        elif isinstance(case, Group):
            fields = getattr(case.cls, "_fields", None)
            maker = case.cls.__name__ if fields is None else f"_named_tuple({case.cls.__name__!r}, {fields!r})"
            cases.append(("group", _Text(maker), [_result(item) for item in items]))
        elif isinstance(case, Number):
            cases.append(("number", _number_class(case.cls), result.fields_for(case)))
        else:
            cases.append(("array", (case.dtype.str, len(case.shape)), result.fields_for(case)))
    return result.tag, cases


def _check(failure: FailureRecord, classes: dict[type, str]) -> tuple[Any, ...]:
    cls, template = _Text(_exception(failure.error, classes)), failure.message
    if template is None:
        return cls, "()", ""
    is_plain = all(conversion is None for *_, conversion in messages.fields_of(template))
    if (
        not is_plain
        or len(failure.values) > MOST_VALUES
        or (template.startswith(messages.ARGUMENTS) and ":" in "".join(_tags_in(template)))
    ):
        return cls, None, ""
    layout = "".join(
        "?7x" if is_bool else letter for letter, is_bool in zip(failure.values, failure.are_bools, strict=True)
    )
    if template.startswith(messages.ARGUMENTS):
        return cls, template.removeprefix(messages.ARGUMENTS), layout
    return cls, f"({template!r},)", layout


def _tags_in(template: str) -> list[str]:
    return [part.partition("'")[0] for part in template.split("(b'")[1:]]


def _exception(cls: type[BaseException], classes: dict[type, str]) -> str:
    """The program's own classes are defined anew."""
    for owner, prefix in ((builtins, ""), (np.linalg, "np.linalg."), (np.exceptions, "np.exceptions.")):
        if getattr(owner, cls.__name__, None) is cls:
            return f"{prefix}{cls.__name__}"
    is_free = cls.__name__.isidentifier() and cls.__name__ not in (*vars(builtins), *vars(caller), *classes.values())
    return classes.setdefault(cls, cls.__name__ if is_free else f"_Exception{len(classes)}")


def _known_bases(cls: type) -> list[type]:
    """The nearest that Python or NumPy defines."""
    known = [base for base in cls.__mro__ if issubclass(base, BaseException) and _is_known(base)]
    return [base for base in known if not any(other is not base and issubclass(other, base) for other in known)]


def _is_known(cls: type) -> bool:
    _exception(cls, defined := dict[type, str]())
    return not defined
