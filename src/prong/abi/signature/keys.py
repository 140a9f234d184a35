"""Describe a value by a *key*, a plain tuple, and collect its *leaves*: the arrays and numbers that are passed."""

import struct
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from prong.abi import closures, heap, references
from prong.abi.device_arrays import DeviceProxy
from prong.abi.signature.groups import extra_attributes, is_record_class, items_of
from prong.abi.signature.leaves import SMALL_EXTENT, Opaque
from prong.abi.signature.overlap import overlaps_itself
from prong.abi.structures import NUMBER_DTYPES, flaw_of
from prong.errors import CompileError, limits
from prong.errors.advice import advice_for_function, advice_for_subclass

NARROW = 2**31  # ints and extents below this are known not to overflow in a product of two
_INDEXED_TYPES = tuple(map(type, (np.mgrid, np.ogrid, np.r_, np.c_, np.s_)))
_STATIC_TYPES = (
    type, types.ModuleType, types.CodeType, types.NotImplementedType, property, np.dtype, np.finfo, np.iinfo,
    closures.Template, *_INDEXED_TYPES,
)  # fmt: skip


T = TypeVar("T")
Key = tuple[Any, ...]  # its first item is one of the names below
ARRAY, NUMBER, GROUP, CONSTANT, OPAQUE = "array", "number", "group", "constant", "opaque"
INTEGERS, FLOATS = (int, np.integer, np.bool_), (float, complex, np.inexact)
NUMBERS = (*INTEGERS, *FLOATS)
FOREIGN_ARRAYS: list[Callable[[object], NDArray[Any] | None]] = []  # each describes those of other libraries


class ArrayKey(NamedTuple):
    tag: str
    dtype: np.dtype[Any]
    rank: int
    layout: str  # "C", "F" or "strided"
    order: tuple[int, ...] | None  # of the axes in memory, from the outermost; None if the array may overlap itself
    unit_axis: int | None  # for a strided array, an axis whose elements are adjacent
    writeable: bool
    aligned: bool
    narrow: bool
    on_gpu: bool


class Opening(NamedTuple):
    """Which values are described by their parts. A closure is otherwise a constant, and a list an opaque leaf."""

    closures: bool = False
    lists: bool = True


