"""`prong.jit`: find the variant that serves a call, or load one from the disk cache, or compile one.

The compiler is imported only in the last case. `compiled` is what the user holds, `calls` describes the arguments, and
`selection` is the one definition of which code serves them. Each call that comes this way leaves a native entry behind,
which takes later calls of the same form.
"""

from prong.dispatch.compiled import Compiled, jit

__all__ = ["Compiled", "jit"]
