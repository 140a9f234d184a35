"""The types of numbers, Python's and NumPy's."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from prong.compiler.ir.types import SCALAR_OF_DTYPE

DType = np.dtype[Any]


class Kind(NamedTuple):
    """A number's type. A weak one is Python's bool, int, float or complex, which adapts to NumPy's types (NEP 50)."""

    dtype: DType
    weak: bool = False

    @property
    def letter(self) -> str:
        return self.dtype.kind

    @property
    def python_type(self) -> type:
        weak_types: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
        return weak_types[self.letter] if self.weak else self.dtype.type

    def __str__(self) -> str:
        return self.python_type.__name__ if self.weak else f"np.{self.dtype}"


PY_BOOL, PY_INT, PY_FLOAT, PY_COMPLEX = (Kind(np.dtype(code), weak=True) for code in ("?", "i8", "f8", "c16"))
WEAK_KINDS = {bool: PY_BOOL, int: PY_INT, float: PY_FLOAT, complex: PY_COMPLEX}


def is_supported(dtype: DType) -> bool:
    return dtype in SCALAR_OF_DTYPE or dtype in (np.dtype("c8"), np.dtype("c16"))


def common_dtype(kinds: Iterable[Kind]) -> DType | None:
    """The dtype that these promote to, if one of them has it."""
    return _common_dtype(tuple(kinds))


@cache
def _common_dtype(kinds: tuple[Kind, ...]) -> DType | None:
    promoted = np.result_type(*(kind.python_type(0) for kind in kinds))
    return promoted if any(kind.dtype == promoted for kind in kinds) else None


def kind_of(number: object) -> Kind | None:
    if isinstance(number, np.generic):
        return Kind(np.dtype(number.dtype.str)) if is_supported(number.dtype) else None
    return WEAK_KINDS.get(type(number))
