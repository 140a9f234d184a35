"""Products with SciPy's compressed matrices have SciPy's bits, and operations that give a sparse matrix are refused."""

import numpy as np
import pytest

import prong
from compiler.frontend.library.by_name import check, compiled_pair

sparse = pytest.importorskip("scipy.sparse")


def inputs(cls, dtype="f8", rows=30):
    rng = np.random.default_rng(rows)
    dense = (rng.uniform(-9, 9, (rows, 20)) * (rng.random((rows, 20)) < 0.4)).astype(dtype)
    return {"A": cls(dense), "x": rng.random(20), "y": rng.random(rows), "X": rng.random((20, 3))}


@pytest.mark.parametrize(
    ("cls", "dtype", "line"),
    [
        (sparse.csr_array, "f8", "A @ x, A @ X, y @ A, A.T @ y, A.dot(x + 1), X.T @ A.T"),
        (sparse.csc_matrix, "f4", "A * x, y * A, A @ X, A.T.dot(y), A @ x.astype(A.dtype)"),
        (sparse.csr_matrix, "i4", "A.shape, A.T.shape, A.nnz, A.diagonal(), A.T.diagonal(2), A.diagonal(50), A.data"),
        (sparse.csr_array, "f8", "A @ y"),
    ],
)
def test_it_agrees(cls, dtype, line):
    check(line, "scipy.sparse", inputs(cls, dtype), inputs(cls, dtype, 7), exact=True)


@pytest.mark.parametrize(
    "line", ["A * x", "A + X", "A * 2", "A @ A.T", "A.T", "A.dot(2.0)", "A.T is A.T", "-A.T", "A.T[0]", "A.sum()"]
)
def test_the_rest_is_refused(line):
    _, compiled, names = compiled_pair(line, given := inputs(sparse.csr_array), "scipy.sparse")
    with pytest.raises(prong.CompileError):
        compiled(*(given[name] for name in names))


def test_a_global_matrix_is_read_at_each_call():
    def iterate(x):
        transposed = matrix.T
        for _ in range(3):
            x = transposed @ (matrix @ x)
        return x

    compiled = prong.jit(iterate)
    for rows in (30, 30, 7):
        given = inputs(sparse.csr_array, rows=rows)
        matrix = given["A"]
        for _ in range(2):
            matrix.data *= 2
            assert np.array_equal(compiled(given["x"]), iterate(given["x"]))


def test_a_corrupt_matrix_raises():
    compiled, given = prong.jit(lambda A, x: A @ x), inputs(sparse.csr_array)
    given["A"].indices[0] = -1
    with pytest.raises(IndexError):
        compiled(given["A"], given["x"])
    given["A"].indptr[1] = 10**6
    with pytest.raises(ValueError, match="index pointer"):
        compiled(given["A"], given["x"])
