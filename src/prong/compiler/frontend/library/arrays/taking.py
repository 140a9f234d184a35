"""The functions that stand for an index, and those that compute one."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.indexing.composing import (
    along,
    axes_of,
    for_each_index,
    laid_along,
    refuse,
    usually,
)
from prong.compiler.frontend.library.indexing.laying_out import c_ordered
from prong.compiler.frontend.library.reductions.reduction_loops import deliver


def _as_indices(indices: Any) -> Any:
    if isinstance(indices, np.ndarray) and indices.dtype.kind not in "biu":
        raise TypeError("Cannot cast array data to int64 according to the rule 'same_kind'")
    return np.asarray(indices, np.int64)


def _by_mode(indices: Any, extent: int, mode: str) -> Any:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    if mode == "clip":
        return np.asarray(np.maximum(np.minimum(indices, extent - 1), 0))
    return _wrapped(np.asarray(indices), extent) if mode == "wrap" else indices


def _wrapped(indices: Any, extent: int) -> Any:
    """Most indices need no division."""
    result = np.empty(np.shape(indices), np.int64)

    def wrap(at: Any) -> None:
        index = indices[at]
        result[at] = index if 0 <= index < extent else index % extent

    for_each_index(result.shape, wrap)
    return result


def _in_place_of(result: Any, out: Any) -> Any:
    if out is not None and out.dtype != result.dtype:
        refuse("`out` must have the dtype of the result", "assign the result instead")
    return deliver(c_ordered(result), out)


@composite(np.take, np.ndarray.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    source = np.ravel(a) if axis is None or np.ndim(a) == 0 else np.asarray(a)
    (axis,) = axes_of(source, axis)
    taken = along(source, axis, _by_mode(_as_indices(indices), source.shape[axis], mode))
    return _in_place_of(taken, out)


@composite(np.put, np.ndarray.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    places = _by_mode(np.ravel(_as_indices(ind)), a.size, mode)
    if len(places) > 0 and a.size == 0:
        raise IndexError("cannot replace elements of an empty array")
    a.flat[places] = v


@composite(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    if np.size(mask) != a.size:
        raise ValueError("putmask: mask and data must be the same size")
    if isinstance(values, np.ndarray) and not np.can_cast(values.dtype, a.dtype):
        raise TypeError("Cannot cast the values to the dtype of the array according to the rule 'safe'")
    flags, new = np.asarray(mask, bool).reshape(a.shape), np.asarray(values, a.dtype)
    if new.ndim == 0:
        a[flags] = new
    elif new.size > 0:
        a[flags] = (new.reshape(a.shape) if usually(new.size == a.size) else np.resize(new, a.shape))[flags]


@composite(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    if np.size(mask) != arr.size:
        raise ValueError("place: mask and data must be the same size")
    if isinstance(vals, np.ndarray) and not np.can_cast(vals.dtype, arr.dtype):
        raise TypeError("Cannot cast the values to the dtype of the array according to the rule 'safe'")
    places = np.flatnonzero(mask)
    if len(places) > 0 and np.size(vals) == 0:
        raise ValueError("Cannot insert from an empty array!")
    arr.flat[places] = vals


def _key_along(a: Any, indices: Any, axis: Any) -> Any:
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != a.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    (chosen,) = axes_of(a, axis)
    return tuple(indices if k == chosen else laid_along(np.arange(a.shape[k]), a, k) for k in range(a.ndim))


@composite(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    source = np.ravel(arr) if axis is None else arr
    return source[_key_along(source, indices, axis)]


@composite(np.put_along_axis, note="`axis` is not None.")
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        refuse("`axis` cannot be None here", "use `np.put`")
    arr[_key_along(arr, indices, axis)] = values


@composite(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return np.take(a, np.flatnonzero(condition), axis, out)


@composite(np.ndarray.compress)
def compress_method(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@composite(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return np.take(arr, np.flatnonzero(condition))


@composite(np.select, note="The lists are literals or tuples.")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("there must be as many choices as conditions, and at least one")
    dtype = np.result_type(default, *choicelist)
    result = np.asarray(default).astype(dtype)
    for condition, choice in zip(tuple(condlist)[::-1], tuple(choicelist)[::-1], strict=True):
        if np.asarray(condition).dtype.kind != "b":
            raise TypeError("invalid entry in condlist: should be boolean ndarray")
        result = np.where(condition, np.asarray(choice).astype(dtype), result)
    return c_ordered(result)


@composite(np.choose, np.ndarray.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    if np.asarray(a).dtype.kind not in "biu":
        raise TypeError("Cannot cast array data to int64 according to the rule 'safe'")
    which = _by_mode(np.asarray(a, np.int64), len(choices), mode)
    if len(choices) == 0 or np.any((which < 0) | (which >= len(choices))):
        raise ValueError("invalid entry in choice array")
    if isinstance(choices, np.ndarray):
        rest = choices.shape[1:]
        return _in_place_of(choices[(which, *np.ix_(*[np.arange(extent) for extent in rest]))], out)
    dtype = np.result_type(*choices)
    result = np.zeros((), dtype)
    for k, choice in enumerate(choices):
        result = np.where(which == k, np.asarray(choice).astype(dtype), result)
    return _in_place_of(result if result.ndim else result[()], out)


@composite(np.argwhere)
def argwhere(a: Any) -> Any:
    if np.ndim(a) == 0:
        return np.empty((int(bool(a)), 0), np.int64)
    positions = np.nonzero(a)
    table = np.empty((len(positions), len(positions[0])), np.int64)
    for axis, along_axis in enumerate(positions):
        table[axis] = along_axis
    return table.T


def _extents(shape: Any, order: str) -> Any:
    """From the axis that moves slowest to the one that moves fastest."""
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    if isinstance(shape, np.ndarray):
        refuse("an array cannot be a shape: its length is a rank", "pass a tuple")
    extents = tuple(int(extent) for extent in shape) if isinstance(shape, (tuple, list, range)) else (int(shape),)
    if any(extent < 0 for extent in extents):
        raise ValueError("dimensions must be non-negative")
    return extents if order == "C" else extents[::-1]


def _integers(indices: Any) -> Any:
    if np.asarray(indices).dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    return np.asarray(indices, np.int64)[()]


@composite(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    extents, rest, size = _extents(shape, order), _integers(indices), 1
    for extent in extents:
        size *= extent
    if np.any((rest < 0) | (rest >= size)):
        raise ValueError(f"an index is out of bounds for an array with size {size}")
    places: Any = ()
    for extent in extents[:0:-1]:
        quotient = rest // extent
        places, rest = (rest - quotient * extent, *places), quotient
    places = (rest + 0, *places) if extents else ()
    return places if order == "C" else places[::-1]


@composite(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    extents = _extents(dims, "C")
    modes = (mode,) * len(extents) if isinstance(mode, str) else mode
    if len(multi_index) != len(extents) or len(modes) != len(extents):
        raise ValueError(f"multi_index, and a sequence of modes, must have length {len(extents)}")
    position, stride = np.int64(0), 1
    for axis in _extents(tuple(range(len(extents))), order)[::-1]:
        places = _by_mode(_integers(multi_index[axis]), extents[axis], modes[axis])
        if np.any((places < 0) | (places >= extents[axis])):
            raise ValueError("invalid entry in coordinates array")
        position, stride = position + places * stride, stride * extents[axis]
    return position
