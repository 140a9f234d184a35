"""What compiled code asks Python to do about floating-point errors. Each routine is given the address of its words."""

import ctypes
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from prong.abi.references import ERROR_KINDS

MODES = ("ignore", "warn", "raise", "call", "print", "log")  # in the order of NumPy's codes for them
MODE_BITS = 3
DESCRIPTIONS = ("divide by zero", "overflow", "underflow", "invalid value")
NAME_WORDS = 3  # that hold the name of an operation


def name_as_words(name: str) -> list[int]:
    return list((ctypes.c_int64 * NAME_WORDS).from_buffer_copy(name.encode().ljust(8 * NAME_WORDS, b"\0")))


def packed(modes: Iterable[str]) -> int:
    """As NumPy keeps them."""
    return sum(MODES.index(mode) << MODE_BITS * kind for kind, mode in enumerate(modes))


def _unpacked(codes: int) -> list[Any]:
    return [MODES[(codes >> MODE_BITS * kind) % 2**MODE_BITS] for kind in range(len(ERROR_KINDS))]


def handle(arguments: int) -> None:
    """Deal with each flag that an operation has set, in NumPy's order and words."""
    _, handler_at, codes, flags = words = (ctypes.c_int64 * 4).from_address(arguments)
    handler: Any = ctypes.py_object.from_address(handler_at).value
    name = ctypes.string_at(arguments + ctypes.sizeof(words)).decode()
    for kind, (mode, error) in enumerate(zip(_unpacked(codes), DESCRIPTIONS, strict=True)):
        message = f"{error} encountered in {name}"
        match mode if flags >> kind & 1 else "ignore":
            case "raise":
                raise FloatingPointError(message)
            case "call" if handler is None:
                raise NameError(f"python callback specified for {error} (in {name}) but no function found.")
            case "call":
                handler(error, flags)
            case "log" if handler is None:
                raise NameError(f"log specified for {error} (in {name}) but no object with write method found.")
            case "log":
                handler.write(f"Warning: {message}\n")
            case "print":
                os.write(2, f"Warning: {message}\n".encode())


def set_modes(arguments: int) -> None:
    """`np.seterr`, for the caller to see."""
    _, codes = (ctypes.c_int64 * 2).from_address(arguments)
    np.seterr(**dict(zip(ERROR_KINDS, _unpacked(codes), strict=True)))
