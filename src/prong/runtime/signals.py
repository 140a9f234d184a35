"""Load `signals.ll`, which lets Ctrl-C and Python's other signal handlers into a running call."""

import ctypes
import threading
from collections.abc import Callable

from prong.runtime import loader
from prong.target.locks import once
from prong.target.systems import SYSTEM

NAMES = ("prong_watched", "prong_attend", "prong_call_python", "prong_raise_kept", "prong_mark")


def symbols() -> dict[str, int]:
    """The addresses of the functions that compiled code and the pool call, which `signals.ll` documents."""
    return {name: _module().address(name) for name in NAMES}


def raise_kept(frame: int) -> None:
    """Raise the exception of Python's that the frame at this address keeps."""
    ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(_module().address("prong_raise_kept"))(frame)


def marks() -> tuple[ctypes.c_uint64, ctypes.c_uint64]:
    """The thread that is being profiled, and the line that it is running."""
    thread, line = (_module().address(f"prong_marked_{name}") for name in ("thread", "line"))
    return ctypes.c_uint64.from_address(thread), ctypes.c_uint64.from_address(line)


def new_result_callback(new_result: Callable[[int], None]) -> int:
    """The address of a callback that runs this function, for good, and makes what it raises the call's failure."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(new_result))
    ctypes.c_void_p.from_address(_module().address("prong_new_result_in_python")).value = id(new_result)
    return _module().address("prong_new_result")


@once
def _module() -> loader.NativeModule:
    module = loader.load(loader.source_of("signals.ll"))
    reset = ctypes.PYFUNCTYPE(None, ctypes.c_uint64)(module.address("prong_signals_reset"))
    reset(threading.main_thread().ident)
    SYSTEM.on_fork(after_in_child=lambda: reset(threading.get_ident()))
    return module
