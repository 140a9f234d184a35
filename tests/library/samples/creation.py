"""Making and converting arrays."""

from ..table import Calls
from .ufuncs import each

SAMPLES = [
    Calls(
        """
        np.empty(a.shape, a.dtype).shape
        np.empty_like(a).shape
        np.zeros(a.shape, a.dtype)
        np.zeros_like(a)
        np.ones(a.shape, a.dtype)
        np.ones_like(a)
        np.full(a.shape, x)
        np.full_like(a, x)
        np.array(a)
        np.asarray(a)
        np.asanyarray(a)
        np.ascontiguousarray(a.T)
        np.copy(a)
        a.copy()
        a.astype(np.complex64)
        np.astype(a, bool)
        np.copyto(out, a)
        out.fill(x)
        np.arange(a.size)
        np.linspace(0, 1, a.size)
        np.eye(len(a))
        np.identity(len(a))
        np.dtype(a.dtype).itemsize + np.iinfo(np.int8).max + np.finfo(np.float64).eps
        """
    ),
    Calls(
        each(
            "np.{}(a)",
            """bool int8 int16 int32 int64 longlong uint8 uint16 uint32 uint64 ulonglong float32 float64 complex64
            complex128""",
        ),
        "i8 u1 ?",
    ),
]
