"""Search among the automatic scheduler's choices as it does itself, but by measurement instead of by the model."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from prong.dispatch.calls import Call
from prong.dispatch.variant import Variant
from prong.dispatch.variant_loader import VariantLoader
from prong.runtime import workspace
from prong.target.description import CACHE_LINE

_CLEARLY = 0.95  # of the best time so far: the rest may be noise
_ROUNDS, _SHORTEST_SAMPLE = 5, 0.01  # that a candidate must win, and the seconds of each


class Tuner:
    def __init__(self, loader: VariantLoader, call: Call, variant: Variant) -> None:
        self._loader, self._call, self.best = loader, call, variant
        self._seen = {loader.compilation(call, variant).schedule}

    def tune(self, seconds: float) -> Variant:
        """No candidate is begun after that long."""
        deadline, candidates = time.perf_counter() + seconds, self.candidates()
        while time.perf_counter() < deadline and (candidate := next(candidates, None)):
            self.best = candidate if self._is_faster(candidate) else self.best
        return self.best

    def candidates(self) -> Iterator[Variant]:
        """Each has one choice the other way from the best so far, the most promising first."""
        tried: set[str] = set()
        while True:
            compilation = self._loader.compilation(self._call, self.best)
            reversals = compilation.choices.reversals
            choice = next((own for own in (*reversals, *compilation.other_choices) if own not in tried), None)
            if choice is None:
                return
            tried.add(choice)
            candidate = self._loader.rescheduled(self._call, self.best, tuple(sorted({*reversals} ^ {choice})))
            if (schedule := self._loader.compilation(self._call, candidate).schedule) not in self._seen:
                self._seen.add(schedule)
                yield candidate

    def _is_faster(self, candidate: Variant) -> bool:
        """In turns, since the machine's speed wanders. The first call of new code is slow, and does not count."""
        return self.seconds_of(candidate) < math.inf and all(
            self.seconds_of(candidate) < _CLEARLY * self.seconds_of(self.best) for _ in range(_ROUNDS)
        )

    def seconds_of(self, variant: Variant) -> float:
        """The least of a few calls. Infinite if there is no room for its arena."""
        times: list[float] = []
        scratch, start = workspace.borrow(), time.perf_counter()
        try:
            while time.perf_counter() - start < _SHORTEST_SAMPLE or not times:
                leaves = _copied(variant.leaves_if_current(self._call.leaves) or [], variant.artifact.written)
                admitted = variant.admit(leaves, self._call.threads)
                if admitted is None or not scratch.grow(admitted[1]):
                    return math.inf
                before = time.perf_counter()
                variant.run(leaves, admitted[0], scratch, self._call.threads)
                times.append(time.perf_counter() - before)
        except workspace.ArenaRefused:
            return math.inf
        finally:
            workspace.give_back(scratch)
        return min(times)


def _copied(leaves: list[Any], written: tuple[int, ...]) -> list[Any]:
    """The memory that the call writes is copied, and the arrays in it keep their strides, alignment and overlaps."""
    bounds = {k: byte_bounds(leaf) for k, leaf in enumerate(leaves) if isinstance(leaf, np.ndarray) and leaf.size}
    runs: list[list[int]] = []
    for k in sorted(bounds, key=bounds.__getitem__):
        if not runs or bounds[k][0] >= max(bounds[other][1] for other in runs[-1]):
            runs.append([])
        runs[-1].append(k)
    copies = list(leaves)
    for run in (run for run in runs if not {*run}.isdisjoint(written)):
        low, high = bounds[run[0]][0], max(bounds[k][1] for k in run)
        memory = np.empty(high - low + CACHE_LINE, np.uint8)
        shift = (low - memory.ctypes.data) % CACHE_LINE - low
        for k in run:
            copies[k] = _moved(leaves[k], memory, leaves[k].ctypes.data + shift)
    return copies


def _moved(array: NDArray[Any], memory: NDArray[np.uint8], offset: int) -> NDArray[Any]:
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
    copy[...] = array
    return copy
