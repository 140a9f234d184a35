"""Whether a written argument may share memory with another, or with itself."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

OVERLAP_EFFORT: Any = 1000  # candidates that NumPy tries; its stubs admit only the two extremes


def pairs_at_risk(arrays: Collection[int], written: Sequence[int]) -> list[tuple[int, int]]:
    """The pairs of leaves, the first of them written, whose overlap would matter. An array can overlap itself."""
    return [(first, second) for first in written for second in arrays if second >= first or second not in written]


def overlaps(leaves: Sequence[Any], written: Sequence[int], all_may: bool = False) -> list[tuple[int, int]]:
    """The pairs at risk that may share memory."""
    arrays = [number for number, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray)]
    return [
        (a, b)
        for a, b in pairs_at_risk(arrays, written)
        if (
            overlaps_itself(leaves[a])
            if a == b
            else all_may or np.may_share_memory(leaves[a], leaves[b], OVERLAP_EFFORT)
        )
    ]


def overlaps_itself(array: NDArray[Any]) -> bool:
    if array.flags.forc:
        return False
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return True
        reach += stride * (extent - 1)
    return False
