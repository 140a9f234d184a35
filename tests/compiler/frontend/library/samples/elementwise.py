"""Elementwise functions that are not ufuncs."""

from ..table import REAL, Calls

SAMPLES = [
    Calls(
        """
        np.real(a), np.imag(a), a.conj(), a.conjugate()
        np.iscomplex(a)
        np.isreal(a)
        np.nan_to_num(a)
        np.nan_to_num(a, nan=-1, posinf=7, neginf=-7.5)
        np.nan_to_num(out, copy=False)
        """,
        draws=3,
    ),
    Calls("np.isposinf(a)\nnp.isneginf(a)\nnp.fix(a)", REAL, draws=2),
    Calls("np.angle(a)\nnp.angle(a, deg=True)", "c16 c8 f8 i4", rounding=True, draws=2),
    Calls("np.sinc(a)", "f8 f4 i4", rounding=True, draws=2),
    Calls("np.i0(a)\nnp.i0(a * 12), np.i0(x)", "f8 f4 i4", rounding=True),
    Calls(
        """
        np.unpackbits(a)
        np.unpackbits(a, 0)  # timed
        np.unpackbits(a, AXIS, 4 * n, "little"), np.unpackbits(a, count=-n), np.unpackbits(v, 0, 999)
        """,
        "u1",
    ),
    Calls("np.unpackbits(a)", "i8 ?", elements=0),
]
