"""What compilation read outside the function, to be read again at each call."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from prong.abi.references import OfLeaves, Within
from prong.abi.signature.keys import CONSTANT, FLOATS, GROUP, INTEGERS, NUMBERS, Constant, Key, Opening, describe

CHANGEABLE = object()


def is_fixed(key: Key) -> bool:
    """Whether an object with this key holds nothing that can change."""
    return key[0] == CONSTANT or (key[0] == GROUP and issubclass(key[1], tuple) and all(map(is_fixed, key[2:])))


def _parts(key: Key) -> list[Key]:
    return [part for item in key[2:] for part in _parts(item)] if key[0] == GROUP else [key]


def constant_floats(key: Key) -> list[Constant]:
    return [part[1] for part in _parts(key) if part[0] == CONSTANT and isinstance(part[1].held, FLOATS)]


Reference = Callable[..., Any]  # best one of the `references`


def follow(read: Reference, leaves: Sequence[Any]) -> Any:
    if isinstance(read, OfLeaves):
        return read(leaves)
    return read(leaves[read.leaf].held) if isinstance(read, Within) else read()


def _constants(read: Reference, passes_floats: bool) -> tuple[type, ...]:
    """An object's numbers are like arguments."""
    return () if isinstance(read, Within) else INTEGERS if passes_floats else NUMBERS


class Guard(NamedTuple):
    """Something outside the function that compilation read, and that must have the same key when the code runs."""

    name: str
    read: Reference
    key: Key
    fixed: object  # what was read, if that same object needs no second look; else CHANGEABLE
    passes_floats: bool  # as leaves, so that they may change; other numbers are always constants
    opening: Opening = Opening()

    @classmethod
    def of(
        cls, name: str, read: Reference, value: object, leaves: list[Any], passes_floats: bool, opening: Opening
    ) -> "Guard":
        """A guard for `value`, which was just read. Its leaves are appended."""
        key = describe(value, leaves, _constants(read, passes_floats), opening)
        return cls(name, read, key, value if is_fixed(key) else CHANGEABLE, passes_floats, opening)

    @property
    def is_constant(self) -> bool:
        """Whether it has no leaves."""
        return all(part[0] == CONSTANT for part in _parts(self.key))

    def holds(self, leaves: list[Any]) -> bool:
        """Whether what is there now has the key. Its leaves are appended."""
        value = follow(self.read, leaves)
        constants = _constants(self.read, self.passes_floats)
        return value is self.fixed or describe(value, leaves, constants, self.opening) == self.key

    def has_new_floats(self) -> bool:
        """Whether it took floats as constants, and others are there now."""
        old = constant_floats(self.key)
        return bool(old) and old != constant_floats(describe(self.read(), [], NUMBERS, self.opening))
