"""The frozensets that Python's compiler makes of displays such as `{"a", "b", "c"}`.

The order of one depends on its history: on what was interned, on equal displays elsewhere in the module, and on
whether the module came from a `.pyc` file. So it is read from the running code, and never worked out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from prong.abi.objects.set_tables import table_of

Spelling = tuple[str, ...]  # the members, sorted; it tells `{1}` from `{1.0}`


def spelling_of(members: Iterable[object]) -> Spelling:
    return tuple(sorted(map(repr, members)))


def _constants_in(code: CodeType) -> Iterator[frozenset[Any]]:
    for constant in code.co_consts:
        if isinstance(constant, frozenset):
            yield constant
        elif isinstance(constant, CodeType):
            yield from _constants_in(constant)


def find(code: CodeType, spelling: Spelling) -> frozenset[Any] | None:
    return next((held for held in _constants_in(code) if spelling_of(held) == spelling), None)


def with_those_of(original: CodeType, code: CodeType) -> CodeType:
    """`code`, which was compiled from parts of the original's source, with the original's frozensets."""

    def constant(held: object) -> object:
        if isinstance(held, frozenset):
            return find(original, spelling_of(held)) or held
        return with_those_of(original, held) if isinstance(held, CodeType) else held

    return code.replace(co_consts=tuple(map(constant, code.co_consts)))


@dataclass(frozen=True, eq=False)
class Layout:
    """A reference to the entry of each member in the hash table, and then the table's size."""

    function: FunctionType
    spelling: Spelling

    def __call__(self) -> object:
        return self._places

    @cached_property
    def _places(self) -> object:
        if (held := find(self.function.__code__, self.spelling)) is None:
            return None
        is_used = table_of(held).is_used
        places = dict(zip(map(repr, held), np.flatnonzero(is_used), strict=True))
        return np.array([*map(places.get, self.spelling), len(is_used)])
