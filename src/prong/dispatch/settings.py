"""The options of `jit`, and their valid values."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

ScheduleOption = Callable[[Any], object] | Literal["none"] | None

DEVICES = ("cpu", "cuda")
FP_MODES = ("exact", "reorder", "fast")


class Settings(NamedTuple):
    schedule: ScheduleOption
    device: str
    fp: str | None
    cache: bool

    def check(self) -> None:
        check_option("fp", self.fp, (None, *FP_MODES))
        check_option("device", self.device, DEVICES)
        check_option("cache", self.cache, (True, False))
        if not callable(self.schedule):
            check_option("schedule", self.schedule, (None, "none"), " or a function of one argument")


def check_option(name: str, value: object, valid: tuple[object, ...], also: str = "") -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in valid):
        raise ValueError(f"{name}={value!r} is not valid: use {', '.join(map(repr, valid))}{also}")
