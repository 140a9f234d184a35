"""Reductions and statistics."""

from ..table import REAL, Calls

SAMPLES = [
    Calls(
        """
        np.sum(a, AXES)
        a.sum(AXES, keepdims=True)
        np.mean(a, AXES)
        a.mean()
        np.any(a, AXES)
        a.any()
        np.all(a, AXES)
        a.all()
        np.count_nonzero(a, AXES)
        """,
        rounding=True,
    ),
    Calls(
        """
        np.prod(a, AXES)
        a.prod(AXIS)
        np.var(a, AXES)
        a.var(ddof=1)
        np.std(a, AXES)
        a.std()
        """,
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.max(a, AXES)
        np.amax(a)
        a.max()
        np.min(a, AXES)
        np.amin(a)
        a.min()
        np.argmax(a, AXIS)
        a.argmax()
        np.argmin(a, AXIS)
        a.argmin()
        np.ptp(a, AXES)
        """,
        dtypes=REAL,
    ),
]
