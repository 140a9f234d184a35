"""`np.concatenate` and its kin, of a list whose length is known only at run time."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.words import does_much
from prong.errors import Unforeseen


def as_one_part(form_of: Any, parts: Any, axis: Any) -> Any:
    """A tuple of the one array that joining them gives. `form_of` gives a part as it is joined, and the axis."""
    does_much()
    if len(parts) == 0:
        raise ValueError("need at least one array to concatenate")
    first, along = form_of(parts[0], axis)
    first, total = np.moveaxis(first, along, 0), 0
    for part in parts:
        own = np.moveaxis(form_of(part, axis)[0], along, 0)
        if own.shape[1:] != first.shape[1:]:
            raise ValueError("all the input array dimensions except for the concatenation axis must match exactly")
        if own.dtype != first.dtype:
            raise Unforeseen("arrays of several dtypes are joined, from a list of run-time length")
        total += len(own)
    result = np.empty(_with_extent(np.moveaxis(first, 0, along).shape, along, total), first.dtype)
    rows, start = np.moveaxis(result, along, 0), 0
    for part in parts:
        own = np.moveaxis(form_of(part, axis)[0], along, 0)
        rows[start : start + len(own)] = own
        start += len(own)
    return (result,)


def _with_extent(shape: Any, axis: int, extent: int) -> Any:
    return tuple([extent if k == axis % len(shape) else own for k, own in enumerate(shape)])


def _as_it_is(part: Any, axis: Any) -> Any:
    return (np.ravel(part), 0) if axis is None else (np.asarray(part), axis)


def _as_rows(part: Any, _: Any) -> Any:
    return np.atleast_2d(part), 0


def _side_by_side(part: Any, _: Any) -> Any:
    return np.atleast_1d(part), int(np.ndim(part) > 1)


def _as_columns(part: Any, _: Any) -> Any:
    return np.atleast_2d(part).T if np.ndim(part) < 2 else np.asarray(part), 1


JOINERS: dict[object, Any] = {
    np.concatenate: _as_it_is,
    np.vstack: _as_rows,
    np.hstack: _side_by_side,
    np.column_stack: _as_columns,
}
