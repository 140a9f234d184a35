"""`scipy.linalg` agrees with SciPy. Each line runs on one dtype and size, or with `PRONG_SAMPLES=all` on all."""

import subprocess
import sys

import numpy as np
import pytest

import prong
from compiler.frontend.library.by_name import EXHAUSTIVE, check, compiled_pair

linalg = pytest.importorskip("scipy.linalg")
pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = ["f8", "c16", "f4", "i8", "c8"]
LINES = [
    "solve(a, b)",
    "solve(np.triu(p), b, assume_a='pos')",
    "inv(a)",
    "det(a), det(np.stack((a, p)))",
    "cholesky(p), cho_factor(p + np.triu(a, 1), lower=True)",
    "cho_solve(cho_factor(p), b)",
    "f = lu_factor(a); f, lu_solve(f, v), lu_solve(f, b, trans=2)",
    "lu(tall)",
    "solve_triangular(a, b), solve_triangular(a.T, v, 'C', True, True)",
    "solve_banded((1, 1), ab[1:], v), solve_banded((1, 2), ab[::-1], b)",
    "solveh_banded(ab[1:3], b), solveh_banded(ab[:3], v), solveh_banded(ab[2:], v, lower=True)",
    "lstsq(tall, tall[:, 0] ** 2), lstsq(tall.T, b)",
    "pinv(tall, return_rank=True)",
    "norm(v), norm(a), norm(a, 1), norm(b, axis=0), norm(v, np.inf)",
    "eigh(p), eigvalsh(p, lower=False, subset_by_index=(0, 1))",
    "eigh(a, p)",
    "d, e = v.real * 1.0, a[0, 1:].real * 1.0; eigvalsh_tridiagonal(d, e), eigh_tridiagonal(d, e, False, 'i', (0, 1))",
    "svd(tall), svdvals(a)",
    "qr(tall)",
    "solve_toeplitz(p[0], v), solve_toeplitz((p[:, 0], a[0]), b), hankel(v), hankel(v, b[0])",
    "toeplitz(v), toeplitz(v, b[0]), circulant(v), block_diag(a, v, 2)",
]
RARER = [
    "eigvals(a), eig(a.astype(np.result_type(a, float))), eig(p.real.astype(float))",
    "null_space(tall.T), orth(tall)",
    "solve(np.tril(a), v), solve(band, v, transposed=a.dtype.kind != 'c')",
    "solve(a, v, assume_a='sym', lower=True), solve(p, b, assume_a='her')",
    "lu(a[::-1]), lu(tall, permute_l=True), lu(tall.T, p_indices=True)",
    "svd(tall.T, False), qr(tall, mode='economic'), qr(tall.T, mode='r')",
    "expm(a / 4)",
]
LINES += RARER if EXHAUSTIVE else []
if hasattr(linalg.lapack, "dstevd"):
    LINES.append("eigh_tridiagonal(v.real * 1.0, a[0, 1:].real * 1.0)")


def inputs(n, dtype="f8"):
    rng = np.random.default_rng(n)

    def draw(*shape):
        real, imaginary = rng.uniform(-3, 3, (2, *shape))
        return (real + 1j * imaginary if dtype[0] == "c" else real).astype(dtype)

    a, ab, identity = draw(n, n), draw(4, n), np.eye(n, dtype=dtype)
    ab[2] = 20
    p, a = a @ a.conj().T + 9 * identity, a + 9 * identity
    band = np.triu(np.tril(a, 1), -1)
    return {"a": a, "p": p, "band": band, "ab": ab, "tall": draw(n + 2, n), "b": draw(n, 3), "v": draw(n)}


@pytest.mark.parametrize(("number", "line"), list(enumerate(LINES)))
def test_it_agrees(number, line):
    for dtype in DTYPES if EXHAUSTIVE else [DTYPES[number // 3 % 5] if number % 3 == 2 else "f8"]:
        check(
            line,
            "scipy.linalg",
            *(inputs(n, dtype) for n in ((3, 9, 6, 40) if EXHAUSTIVE else [3 if number < 7 and dtype == "f8" else 9])),
        )


@pytest.mark.parametrize("line", LINES if EXHAUSTIVE else [LINES[5]])
def test_errors_agree(line):
    given = inputs(3)
    spoilt = [{name: np.full_like(x, value) for name, x in given.items()} for value in (0, np.nan)]
    check(line, "scipy.linalg", *spoilt, *[{**given, "a": given["tall"], "b": given["tall"]}] * EXHAUSTIVE)


def test_sizes_and_triangles_may_change_in_a_loop():
    def total(p, v):
        result = 0.0
        for k in range(1, len(p)):
            result += linalg.cho_solve(linalg.cho_factor(p[:k, :k], k % 2 == 0), v[:k]).sum()
        return result

    given = inputs(9)
    assert prong.jit(total)(given["p"], given["v"]) == pytest.approx(total(given["p"], given["v"]), rel=1e-12)


def test_the_exponential_of_hard_matrices():
    decay = np.array([[-1e6, 0, 0], [1e6, -1e-3, 0], [0, 1e-3, -1e-3]])
    hump = np.array([[1, 1e8, 0], [0, -1, 0], [1e-9, 0, 0.5]])
    turn = np.array([[0, 50.0, 0], [-50, 0, 1], [0, -1, 0]])
    check("expm(a)", "scipy.linalg", *({"a": a} for a in (decay, decay.T.copy(), hump, turn, turn / 99, np.eye(3))))


def test_a_length_neither_overflows_nor_underflows():
    compiled = prong.jit(lambda v: linalg.norm(v))
    for scale in (1e-200, 1e200, 0.0):
        assert compiled(np.array([3.0, 4.0]) * scale) == pytest.approx(5 * scale, rel=1e-15, abs=0)


@pytest.mark.parametrize("line", ["solve(a, b, overwrite_b=True)", "inv(a > 0)", "cholesky(p[None])"])
def test_what_might_differ_is_refused(line):
    _, compiled, names = compiled_pair(line, given := inputs(3), "scipy.linalg")
    with pytest.raises(prong.CompileError):
        compiled(*(given[name] for name in names))


def test_the_library_imports_nothing_optional():
    program = "import sys, prong.compiler.pipeline; assert not {'scipy', 'numpy.polynomial'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
