"""The classes of `np.polynomial` and `np.poly1d` agree with NumPy's, and cannot leave compiled code."""

from types import SimpleNamespace

import numpy as np
import pytest

import prong
from compiler.frontend.library.by_name import check


def inputs(terms):
    rng = np.random.default_rng(terms)
    return {"x": rng.uniform(1, 4, 12), "y": rng.random(12), "c": rng.uniform(-2, 2, terms)}


@pytest.mark.parametrize(
    "line",
    [
        "(p := Chebyshev.fit(x, y, 3)).convert().coef, p.domain, p(x), p.degree()",
        "(p := Laguerre(c, [0, 3])).roots(), p.deriv()(0.5), p.integ(1, [2], 1).coef",
        "np.poly1d(c)(x), np.poly1d([0, 1, 2])(3)",
    ],
)
def test_it_agrees(line):
    check(line, "numpy.polynomial", inputs(5), inputs(2))


def leave(c, model):
    model.curve = np.polynomial.Polynomial(c)


@pytest.mark.parametrize(
    "function",
    [
        leave,
        lambda c, _: np.polynomial.Polynomial(c),
        lambda c, _: c * np.polynomial.Polynomial(c),
        lambda c, _: np.polynomial.Polynomial(c).trim().coef,
        lambda c, _: len(np.poly1d(c)),
    ],
)
def test_any_other_use_is_refused(function):
    with pytest.raises(prong.CompileError, match="that is made in compiled code"):
        prong.jit(function, strict=True)(np.ones(3), SimpleNamespace(curve=None))
