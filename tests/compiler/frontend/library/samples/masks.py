from ..table import FLOAT, REAL, Calls

SAMPLES = [
    Calls(
        """
        a[m].sum()  # timed
        a[a > b].mean()  # timed
        (a[m] * b[m]).max()  # timed
        np.nanmin(a[m])
        a[m].std()  # timed
        a[m].argmax(), len(a[m]), a[m].sum(keepdims=True), a[m].max(initial=1)
        t = a[m]; a[...] = 3; m[...] = True; t.sum(), t.prod()
        t = a[m]; t[::2] = 1; t.sum()
        t = a[m]; t *= b[m]; t.sum(), (t * t[::-1]).sum(), t
        t = a[m]; either = a if n > 2 else b; either[...] = 2; t.sum(), a[m].sum()
        """,
        dtypes=f"{FLOAT} i8 u1",
        ranks=(1, 2, 3),
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        a[m]  # timed
        a[m] = x; a  # timed
        a[m] += b[m]; a  # timed
        a[a > b] = np.maximum(b[a > b], c[a > b]); a  # timed
        a[m] = a[m][::-1]; a
        a[m] = b[~m]; a
        a[1:][m[1:]] = a[:-1][m[1:]]; a
        m[m] = a[m] > b[m]; m
        t = a.copy(); t[m] = b[m]; t[t > c] = v[:1].sum(); t
        a.T[m.T], np.flatnonzero(m.T)
        np.nonzero(m)
        np.flatnonzero(m)
        a.nonzero(), np.where(a)
        """,
        dtypes=REAL,
        ranks=(1, 2, 3),
    ),
    Calls(
        """
        a[m] = a[m] * a[m] + b[m]; a[m].sum(), a[m].imag.sum()
        """,
        dtypes="c16 c8",
        rounding=True,
        inputs="plain",
        elements=0,
    ),
    Calls(
        """
        a[rows]  # timed
        a[rows] += b[rows]; a  # timed
        a[..., columns] = b[..., columns]; a
        a[rows, 1] = x; a[1, ..., columns]
        a[i], a[:, i], a[i, i], a[i[:, None], ..., i], a[1:, None, i]
        a[i, ..., i] = b[i, ..., i]; a
        a[rows, np.arange(rows.sum()) % 2], a[np.nonzero(rows)[0][:, None], ..., columns]
        a[True], a[False, 1], a[[0, 1], True], a[:, n > 2, [1, 2]]
        a[n > 2] = x; a[n < 2] = y; a
        a[one], a[one, :], a[one, ..., one], a.max()[None], a.max()[()]
        a[one] = b[one]; a
        """,
        dtypes=REAL,
        ranks=(2, 3),
        given="rows = rng.random(len(a)) < 0.5; columns = rng.random(len(v)) < 0.5; one = np.array(1)",
        inputs="plain",
    ),
]
