"""`prong.cooperate`, as uncompiled code sees it."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Own = TypeVar("Own")
Result = TypeVar("Result")


def cooperate(
    together: Callable[[Key, Own], Result], alone: Callable[[Key, Own], Result], shared: Key, own: Own
) -> Result:
    """`alone(shared, own)`. In compiled code, lanes with the same `shared` may run `together` as one instead.

    Both must be pure and give the same result. `shared` is an integer or a tuple of them. See docs/cooperation.md.
    """
    return alone(shared, own)
