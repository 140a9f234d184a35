"""The LAPACK that SciPy itself calls, so that pivots, signs and ranks are SciPy's, whichever release it is.

`scipy.linalg.cython_lapack` exports it. As in Fortran, each argument is an address.
"""

import ctypes
import importlib
from typing import NamedTuple

LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
WORKSPACE = ("work", "lwork", "rwork", "lrwork", "iwork", "liwork")


class Driver(NamedTuple):
    parameters: str  # but for the last, which is `info`. A star marks those that are written.
    complex_name: str | None = ""  # if it is another; None if there is no such routine
    largest_serial: int | None = 39  # as for NumPy's


_SIZED = "*work lwork *rwork lrwork *iwork liwork"
DRIVERS = {
    "getrf": Driver("m n *a lda *pivots"),
    "getrs": Driver("form n count a lda pivots *b ldb"),
    "potrf": Driver("triangle n *a lda"),
    "potrs": Driver("triangle n count a lda *b ldb"),
    "trtrs": Driver("triangle form diagonal n count a lda *b ldb"),
    "gtsv": Driver("n count *below *d *above *b ldb", largest_serial=None),
    "ptsv": Driver("n count *d *below *b ldb", largest_serial=None),
    "gbsv": Driver("n lower upper count *a lda *pivots *b ldb"),
    "pbsv": Driver("triangle n width count *a lda *b ldb"),
    "geqrf": Driver("m n *a lda *tau *work lwork"),
    "orgqr": Driver("m n k *a lda tau *work lwork", "ungqr"),
    "gesdd": Driver("job m n *a lda *s *u ldu *vt ldvt *work lwork *rwork *iwork"),
    "gelsd": Driver("m n count *a lda *b ldb *s rcond *rank *work lwork *rwork *iwork"),
    "syevr": Driver(f"job range triangle n *a lda vl vu il iu tol *m *w *z ldz *support {_SIZED}", "heevr", 25),
    "sygvd": Driver(f"type job triangle n *a lda *b ldb *w {_SIZED}", "hegvd", 25),
    "stevd": Driver(f"job n *d *e *z ldz {_SIZED}", None, 25),
    "stebz": Driver("range order n vl vu il iu tol d e *m *splits *w *blocks *ends *reals *integers", None, None),
    "stein": Driver("n d e m w blocks ends *z ldz *reals *integers *failures", None),
}


def signature_of(driver: Driver, is_complex: bool) -> str:
    """It ends with an estimate of the cost, which is for the scheduler, and which the routine never looks at."""
    words = [word for word in driver.parameters.split() if is_complex or not word.endswith("rwork")]
    pointers = [f"out {word[1:]}" if word[0] == "*" else f"in {word}" for word in words]
    return ", ".join([*pointers, "out info", "i64 cost"])


def address_of(symbol: str) -> int:
    capsule = importlib.import_module("scipy.linalg.cython_lapack").__pyx_capi__[symbol]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name_of(capsule)))
