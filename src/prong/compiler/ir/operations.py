"""The table of the operations that a `Call` can name. Pure operations on scalars are in `ops`.

An entry says all that the parser, the verifier, the interpreter and the passes know of an operation. By default the
loops round it stay off lanes and off the GPU, and it is pure: one with an effect says `updates` or `may_fail`, or it is
removed when nothing uses its results. Each back end adds only a lowering.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from prong.abi.heap import bytes_of
from prong.abi.routines.table import ROUTINES, Routine
from prong.compiler.ir import ufuncs
from prong.compiler.ir.interpreter_memory import ArrayValue, Memory, address_in, poisoned, shifted
from prong.compiler.ir.types import I32, I64, U8, U32, U64, Scalar

RunRoutine = Callable[[Routine, Sequence[Any]], float | None]  # `runtime.routines.run`

ATOMIC_TYPES = (I32, U32, I64, U64)
ATOMIC_MONOIDS = {
    "add": np.add, "min": np.minimum, "max": np.maximum,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip


class Run(NamedTuple):
    """What a meaning has besides its operands."""

    memory: Memory
    attributes: Mapping[str, Any]
    element: Scalar  # of its first array
    device: str
    arena: int  # the address of that device's
    is_placed: bool  # whether `gcm` has made pointers of the arrays
    routine: RunRoutine


@dataclass(frozen=True)
class Operation:
    # Names, each an i64 unless a pattern of types follows: i64, f64, array, region or pointer. M is an array and R an
    # array or a region, which `gcm` makes pointers.
    operands: str
    results: str  # such a pattern, for those after the successors of what it updates
    meaning: Callable[..., Any] = lambda *_: None  # (run, *operands) -> its result or a tuple. It updates in place.
    attributes: Mapping[str, type] = field(default_factory=dict)  # `gcm` fills in `element`

    updates: int = 0  # how many leading operands it consumes; its leading results are their successors
    borrows: bool = False  # its result points into the buffer of its first operand, which stays alive
    takes_all: bool = False  # its other arrays join the first
    is_placeholder: bool = False  # its result has a shape and no memory
    accesses_memory: bool = True
    allocates: bool = False  # its result is a new buffer, perhaps in bytes that a dead one had
    uses_heap: bool = False
    may_fail: bool = False  # so it is never removed

    work: str = ""  # the operands whose product, times `cycles`, is about what it costs
    cycles: float = 0.0
    is_quick: bool = False  # whatever its operands
    off_lanes: str | None = "makes an array or calls a library in each iteration"  # why lanes cannot run it
    off_gpu: str | None = "it calls a routine that the GPU lacks"  # why a kernel cannot hold it

    @cached_property
    def positions(self) -> dict[str, int]:
        return {operand.partition(":")[0]: position for position, operand in enumerate(self.operands.split())}

    @property
    def only_names(self) -> bool:
        """Whether it touches no element, so that it can stand on any device."""
        return self.borrows or self.is_placeholder

    def pattern(self, is_placed: bool) -> str:
        """A regular expression for the letters of its operands' types, an arrow, and those of its results'."""
        operands = [operand.partition(":")[2] or "i" for operand in self.operands.split()]
        text = "".join([*operands, "->", *operands[: 0 if is_placed else self.updates], self.results])
        return text.replace("M", "p" if is_placed else "a").replace("R", "p" if is_placed else "[ar]")


def _gemm(run: Run, *operands: Any) -> None:
    m, n, k, *steps, a_transposed, b_transposed = operands[6:]

    def matrix(number: int, shape: tuple[int, int], is_transposed: int = 0) -> Any:
        strides = (steps[number], 1)[:: -1 if is_transposed else 1]
        return run.memory.elements(operands[number], operands[3 + number], run.element, shape, strides)

    matrix(0, (m, n))[...] = matrix(1, (m, k), a_transposed) @ matrix(2, (k, n), b_transposed) if m * n else 0


def _atomic(run: Run, table: Any, offset: int, number: int) -> None:
    cell = run.memory.elements(table, offset, run.element, (1,))
    ATOMIC_MONOIDS[run.attributes["monoid"]](cell, cell.dtype.type(number), out=cell)


def _native(run: Run, *operands: Any) -> float | None:
    """What the routine does with its pointers is not checked."""
    routine, arrays = ROUTINES[run.attributes["routine"]], (operands[at] for at in run.attributes["pointers"])
    pairs = zip(routine.operands, operands[len(operands) - len(routine.operands) :], strict=True)
    return run.routine(routine, [x + address_in(next(arrays)) if p.is_pointer else x for p, x in pairs])


def _transfer(run: Run, to: int, source: int, offset: int, size: int) -> None:
    target, origin = (run.memory.elements(pointer, offset, U8, (max(size, 0),)) for pointer in (to, source))
    target[...] = origin


def _zeros(run: Run, *shape: int) -> int:
    address = run.memory.allocate(prod(shape) * run.element.size)
    run.memory.blocks[-1].fill(0)
    return address


_NAMING: dict[str, Any] = {"accesses_memory": False, "is_quick": True, "off_gpu": None}
_ALLOCATING: dict[str, Any] = {"allocates": True, "is_quick": True, "attributes": {"element": str}}
_OF_A_UFUNC: dict[str, Any] = {
    "attributes": {"name": str, "types": str},
    "accesses_memory": False,
    "cycles": 50,
    "off_gpu": "it calls a function of SciPy",
}

OPERATIONS = {
    "view": Operation("array:M offset", "M", lambda _, a, at: shifted(a, at), borrows=True, off_lanes=None, **_NAMING),
    "nothing": Operation(
        "", "M", lambda run: 0 if run.is_placed else ArrayValue(poisoned(0)), is_placeholder=True, **_NAMING
    ),
    # Gives the array's address in the region.
    "adopt": Operation(
        "region:r array:a", "i", lambda run, _, array: run.memory.adopt(array), updates=1, takes_all=True, **_NAMING
    ),
    "gemm": Operation(  # c = a @ b
        "c:M a:M b:M c_offset a_offset b_offset m n k c_step a_step b_step a_transposed b_transposed", "", _gemm,
        {"element": str}, updates=1, work="m n k", cycles=0.2, off_gpu=None,
    ),
    "atomic": Operation(  # combines an element with the number
        "table:M offset number:.", "", _atomic, {"monoid": str, "by_key": bool},
        updates=1, off_lanes="updates elements atomically, which lanes cannot do together", off_gpu=None,
    ),
    # The attributes of these two decide their operands: see `native` and `callees`.
    "native": Operation(
        "", "", _native, {"routine": str, "updates": int, "pointers": tuple},
        off_gpu="it calls a routine of LAPACK or NumPy",
    ),
    "call": Operation(
        "", "",
        attributes={"function": str, "updates": int, "borrows": tuple, "frames": int, "recurs": bool, "cold": bool},
        may_fail=True, cycles=2000, off_gpu="it calls a recursive function",  # a high guess: idle threads cost little
    ),
    "ufunc": Operation("x:.+", ".+", lambda run, *x: ufuncs.evaluate(run.attributes, x), off_lanes=None, **_OF_A_UFUNC),
    "ufunc_raises": Operation("x:.+", "i", lambda run, *x: ufuncs.raises(run.attributes, x), **_OF_A_UFUNC),
    # Until `differentiate`: see `derivatives`.
    "vary": Operation("x:.*", ".*", attributes={"level": int}, may_fail=True),
    "jvp": Operation("y:.*", ".*", attributes={"level": int}, may_fail=True),
    "vjp": Operation("y:.*", ".*", attributes={"level": int}, may_fail=True),
    "derivative": Operation(
        "y:.*", ".*", attributes={"level": int, "rule": str, "inputs": int, "hidden": int, "refusal": str}
    ),
    # Inside `gcm` alone. It brings up to date the array's copy on the device in its attribute `to`.
    "fetch": Operation("array:a", "", off_gpu=None),
    "is_present": Operation("array:a", "i", **_NAMING),  # likewise; 0 for a placeholder
    # A region that the caller may look at. From `gcm` on, any region's pointer: offsets from it are addresses.
    "absolute": Operation("", "R", lambda _: 0, **_NAMING),
    "object_heap": Operation("", "i", lambda run: run.memory.object_heap, accesses_memory=False, is_quick=True),
    "text": Operation(  # the address of a constant's code points
        "", "i", lambda run: run.memory.constant(bytes_of(run.attributes["value"])), {"value": str},
        accesses_memory=False, is_quick=True,
    ),
    "roots": Operation("", "i", lambda _: 0, uses_heap=True),  # the last record that was pushed; 0 if none are kept
    # From `gcm` on:
    "push_roots": Operation("roots:i*", "i", lambda *_: 0, uses_heap=True, is_quick=True),  # gives the record before
    "pop_roots": Operation("outer", "", uses_heap=True, is_quick=True),
    "address": Operation("region:p member:p", "i", lambda _, __, member: member, takes_all=True, **_NAMING),
    "distance": Operation("to:p from:p", "i", lambda _, a, b: a - b, **_NAMING),
    "reserve": Operation("offset per_thread", "p", lambda run, at, _: run.arena + at, allocates=True, is_quick=True),
    "share": Operation(  # a block's shared memory
        "bytes", "p", lambda run, size: run.memory.allocate_on_heap(run.device, size), allocates=True, is_quick=True
    ),
    "allocate": Operation(
        "bytes", "p", lambda run, size: run.memory.allocate_on_heap(run.device, size), allocates=True, uses_heap=True
    ),
    "allocate_result": Operation(  # a NumPy array
        "shape:i*", "p", lambda run, *shape: run.memory.allocate(prod(shape) * run.element.size), **_ALLOCATING
    ),
    "allocate_zeros": Operation("shape:i*", "p", _zeros, **_ALLOCATING),
    "mark": Operation("", "i", lambda run: run.memory.mark(), uses_heap=True),  # the top of the heap
    "release": Operation(  # frees the rest of what is above the mark
        "mark survivors:[ip]*", "", lambda run, mark, *kept: run.memory.release(run.device, mark, kept), uses_heap=True
    ),
    "transfer": Operation("to:p from:p offset bytes", "", _transfer),  # complete when `to` is next used
    # From `mem-sep` on, for tokens alone:
    "split": Operation("", "", is_quick=True),
    "join": Operation("", "", is_quick=True),
}  # fmt: skip


@cache
def for_attributes(name: str, routine: str | None, updates: int, arrays: int) -> Operation:
    """`native` with this many arrays among its operands, or `call` with this many among its results too."""
    operation = replace(OPERATIONS[name], updates=updates)
    if routine not in ROUTINES:
        return replace(operation, accesses_memory=arrays > 0)
    own = ROUTINES[routine]
    operands = ["array:R"] * arrays + [f"{p.name}:{'f' if p.is_float else 'i'}" for p in own.operands]
    traits: dict[str, Any] = {"work": own.work, "cycles": own.cycles, "may_fail": own.may_fail}
    return replace(
        operation,
        operands=" ".join(operands),
        results=("f" if own.returns == "f64" else "i") * bool(own.returns),
        **traits,
    )
