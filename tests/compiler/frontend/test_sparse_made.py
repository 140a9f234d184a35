"""Sparse matrices that compiled code makes hold what SciPy's do, and cannot be told from them."""

from types import SimpleNamespace

import numpy as np
import pytest

import prong
from compiler.frontend.library.by_name import check, compiled_pair

sparse = pytest.importorskip("scipy.sparse")


def entries(count, low=0, high=5):
    rng = np.random.default_rng(count)
    return {"d": rng.random(count), "r": rng.integers(0, 2, count), "c": rng.integers(low, high, count)}


def test_coordinates_are_sorted_summed_and_checked():
    line = "(A := csr_matrix((d, (r, c)), shape=(3, 5))).data, A.indices, A.indptr"
    check(line, "scipy.sparse", entries(90), entries(9), entries(0), entries(40, -1), entries(40, 0, 6))


def test_a_dense_array():
    line = "(A := coo_array(X).tocsc()).indices, A.T @ X[:, 0], A.nnz, A.shape"
    check(line, "scipy.sparse", {"X": np.triu(np.arange(12.0).reshape(3, 4))})


def test_one_is_made_in_a_loop_and_kept():
    def step(x, k):
        return sparse.csr_array((x * k, np.arange(len(x))[::-1], np.arange(len(x) + 1)))

    def iterate(x):
        for stage in [SimpleNamespace(matrix=step(x, k + 1)) for k in range(len(x))]:
            x = x @ stage.matrix + stage.matrix.diagonal()
        return x

    x = np.linspace(0.1, 1, 9)
    np.testing.assert_allclose(prong.jit(iterate, strict=True)(x), iterate(x), 1e-13)


@pytest.mark.parametrize("use", ["#", "#.sum()", "#[0, 0]", "# * d", "type(#)", "isinstance(#, csr_array)", "print(#)"])
def test_any_other_use_is_refused(use):
    line = use.replace("#", "csr_array((d, c, r), shape=(2, 5))")
    function, _, names = compiled_pair(line, given := entries(3), "scipy.sparse")
    given["r"] = np.array([0, 1, 3])
    with pytest.raises(prong.CompileError, match="`csr_array` that is made in compiled code"):
        prong.jit(function, strict=True)(*(given[name] for name in names))


def test_a_class_that_cannot_be_made_is_named():
    with pytest.raises(prong.CompileError, match=r"`sparse\.lil_matrix` is not supported"):
        prong.jit(lambda n: sparse.lil_matrix((n, n)).nnz, strict=True)(3)
