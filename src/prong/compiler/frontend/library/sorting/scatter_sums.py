"""Scatter-adds of floats for the GPU. The terms are sorted by their place, and one thread adds those of each place.

The sort is stable, so every total has NumPy's bits.
"""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.composing import for_composites, independent_indices
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Value
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.nodes import const
from prong.compiler.ir.types import BOOL, CUDA

_MOST_FOR_COPIES = 4096  # elements of a target that has a private copy for each of enough threads


def is_worth_sorting(context: Context, totals: Value) -> bool:
    if context.device != CUDA or context.loop_depth or not isinstance(totals, Array):
        return False
    is_plain = totals.dtype in (np.float32, np.float64) and len(totals.shape) == 1 and not totals.root.is_region
    return is_plain and (not context.reorders or bool(context.decide(totals.shape[0] > _MOST_FOR_COPIES)))


@for_composites
def sorts_its_terms(context: Context, totals: Value) -> Value:
    return boolean(const(is_worth_sorting(context, totals), BOOL))


def add_at(totals: Any, indices: Any, terms: Any) -> None:
    totals[indices]  # for NumPy's error, before anything is written
    places = indices.astype(np.int64)
    add_by_place(totals, np.where(places < 0, places + len(totals), places), np.broadcast_to(terms, places.shape))


def add_by_place(totals: Any, places: Any, terms: Any) -> None:
    order = np.argsort(places, kind="stable")
    sorted_places, sorted_terms = places[order], terms[order]
    for (first,) in independent_indices(len(order)):
        place = sorted_places[first]
        if first == 0 or sorted_places[first - 1] != place:
            total, k = totals[place], first
            while k < len(order) and sorted_places[k] == place:
                total += sorted_terms[k]
                k += 1
            totals[place] = total
