"""Products and diagonals of matrices in compressed rows or columns. Terms are added in SciPy's order.

A matrix is the tuple `(data, indices, indptr, shape, is_by_rows)`.
"""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.indexing.composing import independent_indices, refuse


def _dense(x: Any) -> Any:
    if not isinstance(x, np.ndarray) or x.ndim not in (1, 2):
        refuse("a sparse matrix can only be multiplied by an array of one or two dimensions")
    return x


def product(matrix: Any, other: Any) -> Any:
    data, indices, indptr, (rows, columns), is_by_rows = matrix
    x = _dense(other)
    if len(x) != columns:
        raise ValueError(f"matmul: dimension mismatch with signature (n,k={columns}),(k={len(x)},m)->(n,m)")
    dtype = np.result_type(data, x)
    shape = (rows, *x.shape[1:])
    result = np.empty(shape, dtype) if is_by_rows and x.ndim == 1 else np.zeros(shape, dtype)
    with np.errstate(all="ignore"):
        if not is_by_rows:
            for j in range(columns):
                terms, places = _line(data, indices, indptr, j)
                for k in range(len(terms)):
                    result[_unsigned(places[k])] += terms[k] * x[j]
        else:
            for (i,) in independent_indices(rows):
                terms, places = _line(data, indices, indptr, i)
                if x.ndim == 1:
                    total = dtype.type(0)
                    for k in range(len(terms)):
                        total += terms[k] * x[_unsigned(places[k])]
                    result[i] = total
                else:
                    for k in range(len(terms)):
                        result[i] += terms[k] * x[_unsigned(places[k])]
    return result


def _line(data: Any, indices: Any, indptr: Any, at: int) -> tuple[Any, Any]:
    """The elements of a compressed row or column, and their places in it."""
    start, end = int(indptr[at]), int(indptr[at + 1])
    if start < 0 or end < start or end > len(data) or end > len(indices):
        raise ValueError("the index pointer of a sparse matrix is out of range")
    return data[start:end], indices[start:end]


def _unsigned(index: Any) -> Any:
    """So that it needs no test for counting from the end."""
    return np.uint32(index) if index.itemsize == 4 else np.uint64(index)


def reflected_product(matrix: Any, other: Any) -> Any:
    data, indices, indptr, shape, is_by_rows = matrix
    return product((data, indices, indptr, shape[::-1], not is_by_rows), _dense(other).T).T


def diagonal(matrix: Any, k: int = 0) -> Any:
    data, indices, indptr, (rows, columns), is_by_rows = matrix
    top, left = max(-k, 0), max(k, 0)
    first_line, first_place = (top, left) if is_by_rows else (left, top)
    result = np.empty(max(min(rows - top, columns - left), 0), data.dtype)
    with np.errstate(all="ignore"):
        for (i,) in independent_indices(len(result)):
            terms, places = _line(data, indices, indptr, first_line + i)
            total = data.dtype.type(0)
            for at in range(len(terms)):
                if places[at] == first_place + i:
                    total += terms[at]
            result[i] = total
    return result


def stored_count(matrix: Any) -> int:
    return int(matrix[2][-1])
