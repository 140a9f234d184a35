"""What a call of a compiled function goes to first: compiled code, and the interpreter if that declines."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from prong.abi.results import Declined
from prong.errors import Span, frames
from prong.runtime import entry
from prong.target import cpython

# Gives None unless cProfile or its like is at work.
if sys.version_info >= (3, 12):
    _PROFILER = functools.partial(sys.monitoring.get_tool, sys.monitoring.PROFILER_ID)
else:
    _PROFILER = sys.getprofile


def head(
    function: FunctionType, attempt: Callable[..., Any], choose: Callable[[], Any], late: Callable[[int, int], None]
) -> Callable[..., Any]:
    """`choose` gives what the interpreter is to call. `late` is told of a long call: its time, and the part compiled.

    It is native, so that no frame stands between the caller and the residual.
    """
    span = Span(function.__code__.co_filename, function.__code__.co_firstlineno, f"{function.__name__} (compiled)")

    def in_python(*args: Any, **kwargs: Any) -> Any:
        result = attempt(*args, **kwargs)
        return choose()(*args, **kwargs) if result is Declined else result

    if not cpython.is_as_expected():
        return in_python
    visible = frames.function_at(span, "inner, /, *args, **kwargs", "return inner(*args, **kwargs)", {})
    return entry.builtin(
        (attempt, _PROFILER, functools.partial(visible, attempt), None, Declined, choose, late), "prong_call"
    )
