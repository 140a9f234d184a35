"""The distributions that `numpy.random._generator` exports, each a function of a `bitgen_t` and its parameters."""

import ctypes
import importlib

# With how many floats each takes, and what it gives.
DISTRIBUTIONS = {
    **dict.fromkeys(["standard_uniform", "standard_normal", "standard_exponential", "standard_cauchy"], (0, "f64")),
    **dict.fromkeys(
        ["standard_gamma", "exponential", "chisquare", "pareto", "weibull", "power", "rayleigh", "standard_t"],
        (1, "f64"),
    ),
    **dict.fromkeys(
        ["normal", "uniform", "gamma", "beta", "f", "laplace", "gumbel", "logistic", "lognormal", "wald", "vonmises"],
        (2, "f64"),
    ),
    **dict.fromkeys(["poisson", "geometric", "zipf"], (1, "i64")),
    "triangular": (3, "f64"),
    "negative_binomial": (2, "i64"),
}
SIGNATURES: dict[str, tuple[str, str | None]] = {
    **{name: (", ".join(["out state", *["f64 x"] * count]), gives) for name, (count, gives) in DISTRIBUTIONS.items()},
    "standard_uniform_fill": ("out state, i64 count, out values", None),
    "binomial": ("out state, f64 p, i64 n, out memo", "i64"),
    "interval": ("out state, i64 most", "i64"),
    "bounded_uint64": ("out state, i64 low, i64 span, i64 mask, i8 is_masked", "i64"),
}


def address_of(name: str) -> int:
    library = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)
    return int(ctypes.cast(library[f"random_{name}"], ctypes.c_void_p).value or 0)
