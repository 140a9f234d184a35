"""Searching, sorting and selecting."""

from ..table import COMPLEX, FLOAT, REAL, Calls

SAMPLES = [
    Calls(
        """
        np.where(m, a, b)
        np.roll(a, n, AXIS)
        np.piecewise(a, [m, a == b], [lambda t: t * t, 1, np.square])
        np.trim_zeros(v * (i > 0))
        np.trim_zeros(np.pad(v, 2), "f"), np.trim_zeros(np.pad(v, 2), "b"), np.trim_zeros(np.zeros_like(v))
        """
    ),
    Calls(
        """
        np.clip(a, 1, 2)
        a.clip(b, c)
        np.round(a, 1)
        np.around(a)
        a.round()
        np.round(a, n), np.round(a, 2 - n, out)
        """,
        dtypes=REAL,
    ),
    Calls(
        """
        np.sort(a, AXIS)
        np.sort(a, None, "stable"), np.sort(a[..., :5].astype(bool)), np.sort(np.array([n, 7, -n, 0, n]))
        a.sort(AXIS)
        np.argsort(b, AXIS)
        b.argsort(AXIS, stable=True)
        np.argsort(b, None, "heapsort")
        np.lexsort((v, i))
        np.partition(b, 2, AXIS)
        c.partition((1, -1))
        np.argpartition(b, n, None)
        b.argpartition(1, AXIS)
        np.partition(b, 100)
        """,
        ranks=(1, 2, 3),
    ),
    Calls(
        """
        np.searchsorted(table, a)
        table.searchsorted(a, "right")
        np.searchsorted(v, x, sorter=np.argsort(v)), np.searchsorted(table[:0], a), np.searchsorted(table[:1], 0.5)
        np.isin(a, table)
        np.isin(a, [1, 2, 300], invert=True), np.isin(x, a)
        np.union1d(a, i)
        np.intersect1d(a, b)
        np.setdiff1d(a, table[:4])
        np.setxor1d(a, b)
        """,
        dtypes=f"{FLOAT} i8 i1 u4",
        given="table = np.sort(v)",
    ),
    Calls(
        """
        np.searchsorted(table, a)  # timed
        np.searchsorted(table, table, "right"), np.isin(a, b[0])
        np.clip(a, b, 1 + 1j)  # timed
        """,
        dtypes=COMPLEX,
        given="table = np.sort(a, None)[::7]",
    ),
    Calls(
        """
        np.unique(a)
        np.unique(a, True, True, True)  # timed
        np.unique(a, return_counts=True, equal_nan=False)
        np.unique_counts(a)
        np.unique_inverse(a)
        np.unique_all(a)
        np.unique(a > 1, True, True, True, AXIS)
        """,
        dtypes=REAL,
    ),
    Calls(
        """
        np.take(a, i, AXIS)
        a.take(i * 9, mode="wrap")
        np.take(a, [[0, 70]], AXIS, mode="clip"), np.take(a, 1, 0), np.take(a, -1)
        np.take_along_axis(a, order, -1)
        np.compress(i[:3] > 0, a, AXIS)
        a.compress(m.ravel())
        np.extract(m, a)
        np.argwhere(m)
        np.select([m, a != b], [a, 2], x)
        np.choose(i, (a, b, 1), mode="wrap")
        (m * 1).choose(np.array([a, b]))
        np.put(a, i, v[:3])
        b.put(i * 9, x, "clip")
        np.putmask(c, m, v)
        np.place(c, ~m, v[:3])
        np.put_along_axis(out, order[..., :2], x, -1)
        np.unravel_index(np.abs(i), a.shape)
        np.unravel_index(n, (2, 3), "F")
        np.ravel_multi_index((i, i[::-1]), (4, n), ("wrap", "clip"))
        np.ravel_multi_index((1, n), (2, 5), order="F")
        """,
        given="order = np.argsort(rng.random(a.shape))",
    ),
]
