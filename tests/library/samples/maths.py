"""`math` and `cmath`."""

from ..table import Calls, each

SAMPLES = [
    Calls(
        each(
            "math.{}(x)",
            """sqrt cbrt log log2 log10 log1p exp exp2 expm1 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
            erf erfc fabs degrees radians isnan isinf isfinite""",
        )
        + "\n"
        + each("math.{}(x, y)", "atan2 copysign log pow fmod hypot isclose"),
        "f8",
        rounding=True,
    ),
    Calls(each("math.{}(x % 100 - 50)", "floor ceil trunc"), "f8 i8"),
    Calls("math.gcd(x, y)\nmath.factorial(x)", "i8"),
    Calls(each("cmath.{}(x)", "exp log sqrt phase"), "c16", rounding=True),
]
