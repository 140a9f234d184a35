"""Prong runs a plain Python and NumPy function, as it is, as threaded SIMD code."""

from prong import cache
from prong.abi.cooperation import cooperate
from prong.dispatch import jit
from prong.errors import CompileError, DeviceError, InterpreterWarning, ScheduleError
from prong.runtime import threadpoolctl_hook as _threadpoolctl_hook
from prong.runtime.threads import get_num_threads, set_num_threads

__all__ = [
    "CompileError",
    "DeviceError",
    "InterpreterWarning",
    "ScheduleError",
    "cache",
    "cooperate",
    "get_num_threads",
    "jit",
    "set_num_threads",
]

_threadpoolctl_hook.install()
