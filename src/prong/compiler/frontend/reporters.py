"""Which calls only report: they show or record their arguments, and change nothing that a program computes with."""

import io
import logging
import warnings
from dataclasses import dataclass

from prong.compiler.frontend.values.model import Foreign, Static, Value

_LOGGING = ("debug", "info", "warning", "error", "critical", "log")
_FUNCTIONS = (print, warnings.warn, *(getattr(logging, name) for name in _LOGGING))
_PROGRESS = ("update", "refresh", "write", "close", "set_description", "set_postfix", "set_postfix_str")
_RUN_CALLBACKS = ("pause", "show", "ginput", "waitforbuttonpress", "flush_events", "start_event_loop")
_DRAWING = ("matplotlib", "mpl_toolkits")


@dataclass(frozen=True, eq=False)
class BoundReporter(Value):
    owner: Foreign
    name: str

    def children(self) -> tuple[Value]:
        return (self.owner,)


def _package(held: object) -> str:
    return str(getattr(held, "__module__", "")).partition(".")[0]


def is_reporting_function(held: object) -> bool:
    draws = callable(held) and _package(held) in _DRAWING and getattr(held, "__name__", "") not in _RUN_CALLBACKS
    return draws or any(held is function for function in _FUNCTIONS)


def is_reporter_class(cls: type) -> bool:
    return issubclass(cls, logging.Logger | logging.LoggerAdapter | io.TextIOBase) or _package(cls) in (
        *_DRAWING,
        "tqdm",
    )


def is_reporting_method(cls: type, name: str) -> bool:
    if issubclass(cls, io.TextIOBase):
        return name in ("write", "flush")
    names = _PROGRESS if _package(cls) == "tqdm" else dir(cls) if _package(cls) in _DRAWING else _LOGGING
    return (
        is_reporter_class(cls) and name in names and name not in _RUN_CALLBACKS and callable(getattr(cls, name, None))
    )


def is_reporter(value: Value) -> bool:
    return isinstance(value, BoundReporter) or (isinstance(value, Static) and is_reporting_function(value.held))
