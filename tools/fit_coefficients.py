"""Write `src/prong/compiler/ir/elementary/coefficients.py`: `python tools/fit_coefficients.py`.

A polynomial is a weighted least-squares fit at Chebyshev points, which is nearly minimax. Its coefficients are
rounded one at a time, from the first, and the rest are fitted again to make up for each. It gets the fewest terms that
keep its share of the function's error within a given part of the last place.
"""

import textwrap
from pathlib import Path

import mpmath as mp

mp.mp.prec = 320
TARGET = Path(__file__).parent.parent / "src/prong/compiler/ir/elementary/coefficients.py"
HEADER = '''"""Constants, and polynomials from the constant term up. `tools/fit_coefficients.py` writes this file."""

from prong.compiler.ir.types import F32, F64

# fmt: off
'''
DIGITS = {"F32": 24, "F64": 53}
POINTS = 120


def rounded(x, digits):
    with mp.workprec(digits):
        return +x


def in_parts(x, *digits):
    """Floats of so many digits whose sum is nearly `x`."""
    parts = []
    for count in digits:
        parts.append(rounded(x - sum(parts), count))
    return parts


def fit(function, weight, low, high, digits, ulp):
    """`weight` turns an error of the polynomial into a relative error of the result."""
    xs = [(low + high) / 2 + (high - low) / 2 * mp.cospi((k + mp.mpf(0.5)) / POINTS) for k in range(POINTS)]
    ys, weights = [function(x) for x in xs], [abs(weight(x)) for x in xs]
    moments = [mp.fdot((w * w, x**k) for x, w in zip(xs, weights, strict=True)) for k in range(64)]
    targets = [mp.fdot((w * w * y, x**k) for x, y, w in zip(xs, ys, weights, strict=True)) for k in range(32)]

    def completed(known, count):
        free = range(len(known), count)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        return [*known, *mp.lu_solve(gram, [targets[i] - mp.fdot(known, moments[i : i + len(known)]) for i in free])]

    def is_enough(terms):
        errors = (w * abs(mp.polyval(terms[::-1], x) - y) for x, y, w in zip(xs, ys, weights, strict=True))
        return max(errors) <= ulp * 2.0**-digits

    count = next(count for count in range(2, 32) if is_enough(completed([], count)))
    terms = []
    while len(terms) < count:
        terms.append(rounded(completed(terms, count)[len(terms)], digits))
    return terms


def odd_series(function, largest, digits, ulp):
    """P, where function(x) = x + x**3 * P(x**2)."""
    return fit(lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, 0, largest**2, digits, ulp)


def constants(digits):
    yield "LN2", "log(2)", in_parts(mp.ln2, digits, digits)
    short = mp.floor(mp.ldexp(mp.ln2, digits * 3 // 4 - 2)) / 2 ** (digits * 3 // 4 - 2)
    what = "log(2): a part whose product with any exponent is exact, and the rest, which is positive"
    yield "SHORT_LN2", what, [short, rounded(mp.ln2 - short, digits)]
    yield "LOG2_E", "1 / log(2)", in_parts(1 / mp.ln2, digits, digits)
    yield "LOG10_E", "1 / log(10)", in_parts(1 / mp.ln10, digits, digits)
    yield "TWELFTH", "1 / 12", in_parts(mp.mpf(1) / 12, digits, digits)
    yield "HALF_PI", "pi / 2", in_parts(mp.pi / 2, digits, digits, digits)
    what = "pi / 4: a part whose first multiples are exact, and the rest"
    yield "SHORT_QUARTER_PI", what, in_parts(mp.pi / 4, digits - 2, digits)
    yield "ROOT_PI", "sqrt(pi)", in_parts(mp.sqrt(mp.pi), digits, digits)


def exponentials(digits):
    edge, half = mp.ln2 / 2 * 1.0001, mp.mpf(0.5)
    terms = fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), -edge, edge, digits, 0.1)
    yield "EXP", "exp(r) = 1 + r + r**2 * P(r)", terms
    terms = fit(lambda r: (2**r - 1 - r * mp.ln2) / r**2, lambda r: r**2 / 2**r, -half, half, digits, 0.1)
    yield "EXP2", "2**r = 1 + r * log(2) + r**2 * P(r)", terms
    terms = fit(lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3, lambda r: r**2, -edge, edge, digits, 0.03)
    yield "EXPM1", "exp(r) = 1 + r + r**2 / 2 + r**3 * P(r)", terms


