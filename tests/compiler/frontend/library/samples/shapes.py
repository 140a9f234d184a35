"""Views, and moving elements about."""

from ..table import REAL, Calls

SAMPLES = [
    Calls(
        """
        np.transpose(a)
        a.transpose()
        np.swapaxes(a, 0, AXIS)
        a.swapaxes(AXIS, -1)
        np.matrix_transpose(a[None])
        np.moveaxis(a, AXIS, 0)
        np.moveaxis(a[None], (0, -1), (-1, 0))
        np.rollaxis(a, AXIS), np.rollaxis(a, 0, a.ndim)
        np.flip(a, AXES)
        np.flipud(a)
        np.fliplr(a[None])
        np.rot90(a[None]), np.rot90(a[None], 2), np.rot90(a[None], n, (-1, 0)), np.rot90(a[None], 4)
        np.expand_dims(a, AXIS)
        np.squeeze(a[None], 0)
        a[..., None].squeeze()
        np.atleast_1d(a, x), np.atleast_2d(a), np.atleast_3d(a, v, x)
        np.broadcast_to(a, (n, *a.shape))
        np.broadcast_arrays(a, v, x)
        np.broadcast_shapes(a.shape, (n, 1, 1, 1), 1)
        np.diagonal(a[None], 0, -1, -2)
        a[None].diagonal(n, -2, -1), a[..., None].diagonal(-n), a[None].diagonal(99)
        np.lib.stride_tricks.sliding_window_view(a, 2, AXIS)
        np.lib.stride_tricks.sliding_window_view(a, (n,) * a.ndim)
        np.reshape(a, -1)
        a.reshape(1, a.size)
        a.reshape(-1, 1, order="F"), a.T.reshape(a.size, order="F")
        np.ravel(a)
        a.ravel("F")
        a.flatten()
        a.flatten("F")
        a.view()
        np.lib.stride_tricks.as_strided(a, (2, *a.shape), (0, *a.strides))
        np.shape(a), np.ndim(a), np.size(a), np.array([x]).item()
        """,
    ),
    Calls(
        """
        a.T.flat[n], a.flat[-1]
        a.T.flat[::2], a.flat[i]
        t = a.copy(); t.T.flat[::n] = v[:2]; t.flat[i[:1]] = x; t
        t = a.copy(); t.flat = v; t
        t = a.copy(); t.T.flat[1:] *= b.flat[1:] != 0; t
        sum(k for k, e in enumerate(a.T.flat) if e != 0)
        t = a.copy(); t.shape = -1; t
        p, q = np.mgrid[:n, :2]; p.shape = q.shape = 2 * n; p + q
        t = a.copy().T; t.shape = t.size; t
        """,
        inputs="plain empty",
    ),
    Calls("a.flat[1:] = a; a", refused="overlap"),
    Calls("a.shape = -1; a\nt = a + 1; u = t; t.shape = -1; u", refused="reshape"),
    Calls(
        """
        np.concatenate((a, b))
        np.concatenate([a, m, c], AXIS)
        np.concatenate((a.T, v, 1), axis=None)
        np.concatenate((a[:1], b[1:]), out=out)
        np.concatenate((a, b), dtype=np.int8)
        np.concatenate((a, v))
        np.stack((a, b))
        np.stack([a, b, m], -1)  # timed
        np.stack((a, b), AXIS, dtype=np.complex64), np.stack((x, y))
        np.stack((a, b[1:]))
        np.hstack((a, b))
        np.hstack([x, v, [1, 0]])
        np.vstack((a, b))
        np.vstack([v, w])
        np.dstack((a, b))
        np.column_stack((a, b))
        np.block([[a, b], [c, m]])
        np.block([v, x]), np.block(a)
        np.append(a, b)
        np.append(a, b, AXIS), np.append(v, x)
        np.insert(a, n, x)
        np.insert(a, -1, 1, AXIS), np.insert(v, len(v), [x, y]), np.insert(a, 0, a.T[0], -1)
        np.delete(a, n)
        np.delete(a, -1, AXIS), np.delete(a, [0, -2], AXIS), np.delete(v, slice(1, None, 2)), np.delete(a, v != 0, -1)
        np.split(a, [1, n], AXIS)
        np.split(a[:2], 2)
        np.split(v, 2)
        np.array_split(a, 3, AXIS)
        np.unstack(np.stack((a, b), -1), axis=-1)
        np.hsplit(a, [2]), np.vsplit(a[None], 1), np.dsplit(a[None, None], [-1])
        """,
    ),
    Calls("np.insert(v, i, 0)", refused="`obj`"),
    Calls("np.split(v, n)", refused="cannot be returned"),
    Calls("t = np.array_split(v, n); t[0] = w; t[0]", refused="list of run-time length cannot be changed"),
    Calls(
        """
        t = np.array_split(a, n, AXIS); t[0], t[-1], len(t), sum(p.size * k for k, p in enumerate(reversed(t)))
        j = i.copy(); t = np.split(v, j); j[:] = 0; t[len(t) // 2], t[-1], sum(len(p) * k for k, p in enumerate(t))
        np.split(v, np.flatnonzero(v == w))[0], np.split(v, i.astype(np.uint8))[0]
        np.concatenate(np.zeros((3000, 2)) + n)
        """,
        elements=0,
    ),
    Calls(
        """
        np.tile(a, 2)
        np.tile(a, (n, 1)), np.tile(v, (2, 0, n)), np.tile(x, n)
        np.repeat(a, n)
        a.repeat(2, AXIS)
        np.repeat(a, i % 7, -1)  # timed
        np.repeat(a.ravel(), m.ravel() * 3)  # timed
        np.repeat(a, [2]), np.repeat(x, n)
        np.repeat(v, i)
        np.resize(a, a.size * 2 + 1)
        np.resize(a, (n, 2))
        """,
    ),
    Calls(
        """
        np.pad(a, 1)
        np.pad(a, (n, 0), constant_values=(1, 2))
        np.pad(a, [(1, 2)] * a.ndim, "constant", constant_values=[[k] for k in range(a.ndim)])
        np.pad(a, n, "edge")  # timed
        np.pad(a, (1, 23), "wrap")  # timed
        np.pad(a, (23, 2), "reflect")  # timed
        np.pad(a, (23, 2), mode="symmetric")
        np.pad(a[:1], n, "reflect"), np.pad(a, 1, "empty").shape
        np.pad(a, -n)
        np.pad(m.astype(np.uint8), 1, constant_values=-1)
        """,
    ),
    Calls(
        """
        np.pad(a, (2, n), "linear_ramp", end_values=(1, 5))
        np.pad(a, 2, "maximum")
        np.pad(a, 2, "minimum", stat_length=(2, n))
        np.pad(a, 1, "mean")
        """,
        "f8 f4 i4",
        rounding=True,
        inputs="plain empty",
    ),
    Calls("np.pad(a, 1, 'reflect', reflect_type='odd')", REAL, refused="`reflect_type`"),
]
