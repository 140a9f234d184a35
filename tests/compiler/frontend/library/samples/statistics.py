"""Reductions and statistics."""

from ..table import FLOAT, INEXACT, REAL, Calls, each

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
        np.count_nonzero(m)  # timed
        np.count_nonzero(m.T)  # timed
        np.count_nonzero(m[:, 1:])  # timed
        np.count_nonzero(m, 0)  # timed
        np.count_nonzero(m, -1)  # timed
        m.any()  # timed
        late.any()  # timed
        late[:, 1:].any(), late[:, :-1].any(), m[:, ::2].any(), early[:, 1:].all(), early[:, :-1].all(), late.T.any()
        late.sum(), late.T.sum(), early[::2, 1:].sum(), late[:-1].any(), np.all(m), early.all(), early[:-1].all()
        """,
        dtypes="?",
        given="""
        late = np.zeros((len(a) and 1000, 1000), bool)
        late[-1:, -1] = True
        early = ~late
        """,
    ),
    Calls(
        """
        long.argmax(), long.T.argmin(), line.argmin(), np.argmax(long + long), long.argmin(AXIS)
        """,
        dtypes=REAL,
        given="long = np.concatenate([np.zeros_like(a)] * 200 + [a] * 200); line = long.ravel()",
        draws=2,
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
    Calls(
        """
        np.var(a, AXES, where=m, ddof=1, keepdims=True)
        np.std(a, 0, np.float64, correction=0.5)
        np.var(a, -1, mean=np.mean(a, -1, keepdims=True))
        np.nanvar(a, AXES, ddof=n)
        np.nanstd(a, AXES)
        np.average(a, AXES)
        np.average(a, AXES, weights, True)  # timed
        np.average(a, -1, weights[(0,) * (a.ndim - 1)], keepdims=True)
        """,
        given="weights = rng.random(a.shape).astype(np.float32)",
        rounding=True,
        inputs="plain special",
    ),
    Calls(
        """
        np.cov(a)
        np.corrcoef(a)
        np.cov(v, w, ddof=0)
        np.cov(v), np.corrcoef(v, a[1])
        np.cov(a, b, False, True)
        np.cov(a, fweights=i * i, aweights=np.abs(i) + 0.5)
        """,
        ranks=(2,),
        rounding=True,
        inputs="plain",
    ),
    Calls(
        """
        np.nanargmax(a, AXIS)
        np.nanargmin(a)
        np.median(a, AXES)
        np.median(a, 0, keepdims=True), np.median(np.array([a.max(), 3, a.min(), 1, 2, x]))
        np.nanmedian(a, AXES)
        """,
        dtypes=REAL,
        ranks=(1, 2, 3),
        rounding=True,
    ),
    Calls(
        """
        np.percentile(a, 30, AXES)
        np.quantile(a, [0.25, 0.5], AXES, keepdims=True)
        np.percentile(a, np.arange(0, 101, 10), AXIS)  # timed
        np.quantile(a, x / 8, AXIS, method="nearest")
        np.quantile(a, 0.3, method="midpoint"), np.quantile(a, 1)
        np.nanpercentile(a, 80.5, AXIS)
        np.nanquantile(a, (0.1, 0.7), method="higher")
        np.quantile(a, n)
        """,
        dtypes=f"{FLOAT} i8 u1",
        ranks=(1, 2, 3),
        rounding=True,
    ),
    Calls("np.quantile(a, 0.5, method='hazen')", dtypes="f8", refused="`method`", elements=0),
    Calls(
        """
        np.cumsum(a, AXIS)
        a.cumsum()
        np.cumulative_sum(a, axis=AXIS, include_initial=True)
        np.cumulative_prod(a, axis=AXIS)
        np.cumulative_prod(v, include_initial=True), np.cumulative_sum(x)
        np.cumprod(a[..., :5], -1)
        a[..., :2].cumprod(dtype=np.complex128)
        np.nancumsum(a, AXIS)
        np.nancumprod(a[..., :5], -1)
        """,
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.diff(a, axis=AXIS)
        np.diff(a, n, AXIS)
        np.diff(a, 2, AXIS, prepend=x, append=b)
        np.ediff1d(a)
        np.isclose(a, b, 0.5, 0.25)
        np.isclose(a, x), np.isclose(x, y), np.isclose(a, a, equal_nan=True)
        np.allclose(a, b)
        np.array_equal(a, b)
        np.array_equal(a, a.copy(), True), np.array_equal(a, v), np.array_equal(a, a[1:]), np.allclose(a, a)
        """
    ),
    Calls(
        """
        np.gradient(a)
        np.gradient(a, 0.5, axis=AXES, edge_order=2)
        np.gradient(a, places, axis=-1, edge_order=2)
        np.gradient(a, np.arange(len(v)), axis=-1)
        np.trapezoid(a, dx=0.5, axis=AXIS)
        np.trapezoid(a, places), np.trapezoid(a, b, axis=0)
        np.polyval([2, x, 0.5], a)
        np.polyval(v[:4], a), np.polyval(v[:3], x)
        np.poly1d(v[:4])(a)
        """,
        dtypes=f"{INEXACT} i8 i2",
        given="places = np.cumsum(rng.random(len(v)) + 0.1).astype(a.real.dtype if a.dtype.kind in 'fc' else float)",
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.convolve(a, b[:5])
        np.convolve(a[:4], b, "same"), np.convolve(a, b[:6], mode="valid")
        np.correlate(a, b[:30], "same")
        np.correlate(a[:4], b, "same"), np.correlate(a[:4], b, "full"), np.correlate(a, b)
        """,
        ranks=(1,),
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.interp(a, known, values)
        np.interp(rising, known, values, -1, x)  # timed
        np.interp(x, known, values * 1j), np.interp(a, known[:1], values[:1])
        np.interp(a, known, values, period=2.5)
        """,
        dtypes=REAL,
        given="""
            known, values = np.sort(rng.uniform(-2, 2, 30)).round(1), rng.random(30)
            rising = np.sort(a, None)
            """,
        rounding=True,
    ),
    Calls(
        """
        np.histogram(a)
        np.histogram(a, n + 4, (-2, 5), weights=weights)  # timed
        np.histogram(a, edges)  # timed
        np.histogram(a, [0, 1, 2.5], density=True, weights=weights)
        np.histogram_bin_edges(a, 4)
        np.histogram2d(flat, flat[::-1], (n, edges))
        np.histogramdd(np.stack((flat, flat[::-1]), 1), 4, [[-1, 1], [0, 3]], True)
        np.digitize(a, edges)
        np.digitize(a, edges[::-1], True), np.digitize(x, edges)
        """,
        dtypes=f"{FLOAT} i8 i4 u1",
        given="weights, flat, edges = rng.random(a.shape), a.flatten(), np.array([-2, -0.5, 0, 1, 1, 2.25, 3])",
        rounding=True,
    ),
    Calls(
        """
        np.bincount(bins)
        np.bincount(bins, weights, 20)  # timed
        np.bincount(a.astype(np.int8))
        """,
        dtypes="i8 i4 u1 ?",
        ranks=(1,),
        given="bins, weights = np.abs(a), rng.random(len(a))",
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.unwrap(a * 2)
        np.unwrap(a, 0.5, period=1.5)
        """,
        dtypes="f8 i8",
        ranks=(1,),
        rounding=True,
        inputs="plain",
    ),
    Calls(
        each("np.histogram_bin_edges(a, '{}')", "fd doane scott rice sturges sqrt")
        + """
        np.histogram(a, "auto")  # timed
        np.histogram(a, "sqrt", (-1, 2.5))
        """,
        dtypes=f"{FLOAT} i8 i1",
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.polyder(a)
        np.polyint(a)
        np.polyadd(a, b[2:])
        np.polysub(a[:n], b)
        np.polymul(a, [0, 1, -2])
        np.polyder(a, n), np.polyder(a, 0), np.polyint(a, 2), np.polymul(a * 0, x)
        np.polyint(a, n, [1, 2, 3, 4]), np.polyint(a, 2, x)
        """,
        dtypes=f"{INEXACT} i8 u1",
        ranks=(1,),
        rounding=True,
        inputs="plain empty",
    ),
    Calls("np.histogram(a, 'stone')", dtypes="f8", refused="stone", elements=0),
]
