"""What a `Call` can name, and the effects of each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effects:
    # A pattern over its operands and results: array, region, pointer, i64. M is an array, or after `gcm` a pointer,
    # and U is an updated array, which `gcm` drops.
    signature: str
    updates: int = 0  # how many leading operands it consumes; its leading results are their successors
    borrows: bool = False  # its first result points into the buffer of its first operand, which stays alive
    takes_all: bool = False  # it consumes its other arrays too, into the first
    accesses_memory: bool = True
    allocates: bool = False  # its result is a new buffer, perhaps in bytes that a dead one had
    may_fail: bool = False  # so it is never removed


INTRINSICS = {
    # (array, byte offset) -> array
    "view": Effects("Mi->M", borrows=True, accesses_memory=False),
    # (region, array) -> region, address
    "adopt": Effects("ra->ri", updates=1, takes_all=True, accesses_memory=False),
    # () -> an array that is never used
    "nothing": Effects("->M", accesses_memory=False),
    # c = a @ b: (c, a, b, their byte offsets, m, n, k, their leading dimensions, whether a and b are transposed) -> c
    "gemm": Effects("MMMi{11}->U", updates=1),
    # y += a @ x: (y, a, x, their byte offsets, m, n, a's leading dimension, x's step, whether a is transposed) -> y
    "gemv": Effects("MMMi{8}->U", updates=1),
    # (table, byte offset, number) -> table, whose element becomes the number if that is greater. It is atomic.
    "claim": Effects("Mi.->U", updates=1),
    # A routine of `runtime/routines.py`. Its attributes decide its signature and its updates: see `ir/native.py`.
    "native": Effects(""),
    # A function of the program. Its attributes say which, and what it updates: see `ir/callees.py`.
    "call": Effects("", may_fail=True),
    # From `gcm` on:
    "absolute": Effects("->p", accesses_memory=False),  # a region's pointer: offsets from it are addresses
    "address": Effects("pp->i", accesses_memory=False),  # (a region's pointer, a pointer that joins it)
    "reserve": Effects("ii->p", allocates=True),  # (offset in the arena, bytes for each thread or 0)
    "allocate": Effects("i->p", allocates=True),  # (bytes), from this thread's heap
    "allocate_result": Effects("i*->p", allocates=True),  # (*shape), as a NumPy array
    "allocate_zeros": Effects("i*->p", allocates=True),  # the same, with every byte zero
    "mark": Effects("->i"),  # the top of the heap
    "release": Effects("i[ip]*->"),  # (mark, *survivors): free the rest
    # (to, from, byte offset in both, bytes), between devices. It is complete when `to` is next used.
    "transfer": Effects("ppii->"),
    "distance": Effects("pp->i", accesses_memory=False),  # the first address less the second
    # Inside `gcm` alone: (array), whose copy on the device in its attribute `to` is brought up to date.
    "fetch": Effects("a->"),
    # From `mem-sep` on, for tokens alone:
    "split": Effects("->"),
    "join": Effects("->"),
}
