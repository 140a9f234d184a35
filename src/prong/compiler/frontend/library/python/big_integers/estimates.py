"""Ball arithmetic on pairs of floats, for ints that are too large to hold, and for quotients.

Sums and products of floats are split exactly, and whatever a pair has no room for goes into the
error. So an estimate whose error is zero is the number itself. An answer is given only where the whole ball agrees.
"""

from collections.abc import Sequence
from fractions import Fraction

from prong.compiler.frontend.library.python.big_integers.words import exponent_of, power_of_two
from prong.compiler.frontend.values.big_integers import WORD, Estimate, Wide
from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.summation import two_sum
from prong.compiler.ir.types import F64, I64

_NOTHING: Node = const(0, F64)
_NEGLIGIBLE = 200  # a part this many bits below the rest joins the error, so that no product underflows
_MARGIN = 1 + 2.0**-40  # for the rounding of the error itself
_LEAST, _LEAST_NORMAL, _BEYOND = -1074, -1022, 1025  # exponents


def of_float(x: Node) -> Estimate:
    return _normalized([x], _NOTHING, ZERO)


def of_words(a: Wide) -> Estimate:
    if a.bounds[0] == a.bounds[1]:
        return _of_constant(a.bounds[0])
    terms = []
    for position, word in enumerate(a.words):
        is_signed = a.bounds[0] < 0 and position == len(a.words) - 1
        upper = apply("shr", word.cast(I64), const(32)) if is_signed else apply("shr", word, const(32, word.scalar))
        halves = word & (2**32 - 1), upper
        terms += [half.cast(I64).cast(F64) * 2.0 ** (WORD * position + 32 * k) for k, half in enumerate(halves)]
    return _normalized(terms[::-1], _NOTHING, ZERO)


def _of_constant(number: int) -> Estimate:
    exponent = max(abs(number).bit_length() - 1, 0)
    exact = Fraction(number, 2**exponent)
    low = float(exact - Fraction(high := float(exact)))
    left_out = abs(exact - Fraction(high) - Fraction(low))
    error = max(2 * float(left_out), 2.0**-_NEGLIGIBLE) if left_out else 0
    return _normalized([const(high, F64), const(low, F64)], const(error, F64), const(exponent))


def _normalized(terms: Sequence[Node], error: Node, exponent: Node) -> Estimate:
    """The sum of the terms, scaled to about 1."""
    high, low = terms[0], _NOTHING
    for term in terms[1:]:
        high, slip = _two_sum(high, term)
        low, lost = _two_sum(low, slip)
        error += _abs(lost)
    high, low = _two_sum(high, low)
    size = _abs(high) + error
    shift = select(size > 0, exponent_of(size).min(-_LEAST_NORMAL), ZERO)
    high, low, scaled_error = (part * power_of_two(-shift) for part in (high, low, error))
    floor = 2.0**-_NEGLIGIBLE
    is_inexact = (error > 0) | (_abs(low) < floor) & low.ne(0)
    high, low = (select(_abs(part) < floor, _NOTHING, part) for part in (high, low))
    error = select(is_inexact, scaled_error * _MARGIN + 2 * floor, _NOTHING)
    return Estimate(high, low, error, select(size > 0, exponent + shift, ZERO))


def _abs(x: Node) -> Node:
    return apply("abs", x)


def _two_sum(a: Node, b: Node) -> tuple[Node, Node]:
    if _NOTHING in (a, b):
        return b if a == _NOTHING else a, _NOTHING
    return two_sum(a, b)


def _partial_products(a: Node, b: Node) -> list[Node]:
    """Of halves of 26 bits. None is rounded, so it makes no difference if one is fused with a sum."""
    a1, b1 = (apply("reinterpret", (apply("reinterpret", x) + 2**26) & -(2**27)) for x in (a, b))
    a0, b0 = a - a1, b - b1
    return [a1 * b1, a1 * b0 + a0 * b1, a0 * b0]


def negative(a: Estimate) -> Estimate:
    return Estimate(-a.high, -a.low, a.error, a.exponent)


def chosen(condition: Node, a: Estimate, b: Estimate) -> Estimate:
    return Estimate(*(select(condition, *pair) for pair in zip(a.parts, b.parts, strict=True)))


def add(a: Estimate, b: Estimate) -> Estimate:
    exponent = select(_is_zero(a), b.exponent, select(_is_zero(b), a.exponent, a.exponent.max(b.exponent)))
    terms, error = [], []
    for x in (a, b):
        # A term that is further down is scaled as if it were not. It then ends up in the error, which it only widens.
        shift = (x.exponent - exponent).min(0).max(-3 * _NEGLIGIBLE)
        terms += [x.high * power_of_two(shift), x.low * power_of_two(shift)]
        error += [x.error * power_of_two(shift)]
    return _normalized([*terms[::2], *terms[1::2]], error[0] + error[1], exponent)


def _is_zero(a: Estimate) -> Node:
    return a.high.eq(0) & a.error.eq(0)


def subtract(a: Estimate, b: Estimate) -> Estimate:
    return add(a, negative(b))


def multiply(a: Estimate, b: Estimate) -> Estimate:
    pairs = [(x, y) for x, y in ((a.high, b.high), (a.high, b.low), (a.low, b.high)) if _NOTHING not in (x, y)]
    terms = [term for pair in pairs for term in _partial_products(*pair)] or [_NOTHING]
    error = _abs(a.low * b.low) + a.error * (_abs(b.high) + b.error) + b.error * _abs(a.high)
    return _normalized(terms, error, a.exponent + b.exponent)


def divide(a: Estimate, b: Estimate) -> Estimate:
    """Two digits of long division. The remainder gives the error, which is huge if `b` may be zero."""
    digits, rest = [], a
    for _ in range(2):
        digits.append(Estimate(rest.high / b.high, _NOTHING, _NOTHING, rest.exponent - b.exponent))
        rest = subtract(rest, multiply(digits[-1], b))
    least = (_abs(b.high) / _MARGIN - b.error).max(2.0**-_NEGLIGIBLE)
    error = Estimate(_NOTHING, _NOTHING, (_abs(rest.high) + rest.error) / least, rest.exponent - b.exponent)
    return add(add(*digits), error)


def has_known_sign(a: Estimate) -> Node:
    """It is then that of `high`."""
    return a.error.eq(0) | (_abs(a.high) > a.error * _MARGIN)


def rounded(a: Estimate) -> tuple[Node, Node]:
    """The nearest float, or infinity; and whether that is the nearest to everything in the ball."""
    reach = select(a.error > 0, 2 * a.error + _abs(a.low) * 2.0**-50, _NOTHING)
    is_certain = (a.high + (a.low + reach)).eq(a.high) & (a.high + (a.low - reach)).eq(a.high)
    exponent = a.exponent.max(_LEAST - 4).min(_BEYOND)
    # Below the normal floats `high` is rounded again, so `low` must break a tie.
    units = a.high * power_of_two(exponent.min(_LEAST_NORMAL) - _LEAST)
    is_tie = _abs(units - apply("rint", units)).eq(0.5)
    whole = select(is_tie & a.low.ne(0), units + apply("copysign", const(0.5, F64), a.low), apply("rint", units))
    is_subnormal, half = exponent < _LEAST_NORMAL, exponent // 2
    normal = a.high * power_of_two(half) * power_of_two(exponent - half)
    breaks_tie = ~(is_subnormal & is_tie) | a.error.eq(0) | (_abs(a.low) > reach)
    return select(is_subnormal, whole * 2.0**_LEAST, normal), is_certain & breaks_tie
