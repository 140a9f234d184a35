"""Functions that run a function, or a loop's body, for each element."""

from ..table import Calls

SAMPLES = [
    Calls(
        """
        sum(a[index] * sum(index) for index in np.ndindex(a.shape))
        sum(j - k for j, k in np.ndindex(n, len(v)))
        sum(e * index[-1] for index, e in np.ndenumerate(a.T))
        np.apply_along_axis(np.sum, AXIS, a)
        np.apply_along_axis(lambda lane, by: lane[:2, None] * by, AXIS, a, by=2)
        np.vectorize(lambda e, f: e * 0.5 if e > f else -1.0)(a, v)
        np.vectorize(lambda e: e if e > 0 else 0, otypes=[float])(a)
        a[np.s_[1:, ..., None]]
        """,
        "f8 f4 i4",
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.array([row.sum() * x for row in a]), np.array([0 if e > 1 else e for e in v], dtype=w.dtype)
        np.array([[j * k + x for k in range(n + 1)] for j in range(n)])
        np.stack([v * j for j in range(n)], -1), np.column_stack([(j, e) for j, e in enumerate(v)])
        sum(np.sum([j * 0.5 for j in range(k)]) for k in range(n))
        np.array([piece.sum() for piece in np.array_split(a, n, AXIS)])
        np.array([v[:j] for j in range(n)])
        """,
        "f8 i4",
        rounding=True,
        inputs="plain empty",
        elements=0,
    ),
    Calls("np.array([np.add(v, 1, out=v) for _ in range(n)])", "f8"),
    Calls("np.array([0 if k else v[0] for k in range(n)])", "f8"),
    Calls(
        """
        np.concatenate(a, -1), np.stack(a, AXIS), np.hstack(a), np.vstack(a), np.column_stack(a)
        np.zeros(np.array(a.shape) + 2), a.reshape(np.array([-1, 1]), order="F"), np.moveaxis(a, np.array([0]), -1)
        np.ediff1d(a, v[:2], a.dtype.type(1)), len(a.flat)
        """,
        "f8 i4",
        ranks=(3, 2),
        elements=0,
    ),
]
