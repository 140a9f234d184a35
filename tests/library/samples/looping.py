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
]
