"""`math` and `cmath`."""

from ..table import Calls, each

SAMPLES = [
    Calls(
        each(
            "math.{}(x)",
            """sqrt cbrt log log2 log10 log1p exp exp2 expm1 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
            erf erfc gamma lgamma degrees radians""",
        )
        + each("math.{}(x, y)", "atan2 log pow hypot")
        + "math.dist((x, 1), [y, 2])\ncmath.rect(x, y)",
        "f8",
        rounding=True,
    ),
    Calls(
        each("math.{}(x)", "fabs isnan isinf isfinite modf frexp ulp")
        + each("math.{}(x, y)", "copysign fmod remainder nextafter isclose")
        + "math.ldexp(x, n), math.ldexp(x, -1070)\nmath.fsum([x, y, 1e-16, y, -x, 1])",
        "f8",
    ),
    Calls(each("math.{}(x % 100 - 50)", "floor ceil trunc"), "f8 i8"),
    Calls(
        each("math.{}(x, y)", "gcd lcm comb perm")
        + each("math.{}(x)", "factorial isqrt perm")
        + "math.gcd(x, y, 12), math.lcm(), math.comb(62, 20 + n), math.isqrt(3037000499**2 - x * x)",
        "i8",
    ),
    Calls(
        "math.fsum(v)\nmath.fsum(v * 10.0 ** (i * 5))\nmath.prod(a.shape), math.prod(v[:4], start=2)",
        "f8 i8",
        ranks=(1,),
        elements=0,
    ),
    Calls(
        each(
            "cmath.{}(x)",
            """exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh phase polar isnan isinf
            isfinite""",
        )
        + "cmath.isclose(x, y)\ncmath.log(x + 3, 2j)\ncmath.log(0j * n, 2)\n"
        + "(1 + 2j) ** n, (n + 1j) ** (0.5 - 1j), 1j**-n, (n * 1j) ** 0.25",
        "c16",
        rounding=True,
    ),
]
