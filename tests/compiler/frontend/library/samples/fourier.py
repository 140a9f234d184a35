"""`np.fft`, bit for bit. test_fourier.py has large batches, errors and `scipy.fft`."""

from ..table import Calls

SAMPLES = [
    Calls(
        """
        np.fft.fft(a)
        np.fft.ifft(a, 8, AXIS)
        np.fft.irfft(a, n=2 * n + 1, axis=AXIS, norm="ortho")
        np.fft.hfft(a, norm="forward")
        np.fft.fftn(a, norm="ortho")
        np.fft.irfftn(a)
        """,
        dtypes="c16 c8 f8 f4 i2",
        inputs="plain empty",
    ),
    Calls(
        """
        np.fft.rfft(a, axis=AXIS)
        np.fft.ihfft(a, n)
        np.fft.rfftn(a)
        np.fft.rfft2(a, (n, 40), norm="forward")
        np.fft.irfft2(a, a.shape[-2:])
        np.fft.fft2(a)
        np.fft.ifft2(a, axes=(1, 0))
        np.fft.ifftn(a, (-1, 6), (0, -1))
        """,
        dtypes="f8 f4 i8 ?",
        ranks=(2, 3),
        inputs="plain empty",
    ),
    Calls(
        """
        np.fft.fftshift(a, AXES)
        np.fft.ifftshift(a, AXES)
        np.fft.fftfreq(len(a) + 1, 0.1)
        np.fft.rfftfreq(len(a) + 1)
        """
    ),
]
