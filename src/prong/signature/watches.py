"""What compilation read outside the function, to be read again at each call."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prong.signature.keys import CONSTANT, GROUP, Key

CHANGEABLE = object()


def is_fixed(key: Key) -> bool:
    """Whether an object with this key holds nothing that can change."""
    return key[0] == CONSTANT or (key[0] == GROUP and issubclass(key[1], tuple) and all(map(is_fixed, key[2:])))


class Watch(NamedTuple):
    """Something outside the function that compilation read, and that must be the same when the code runs."""

    name: str
    read: Callable[[], Any]  # best one of the `places`
    key: Key
    fixed: object  # what was read, if that same object needs no second look; else CHANGEABLE

    @classmethod
    def of(cls, name: str, read: Callable[[], Any], key: Key, value: object) -> "Watch":
        return cls(name, read, key, value if is_fixed(key) else CHANGEABLE)
