"""The operations that call a foreign ufunc's inner loop on one element.

    s, c = ufunc(x, name='scipy.special._ufuncs.sici', types='d->dd')
    has_raised = ufunc_raises(v, x, name='scipy.special._ufuncs.pbdv', types='dd->dd')

A complex operand or result is two floats. Both are pure, but unlike the scalars of `ops` they are pinned: on operands
that the program guards against, some loops take hours, or crash.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from prong.abi.routines.ufunc_loops import SPECIAL, dtypes_of, ufunc_at
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.types import I64, Scalar, part_type

LETTERS = "ilqfdFD"  # of the dtypes that a loop may have


def parts_of(dtypes: Iterable[np.dtype[Any]]) -> list[Scalar]:
    return [part_type(dtype) for dtype in dtypes for _ in range(1 + (dtype.kind == "c"))]


def fault_in(
    callee: str, attributes: Mapping[str, Any], operands: Sequence[Node], results: Sequence[Node]
) -> str | None:
    if not re.fullmatch(rf"{re.escape(SPECIAL)}\.\w+", attributes.get("name", "")):
        return f"`{callee}` needs `name=`, that of a ufunc in {SPECIAL}"
    if not re.fullmatch(f"[{LETTERS}]+->[{LETTERS}]+", attributes.get("types", "")):
        return f"`{callee}` needs `types=`, those of one of the ufunc's loops"
    inputs, outputs = map(parts_of, dtypes_of(attributes["types"]))
    are_right = [[x.type for x in side] for side in (operands, results)] == [
        inputs,
        outputs if callee == "ufunc" else [I64],
    ]
    return None if are_right else f"these are not the types of `{callee}`"


def evaluate(attributes: Mapping[str, Any], parts: Sequence[Any]) -> tuple[Any, ...]:
    """The parts of the results. Where the loop raises, as it has left them."""
    return _run(attributes, parts)[0]


def raises(attributes: Mapping[str, Any], parts: Sequence[Any]) -> int:
    return int(_run(attributes, parts)[1])


def _run(attributes: Mapping[str, Any], parts: Sequence[Any]) -> tuple[tuple[Any, ...], bool]:
    (inputs, outputs), supplied = dtypes_of(attributes["types"]), iter(parts)
    numbers = [complex(next(supplied), next(supplied)) if dtype.kind == "c" else next(supplied) for dtype in inputs]
    results, has_raised = tuple(np.full(1, np.nan, dtype) for dtype in outputs), False
    ufunc = ufunc_at(attributes["name"])
    try:
        ufunc(*map(np.array, numbers, inputs), out=results, signature=attributes["types"])
    except Exception:
        has_raised = True
    return tuple(part for result in results for part in result.view(result.real.dtype).tolist()), has_raised