def logarithms(digits):
    def log(t):
        return 2 * mp.atanh(t / 2)

    def after_cube(z):
        return (log(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 12) / z**2

    edge = 2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    yield "LOG", "2 * atanh(t / 2) = t + t**3 * P(t**2)", odd_series(log, edge, digits, 0.03)
    largest_exponent = {24: 104, 53: 745}[digits]  # `pow` multiplies the error by as much
    terms = fit(after_cube, lambda z: z**2, 0, edge**2, digits, 0.1 / largest_exponent)
    yield "PRECISE_LOG", "2 * atanh(t / 2) = t + t**3 / 12 + t**5 * P(t**2)", terms
    ulp = 2.0 ** (digits - (digits + 6) / 3)
    terms = fit(lambda f: mp.cbrt(1 + f), lambda f: 1 / mp.cbrt(1 + f), mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, digits, ulp)
    yield "CBRT", "cbrt(1 + f), to a third of the digits", terms


def angles(digits):
    edge, half = mp.pi / 4 * 1.005, mp.mpf(0.5)
    yield "SIN", "sin(r) = r + r**3 * P(r**2)", odd_series(mp.sin, edge, digits, 0.1)
    terms = fit(lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2, lambda z: z**2, 0, edge**2, digits, 0.03)
    yield "COS", "cos(r) = 1 - r**2 / 2 + r**4 * P(r**2)", terms
    yield "ATAN", "atan(t) = t + t**3 * P(t**2)", odd_series(mp.atan, half, digits, 0.05)
    yield "ASIN", "asin(s) = s + s**3 * P(s**2)", odd_series(mp.asin, half, digits, 0.05)


def error_functions(digits):
    vanishing = mp.mpf({24: 10.125, 53: 27.25}[digits])
    b, c, k = map(mp.mpf, (1.5625, 0.875, {24: 2, 53: 3}[digits]))

    def argument(t):
        return k * (1 + t) / (1 - t)

    def rest(t):
        x = argument(t)
        return mp.erfc(x) * mp.exp(x * x) * mp.sqrt(mp.pi) * (x * (x + b) + c) - x - b

    yield "ERFC_LARGEST", "where erfc rounds to 0", [vanishing]
    yield "ERFC_SHAPE", "b, c and k of `error_function.py`", [b, c, k]
    terms = fit(rest, lambda t: 1 / (argument(t) + b), -1, (vanishing - k) / (vanishing + k), digits, 0.05)
    yield "ERFC", "R of `error_function.py`", terms


def gammas(digits):
    def over_u(u):
        return mp.loggamma(2 + u) / u

    def stirling(z):
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1) - constant)

    half, constant = mp.mpf(0.5), (mp.log(2 * mp.pi) - 1) / 2
    leading = [mp.taylor(lambda u: mp.loggamma(2 + u), 0, 3)[power] for power in (1, 2, 3)]
    highs, lows = zip(*(in_parts(term, digits, digits) for term in leading), strict=True)
    rest = fit(
        lambda u: (over_u(u) - mp.polyval(leading[::-1], u)) / u**3, lambda u: 4 * u**3, -half, half, digits, 0.05
    )
    yield "LGAMMA", "lgamma(2 + u) = u * P(u)", [*highs, *rest]
    yield "LGAMMA_LOWS", "what rounding took from its first coefficients", lows
    yield "STIRLING_CONSTANT", "(log(2 * pi) - 1) / 2", in_parts(constant, digits, digits)
    yield "STIRLING", "P of `gamma.py`", fit(stirling, mp.sqrt, 0, 1 / mp.mpf(7.5) ** 2, digits, 0.02)


def main():
    text = HEADER
    for family in (constants, exponentials, logarithms, angles, error_functions, gammas):
        for rows in zip(*map(family, DIGITS.values()), strict=True):
            name, what, _ = rows[0]
            text += f"\n# {what}\n{name} = {{\n"
            for type_, (_, _, terms) in zip(DIGITS, rows, strict=True):
                line = f"{type_}: {tuple(map(float, terms))},"
                text += textwrap.fill(line, 120, initial_indent=" " * 4, subsequent_indent=" " * 10) + "\n"
            text += "}\n"
    TARGET.write_text(text)


if __name__ == "__main__":
    main()
