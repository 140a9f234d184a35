"""The builtins and the functions of `math` that take or give ints beyond 64 bits."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from prong.compiler.frontend.library.python.big_integers import operations
from prong.compiler.frontend.library.python.big_integers.evaluation import big, is_large
from prong.compiler.frontend.library.python.big_integers.narrowing import narrow
from prong.compiler.frontend.library.python.big_integers.operations import is_int, operate
from prong.compiler.frontend.library.python.python_numbers import OPERATORS
from prong.compiler.frontend.values.big_integers import BigInt
from prong.compiler.frontend.values.constants import integer, lift, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index, is_huge_int, truth

_OPERATORS: dict[object, np.ufunc] = {f: ufunc for ufunc, f in OPERATORS.items()} | {abs: np.absolute, pow: np.power}
_IDENTITIES = (int, round, operator.index, math.floor, math.ceil, math.trunc)
_OF_INTS = ("comb", "factorial", "gcd", "isqrt", "lcm", "ldexp", "perm", "prod", "fsum", "sumprod", "dist")
_OF_FLOATS = {float, complex, *(f for name, f in vars(math).items() if callable(f) and name not in _OF_INTS)}
_SCALAR_TYPES = (np.uint64, np.float64, np.float32, np.complex128, np.complex64)
_LARGEST_FOLDED = 10_000


def call(context: Context, target: object, arguments: Sequence[Value]) -> Value | None:
    """The result of a registered function, or None if its arguments should be narrowed for its usual version."""
    first, has_big = arguments[0] if arguments else None, any(isinstance(x, BigInt) for x in arguments)
    if target in (math.factorial, math.perm, math.comb):
        return _counted(context, target, [narrow(context, argument) for argument in arguments])
    if target in (int, operator.index, np.ndarray.item) and len(arguments) == 1 and _is_uint64(first):
        assert isinstance(first, Number)
        return operations.of_numpy(first)
    ufunc = _OPERATORS.get(target)
    if ufunc is not None and len(arguments) == ufunc.nin and (has_big or all(map(is_int, arguments))):
        return operate(context, ufunc, *arguments)
    if target is pow and len(arguments) == 3 and all(map(is_int, arguments)) and has_big:
        base = operate(context, np.remainder, arguments[0], arguments[2]) if is_large(arguments[0]) else arguments[0]
        return context.call(Static(pow), [narrow(context, x) for x in (base, *arguments[1:])], {})
    if target is divmod and len(arguments) == 2 and all(map(is_int, arguments)):
        a, b = (big(context, argument) for argument in arguments)
        if has_big or is_huge_int(arguments[0]) != is_huge_int(arguments[1]):
            return StaticTuple((operations.floor_quotient(context, a, b), operations.remainder(context, a, b)))
    if not has_big:
        return None
    if target in (min, max) and len(arguments) == 2 and any(map(is_large, arguments)):
        wins = operate(context, np.less if target is min else np.greater, *arguments[::-1])
        return choose(context, truth(context, wins), lambda: arguments[1], lambda: arguments[0])
    if isinstance(first, BigInt) and len(arguments) == 1:
        if target in _IDENTITIES:
            return first
        if target is bool:
            return operate(context, np.not_equal, first, integer(0))
        if target in _SCALAR_TYPES:
            return context.call(Static(target), [operations.converted(context, first, np.dtype(target))], {})
    if target in _OF_FLOATS:
        floats = [
            real(operations.to_float(context, x)) if isinstance(x, BigInt) else narrow(context, x) for x in arguments
        ]
        return context.call(Static(target), floats, {})
    return None


def _is_uint64(value: Value | None) -> bool:
    return isinstance(value, Number) and value.dtype == np.uint64 and value.constant is None


def _counted(context: Context, function: object, arguments: Sequence[Value]) -> Value | None:
    """A factorial is the number of permutations of all the items."""
    are_ints = all(isinstance(x, Number) and x.kind.letter in "iu" for x in arguments)
    if not are_ints or len(arguments) != (1 if function is math.factorial else 2):
        return None
    n, k = as_index(context, arguments[0]), as_index(context, arguments[-1])
    negative = "factorial() not defined for negative values" if k is n else "n and k must be non-negative integers"
    context.require((n >= 0) & (k >= 0), ValueError, negative)
    op, constants = "comb" if function is math.comb else "perm", [integer(x).constant for x in (n, k)]
    if None not in constants and constants[1] <= _LARGEST_FOLDED:
        return lift(getattr(math, op)(*constants))
    return operations.formula(context, op, big(context, integer(n)), big(context, integer(k)))
