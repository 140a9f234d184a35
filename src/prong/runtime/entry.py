"""Load `entry.ll`, the part that all native entries share, and make built-in functions that run it."""

import ctypes
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

from prong.runtime import clock, heap, loader, result_pool, threads
from prong.target import cpython
from prong.target.llvm import Effort
from prong.target.locks import once

_FAST_CALL_WITH_KEYWORDS = 0x82


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("function", c_void_p), ("flags", c_int), ("doc", c_char_p))


def symbols(names: Iterable[str]) -> dict[str, int]:
    """The addresses of those of `names` that CPython, NumPy or `entry.ll` defines."""
    wanted = (name for name in names if name.startswith(("Py", "prong_")))
    return {name: cpython.address_of(name) if name.startswith("Py") else _module().address(name) for name in wanted}


def builtin(state: tuple[object, ...], symbol: str = "prong_enter") -> Callable[..., Any]:
    """A built-in function that runs one of `entry.ll` on this state, which that file documents."""
    made: Callable[..., Any] = _new_builtin()(ctypes.addressof(_definitions()[symbol]), state, None)
    return made


@once
def _new_builtin() -> Callable[..., Any]:
    return cpython.api("PyCFunction_NewEx", py_object, c_void_p, py_object, c_void_p)


@once
def _definitions() -> dict[str, _MethodDefinition]:
    definitions = {
        symbol: _MethodDefinition(b"compiled", _module().address(symbol), _FAST_CALL_WITH_KEYWORDS, None)
        for symbol in ("prong_enter", "prong_call")
    }
    ctypes.pythonapi.Py_IncRef(py_object(definitions))  # functions point to them, even while the interpreter ends
    return definitions


@once
def _module() -> loader.NativeModule:
    imported = {
        "prong_threads": ctypes.addressof(threads.COUNT),
        "prong_compiled_nanoseconds": ctypes.addressof(clock.COMPILED_NANOSECONDS),
        "prong_new_array": result_pool.address("prong_new_array"),
        "prong_start_sweeper_if_due": result_pool.address("prong_start_sweeper_if_due"),
    }
    text = loader.source_of(
        "entry.ll",
        payload=cpython.PAYLOAD,
        length=cpython.LENGTH,
        tuple_items=cpython.TUPLE_ITEMS,
        list_items=cpython.LIST_ITEMS,
        writeable=cpython.WRITEABLE,
        equal=cpython.EQUAL,
        long_call=clock.LONG_CALL,
        cached_bytes=heap.CACHED_BYTES,
    )
    return loader.load(text, cpython.numpy_symbols() | imported, Effort.LEAST)
