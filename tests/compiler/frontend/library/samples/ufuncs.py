"""Ufuncs, their arguments and their methods."""

from ..table import COMPLEX, FLOAT, INTEGER, REAL, Calls, each

CIRCULAR = "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh"
ORDERING = "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"

SAMPLES = [
    Calls(
        each("np.{}(a, b)", f"add subtract {ORDERING}")
        + each("np.{}(a)", "negative positive conjugate isnan isinf isfinite rint logical_not"),
        draws=2,
    ),
    Calls(
        each("np.{}(a, b)", "multiply divide floor_divide remainder divmod fmod copysign heaviside nextafter")
        + each("np.{}(a)", "square absolute fabs floor ceil trunc sign signbit sqrt spacing modf frexp")
        + "np.ldexp(a, e)",
        REAL,
        given="e = (rng.integers(-1100, 1100, a.shape) >> 3 * m).astype(np.int32)",
        draws=2,
    ),
    Calls(
        each("np.{}(a, b)", "bitwise_and bitwise_or bitwise_xor left_shift right_shift gcd lcm")
        + each("np.{}(a)", "invert bitwise_count")
        + "np.floor_divide(a, b)  # timed\nnp.remainder(a, b)  # timed",
        f"{INTEGER} ?",
        draws=2,
    ),
    Calls(
        each("np.{}(a, b)", "maximum minimum fmax fmin power float_power hypot arctan2 logaddexp logaddexp2"),
        REAL,
        rounding=True,
        draws=2,
    ),
    Calls(
        each(
            "np.{}(a)",
            f"cbrt exp exp2 expm1 log log2 log10 log1p {CIRCULAR} deg2rad radians rad2deg degrees reciprocal",
        ),
        FLOAT,
        rounding=True,
    ),
    Calls(
        each("np.{}(a)  # timed", f"absolute sign reciprocal sqrt exp exp2 expm1 log log2 log10 log1p {CIRCULAR}")
        + each("np.{}(a, b)  # timed", "divide maximum minimum fmax fmin"),
        COMPLEX,
        ranks=(2,),
        rounding=True,
    ),
    Calls(
        "np.multiply(a, b)  # timed\nnp.power(a, b)  # timed\nnp.square(a), a**n, a**-n, a**0.5, (a * 0) ** n, 2**a",
        COMPLEX,
        rounding=True,
        inputs="plain empty",
    ),
    Calls(
        "np.absolute(a * scale) / scale", COMPLEX, given="scale = np.finfo(a.dtype).max / 8", rounding=True, elements=0
    ),
    Calls("np.absolute(a * scale) / scale", COMPLEX, given="scale = np.finfo(a.dtype).tiny", rounding=True, elements=0),
    Calls(
        """
        np.add(a, v, out)  # timed
        np.add(a, 1, out=(out,), where=m)  # timed
        np.add(v, w, where=m)[m]
        np.add(a, b, dtype=np.complex64)
        np.add(a, 1.5, out=out, casting="unsafe")
        np.add(a, 1.5, out=out)
        np.add(a, b, out=out, where=i)
        t = a.copy(); np.add(t[:-1], t[1:], out=t[1:], where=m[1:]); t
        np.maximum(a, 0, out=out, where=n > 3)
        np.subtract(c, reversed_c, out=c, where=reversed_c > 0)
        """,
        "f8 f4 i4 u1",
        given="reversed_c = c[::-1]",
        draws=2,
    ),
    Calls(
        """
        np.power(a, b, out=out, where=b >= 0)
        np.divmod(a, b, a, b)
        np.divmod(a, 4, out=(None, out))
        np.divmod(x, y)
        np.divmod(c, 4, out=(a, b), where=m)
        """,
        "i8 i2",
    ),
    Calls("np.add(a, b, order='F')", refused="`order`"),
    Calls(
        """
        np.add.reduce(a, AXES)
        np.multiply.reduce(a, AXIS, np.complex128, keepdims=True)
        np.maximum.reduce(a, AXES)
        np.fmin.reduce(a, AXES)
        np.minimum.reduce(a, AXES, where=m, initial=1)
        np.subtract.reduce(a, AXES)
        np.subtract.reduce(a, AXIS, initial=n, where=m)
        np.logical_xor.reduce(a, AXES)
        np.logical_and.reduce([m, a > 0])
        np.add.accumulate(a, AXIS)
        np.add.accumulate(a)  # timed
        np.maximum.accumulate(a, AXIS)
        np.subtract.accumulate(a, AXIS, out=out)
        np.logical_or.accumulate(a, AXIS)
        np.add.reduceat(a, [0, 2, 1, 1], AXIS)
        np.maximum.reduceat(v, i)
        np.subtract.outer(v, w)
        np.add.outer(a[:2], w[:2], dtype=np.complex128)
        """,
        "f8 f4 i8 u1 ? c16",
        rounding=True,
        inputs="plain empty",
        draws=2,
    ),
    Calls(
        "np.bitwise_xor.reduce(a, AXES)  # timed\nnp.bitwise_and.reduce(a, AXES)\nnp.gcd.reduce(a * 6, AXIS)", INTEGER
    ),
    Calls("np.hypot.reduce(a, AXES)\nnp.logaddexp.reduce(a, AXIS)\nnp.fmax.accumulate(a, AXIS)", FLOAT, rounding=True),
    Calls(
        """
        np.add.at(out, i, v[0])
        t = a.copy(); np.maximum.at(t, (..., i), b); t
        t = a.copy(); np.add.at(t, (i,) * a.ndim, v); t
        t = a.copy(); np.multiply.at(t, m, 0.5); t
        t = a.copy(); np.add.at(t, slice(1, None), t[:-1]); np.add.at(t, [0, 0], t[0]); t
        t = a.copy(); np.negative.at(t, i); t
        np.add.at(c, i + 50, 1)
        """,
        "f8 f4 i4 c16",
        ranks=(1, 2),
        rounding=True,
        inputs="plain empty",
        draws=2,
    ),
]
