"""`prong.jit`: find the variant that serves a call, or load one from the disk cache, or compile one.

The compiler is imported only in the last case. `compiled` is what the user holds, `calls` describes the arguments, and
`selection` is the one definition of which code serves them. Each call that comes this way leaves a native entry behind,
which takes later calls of the same form. A call that compiled code declines goes to `residuals`, for the interpreter.
"""

from prong.abi.signature.keys import FOREIGN_ARRAYS
from prong.dispatch.compiled import Compiled, jit
from prong.dispatch.device_arrays import proxy_for

__all__ = ["Compiled", "jit"]

FOREIGN_ARRAYS.append(proxy_for)
