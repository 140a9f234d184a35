"""`scipy.special`. Its ufuncs give SciPy's bits. `PRONG_SAMPLES=all` tries every loop of every one."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy import special

import prong
from compiler.frontend.library.table import function_of
from compiler.frontend.library.test_table import EXHAUSTIVE, SEED
from prong.compiler.ir.interpreter import interpret
from prong.compiler.ir.parser import ParseError, parse_function
from support import agrees, layouts, small_grains

RNG = np.random.default_rng(0)
UFUNCS = sorted({ufunc.__name__ for ufunc in vars(special).values() if isinstance(ufunc, np.ufunc)})
X = RNG.uniform(0.1, 4, 37)


def operands_for(name, types):
    """SciPy itself crashes or hangs on some orders, so the spheroidal functions get sensible ones."""
    if name.startswith(("obl_", "pro_")):
        return [
            np.full(11, x, letter) for x, letter in zip((1, 2, 1.5, 0.5, 0.5), types.partition("->")[0], strict=False)
        ]
    makers = {"i": lambda: RNG.integers(1, 4, 11), "f": lambda: RNG.choice([0.25, 0.5, 1, 2, 3], 11)}
    makers["c"] = lambda: makers["f"]() + 0.5j
    return [makers[np.dtype(letter).kind]().astype(letter) for letter in types.partition("->")[0]]


@pytest.mark.parametrize("name", UFUNCS if EXHAUSTIVE else random.Random(SEED).sample(UFUNCS, 4))
def test_ufuncs(name):
    ufunc = getattr(special, name)
    loops = [types for types in ufunc.types if "g" not in types]
    if not name.startswith("eval_") and any("l" in types for types in loops):
        loops = [types for types in loops if "l" in types]
    if name.startswith(("obl_", "pro_")):  # in single precision, SciPy may never return
        loops = [types for types in loops if "f" not in types]
    for types in loops if EXHAUSTIVE else [random.Random(SEED).choice(loops)]:
        names = [f"x{k}" for k in range(ufunc.nin)]
        agrees(function_of([f"f({', '.join(names)})"], ["f", *names]), ufunc, *operands_for(name, types))


def mixed_operands(a, k, x):
    return (
        special.jv(k[:, None], a.T),
        special.eval_legendre(3, a),
        special.gammaln(k),
        special.xlogy(x, a),
        special.expit([1, 2]),
        special.gamma(x),
        special.psi(3),
        special.wofz(a * 1j),
        special.airy(a.T),
        special.sici(x + 1j),
    )


def test_types_broadcasting_and_layouts():
    arguments = RNG.random((19, 3), np.float32), np.arange(3, dtype=np.int8), 0.5
    with small_grains():
        assert layouts(agrees(mixed_operands, *arguments)(*arguments)) == layouts(mixed_operands(*arguments))


def into(a, b, c):
    special.fresnel(a, out=(a, None))
    return special.ndtr(a[::-1], a), special.sici(a, b, c), special.erfinv(b[b < 1]).max(initial=0)


def test_outputs():
    agrees(into, X, np.zeros(37), np.zeros(37, np.float32))


def test_where():
    """Not against SciPy's own, which in 1.17 writes to the wrong places."""
    masked = prong.jit(lambda a: special.erf(a, out=np.zeros_like(a), where=a > 2))
    np.testing.assert_equal(masked(X), np.where(X > 2, special.erf(X), 0))


def guarded(orders, x):
    result = np.zeros(len(x))
    for _ in range(20):
        for i in range(len(x)):
            if orders[i] < 100:
                result[i] += special.eval_legendre(orders[i], x[i])
    return result


def test_operands_that_the_program_avoids_never_reach_scipy():
    agrees(guarded, np.tile([3, 2**60, 5], 400), RNG.random(1200))


def likelihoods(rates, counts):
    best = -np.inf
    for rate in rates:
        if rate > 0:
            best = max(best, np.sum(counts * np.log(rate) - rate - special.gammaln(counts + 1)))
    return best


def test_an_invariant_call_leaves_the_loop():
    arguments = RNG.normal(size=5000), RNG.poisson(5, 60)
    assert "tabulate" in agrees(likelihoods, *arguments, rounding=True).explain(*arguments).schedule


def test_a_lack_of_memory_raises_as_in_scipy():
    agrees(lambda v: special.pbdv(v, 1.0), np.array([1.0, np.nan]))
    agrees(lambda v: special.pbdv(v, 1.0), np.array([1.0, 1e300]))


def test_another_error_state_is_left_to_scipy():
    def pole(x):
        return special.gammaln(x)

    compiled = prong.jit(pole, strict=False)
    assert compiled(0.0) == compiled(0.0) == np.inf
    with special.errstate(singular="raise"), pytest.raises(special.SpecialFunctionError):
        compiled(0.0)


def test_refusals():
    with pytest.raises(prong.CompileError, match="only `outer`"):
        prong.jit(lambda x: special.xlogy.reduce(x))(X)
    with pytest.raises(prong.CompileError, match="in place of an integer"):
        prong.jit(lambda x: special.kn(2.5, x))(X)


def test_the_operation_is_checked_and_interpreted():
    text = prong.jit(lambda x: special.sici(x)).ir(0.5, after="simplify")
    assert tuple(interpret(parse_function(text), [0.5], None)) == special.sici(0.5)
    for old, new in (("d->dd", "f->ff"), ("scipy.special._ufuncs", "os")):
        with pytest.raises(ParseError):
            parse_function(text.replace(old, new))


def sums(a, b):
    return (
        special.logsumexp(a),
        special.logsumexp(a, 1, return_sign=True),
        special.logsumexp(a, -1, b, keepdims=True),
        special.logsumexp(a, 1, b, return_sign=True),
        special.softmax(a, 1),
        special.log_softmax(a, axis=0),
    )


def test_sums_of_exponentials():
    a, b = RNG.normal(size=(2, 7, 3)) * [[[400]], [[1]]]
    a[:5] = [[-np.inf] * 3, [np.inf, 1, 2], [np.nan, 1, 2], [5, 5, 1], [0, -50, -60]]
    b[1], b[3] = [0, 1, 1], [1, -1, 1]
    with np.errstate(all="ignore"):
        agrees(sums, a, b, rounding=True)


def counting(n, x):
    return (
        special.comb(n, 2),
        special.comb(5, n[0]),
        special.comb(n, n[::-1], repetition=True),
        special.factorial(n),
        special.factorial(x[0]),
        special.zeta(x),
        special.zeta(2, x),
        special.polygamma(n, x),
        special.spherical_jn(n, x),
        special.spherical_yn(2, x[0], derivative=True),
    )


def test_the_other_functions():
    agrees(counting, np.arange(-1, 6), np.array([-2.5, -1, -0.5, 0, 1.5, np.nan, 200]))


FROM_THE_CACHE = """
import sys, numpy as np, prong, scipy.fft
from scipy.special import gammaln, logsumexp, pbdv
def f(a): return logsumexp(gammaln(a)) + scipy.fft.rfft(a)[0].real + np.fft.fft(a)[0].real + pbdv(1, a[0])[0]
compiled, a = prong.jit(f, strict=True, cache=True), np.arange(1.0, 9)
assert np.allclose([compiled(a), compiled(a)], f(a))
print("prong.compiler" in sys.modules)
"""


def test_a_cache_hit_finds_the_loops_without_the_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(FROM_THE_CACHE)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PRONG_")}
    environment["PRONG_CACHE_DIR"] = str(tmp_path / "cache")
    for output in ("True", "False"):
        done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, check=False)
        assert done.stdout.strip() == output, done.stderr
