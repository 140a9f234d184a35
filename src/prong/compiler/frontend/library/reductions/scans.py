"""Reductions of a whole array that is long and already in memory. They go by blocks, and would not fuse."""

from typing import Any

import numpy as np

BLOCK = 2048
_TALLIES, _TALLY_LIMIT = 64, 255


def _rows_in_a_block(a: Any) -> Any:
    return 1 + (BLOCK - 1) // max(a.size // max(len(a), 1), 1)


def position_of_extreme(a: Any, position: Any, ufunc: Any) -> Any:
    """An extreme is cheaper without its position, and only the block that holds it is read twice."""
    if a.dtype == np.bool_ and a.ndim == 1:  # the first flag that is set, or clear, ends the search
        for start in range(0, len(a), BLOCK):
            if ufunc.reduce(a[start : start + BLOCK]) == ufunc(False, True):
                return start + position(a[start : start + BLOCK], keepdims=True)[0]
        return np.int64(0)
    rows = _rows_in_a_block(a)
    extremes = np.empty((len(a) + rows - 1) // rows, a.dtype)
    for k in range(len(extremes)):
        extremes[k] = ufunc.reduce(a[k * rows : (k + 1) * rows], None)
    first = position(extremes) * rows
    return first * (a.size // len(a)) + position(a[first : first + rows], keepdims=True).item()


def count(flags: Any) -> Any:
    """In tallies of one byte, which have the most lanes."""
    step, total = _TALLIES * _TALLY_LIMIT, np.int64(0)
    blocks = len(flags) // step
    for k in range(blocks):
        total += flags[k * step : (k + 1) * step].reshape(_TALLY_LIMIT, _TALLIES).sum(0, np.uint8).sum(dtype=np.int64)
    return total + flags[blocks * step :].sum(dtype=np.int64)


def count_by_rows(flags: Any) -> Any:
    """For rows that lie apart, and are short enough for tallies of two bytes."""
    return flags.sum(-1, np.uint16).sum(dtype=np.int64)


def _holds(flags: Any, sought: bool) -> Any:
    return (flags == sought).astype(np.uint8).max(initial=0)


def until_found(flags: Any, sought: bool) -> Any:
    """`any` or `all`. Each stretch is twice the last, so that an early answer is cheap and a late one has threads."""
    first, length = 0, BLOCK
    while first < len(flags):
        if _holds(flags[first : first + length], sought):
            return np.bool_(sought)
        first, length = first + length, 2 * length
    return np.bool_(not sought)


def first_rows_then_rest(flags: Any, sought: bool) -> Any:
    """For rows that lie apart. Inside a loop over stretches, the scheduler would take them for too short for lanes."""
    rows = _rows_in_a_block(flags)
    return np.bool_(sought if _holds(flags[:rows], sought) or _holds(flags[rows:], sought) else not sought)
