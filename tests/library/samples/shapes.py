"""Views, and moving elements about."""

from ..table import Calls

SAMPLES = [
    Calls(
        """
        np.transpose(a)
        a.transpose()
        np.swapaxes(a, 0, AXIS)
        a.swapaxes(AXIS, -1)
        np.flip(a, AXES)
        np.flipud(a)
        np.fliplr(a[None])
        np.expand_dims(a, AXIS)
        np.squeeze(a[None], 0)
        a[..., None].squeeze(-1)
        np.broadcast_to(a, (n, *a.shape))
        np.reshape(a, -1)
        a.reshape(1, a.size)
        np.ravel(a)
        a.ravel()
        a.flatten()
        np.shape(a), np.ndim(a), np.size(a)
        np.real(a), np.imag(a), a.conj(), a.conjugate()
        a.sum().item() * 0
        """,
        inputs="plain empty",
    ),
]
