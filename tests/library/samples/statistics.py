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
    Calls(
        """
        a.sum(AXES, where=m, initial=1)
        np.sum(a, 0, out=out[0])
        np.mean(a, AXES, where=m[0])
        a.mean(0, np.float32)
        np.any(a, AXES, where=m), a.all(AXES, where=m)
        np.nansum(a, AXES)
        np.nanmean(a, AXES, keepdims=True)
        np.nanprod(a[..., :3], AXIS)
        """,
        rounding=True,
        inputs="plain special",
    ),
    Calls(
        """
        a.max(AXES, where=m, initial=1)
        np.min(a, initial=1)
        np.nanmax(a, AXES)
        np.nanmin(a, AXES, keepdims=True)
        np.nanmin(a, AXES, initial=2, where=m)
        np.nanmax(np.where(m[:1], np.nan, a), 0)
        a.max(where=m)
        """,
        dtypes=REAL,
        rounding=True,
    ),
    Calls("a.sum(0, out=i)", dtypes="f8", ranks=(2,), refused="`out`", elements=0),
]
