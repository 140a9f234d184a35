"""Making and converting arrays."""

from ..table import INEXACT, REAL, Calls, each

SAMPLES = [
    Calls(
        """
        np.empty(a.shape, a.dtype).shape
        np.empty_like(a).shape
        np.ndarray(a.shape, dtype=np.float32).dtype
        np.zeros(a.shape, a.dtype)
        np.zeros(a.shape, order="F").T.ravel()
        np.zeros_like(a)
        np.ones(a.shape, a.dtype)
        np.ones_like(a, np.int8, "F", shape=(n, 2))
        np.full(a.shape, x)
        np.full(a.shape, v, order="F")
        np.full_like(a, x)
        np.array(a)
        np.array(a, ndmin=3, order="F"), np.array(a, copy=None), np.array([x, y], ndmin=2)
        np.asarray(a), np.asarray(a, order="C"), np.asarray(a.T, order="F"), np.asarray(a, copy=True)
        np.asarray(a, np.complex128)
        np.asanyarray(a)
        np.array(a, copy=False)
        np.array([x], copy=False) + v
        np.ascontiguousarray(a.T)
        np.asfortranarray(a)
        np.copy(a)
        a.copy()
        a.astype(np.complex64)
        a.astype(np.float64, casting="safe")
        a.astype(a.dtype, copy=False), a.T.astype(a.dtype, "C", copy=False)
        np.astype(a, bool)
        np.copyto(out, a)
        np.copyto(out, v, where=m)  # timed
        np.copyto(out, 2.5, casting="unsafe")
        out.fill(x)
        np.arange(a.size)
        """
    ),
    Calls(
        each(
            "np.{}(a)",
            """bool int8 int16 int32 int64 longlong uint8 uint16 uint32 uint64 ulonglong float16 float32 float64
            complex64 complex128""",
        ),
        "i8 u1 ?",
    ),
    Calls(
        """
        np.dtype(a.dtype).itemsize + np.iinfo(np.int8).max + np.finfo(np.float64).eps + a.nbytes
        np.result_type(a, x, np.float32), np.result_type(a, 1), np.promote_types(a.dtype, np.int8)
        np.can_cast(a.dtype, np.float32), np.can_cast(a, np.int16, "same_kind"), np.issubdtype(a.dtype, np.floating)
        np.iscomplexobj(a), np.isrealobj(a), np.isscalar(a), np.isscalar(x)
        """,
        elements=0,
    ),
    Calls(
        """
        np.linspace(0, 1, a.size)
        np.linspace(x, y, len(a), endpoint=False, retstep=True)
        np.linspace(v, w, n, axis=-1)
        np.linspace(-3, 40, len(a), dtype=int)
        np.linspace(0, 5e-324, 4), np.linspace(2, 3, n - 2), np.linspace(np.float32(1), 2, 0)
        np.logspace(0, 2, a.size)
        np.logspace(x, y, n, False, 2, np.complex64)
        np.logspace(0, 2, n, base=[2, 3]), np.logspace([[0], [1]], 2, 4, base=np.array([2.0, 3.0]), axis=-1)
        np.geomspace(1, 1000, a.size)
        np.geomspace(-2, -50, n, endpoint=False), np.geomspace(1j, 1000j, n)
        np.hanning(a.size)
        np.kaiser(a.size, 8.6)
        np.kaiser(n - 2, 5), np.kaiser(2 * n, 30), np.kaiser(0, 1)
        np.hamming(a.size)
        np.blackman(a.size)
        np.bartlett(a.size)
        np.hanning(n - 2), np.hamming(1), np.blackman(1), np.bartlett(1)
        """,
        "f8 f4",
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        """
        np.meshgrid(v, w)
        np.meshgrid(v, i[:2], a[:1], indexing="ij"), np.meshgrid(v, w[1:], sparse=True), np.meshgrid(v)
        np.mgrid[: len(a), : len(v)]
        np.mgrid[-1:1:5j, 2:n + 4:2], np.mgrid[0:1:0.25], np.mgrid[0:n:3j]
        np.mgrid[1 : len(a), :2]
        np.ogrid[: len(a), 1:2:4j, n:1]
        np.indices(a.shape)
        np.indices(a.shape, np.float32, sparse=True)
        np.fromfunction(lambda j, k: j * 2 + k, (len(a), len(v)))
        np.fromfunction(lambda j, by: j * by, (n,), dtype=int, by=2)
        np.r_[a, b]
        np.r_[0, v, 1:n, [7, 8]], np.r_[0:1:3j, x]
        np.c_[a, b]
        np.c_[v, 0 : len(v)]
        np.ix_(i, v != 0, [1, 2])
        """
    ),
    Calls(
        """
        np.eye(len(a))
        np.eye(len(a), len(v), -1, a.dtype), np.eye(n, k=n - 1, order="F")
        np.identity(len(a))
        np.tri(len(a))
        np.tri(len(a), n, 1, bool)
        np.triu(a)
        np.tril(a)
        np.triu(a, n), np.tril(a, -n)
        np.diag(v)
        np.diag(v, -n), np.diag(a[(0,) * (a.ndim - 2)], 2)
        np.diagflat(v, 1)
        np.tril_indices(len(a))
        np.triu_indices(len(a))
        np.tril_indices(len(a), -1, n), np.triu_indices(n, 1, len(v)), np.triu_indices(n, -7)
        np.diag_indices(n), np.diag_indices(len(a), 3)
        """,
    ),
    Calls(
        """
        np.fill_diagonal(out, x)
        t = a.T.copy(); np.fill_diagonal(t, [1, 0], wrap=True); t
        t = np.zeros((n, n, n), a.dtype); np.fill_diagonal(t, v); t
        np.tril_indices_from(a, 1)
        np.triu_indices_from(a)
        np.diag_indices_from(a[:, : len(a)])
        """,
        ranks=(2,),
    ),
    Calls("np.vander(v)\nnp.vander(v, n, increasing=True)", f"{INEXACT} i4", rounding=True, inputs="plain empty"),
    Calls("np.meshgrid(v, w, copy=False)", REAL, refused="`copy`"),
    Calls("np.zeros_like(a, order='A')", refused="`order`"),
    Calls(
        """
        a.tolist()
        np.frombuffer(a.tobytes(), a.dtype)
        np.fromiter(v, a.dtype)
        np.fromiter(v, a.dtype, count=n)
        """,
        elements=0,
    ),
]
