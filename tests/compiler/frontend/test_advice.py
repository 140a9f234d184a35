"""A refusal suggests only what means the same, and points at code that the user can change."""

import importlib
import math
import random
import statistics
import warnings

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import prong
from prong.errors.advice import CALL_IT_OUTSIDE, EQUIVALENTS, advice_for_subclass

rng = np.random.default_rng(0)
ROOT = rng.normal(size=(6, 6))
EXAMPLES = {
    "a": [np.array([-30.0, 2.5, -0.75, 2.5, 1e-9, 40.0])],
    "m": [ROOT @ ROOT.T + np.eye(6)],
    "x": [1e-3, 0.5, 3.25, 20.0, 170.5],
    "arrays": [(np.arange(3.0), np.ones(3))],
}


def refusal_of(function, *arguments):
    with pytest.raises(prong.CompileError) as refusal:
        prong.jit(function)(*arguments)
    return refusal.value


@pytest.mark.parametrize("equivalent", EQUIVALENTS, ids=lambda equivalent: equivalent.call)
def test_an_equivalent_is_suggested_compiles_and_has_the_value_of_the_original(equivalent):
    name, _, parameters = equivalent.call.removesuffix(")").partition("(")
    original = getattr(importlib.import_module(equivalent.module), name, None)
    if original is None:
        pytest.skip("this release does not have it")
    texts = [f"lambda {parameters}: {body}" for body in (equivalent.call, equivalent.expression)]
    refused_text, suggested_text = texts  # where Prong finds the source
    names = {"np": np, "math": math, name: original}
    refused, suggested = eval(refused_text, names), prong.jit(eval(suggested_text, names))
    first, *rest = parameters.split(", ")
    for example in EXAMPLES[first]:
        arguments = [example, *(EXAMPLES[parameter][0] for parameter in rest)]
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            want = np.sort(refused(*arguments)) if "sorted" in equivalent.proviso else refused(*arguments)
        np.testing.assert_allclose(suggested(*arguments), want, rtol=1e-12, strict=True)
    assert f"`{equivalent.expression}`" in refusal_of(refused, *arguments).fix


@pytest.mark.parametrize(
    ("function", "fix"),
    [
        (lambda a: np.ma.sum(a), CALL_IT_OUTSIDE),
        (lambda a: np.emath.sqrt(a), CALL_IT_OUTSIDE),
        (lambda a: np.char.count(a, a), CALL_IT_OUTSIDE),
        (lambda a: np.linalg.tensorsolve(a, a), CALL_IT_OUTSIDE),
        (lambda a: np.longdouble(a), CALL_IT_OUTSIDE),
        (lambda a: random.randbytes(3), "draw the numbers outside and pass them in"),
        (lambda a: math.gammaln(a[0]), None),
        (lambda a: np.expit(a), None),
        (lambda a: a.resize(3), None),
        (lambda a: a.cummsum(), "did you mean `cumsum`?"),
    ],
)
def test_a_function_with_a_similar_name_is_not_suggested(function, fix):
    assert refusal_of(function, np.ones(3)).fix == fix


def test_the_advice_for_an_array_subclass_keeps_its_meaning():
    assert "getmaskarray" in refusal_of(lambda a: a + 1, np.ma.masked_less(np.arange(3), 1)).fix
    assert "`@` in place of `*`" in advice_for_subclass(np.matrix)
    a = np.rec.fromarrays([np.arange(3.0)], names="x")
    plain = eval(advice_for_subclass(np.recarray).split("`")[1])
    assert prong.jit(lambda a: a["x"].sum())(plain) == a.x.sum()


def spread(a):
    return statistics.variance(a)


def root(a):
    return scipy.linalg.sqrtm(a)


def skew(a):
    return scipy.stats.skew(a)


@pytest.mark.parametrize(
    ("helper", "name"), [(spread, "statistics.variance"), (root, "scipy.linalg.sqrtm"), (skew, "scipy.stats.skew")]
)
def test_a_refusal_inside_another_package_leads_with_the_call(helper, name):
    def outer(a):
        return helper(a)

    lines = str(refusal_of(outer, np.eye(2))).splitlines()
    assert lines[:3] == [
        f"`{name}` is not supported in compiled code",
        f"  {__file__}, line {helper.__code__.co_firstlineno + 1}, in {helper.__name__}",
        f"      return {name}(a)",
    ]
    assert lines[4] == f"  called from {__file__}, line {outer.__code__.co_firstlineno + 1}, in outer"
    assert lines[5].startswith("  cause: ")
    assert lines[6:] == [f"  fix: {CALL_IT_OUTSIDE}"]
