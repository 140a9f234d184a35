"""The inner loops of the generalized ufuncs behind `np.linalg`, for the problems where LAPACK is free to choose.

The order of eigenvalues and the signs of vectors differ between releases of LAPACK, so only NumPy's own gives NumPy's.
Its loops reach that whatever it is, and need no GIL. `prong_call_gufunc` in `ufunc_loops.ll` calls one.
"""

import re
from typing import NamedTuple

import numpy as np

from prong.abi.routines.ufunc_loops import loop_and_data


class Gufunc(NamedTuple):
    signature: str
    real: str  # the dtypes of its loop for float64
    complex: str  # and for complex128
    work: str  # the dimensions whose product is about what it costs
    largest_serial: int = 39  # the size of a matrix beyond which OpenBLAS uses its threads, as measured in 0.3.31
    writes_input: bool = False

    @property
    def operands(self) -> list[list[str]]:
        """The dimensions of each input, then of each output."""
        return [re.findall(r"\w", operand) for operand in re.findall(r"\(.*?\)", self.signature)]

    @property
    def dimensions(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"\w", self.signature)))


GUFUNCS = {
    "eig": Gufunc("(m,m)->(m),(m,m)", "d->DD", "D->DD", "m m m"),
    "eigvals": Gufunc("(m,m)->(m)", "d->D", "D->D", "m m m"),
    "eigh_lo": Gufunc("(m,m)->(m),(m,m)", "d->dd", "D->dD", "m m m", largest_serial=25),
    "eigh_up": Gufunc("(m,m)->(m),(m,m)", "d->dd", "D->dD", "m m m", largest_serial=25),
    "eigvalsh_lo": Gufunc("(m,m)->(m)", "d->d", "D->d", "m m m"),
    "eigvalsh_up": Gufunc("(m,m)->(m)", "d->d", "D->d", "m m m"),
    "svd": Gufunc("(m,n)->(p)", "d->d", "D->d", "m n p"),
    "svd_s": Gufunc("(m,n)->(m,p),(p),(p,n)", "d->ddd", "D->DdD", "m n p"),
    "svd_f": Gufunc("(m,n)->(m,m),(p),(n,n)", "d->ddd", "D->DdD", "m n p"),
    "qr_r_raw": Gufunc("(m,n)->(p)", "d->d", "D->D", "m n p", writes_input=True),
    "qr_reduced": Gufunc("(m,n),(p)->(m,p)", "dd->d", "DD->D", "m p p"),
    "qr_complete": Gufunc("(m,n),(n)->(m,m)", "dd->d", "DD->D", "m m n"),
    "lstsq": Gufunc("(m,n),(m,k),()->(n,k),(k),(),(p)", "ddd->ddid", "DDd->Ddid", "m n p"),
}

# NumPy 2.0 cannot say that p is the lesser of m and n, so it has each of these twice, with the same loop.
_NAMES_IN_2_0 = {"svd": "svd_m", "svd_s": "svd_m_s", "svd_f": "svd_m_f", "qr_r_raw": "qr_r_raw_m", "lstsq": "lstsq_m"}


def address_of(name: str, types: str) -> int:
    """That of the loop for these dtypes."""
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        name = _NAMES_IN_2_0.get(name, name)
    return loop_and_data(f"numpy.linalg._umath_linalg.{name}", types)[0]
