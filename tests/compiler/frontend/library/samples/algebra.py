"""Products, `einsum` and `np.linalg`."""

from ..table import ANY, INEXACT, Calls

NUMBERS = "f8 f4 c16 c8 i8 u1"
# With infinities, the result depends on the order of operations. test_algebra.py has the cases where it does not.
ORDINARY = "plain empty"
SQUARE = """
    side = a.shape[-2]
    q = a[..., :side] + (4 * side * np.eye(side)).astype(a.dtype)
    p = q @ q.conj().mT if a.dtype.kind in "fc" else q + q.mT
    column, columns = np.arange(side).astype(a.dtype), b[..., :3]
"""

SAMPLES = [
    Calls(
        """
        np.matmul(a, b.mT)
        np.linalg.matmul(a.mT, b)
        np.matmul(a, a.mT)  # timed
        np.matmul(a.mT, a)  # timed
        np.dot(a, v)
        a.dot(b.mT)
        np.inner(a, b)
        np.tensordot(a, b, (-1, -1))
        np.tensordot(a, b, a.ndim)
        np.linalg.tensordot(a, b, axes=([0, -1], [0, -1]))
        np.vdot(a, b)
        np.outer(v, w)
        np.linalg.outer(v, w)
        np.vecdot(a, b, axis=AXIS)
        np.linalg.vecdot(a, v)
        np.matvec(a, v)
        np.vecmat(v, a.mT)
        np.trace(a)
        a.trace(n - 4, -1, 0, np.complex128)
        np.linalg.trace(a, offset=1)
        np.linalg.diagonal(a, offset=-1)
        np.linalg.matrix_transpose(a)
        """,
        ranks=(2, 3),
        rounding=True,
        inputs=ORDINARY,
    ),
    Calls(
        """
        np.einsum("...ik,...jk->...ij", a, b)  # timed
        np.einsum("...j,...j->...", a, b)  # timed
        np.einsum("i...,i...", a, b)  # timed
        np.einsum("...j,j", a, v)  # timed
        np.einsum("...i,...i->...i", a, b, out=out)  # timed
        np.einsum("...ij->...ji", a)
        np.einsum("...ii->...i", a[..., : a.shape[-2]])
        np.einsum("...ii", a[..., : a.shape[-2]])
        np.einsum("...ki,...kj->...ji", a, b)  # timed
        np.einsum("i,...i,i->...", v, a, w)  # timed
        np.einsum("i,Z", v, w)
        np.einsum("...i,...i", a[:1], b, dtype=np.complex128)
        np.einsum(a, [..., 0, 1], b, [..., 2, 1], [2, ..., 0])
        np.einsum("...ij,...kj,...kl,l->...i", a, b, c, v, optimize=True)  # timed
        np.einsum("i,i,j->", v, w, w, optimize=["einsum_path", (0, 2), (0, 1)])
        np.einsum("i,->i", v, x)
        """,
        ranks=(2, 3),
        rounding=True,
        inputs=ORDINARY,
    ),
    Calls(
        'np.einsum("ij,ji->", a, t)  # timed',
        ranks=(2,),
        given="t = b.T.copy()",
        rounding=True,
        inputs=ORDINARY,
    ),
    Calls(
        """
        np.kron(a[:40, :25], b[:25, :40])
        np.kron(v[:3], a)
        np.kron(x, v)
        np.cross(s, t)
        np.cross(s.T, t[0], axisa=0, axisc=0)
        np.cross(s[:, :2], t)
        np.cross(s[:, :2], t[:, :2])
        np.linalg.cross(s, t[:1])
        """,
        dtypes="f8 f4 i8 u1 i2",
        ranks=(2,),
        given="s, t = (z.ravel()[: z.size // 3 * 3].reshape(-1, 3) for z in (a, b))",
    ),
    Calls(
        """
        np.linalg.norm(a)
        np.linalg.norm(a, axis=AXIS)  # timed
        np.linalg.norm(a, 1, AXIS, True)  # timed
        np.linalg.norm(a, np.inf, AXIS)  # timed
        np.linalg.norm(a, n, AXIS)  # timed
        np.linalg.norm(v, 0)
        np.linalg.norm(v, -np.inf)
        np.linalg.norm(v, 0.5, keepdims=True)
        np.linalg.norm(a, 1, (-1, 0))  # timed
        np.linalg.norm(a, np.inf, (0, 1), keepdims=True)
        np.linalg.vector_norm(a, axis=AXES)
        np.linalg.matrix_norm(a, keepdims=True)
        """,
        dtypes=ANY,
        ranks=(2, 3),
        rounding=True,
        inputs="plain special",
    ),
    Calls(
        """
        np.linalg.solve(q, column)
        np.linalg.solve(q, b)  # timed
        np.linalg.solve(q, columns[None])
        np.linalg.inv(q)
        np.linalg.det(q / (4 * side))
        np.linalg.slogdet(q)
        np.linalg.cholesky(p)
        np.linalg.cholesky(p, upper=True)
        np.linalg.matrix_power(q, -3)
        np.linalg.matrix_power(q, 0)
        """,
        dtypes=NUMBERS,
        ranks=(2, 3),
        given=SQUARE,
        rounding=True,
        inputs="plain",
    ),
    Calls(
        """
        np.linalg.qr(a)
        np.linalg.qr(a.mT, "complete")
        np.linalg.qr(a, mode="raw")
        np.linalg.eigh(q)
        np.linalg.eigvalsh(q, "U")
        np.linalg.svd(a)
        np.linalg.svd(p, hermitian=True)
        np.linalg.svdvals(a)
        np.linalg.pinv(a)
        np.linalg.matrix_rank(a)
        np.linalg.cond(q, 1)
        np.linalg.norm(a, "nuc", (-1, 0), True)
        """,
        dtypes=NUMBERS,
        ranks=(2, 3),
        given=SQUARE,
        rounding=True,
        inputs="plain",
    ),
    Calls(
        """
        np.linalg.eigvals(q)
        np.linalg.eig(q)
        np.linalg.lstsq(a.T, v)
        np.linalg.lstsq(a, columns, rcond=1e-3)
        np.linalg.multi_dot([a, b.T, c])
        np.linalg.multi_dot((v, a.T, b, w))
        """,
        dtypes=INEXACT,
        ranks=(2,),
        given=SQUARE,
        rounding=True,
        inputs="plain",
    ),
    Calls(
        "np.sort(np.abs(np.roots(a[:6])))", dtypes="f8 c16 i8", ranks=(1,), rounding=True, inputs="plain", elements=0
    ),
    Calls(
        """
        np.polyfit(a, b, n)
        np.polyfit(a, b, 1, w=c + 10, cov=True)
        """,
        dtypes="f8 f4 i8",
        ranks=(1,),
        rounding=True,
        inputs="plain",
    ),
    Calls("np.einsum('i,i,i', m, m, a, optimize=True)", dtypes="f8", ranks=(1,), refused="astype"),
    Calls("np.linalg.qr(a, 'economic')", dtypes="f8", ranks=(2,), refused="economic"),
]
