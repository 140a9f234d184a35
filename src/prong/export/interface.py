"""What an exported function takes, gives and raises, in terms that C and the Python module share."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prong.abi import results
from prong.abi.artifact import FailureRecord
from prong.abi.declarations import SHORT_NAMES, ArrayType, parts_of
from prong.abi.signature.keys import NUMBERS
from prong.dispatch.declared import Declared
from prong.errors import CompileError, ExportError

MARK = "Written by `prong export`"
MOST_VALUES = 16  # of a failure, that the C structure has room for


def literal(value: Any) -> str | None:
    """As the Python module would write it, if it can."""
    if type(value) in (tuple, list):
        items = [literal(item) for item in value]
        joined = "".join(f"{item}, " for item in items)
        return None if None in items else f"({joined})" if type(value) is tuple else f"[{joined}]"
    if isinstance(value, np.generic) and value.dtype in SHORT_NAMES:
        return f"np.{value.dtype.name}({literal(value.item())})"
    if type(value) in (float, complex) and not np.isfinite(value):
        return f"{type(value).__name__}({str(value)!r})"
    return repr(value) if type(value) in (bool, int, float, complex, str, bytes, type(None)) else None


def words_of(cls: type) -> tuple[str, ...]:
    """The C types in which a number crosses."""
    dtype = np.dtype(cls)
    if dtype.kind in "fc":
        return ("double",) * (1 + (dtype.kind == "c"))
    return ("uint64_t",) if dtype == "u8" else ("int64_t",)


def structure_of(array: ArrayType) -> str:
    return f"prong_{SHORT_NAMES[array.dtype]}_{len(array.shape)}d"


class Fixed(NamedTuple):
    text: str  # a literal


class Number(NamedTuple):
    cls: type
    is_unsigned: bool = False  # a Python int that may need all 64 bits

    @property
    def words(self) -> tuple[str, ...]:
        return ("uint64_t",) if self.is_unsigned else words_of(self.cls)


class Group(NamedTuple):
    cls: type
    length: int


Case = Fixed | Number | ArrayType | Group


@dataclass
class Result:
    """The result, or an item of it. It has a case for each type that some variant may give there."""

    name: str
    cases: dict[Case, list[Result]] = field(default_factory=dict)  # a group has its items

    def include(self, recipe: results.Recipe, declared: Declared) -> None:
        if isinstance(recipe, results.OneOf):
            for _, inner in recipe.cases:
                self.include(inner, declared)
            return
        if (case := case_of(recipe)) is None:
            declared.refuse(
                "an exported function can return only numbers, arrays, constants, and tuples and short lists of them",
                "return a tuple of arrays, and build the rest from that",
            )
        if case not in self.cases:
            stem = "item" if self.name == "value" else f"{self.name}_"
            earlier = sum(map(len, self.cases.values()))
            self.cases[case] = [Result(f"{stem}{earlier + k}") for k in range(getattr(case, "length", 0))]
        for item, inner in zip(self.cases[case], getattr(recipe, "items", ()), strict=True):
            item.include(inner, declared)

    @property
    def tag(self) -> str | None:
        """The field that has the position of the case, if there are several."""
        return f"{self.name}_case" if len(self.cases) > 1 else None

    def fields_for(self, case: Number | ArrayType) -> list[str]:
        """Cases of one C type share theirs."""
        is_alone = len({_label(own) for own in self.cases if isinstance(own, Number | ArrayType)}) == 1
        name = self.name if is_alone else f"{self.name}_{_label(case)}"
        return [f"{name}_real", f"{name}_imag"] if isinstance(case, Number) and len(case.words) == 2 else [name]

    def fields(self) -> dict[str, str | ArrayType]:
        """With those of its items."""
        found: dict[str, str | ArrayType] = {self.tag: "int64_t"} if self.tag else {}
        for case, items in self.cases.items():
            if isinstance(case, Number | ArrayType):
                types: Sequence[str | ArrayType] = case.words if isinstance(case, Number) else [case]
                found.update(zip(self.fields_for(case), types, strict=True))
            found.update(pair for item in items for pair in item.fields().items())
        return found


def _label(case: Number | ArrayType) -> str:
    if isinstance(case, ArrayType):
        return structure_of(case).removeprefix("prong_")
    return "c128" if len(case.words) == 2 else {"double": "f64", "int64_t": "i64", "uint64_t": "u64"}[case.words[0]]


def case_of(recipe: results.Recipe) -> Case | None:
    match recipe:
        case results.Fixed(held) if text := literal(held):
            return Fixed(text)
        case results.Scalar(cls, _, is_unsigned):
            return Number(cls, is_unsigned)
        case results.View(dtype, rank):
            return ArrayType(dtype, (None,) * rank)
        case results.Collection(cls, items) if cls in (tuple, list) or (
            issubclass(cls, tuple) and hasattr(cls, "_fields")
        ):
            return Group(cls, len(items))
    return None


@dataclass
class Interface:
    name: str
    doc: str
    bound: inspect.BoundArguments  # each parameter, with its example or its `ArrayType`
    result: Result = field(default_factory=lambda: Result("value"))
    written: set[str] = field(default_factory=set)  # of the `leaves`
    limits: dict[str, CompileError] = field(default_factory=dict)  # why a general variant is lacking
    failures: dict[FailureRecord, int] = field(default_factory=dict)  # each with its number

    @classmethod
    def of(
        cls, function: Callable[..., Any], name: str, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> Interface:
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*positional, **named)
        except TypeError as error:
            raise ExportError(f"the arguments do not fit {name}{signature}: {error}") from None
        bound.apply_defaults()
        for parameter in signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise ExportError(f"`**{parameter.name}` cannot be exported: name each parameter")
            for label, part in parts_of(parameter.name, bound.arguments[parameter.name]):
                if not (isinstance(part, ArrayType) or literal(part)):
                    raise ExportError(
                        f"`{label}` would be a {type(part).__name__}, which cannot be passed to an exported function: "
                        "give it an argument, or export a function that calls this one"
                    )
        return cls(name, inspect.getdoc(function) or "", bound)

    @property
    def leaves(self) -> list[tuple[str, Any]]:
        """The arrays and the numbers among the arguments, by name. The rest are constants."""
        parts = (part for pair in self.bound.arguments.items() for part in parts_of(*pair))
        return [(name, part) for name, part in parts if is_passed(part)]

    def include(self, declared: Declared) -> None:
        """What one variant does."""
        self.result.include(declared.artifact.recipe, declared)
        self.written.update(name for k, (name, _) in enumerate(self.leaves) if k in declared.artifact.written)
        for failure in declared.binary.failures:
            self.failures.setdefault(failure, len(self.failures))

    def array_types(self) -> Iterator[ArrayType]:
        candidates = [*(part for _, part in self.leaves), *self.result.fields().values()]
        return (part for part in candidates if isinstance(part, ArrayType))


def is_passed(part: Any) -> bool:
    is_huge = type(part) is int and not -(2**63) <= part < 2**63
    return isinstance(part, (ArrayType, *NUMBERS)) and not is_huge


def in_comment(text: str) -> str:
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", text)
