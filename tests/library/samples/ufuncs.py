"""Ufuncs."""

from ..table import ANY, REAL, Calls, each

SAMPLES = [
    Calls(each("np.{}(a, b)", "add subtract equal not_equal")),
    Calls(each("np.{}(a)", "negative positive conjugate isnan isinf isfinite")),
    Calls(each("np.{}(a, b)", "multiply divide"), rounding=True, inputs="plain empty"),
    Calls(each("np.{}(a)", "square absolute exp log sqrt"), ANY, rounding=True, inputs="plain empty"),
    Calls(
        each(
            "np.{}(a, b)",
            """less less_equal greater greater_equal logical_and logical_or logical_xor floor_divide remainder fmod
            copysign heaviside""",
        ),
        REAL,
    ),
    Calls(each("np.{}(a, b)", "bitwise_and bitwise_or bitwise_xor left_shift right_shift") + "\nnp.invert(a)", "i8 u1"),
    Calls(each("np.{}(a)", "fabs rint floor ceil trunc sign signbit logical_not"), REAL),
    Calls(
        each("np.{}(a, b)", "maximum minimum fmax fmin power float_power hypot arctan2 logaddexp"), REAL, rounding=True
    ),
    Calls(
        each(
            "np.{}(a)",
            """cbrt exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh
            deg2rad radians rad2deg degrees reciprocal""",
        ),
        "f8 f4",
        rounding=True,
    ),
]
