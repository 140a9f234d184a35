"""Integer routines that are compiled, so that they wrap for NumPy's integers and are checked for Python's."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from prong.compiler.ir.statements import Failure

T = TypeVar("T")

NEGATIVE_POWER = Failure(ValueError, "Integers to negative integer powers are not allowed.")


def by_squaring(base: T, exponent: int, one: T, multiply: Callable[[T, T], T]) -> T:
    """`power`, unrolled at compile time for a constant exponent."""
    if exponent < 2:
        return base if exponent else one
    half = by_squaring(multiply(base, base), exponent // 2, one, multiply)
    return multiply(base, half) if exponent % 2 else half


def power(base: Any, exponent: Any, result: Any) -> Any:
    while exponent > 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent > 0:
            base *= base
    return result


def gcd(a: Any, b: Any) -> Any:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def lcm(a: Any, b: Any) -> Any:
    return abs(a) // gcd(a, b) * abs(b) if a != 0 else a


def is_among(number: Any, values: range) -> bool:
    """`number in values`, without a search."""
    if not values or values[0] == values[-1]:
        return bool(values) and bool(number == values[0])
    if not min(values[0], values[-1]) <= number <= max(values[0], values[-1]):
        return False
    return bool(number == int(number)) and (int(number) - values[0]) % (values[1] - values[0]) == 0


def modular_permutations(n: int, k: int, modulus: int) -> int:
    result = int(k <= n) % modulus
    for taken in range(k if k <= n else 0):
        result = result * (n - taken) % modulus
    return result


def modular_combinations(n: int, k: int, modulus: int) -> int:
    """The modulus may share factors with `k!`, so that is cancelled from the numerator before anything is reduced."""
    result, k = int(k <= n) % modulus, max(min(k, n - k), 0)
    factors = n - np.arange(k)
    for divisor in range(2, k + 1):
        rest, position = divisor, n % divisor
        while rest > 1:
            common = gcd(int(factors[position]), rest)
            factors[position] //= common
            rest, position = rest // common, (position + 1) % k
    for factor in factors:
        result = result * int(factor) % modulus
    return result


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    base %= modulus
    if exponent < 0:
        divisor, other, base, previous = base % abs(modulus), abs(modulus), 1, 0
        while other != 0:
            quotient = divisor // other
            divisor, other, base, previous = other, divisor % other, previous, base - quotient * previous
        if divisor != 1:
            raise ValueError("base is not invertible for the given modulus")
        exponent = -exponent
    result = 1 % modulus
    while exponent > 0:
        if exponent & 1:
            result = result * base % modulus
        exponent >>= 1
        base = base * base % modulus
    return result
