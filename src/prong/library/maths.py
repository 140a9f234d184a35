"""`math` and `cmath`: the ufuncs' operations on Python floats, with Python's errors."""

import cmath
import math
import operator
from collections.abc import Callable
from functools import reduce

import numpy as np

from prong.ir import fold
from prong.ir.fold import apply
from prong.ir.nodes import FALSE, Node, const
from prong.ir.types import F64, I64
from prong.library import complex_kernels, kernels
from prong.library.registry import composite, primitive
from prong.staging.context import Context
from prong.staging.numbers import as_element, as_float, by_cases, float_to_int
from prong.staging.values import NONE, PY_COMPLEX, Number, Parts, Value, boolean, integer, is_none, real

# For each function, the arguments outside its domain. None holds for NaN, which passes through.
_OUTSIDE: dict[str, Callable[[Node], Node] | None] = {
    "sqrt": lambda x: FALSE if kernels.is_never_negative(x) else x < 0,
    **dict.fromkeys(("log2", "log10"), lambda x: x <= 0),
    "log1p": lambda x: x <= -1,
    **dict.fromkeys(("sin", "cos", "tan"), kernels.is_infinite),
    **dict.fromkeys(("asin", "acos"), lambda x: apply("abs", x) > 1),
    "atanh": lambda x: apply("abs", x) >= 1,
    "acosh": lambda x: x < 1,
    **dict.fromkeys(("atan", "tanh", "asinh", "erf", "erfc", "cbrt")),
}
_MAY_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh")


def _in_domain(context: Context, outside: Node) -> None:
    context.require(~outside, ValueError, "math domain error")


def _in_range(context: Context, result: Node, *arguments: Node) -> Node:
    finite = fold.all_of(map(kernels.is_finite, arguments))
    context.require(~kernels.is_infinite(result) | ~finite, OverflowError, "math range error")
    return result


def _register_unary(name: str) -> None:
    @primitive(getattr(math, name))
    def call(context: Context, x: Value, /) -> Value:
        node = as_float(context, x)
        if outside := _OUTSIDE.get(name):
            _in_domain(context, outside(node))
        result = apply(name, node)
        return real(_in_range(context, result, node) if name in _MAY_OVERFLOW else result)


def _register_total(function: object, kernel: Callable[..., Node], arity: int) -> None:
    @primitive(function)
    def call(context: Context, *values: Value) -> Value:
        if len(values) != arity:
            context.fail(TypeError, f"expected {arity} arguments, got {len(values)}")
        result = kernel(*(as_float(context, value) for value in values))
        return real(result) if result.type is F64 else boolean(result)


def _register_rounding(name: str) -> None:
    @primitive(getattr(math, name))
    def call(context: Context, x: Value, /) -> Value:
        def rounded(number: Value) -> Value:
            if isinstance(number, Number) and number.kind.weak and number.kind.letter in "bi":
                return integer(number.node.cast(I64))
            if name == "trunc" and not (isinstance(number, Number) and number.dtype == F64.dtype):
                context.fail(TypeError, f"type {number.describe()} doesn't define __trunc__ method")
            return integer(float_to_int(context, apply(name, as_float(context, number))))

        return by_cases(context, [x], rounded)


for _name in (*_OUTSIDE, *_MAY_OVERFLOW):
    _register_unary(_name)
for _name in ("floor", "ceil", "trunc"):
    _register_rounding(_name)
for _function, _ufunc in {
    math.fabs: np.fabs, math.atan2: np.arctan2, math.copysign: np.copysign, math.degrees: np.degrees,
    math.radians: np.radians, math.isnan: np.isnan, math.isinf: np.isinf, math.isfinite: np.isfinite,
}.items():  # fmt: skip
    _register_total(_function, kernels.KERNELS[_ufunc], _ufunc.nin)


@primitive(math.log)
def log(context: Context, x: Value, base: Value = NONE, /) -> Value:
    def natural(value: Value) -> Node:
        node = as_float(context, value)
        _in_domain(context, node <= 0)
        return apply("log", node)

    if is_none(base):
        return real(natural(x))
    above, below = natural(x), natural(base)
    context.require(below.ne(0), ZeroDivisionError, "float division by zero")
    return real(above / below)


@primitive(math.pow)
def power(context: Context, x: Value, y: Value, /) -> Value:
    base, exponent = as_float(context, x), as_float(context, y)
    finite = kernels.is_finite(base) & kernels.is_finite(exponent)
    _in_domain(context, finite & ((base < 0) & apply("floor", exponent).ne(exponent) | base.eq(0) & (exponent < 0)))
    return real(_in_range(context, kernels.float_power(base, exponent), base, exponent))


@primitive(math.fmod)
def fmod(context: Context, x: Value, y: Value, /) -> Value:
    a, b = as_float(context, x), as_float(context, y)
    _in_domain(context, (kernels.is_infinite(a) | b.eq(0)) & a.eq(a) & b.eq(b))
    return real(apply("fmod", a, b))


@primitive(math.hypot)
def hypot(context: Context, *coordinates: Value) -> Value:
    first, *rest = [as_float(context, value) for value in coordinates] or [const(0, F64)]
    return real(reduce(lambda a, b: apply("hypot", a, b), rest, apply("abs", first)))


@composite(math.gcd)
def gcd(a: int, b: int, /) -> int:
    a, b = abs(operator.index(a)), abs(operator.index(b))
    while b != 0:
        a, b = b, a % b
    return a


@composite(math.factorial)
def factorial(n: int, /) -> int:
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    result = 1
    for k in range(n):
        result *= k + 1
    return result


@composite(math.isclose)
def isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    x, y = float(a), float(b)
    return x == y or (
        math.isfinite(x)
        and math.isfinite(y)
        and abs(x - y) <= max(float(rel_tol) * max(abs(x), abs(y)), float(abs_tol))
    )


def _as_complex(context: Context, value: Value) -> Parts:
    return as_element(context, value, PY_COMPLEX.dtype)


@primitive(cmath.exp)
def complex_exp(context: Context, z: Value, /) -> Value:
    x, y = _as_complex(context, z)
    _in_domain(context, kernels.is_infinite(y) & (x > -math.inf))
    return Number(PY_COMPLEX, tuple(_in_range(context, part, x, y) for part in complex_kernels.exp((x, y))))


@primitive(cmath.log)
def complex_log(context: Context, z: Value, /) -> Value:
    parts = _as_complex(context, z)
    _in_domain(context, complex_kernels.is_zero(parts))
    return Number(PY_COMPLEX, complex_kernels.log(parts))


@primitive(cmath.sqrt)
def complex_sqrt(context: Context, z: Value, /) -> Value:
    return Number(PY_COMPLEX, complex_kernels.sqrt(_as_complex(context, z)))


@primitive(cmath.phase)
def phase(context: Context, z: Value, /) -> Value:
    return real(apply("atan2", *_as_complex(context, z)[::-1]))
