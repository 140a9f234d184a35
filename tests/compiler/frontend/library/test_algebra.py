"""What the samples of linear algebra do not reach: large and tiny matrices, threads, bad values and errors."""

import numpy as np
import pytest
from numpy import linalg

import prong
from compiler.frontend.library.table import function_of
from conformance.oracle import difference, outcome
from prong.compiler.analysis.cost import grain_of
from prong.compiler.analysis.ranges import Facts
from prong.compiler.frontend.library.linalg.panels import STRIP
from prong.compiler.ir import fold
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import const, value_of
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.types import I64
from support import agrees, threads

LARGE = 2 * STRIP + 11


def random(*shape, dtype=float):
    values = np.random.default_rng(sum(shape)).normal(size=(2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def check_each(function, cases, **options):
    """One compiled function for all the cases, so that each kind of argument is compiled once."""
    compiled = prong.jit(function, **options)
    for case in cases:
        arguments = case if isinstance(case, tuple) else (case,)
        want, error = outcome(function, arguments)
        if error:
            with pytest.raises(type(error)):
                compiled(*arguments)
        else:
            assert not difference(want, compiled(*arguments), rounding=True)


def by_panels(a, b):
    return (
        linalg.solve(a, b),
        linalg.slogdet(a),
        linalg.cholesky(a + 4 * len(a) * np.eye(len(a))),
    )


@pytest.mark.parametrize("dtype", [float, complex])
def test_panels_agree_with_lapack_on_any_number_of_threads(dtype):
    arguments = [random(*shape, dtype=dtype) for shape in ((LARGE, LARGE), (LARGE, STRIP + 1))]
    with threads(1):
        compiled = agrees(by_panels, *arguments, rounding=True)
        alone = compiled(*arguments)
    with threads(3):
        np.testing.assert_equal(compiled(*arguments), alone)


def eigenproblems(a):
    return linalg.eig(a), linalg.eigvals(a), linalg.eigh(a), linalg.eigh(a, "U"), linalg.eigvalsh(a, "U")


def singular_values(a):
    return linalg.svd(a), linalg.svd(a, full_matrices=False), linalg.svdvals(a)


def orthogonal_factors(a):
    return linalg.qr(a), linalg.qr(a, "complete"), linalg.qr(a, "r"), linalg.qr(a, "raw")


def fitted(a):
    return linalg.lstsq(a, a[:, :3] + 1)


@pytest.mark.parametrize(
    ("function", "dtype", "shapes"),
    [
        (eigenproblems, float, [(2, 150, 150), (40, 20, 20)]),
        (eigenproblems, np.complex64, [(50, 50)]),
        (singular_values, float, [(2, 130, 100), (40, 17, 30)]),
        (singular_values, complex, [(30, 50)]),
        (orthogonal_factors, float, [(130, 100), (17, 30)]),
        (orthogonal_factors, complex, [(40, 30, 17)]),
        (fitted, float, [(130, 100), (17, 30)]),
        (fitted, np.complex64, [(30, 17)]),
    ],
)
def test_where_lapack_may_choose_the_bits_are_numpys(function, dtype, shapes):
    """In a deficient matrix, rounding alone decides most of the vectors."""
    compiled = prong.jit(function)
    for shape in shapes:
        a = random(*shape, dtype=dtype)
        for case in (a, a[..., :5] @ a[..., :5, :]):
            with threads(3):
                np.testing.assert_equal(compiled(case), function(case))


def traces(a):
    result = np.empty(len(a))
    for k in range(len(a)):
        result[k] = linalg.eigvalsh(a[k]).sum()
    return result


@pytest.mark.parametrize(("n", "is_shared"), [(20, True), (100, False)])
def test_the_pool_leaves_large_matrices_to_numpys_threads(n, is_shared):
    function = parse_function(prong.jit(traces).ir(np.ones((100, n, n)), after="simplify"))
    fork = next(statement for statement in function.body if isinstance(statement, Fork))
    grain = fold.substitute(grain_of(fork, Facts()), {p: const(n) for p in function.params if p.type is I64})
    assert (value_of(grain) < 100) == is_shared


def after_an_invalid_operation(a, x):
    nan = np.sqrt(x)
    return nan, linalg.eigvalsh(a * (nan != nan))


def test_only_lapack_itself_can_make_a_decomposition_fail():
    a = random(20, 20)
    check_each(after_an_invalid_operation, [(a, -1.0), (np.full_like(a, np.nan), -1.0), (a, -1.0)])


def test_strips_run_on_threads():
    loops = prong.jit(factor).explain(np.eye(LARGE)).to_dict()["loops"]
    assert any(loop["parallel"] and loop["depth"] == 1 for loop in loops)


def inverse(a):
    return linalg.inv(a)


def factor(a):
    return linalg.cholesky(a)


def determinant(a):
    return linalg.det(a), linalg.slogdet(a)


def with_element(a, value, at=(1, 0)):
    changed = a.copy()
    changed[at] = value
    return changed


def test_a_failure_in_a_late_panel_is_raised_and_an_empty_matrix_has_none():
    a = with_element(np.eye(LARGE), 0, (-5, -5))
    check_each(inverse, [a, a[:0, :0].copy()])
    check_each(factor, [a, -a, a[:0, :0].copy()])


@pytest.mark.parametrize("n", [1, 4])
def test_tiny_matrices(n):
    regular = random(40, n, n)
    singular = [np.zeros((n, n)), np.ones((n, n)), np.arange(n * n, dtype=float).reshape(n, n)]
    awkward = [regular[0] * 1e200, regular[0] * 1e-200, np.eye(n)[::-1], np.full((n, n), np.nan)]
    cases = [regular, regular[:0], *(with_element(regular, matrix, 7) for matrix in singular + awkward)]
    check_each(inverse, cases)
    check_each(determinant, cases)
    definite = regular @ regular.mT + np.eye(n)
    check_each(factor, [definite, *(with_element(definite, matrix, 7) for matrix in singular + awkward)])


def power(a, n):
    return linalg.matrix_power(a, n)


def test_a_power_known_at_run_time_decides_dtype_and_view():
    for n in (1, 6, -1):
        agrees(power, np.array([[1, 1], [1, 0]]), n, rounding=True)


def stacked(a, b):
    return linalg.solve(a, b), linalg.eigvalsh(a), a @ b


def test_stacks_run_on_threads():
    arguments = random(50, 1, 20, 20, dtype=complex), random(3, 20, 2, dtype=complex)
    with threads(2):
        compiled = agrees(stacked, *arguments, rounding=True)
    outermost = [loop for loop in compiled.explain(*arguments).to_dict()["loops"] if loop["depth"] == 0]
    assert all(loop["parallel"] for loop in outermost)


def spectra(a, kind):
    if kind == 0:
        return linalg.svdvals(a)
    if kind == 1:
        return linalg.eigh(a).eigenvalues
    if kind == 2:
        return np.abs(linalg.eigvals(a))
    return linalg.svd(a).S if kind == 3 else linalg.lstsq(a, a[0])[0]


def test_values_that_are_not_finite_neither_hang_nor_print(capfd):
    compiled = prong.jit(spectra)
    for value in (np.nan, np.inf):
        for at in ((0, 0), (5, 2), (-1, -1)):
            a = with_element(random(30, 30), value, at)
            for kind in range(5):
                result, error = outcome(compiled, (a, kind))
                assert isinstance(error, linalg.LinAlgError) or np.isnan(result).any()
    assert capfd.readouterr() == ("", "")


def decomposed(a):
    return linalg.qr(a, "complete"), linalg.svd(a), linalg.lstsq(a, np.ones(len(a)))


def test_empty_and_deficient_matrices():
    deficient = np.zeros((20, 18))
    deficient[:3, :3] = random(3, 3)
    check_each(decomposed, [np.zeros((0, 18)), np.zeros((20, 0)), deficient])


def eigenvalues_twice(a):
    return linalg.eigvals(a) * 2


def test_the_dtype_of_eigenvalues_follows_their_values():
    check_each(eigenvalues_twice, [np.array([[0.0, -1], [1, 0]]), np.array([[2.0, 1], [1, 3]])])


def contractions(a, b):
    return (
        np.einsum("abij,ijc->cab", a, b),
        np.einsum("ijab,ijc->abc", a.transpose(2, 3, 0, 1).copy(), b),
        np.einsum("abij,ijc->iabc", a, b),
        np.einsum("abij,ijc,bd->cd", a, b, a[0, :, 0], optimize="greedy"),
        np.tensordot(b, a[:, ::2], ([1, 0], [3, 2])),
    )


def test_contractions_that_are_matrix_products():
    arguments = random(3, 17, 18, 19), random(18, 19, 20)
    compiled = agrees(contractions, *arguments, rounding=True)
    assert compiled.ir(*arguments, after="simplify").count("gemm(") >= 5


def with_own_transpose(a):
    return a @ a.T, np.dot(a.T, a), a[1:] @ a[:-1].T


def test_a_product_with_its_own_transpose():
    check_each(with_own_transpose, [random(401, 30), random(530, 19), random(20, 390, dtype=np.float32)])


def complex_products(a, b):
    return a @ b, a.T @ a[:, 1:], b.T @ a.conj().T


def test_complex_products_reach_blas():
    arguments = random(300, 20, dtype=np.complex64), random(20, 30, dtype=np.complex64)
    compiled = agrees(complex_products, *arguments, rounding=True)
    assert compiled.ir(*arguments, after="simplify").count("cgemm") == 3


def through_a_diagonal(a):
    np.einsum("ii->i", a)[:] = 0


def test_einsum_gives_a_writeable_view():
    agrees(through_a_diagonal, random(20, 20))


def into_an_operand(a):
    inverse = linalg.inv(a)
    either = inverse if a[0, 0] > 0 else a
    either[0] = np.einsum("ij,j->i", a, a[0], out=a[1])
    return inverse


def test_results_that_share_a_region():
    agrees(into_an_operand, random(20, 20), rounding=True)


@pytest.mark.parametrize(
    "call",
    [
        "linalg.inv(a)",
        "linalg.det(a[0])",
        "linalg.solve(a[:, :3], a[0])",
        "linalg.eigh(a[:, :3], 'X')",
        "linalg.qr(a, 'thin')",
        "linalg.lstsq(a, a[0])",
        "linalg.norm(a, 3)",
        "linalg.norm(a[0], 'fro')",
        "linalg.norm(a[None], 1)",
        "linalg.norm(a, 1, (0, -2))",
        "linalg.matrix_power(a[:, :3], 2.0)",
        "linalg.multi_dot([a])",
        "np.einsum('ij,ij', a, a.T)",
        "np.einsum('ii', a)",
        "np.einsum('ijk', a)",
        "np.einsum('ij->ii', a)",
        "np.einsum('ij->i', a, dtype=np.float32)",
        "np.tensordot(a, a, 1)",
        "np.tensordot(a, a, 3)",
        "np.inner(a, a[:, :1])",
        "np.vecdot(a, a[:, :1])",
        "np.cross(a, a)",
        "np.trace(a[0])",
    ],
)
def test_errors(call):
    function, a = function_of([call.replace("linalg.", "np.linalg.")], ["a"]), random(3, 4)
    assert outcome(function, (a,))[1]
    agrees(function, a)
