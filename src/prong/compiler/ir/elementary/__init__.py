"""`exp`, `sin`, `pow` and their kin, each written once, so that no schedule, variant or device changes their bits.

A function is straight-line code over the arithmetic of `operands.py`, the same for float32 and float64 but for its
coefficients. The CPU's back end runs it to print LLVM for any number of lanes, the GPU's to print CUDA, and
`evaluation.py` to fold a constant. Each is within 1 ulp, but for `lgamma` near its negative zeros.

`tools/fit_coefficients.py` writes `coefficients.py`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from prong.compiler.ir.elementary import (
    error_function,
    exponential,
    gamma,
    hyperbolic,
    inverse_trigonometric,
    logarithm,
    power,
    remainder,
    trigonometric,
)
from prong.compiler.ir.elementary.operands import Arithmetic, Operand
from prong.compiler.ir.types import Scalar

UNARY: dict[str, Callable[[Operand], Operand]] = {
    "exp": exponential.exp, "exp2": exponential.exp2, "expm1": exponential.expm1,
    "log": logarithm.log, "log2": logarithm.log2, "log10": logarithm.log10, "log1p": logarithm.log1p,
    "cube": power.cube, "fourth_power": power.fourth_power, "cbrt": power.cbrt,
    "sin": trigonometric.sin, "cos": trigonometric.cos, "tan": trigonometric.tan,
    "asin": inverse_trigonometric.asin, "acos": inverse_trigonometric.acos, "atan": inverse_trigonometric.atan,
    "sinh": hyperbolic.sinh, "cosh": hyperbolic.cosh, "tanh": hyperbolic.tanh,
    "asinh": hyperbolic.asinh, "acosh": hyperbolic.acosh, "atanh": hyperbolic.atanh,
    "erf": error_function.erf, "erfc": error_function.erfc,
    "tgamma": gamma.tgamma, "lgamma": gamma.lgamma,
}  # fmt: skip
BINARY: dict[str, Callable[[Operand, Operand], Operand]] = {
    "pow": power.power, "hypot": power.hypot, "atan2": inverse_trigonometric.atan2,
    "fmod": remainder.fmod,
}  # fmt: skip
FUNCTIONS: dict[str, Callable[..., Operand]] = {**UNARY, **BINARY}


def expand(op: str, arithmetic: Arithmetic, type_: Scalar, arguments: Sequence[Any]) -> Any:
    """The arguments and the result are in the form that `arithmetic` holds numbers in."""
    return FUNCTIONS[op](*(Operand(arithmetic, type_, argument) for argument in arguments)).held
