"""Run the Python text that `ir.evaluator` writes, which outlives the IR that it came from."""

import math
from collections.abc import Callable
from typing import Any

NAME = "evaluate"


def defined(text: str) -> Callable[..., tuple[Any, ...]]:
    namespace: dict[str, Any] = {"math": math}
    exec(text, namespace)  # only generated names and numbers reach the text
    function: Callable[..., tuple[Any, ...]] = namespace[NAME]
    return function