class Constant:
    """Compares by identity, or by value for what is immutable. `0.0` is not `-0.0`, and `1` is not `True`."""

    def __init__(self, held: object) -> None:
        self.held = held
        self.is_by_value = isinstance(held, int | float | complex | str | np.generic | np.dtype | range)
        self._key = (type(held), _exact_form(held)) if self.is_by_value else id(held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _exact_form(held: object) -> object:
    """`repr` would drop the sign of a NaN, and what NumPy's print options round away."""
    if isinstance(held, float | complex):
        return struct.pack("dd", held.real, held.imag)
    if isinstance(held, np.generic):
        return held.tobytes()
    return held if isinstance(held, int) else repr(held)


class _TooLarge(CompileError):
    """Of a whole value, and not of the part at which it is noticed."""


LONGEST_LABEL = 16  # a longer string is data, and is passed at run time as whole lists are


class Nesting:
    """Holds a walk over one value to the limits. A part counts each time it is met, so a cycle is refused too."""

    def __init__(self) -> None:
        self._items = self._depth = 0

    def walk(self, visit: Callable[[Any], T], items: Collection[Any]) -> list[T]:
        self._items += len(items)
        self._depth += 1
        if self._depth > limits.DEEPEST_TUPLE:
            raise _TooLarge(
                f"it contains itself, or is nested more than {limits.DEEPEST_TUPLE} deep", fix="use an array"
            )
        if self._items > limits.LARGEST_TUPLE:
            raise _TooLarge(
                f"it has more than {limits.LARGEST_TUPLE:,} items, with those nested in it", fix="use an array"
            )
        visited = list(map(visit, items))
        self._depth -= 1
        return visited


def describe(
    value: Any,
    leaves: list[Any],
    constants: tuple[type, ...] = (),
    opening: Opening = Opening(),  # noqa: B008 - it is immutable
    nesting: Nesting | None = None,
) -> Key:
    """Numbers of the types in `constants` go into the key, and any others among the leaves."""
    first = len(leaves)
    try:
        return _describe(value, leaves, constants, opening, nesting)
    except CompileError as refusal:
        if nesting and isinstance(refusal, _TooLarge):
            raise
        leaves[first:] = [Opaque(value, refusal.summary, refusal.fix)]
        return OPAQUE, type(value)


def _describe(
    value: Any, leaves: list[Any], constants: tuple[type, ...], opening: Opening, nesting: Nesting | None
) -> Key:
    cls = type(value)
    if cls is np.ndarray or cls is np.memmap:
        leaves.append(value)
        return _describe_array(value)
    if (
        cls is float
        or cls is bool
        or cls is complex
        or (isinstance(value, np.generic) and value.dtype in NUMBER_DTYPES)
    ):
        if isinstance(value, constants):
            return CONSTANT, Constant(value)
        leaves.append(value)
        return NUMBER, cls, cls is np.int64 and -NARROW < value < NARROW
    if cls is int and not isinstance(value, constants) and -(2**63) <= value < 2**63:
        leaves.append(value)
        return NUMBER, cls, -NARROW < value < NARROW
    if cls is str and len(value) > LONGEST_LABEL and not (opening.lists or constants):
        leaves += [Opaque(heap.bytes_of(value), "", None), len(value)]
        return GROUP, str, (OPAQUE, bytes), (NUMBER, int, len(value) < NARROW)
    if cls is types.FunctionType:
        return (opening.closures and _describe_closure(value, leaves)) or (CONSTANT, Constant(value))
    for as_array in FOREIGN_ARRAYS:
        if (array := as_array(value)) is not None:
            leaves.append(array)
            return _describe_array(array)
    if (cls is not list or opening.lists) and (items := items_of(value)) is not None:
        within = nesting or Nesting()
        keys = within.walk(lambda x: describe(x, leaves, constants, opening, within), items)
        if cls is list and sum(key[0] == OPAQUE for key in keys) > SMALL_EXTENT:  # each would be surveyed by itself
            raise CompileError("this use of a list of objects is not supported")
        return GROUP, cls, *keys
    if (
        value is None
        or value is Ellipsis
        or cls in (int, str, range)
        or isinstance(value, _STATIC_TYPES)
        or (callable(value) and not _has_state(value))
    ):
        return CONSTANT, Constant(value)
    if isinstance(value, np.ndarray):
        raise CompileError(
            f"`{cls.__name__}` is an array subclass, which may change arithmetic", fix=advice_for_subclass(cls)
        )
    fix = advice_for_function(value) if cls is types.BuiltinMethodType else None
    raise CompileError(f"this use of a value of type `{cls.__name__}` is not supported", fix=fix)


def _has_state(function: Any) -> bool:
    """Whether this callable is an instance, or a built-in method of one, and so not worth knowing by its identity."""
    if type(function) is types.BuiltinMethodType:
        return not isinstance(function.__self__, types.ModuleType | np.ufunc | None)
    is_wrapper = type(function) is np.vectorize or references.uncompiled(function) is not function
    return isinstance(type(function).__call__, types.FunctionType) and not is_wrapper


def has_key(key: Key, value: object) -> bool:
    return describe(value, [], NUMBERS) == key


def _describe_closure(function: types.FunctionType, leaves: list[Any]) -> Key | None:
    """Its floats and arrays are passed at run time. The rest, which may be sizes or itself, are constants."""
    if not closures.is_made_at_run_time(function):
        return None
    own: list[Any] = []
    try:
        parts = closures.parts_of(function)
        keys = [describe(part, own, INTEGERS) for part in parts]
    except ValueError:  # a cell is empty
        return None
    leaves += own
    return GROUP, types.FunctionType, *keys


def extras_in(value: Any, key: Key) -> Iterator[tuple[type, str]]:
    """The extra attributes of every instance in a value with this key."""
    if key[0] == GROUP:
        if is_record_class(key[1]):
            yield from ((key[1], name) for name in extra_attributes(value))
        for item, item_key in zip(items_of(value) or (), key[2:], strict=False):
            yield from extras_in(item, item_key)


def _describe_array(array: NDArray[Any]) -> Key:
    flags, dtype = array.flags, array.dtype
    if dtype.names is not None:
        if flaw := flaw_of(dtype):
            raise CompileError(f"arrays of dtype {dtype} are not supported: {flaw}")
    elif dtype not in NUMBER_DTYPES:
        fix = "convert it with `.astype(...)`" + ("" if dtype.isnative else " to this machine's byte order")
        raise CompileError(f"arrays of dtype {dtype} are not supported", fix=fix)
    layout, unit_axis = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "strided", None
    if not flags.forc:
        unit_axis = max((axis for axis, stride in enumerate(array.strides) if stride == dtype.itemsize), default=None)
    narrow = (0 < array.size < NARROW or max(array.shape) < NARROW) and (
        flags.forc or max(map(abs, array.strides)) < NARROW
    )
    order, on_gpu = _order_of(array), type(array) is DeviceProxy
    return ARRAY, dtype, array.ndim, layout, order, unit_axis, flags.writeable, flags.aligned, narrow, on_gpu


def _order_of(array: NDArray[Any]) -> tuple[int, ...] | None:
    """An axis of one element keeps its place."""
    axes = range(array.ndim)
    if array.flags.forc:
        return tuple(axes if array.flags.c_contiguous else axes[::-1])
    if overlaps_itself(array):
        return None
    falling = iter(sorted((k for k in axes if array.shape[k] > 1), key=lambda k: -abs(array.strides[k])))
    return tuple(next(falling) if array.shape[k] > 1 else k for k in axes)
