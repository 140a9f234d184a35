"""The options of `jit`, and their valid values."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, cast

ScheduleOption = Callable[[Any], object] | str | None
Steps = Callable[[Any], object] | Literal["none"] | None

DEVICES = ("cpu", "cuda")
FP_MODES = ("exact", "reorder", "fast")
_OF_NUMBA = {
    "nopython": "write `strict=True` to refuse what cannot be compiled",
    "forceobj": "leave it out, since the interpreter runs what cannot be compiled",
    "looplift": "leave it out, since loops are compiled even where the code round them is not",
    "parallel": "leave it out, since loops go on threads wherever that changes no result",
    "fastmath": 'write `fp="fast"`, or `fp="reorder"` to let only sums be reordered',
    "nogil": "leave it out, since compiled code always frees the GIL",
    "boundscheck": "leave it out, since indices are always checked",
    "error_model": "leave it out, since Python's numbers raise as in Python, and NumPy's behave as in NumPy",
    "inline": "leave it out, since helpers are always inlined",
    "locals": "leave it out, and convert the value, as in `np.float32(x)`",
    "debug": "set `PRONG_DISABLE=1` in the environment to run the original under a debugger",
    "target_backend": 'write `device="cuda"`',
}


class Settings(NamedTuple):
    schedule: ScheduleOption = None
    device: str = "cpu"
    fp: str | None = None
    cache: bool = True
    strict: bool = False

    @property
    def steps(self) -> Steps:
        """The schedule, as a function if it was given as source."""
        return (
            _defined_by(self.schedule)
            if isinstance(self.schedule, str) and _is_source(self.schedule)
            else cast(Steps, self.schedule)
        )

    def check(self) -> None:
        check_option("fp", self.fp, (None, *FP_MODES))
        check_option("device", self.device, DEVICES)
        check_option("cache", self.cache, (True, False))
        check_option("strict", self.strict, (True, False))
        if not callable(self.steps):
            check_option(
                "schedule", self.schedule, (None, "none"), ", a function of one argument, or a report's `schedule`"
            )


def _is_source(text: str) -> bool:
    return re.search(r"^def schedule\(", text, re.MULTILINE) is not None


@functools.lru_cache(maxsize=64)
def _defined_by(source: str) -> Steps:
    names: dict[str, Any] = {}
    exec(compile(source, "<schedule>", "exec"), names)
    return cast(Steps, names["schedule"])


def refuse_unknown(options: Mapping[str, object]) -> None:
    for name in options:
        advice = f": {_OF_NUMBA[name]}" if name in _OF_NUMBA else f"; it has {', '.join(Settings._fields)}"
        raise TypeError(f"prong.jit has no option `{name}`{advice}")


def check_option(name: str, value: object, valid: tuple[object, ...], also: str = "") -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in valid):
        raise ValueError(f"{name}={value!r} is not valid: use {', '.join(map(repr, valid))}{also}")
