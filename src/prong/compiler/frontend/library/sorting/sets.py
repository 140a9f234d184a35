"""Distinct elements, and arrays as sets."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.installed_numpy import (
    UNIQUE_INVERSE_KEEPS_RANK,
    UNIQUE_ON_AN_AXIS_JOINS_NANS,
)
from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import axes_of, laid_along, refuse, usually

_TABLE_BYTES_FOR_EACH = 8  # a table of flags may take this much memory for each element of the operands

# NumPy exports no names for these classes.
_CountsResult: Any = type(np.unique_counts([0]))
_InverseResult: Any = type(np.unique_inverse([0]))
_AllResult: Any = type(np.unique_all([0]))


@composite(np.unique)
def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
) -> Any:
    a = np.asarray(ar)
    wants_index, wants_inverse, wants_counts = usually(return_index), usually(return_inverse), usually(return_counts)
    if axis is not None and len(axes_of(a, axis)) < a.ndim:
        values, order, is_first = _distinct_slices(a, axes_of(a, axis)[0])
        shape = (laid_along(order, a, axis) if UNIQUE_INVERSE_KEEPS_RANK else order).shape
    else:
        flat, shape = np.ravel(a), a.shape
        # NumPy's stable sort of narrow integers is a radix sort.
        kind: Any = "stable" if wants_index or a.itemsize <= 2 else "quicksort"
        order = np.argsort(flat, kind=kind) if wants_index or wants_inverse else None
        ordered = np.sort(flat, kind=kind) if order is None else flat[order]
        is_first = _starts_a_run(ordered, equal_nan if axis is None or UNIQUE_ON_AN_AXIS_JOINS_NANS else False)
        values = ordered[is_first]
    results = (values, order[is_first]) if wants_index else (values,)
    if wants_inverse:
        inverse = np.empty(len(is_first), np.int64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(shape),)
    if wants_counts:
        results += (np.diff(np.flatnonzero(is_first), append=len(is_first)),)
    return results if len(results) > 1 else values


@composite(np.unique_counts)
def unique_counts(x: Any) -> Any:
    return _CountsResult(*unique(x, return_counts=True, equal_nan=False))


@composite(np.unique_inverse)
def unique_inverse(x: Any) -> Any:
    return _InverseResult(*unique(x, return_inverse=True, equal_nan=False))


@composite(np.unique_all)
def unique_all(x: Any) -> Any:
    return _AllResult(*unique(x, True, True, True, equal_nan=False))


def _starts_a_run(ordered: Any, equal_nan: Any) -> Any:
    is_first = np.ones(len(ordered), bool)
    later, earlier = ordered[1:], ordered[:-1]
    is_first[1:] = (later != earlier) & ~(bool(equal_nan) & (earlier != earlier))
    return is_first


def _distinct_slices(a: Any, axis: int) -> Any:
    slices = np.transpose(a, (axis, *[k for k in range(a.ndim) if k != axis]))
    rows = slices.flatten().reshape(len(slices), np.size(slices, tuple(range(1, a.ndim))))
    order = np.lexsort(rows.T[::-1]) if rows.shape[1] else np.arange(len(rows))
    ordered, is_first = rows[order], np.ones(len(rows), bool)
    is_first[1:] = np.any(ordered[1:] != ordered[:-1], 1)
    return np.moveaxis(np.take(slices, order[is_first], 0), 0, axis), order, is_first


@composite(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False) -> Any:
    """The answer is the same whether or not the elements are unique."""
    keys, members = np.asarray(element), np.ravel(test_elements)
    if keys.dtype.kind in "iu" and members.dtype.kind in "iu" and np.result_type(keys, members).kind == "f":
        refuse("`np.isin` cannot compare uint64 with a signed dtype", "convert one of them")
    found = np.zeros(keys.shape, bool)
    if len(members) > 0:
        found[...] = _is_member(keys, members)
    return np.asarray(found != bool(invert))


def _is_member(keys: Any, members: Any) -> Any:
    if keys.dtype.kind in "iu" and members.dtype.kind in "iu":
        # Differences wrap as unsigned, so whatever is outside the table is beyond its end.
        low = members.min().astype(np.uint64)
        span = members.max().astype(np.uint64) - low
        if span < _TABLE_BYTES_FOR_EACH * (keys.size + len(members)):
            table = np.zeros(int(span) + 2, bool)
            table[members.astype(np.uint64) - low] = True
            return table[np.minimum(keys.astype(np.uint64) - low, span + 1)]
    ordered = np.sort(members)
    return ordered[np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)] == keys


@composite(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate((np.ravel(ar1), np.ravel(ar2))))


def _merged(ar1: Any, ar2: Any, assume_unique: Any) -> Any:
    """In order, with twice what is in both."""
    sets = (np.ravel(ar1), np.ravel(ar2)) if usually(assume_unique) else (np.unique(ar1), np.unique(ar2))
    return np.sort(np.concatenate(sets))


@composite(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    both = _merged(ar1, ar2, assume_unique)
    return both[:-1][both[1:] == both[:-1]]


@composite(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    both = _merged(ar1, ar2, assume_unique)
    is_alone = _starts_a_run(both, False)
    is_alone[:-1] &= both[:-1] != both[1:]
    return both[is_alone]


@composite(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    candidates = np.ravel(ar1) if usually(assume_unique) else np.unique(ar1)
    return candidates[np.isin(candidates, ar2, invert=True)]
