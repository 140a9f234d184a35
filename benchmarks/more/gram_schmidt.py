"""QR factorization by modified Gram-Schmidt, a column at a time."""

import numpy as np

STYLE = "array"


def kernel(a):
    a = a.copy()
    rows, columns = a.shape
    q, r = np.zeros((rows, columns)), np.zeros((columns, columns))
    for k in range(columns):
        r[k, k] = np.sqrt((a[:, k] ** 2).sum())
        q[:, k] = a[:, k] / r[k, k]
        r[k, k + 1 :] = (q[:, k : k + 1] * a[:, k + 1 :]).sum(axis=0)
        a[:, k + 1 :] -= np.outer(q[:, k], r[k, k + 1 :])
    return q, r


def inputs(size):
    shape = (43, 21) if size == "small" else (1201, 401)
    return (np.random.default_rng(23).standard_normal(shape),)
