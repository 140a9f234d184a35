"""`np.polynomial` agrees with NumPy. Each line runs on one family, or with `PRONG_SAMPLES=all` on all of them."""

import numpy as np
import pytest

import prong
from compiler.frontend.library.by_name import EXHAUSTIVE, check

pytestmark = pytest.mark.filterwarnings("ignore")

FAMILIES = {"leg": "legendre", "cheb": "chebyshev", "lag": "laguerre", "herm": "hermite", "herme": "hermite_e"}
FAMILIES["poly"] = "polynomial"
LINES = [
    "@val(x, c), @val(0.5, c), @val([[1, 2]], [1, 2, 3]), @vander(x, n), @vander(2, 2)",
    "@der(c), @der(c, n, 0.5)",
    "@int(c), @int(c, 2, [1], -1, 2), @int([0])",
    "@fit(x, y, n)",
    "@fit(x, np.stack((y, x), 1), 2, w=x * x + 1, full=True)",
    "@gauss(n), @gauss(n * 20)",
]


def inputs(points, terms, dtype="f8", n=3):
    rng = np.random.default_rng(terms)
    x, y, c = (rng.uniform(-2, 2, size).astype(dtype) for size in (points, points, terms))
    return {"x": x, "y": y * (1 + 1j) if dtype[0] == "c" else y, "c": c, "n": n}


@pytest.mark.parametrize(("number", "line"), list(enumerate(LINES)))
def test_it_agrees(number, line):
    for prefix in FAMILIES if EXHAUSTIVE else [list(FAMILIES)[number % 5]]:
        if prefix + line != "poly" + LINES[-1]:
            given = [inputs(1100, 6), *[inputs(30, 2), inputs(40, 1), inputs(30, 6, n=-1)] * EXHAUSTIVE]
            if EXHAUSTIVE and prefix in ("leg", "poly"):
                given += [inputs(30, 5, dtype) for dtype in ("f4", "c16", "i8")]
            check(line.replace("@", prefix), f"numpy.polynomial.{FAMILIES[prefix]}", *given)


@pytest.mark.parametrize("prefix", FAMILIES)
def test_the_recurrences_of_each_family(prefix):
    check(f"{prefix}val(x, c), {prefix}der(c)", f"numpy.polynomial.{FAMILIES[prefix]}", inputs(9, 7))


def fit(x, y):
    return np.polyfit(x, y, 3, full=True)


def test_a_tall_fit_is_as_accurate_whatever_the_data():
    compiled, x = prong.jit(fit), np.linspace(1, 2, 2049)
    y = np.sin(5 * x)
    few_points = np.repeat([1.0, 2.0, 4.0], 683)
    for given in [(x, y), (x + 30, y), (x, y * 1e-170), (x * 1e30, y), (x, y * 0), (few_points, y), (x * (x > 1.5), y)]:
        for found, wanted in zip(compiled(*given), fit(*given), strict=True):
            np.testing.assert_allclose(found, wanted, 1e-7, 1e-14 * np.max(wanted, initial=0), strict=True)
    with pytest.raises(np.linalg.LinAlgError):
        compiled(np.where(x > 1.9, np.nan, x), y)


def test_roots():
    cases = [[1, -3, 2], [1, 0, 1], [0, 2, -1, 0], [0, 0, 0], [0, 3, 0, 0], [1, np.nan, 1]]
    check("np.roots(p)", "numpy.polynomial", *({"p": np.array(p, float)} for p in cases))
