"""Run the Python text that `ir.evaluator` writes, which outlives the IR that it came from."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

NAME = "evaluate"


def defined(text: str) -> Callable[..., tuple[Any, ...]]:
    namespace: dict[str, Any] = {"math": math, "out_of_range": _out_of_range}
    exec(text, namespace)  # only generated names and numbers reach the text
    function: Callable[..., tuple[Any, ...]] = namespace[NAME]
    return function


def _out_of_range(number: float) -> int:
    """The int64 that this processor makes of it."""
    with np.errstate(invalid="ignore"):
        return int(np.float64(number).astype(np.int64))
