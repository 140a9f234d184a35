"""The methods of NumPy's `Generator` and `RandomState`. They draw what NumPy draws, in its order, by its own functions.

The two classes differ in how they make normals, exponentials and bounded integers. NumPy exports only the former's.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from prong.abi.routines.numpy_random import DISTRIBUTIONS
from prong.compiler.frontend.library.common.native import call_native
from prong.compiler.frontend.library.common.words import as_float_bits, by_cases, c_call, peek, poke
from prong.compiler.frontend.library.random.streams import GENERATOR, LEGACY, call_python, draws, is_legacy, state_of
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap.spaces import STREAMS
from prong.compiler.frontend.values.model import Number, Static, Value
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.types import I64

BOTH = f"{GENERATOR} {LEGACY}"
_LARGEST_RATE = 2.0**63 - 10 * math.sqrt(2.0**63)
_LARGEST_LONG_RATE = np.iinfo(np.long).max - 10 * math.sqrt(np.iinfo(np.long).max)
_MEMO_BYTES = 160  # of a `binomial_t`


def _draw(name: str, rng: Any, *parameters: Any) -> Any:
    return c_call(name, STREAMS, state_of(rng), *parameters)


def _unit(rng: Any) -> float:
    return _draw("random_standard_uniform", rng)  # type: ignore[no-any-return]


@by_cases
def _with_array(context: Context, name: Static, state: Number, *rest: Number | Array) -> Value:
    stream = Array(context.space(STREAMS), I64.dtype, (), (state.node,), ())
    result = call_native(context, name.held, [stream, *(own if isinstance(own, Array) else own.node for own in rest)])
    return NONE if result is None else integer(result)


def _is_number(value: Any) -> bool:
    return not isinstance(value, (list, tuple, range)) and np.ndim(value) == 0


def _sampled(one: Any, dtype: type, rng: Any, size: Any, *parameters: Any) -> Any:
    """`one(rng, *numbers)`, for each element of the broadcast parameters."""
    if all(_is_number(parameter) for parameter in parameters):
        numbers = [
            np.asarray(parameter).item() if isinstance(parameter, np.ndarray) else parameter for parameter in parameters
        ]
        if size is None:
            return one(rng, *numbers)
        shape = np.empty(size, np.bool_).shape
        flat: Any = np.empty(math.prod(shape), dtype)
        for k in range(len(flat)):
            flat[k] = one(rng, *numbers)
        return flat.reshape(shape)
    arrays = [np.asarray(parameter) for parameter in parameters]
    shape = np.broadcast_shapes(*[array.shape for array in arrays]) if size is None else np.empty(size, np.bool_).shape
    columns, flat = [np.broadcast_to(array, shape).flatten() for array in arrays], np.empty(math.prod(shape), dtype)
    for k in range(len(flat)):
        flat[k] = one(rng, *[column[k] for column in columns])
    return flat.reshape(shape)


def _dtype_for(rng: Any, dtype: Any = np.int64) -> Any:
    """A RandomState counts in C's `long`, which has 32 bits on Windows."""
    return np.long if dtype is np.int64 and is_legacy(rng) else dtype


def _require(value: Any, name: str, rule: str) -> None:
    """NumPy's constraints, with its words."""
    x = value if _is_number(value) else np.asarray(value)
    if rule == "non-negative" and np.any((x == x) & np.signbit(x + -0.0)):
        raise ValueError(f"{name} < 0")
    if rule == "positive" and np.any(x <= 0):
        raise ValueError(f"{name} <= 0")
    if rule == "probability" and not np.all((x >= 0) & (x <= 1)):
        raise ValueError(f"{name} < 0, {name} > 1 or {name} is NaN")
    if rule == "chance" and not np.all((x > 0) & (x <= 1)):
        raise ValueError(f"{name} <= 0, {name} > 1 or {name} contains NaNs")
    if rule == "above one" and not np.all(x > 1):
        raise ValueError(f"{name} <= 1 or {name} is NaN")
    if rule in ("rate", "long rate") and not np.all(x >= 0):
        raise ValueError(f"{name} < 0 or {name} is NaN")
    if rule in ("rate", "long rate") and np.any(x > (_LARGEST_RATE if rule == "rate" else _LARGEST_LONG_RATE)):
        raise ValueError(f"{name} value too large")


def _arguments(defaults: Any, positional: Any, named: Any) -> Any:
    """Each parameter, and then the size."""
    return [
        positional[k] if k < len(positional) else named.get(name, default)
        for k, (name, default, _) in enumerate(defaults)
    ]


@by_cases
def _check_names(context: Context, defaults: Value, positional: Value, named: Value) -> Value:
    names, count = [next(iter(own.children())).held for own in defaults.children()], len([*positional.children()])  # type: ignore[attr-defined]
    if count > len(names) or not set(vars(named)["named"]) <= set(names[count:]):
        context.refuse(f"this takes only {', '.join(f'`{name}`' for name in names)}")
    return NONE


def _register(kinds: str, name: str, one: Callable[..., Any] | None, *parameters: tuple[str, Any, str]) -> None:
    """Each parameter has a name, a default and a rule. Without `one`, a draw is NumPy's function of that name."""
    defaults, routine = (*parameters, ("size", None, "")), f"random_{name}"
    dtype = np.int64 if name == "binomial" or DISTRIBUTIONS[name][1] == "i64" else np.float64

    def exported(rng: Any, *numbers: Any) -> Any:
        return _draw(routine, rng, *[float(number) for number in numbers])

    draw = one or exported

    @draws(kinds, name)
    def distribution(rng: Any, *positional: Any, **named: Any) -> Any:
        _check_names(defaults, positional, named)
        *values, size = _arguments(defaults, positional, named)
        for k, value in enumerate(values):
            _require(value, defaults[k][0], defaults[k][2])
        return _sampled(draw, _dtype_for(rng, dtype), rng, size, *values)


def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return float(loc) + float(scale) * _draw("random_standard_normal", rng)


def _exponential(rng: Any, scale: Any = 1.0) -> Any:
    return float(scale) * _draw("random_standard_exponential", rng)


# What RandomState does otherwise


def _legacy_normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> float:
    return float(loc) + float(scale) * _polar(rng)


def _polar(rng: Any) -> float:
    """The polar method makes two, and keeps one for the next time."""
    spare = state_of(rng, "spare")
    if peek(STREAMS, spare - 8, 4):
        value: float = as_float_bits(peek(STREAMS, spare))
        poke(STREAMS, spare - 8, 0, 4)
        poke(STREAMS, spare, 0)
        return value
    x = y = square = 0.0
    while square >= 1.0 or square == 0.0:
        x, y = 2.0 * _unit(rng) - 1.0, 2.0 * _unit(rng) - 1.0
        square = x * x + y * y
    factor = math.sqrt(-2.0 * c_call("log", STREAMS, square) / square)
    poke(STREAMS, spare - 8, 1, 4)
    poke(STREAMS, spare, as_float_bits(factor * x))
    return factor * y


def _legacy_exponential(rng: Any, scale: Any = 1.0) -> float:
    return float(scale) * -c_call("log", STREAMS, 1.0 - _unit(rng))  # type: ignore[no-any-return]


def _legacy_lognormal(rng: Any, mean: Any, sigma: Any) -> float:
    return c_call("exp", STREAMS, _legacy_normal(rng, mean, sigma))  # type: ignore[no-any-return]


def _binomial(rng: Any, n: Any, p: Any) -> int:
    memo = np.zeros(_MEMO_BYTES // 8, np.int64)
    return _with_array("random_binomial", state_of(rng), float(p), int(n), memo)  # type: ignore[no-any-return]


_NEEDED, _SCALE, _LOC = ..., ("scale", 1.0, "non-negative"), ("loc", 0.0, "")
_LOGNORMAL, _SHAPE = (("mean", 0.0, ""), ("sigma", 1.0, "non-negative")), ("shape", _NEEDED, "non-negative")
for _name in ("laplace", "gumbel", "logistic"):
    _register(BOTH, _name, None, _LOC, _SCALE)
_register(GENERATOR, "poisson", None, ("lam", 1.0, "rate"))
_register(LEGACY, "poisson", None, ("lam", 1.0, "long rate"))
_register(GENERATOR, "normal", _normal, _LOC, _SCALE)
_register(GENERATOR, "lognormal", None, *_LOGNORMAL)
_register(GENERATOR, "exponential", _exponential, _SCALE)
_register(GENERATOR, "rayleigh", None, _SCALE)
_register(GENERATOR, "standard_cauchy", None)
_register(GENERATOR, "standard_gamma", None, _SHAPE)
_register(GENERATOR, "gamma", None, _SHAPE, _SCALE)
_register(GENERATOR, "beta", None, ("a", _NEEDED, "positive"), ("b", _NEEDED, "positive"))
_register(GENERATOR, "f", None, ("dfnum", _NEEDED, "positive"), ("dfden", _NEEDED, "positive"))
_register(GENERATOR, "wald", None, ("mean", _NEEDED, "positive"), ("scale", _NEEDED, "positive"))
_register(GENERATOR, "vonmises", None, ("mu", _NEEDED, ""), ("kappa", _NEEDED, "non-negative"))
_register(GENERATOR, "geometric", None, ("p", _NEEDED, "chance"))
_register(GENERATOR, "zipf", None, ("a", _NEEDED, "above one"))
_register(GENERATOR, "weibull", None, ("a", _NEEDED, "non-negative"))
_register(GENERATOR, "binomial", _binomial, ("n", _NEEDED, "non-negative"), ("p", _NEEDED, "probability"))
for _name, _parameter in {"chisquare": "df", "standard_t": "df", "pareto": "a", "power": "a"}.items():
    _register(GENERATOR, _name, None, (_parameter, _NEEDED, "positive"))
_register(LEGACY, "normal", _legacy_normal, _LOC, _SCALE)
_register(LEGACY, "lognormal", _legacy_lognormal, *_LOGNORMAL)
_register(LEGACY, "exponential", _legacy_exponential, _SCALE)
_register(LEGACY, "standard_normal", _polar)
_register(LEGACY, "standard_exponential", _legacy_exponential)


def _register_standard(kinds: str, name: str, *methods: str) -> None:
    one = f"random_standard_{name}"

    def each(rng: Any) -> Any:
        return _draw(one, rng)

    @draws(kinds, *methods)
    def standard(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
        if np.dtype(dtype) != np.float64:
            drawn = call_python(
                np.empty(1 if size is None else size, dtype), rng, methods[0], 1 if size is None else size, dtype
            )
            return float(drawn[0]) if size is None else drawn
        if size is None:
            return _draw(one, rng)
        if name != "uniform":  # a draw at a time is quicker, by `runtime/ziggurat.ll`
            return _sampled(each, np.float64, rng, size)
        out = np.empty(size)
        _with_array("random_standard_uniform_fill", state_of(rng), out.size, out)
        return out


_register_standard(BOTH, "uniform", "random")
_register_standard(LEGACY, "uniform", "random_sample")
_register_standard(GENERATOR, "normal", "standard_normal")
_register_standard(GENERATOR, "exponential", "standard_exponential")


@draws(LEGACY, "rand")
def rand(rng: Any, *shape: int) -> Any:
    return rng.random(shape if shape else None)


@draws(LEGACY, "randn")
def randn(rng: Any, *shape: int) -> Any:
    return rng.standard_normal(shape if shape else None)


def _uniform(rng: Any, low: Any, span: Any) -> float:
    return float(low) + float(span) * _unit(rng)


@draws(BOTH, "uniform")
def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    span = (
        float(high) - float(low)
        if _is_number(low) and _is_number(high)
        else np.asarray(high, float) - np.asarray(low, float)
    )
    if not np.all(np.isfinite(span)):
        raise OverflowError("Range exceeds valid bounds")
    _require(span, "high - low", "" if is_legacy(rng) else "non-negative")
    return _sampled(_uniform, np.float64, rng, size, low, span)


def _triangular(rng: Any, left: Any, mode: Any, right: Any) -> float:
    return _draw("random_triangular", rng, float(left), float(mode), float(right))  # type: ignore[no-any-return]


@draws(BOTH, "triangular")
def triangular(rng: Any, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    if np.any(np.greater(left, mode)):
        raise ValueError("left > mode")
    if np.any(np.greater(mode, right)):
        raise ValueError("mode > right")
    if np.any(np.equal(left, right)):
        raise ValueError("left == right")
    return _sampled(_triangular, np.float64, rng, size, left, mode, right)


# Integers and choices


def _up_to(rng: Any, low: int, span: int) -> int:
    """From `low` to `low + span`, which is unsigned."""
    mask = 0
    if is_legacy(rng):
        mask = span
        for shift in (1, 2, 4, 8, 16, 32):
            mask |= mask >> shift
    return _draw("random_bounded_uint64", rng, low, span, mask, int(is_legacy(rng)))  # type: ignore[no-any-return]


def _between(rng: Any, low: Any, last: Any) -> int:
    return _up_to(rng, int(low), int(np.int64(last) - np.int64(low)))


@draws(GENERATOR, "integers")
@draws(LEGACY, "randint")
def integers(rng: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: Any = False) -> Any:
    if not (dtype is None or dtype is int) and np.dtype(dtype) != np.int64:
        shape = np.broadcast_shapes(np.shape(low), () if high is None else np.shape(high)) if size is None else size
        wanted = np.dtype(dtype) if size is None and len(shape) == 0 else np.empty(shape, dtype)
        return (
            call_python(wanted, rng, "randint", low, high, size, dtype)
            if is_legacy(rng)
            else call_python(wanted, rng, "integers", low, high, size, dtype, endpoint)
        )
    first, stop = (0, low) if high is None else (low, high)
    first, last = _whole(first), _whole(stop) - (0 if endpoint else 1)
    if np.any(first > last) and (size is None or np.empty(size, np.bool_).size):
        if high is None:
            raise ValueError("high < 0" if endpoint else "high <= 0")
        raise ValueError("low > high" if endpoint else "low >= high")
    element = _dtype_for(rng) if dtype is None or dtype is int else np.int64
    if np.dtype(element) != np.int64 and (np.any(first < -(2**31)) or np.any(last >= 2**31)):
        raise ValueError(f"{'low' if np.any(first < -(2**31)) else 'high'} is out of bounds for int32")
    drawn = _sampled(_between, element, rng, size, first, last)
    return (
        np.int64(drawn)
        if _is_number(drawn) and size is None and not (dtype is int or (dtype is None and is_legacy(rng)))
        else drawn
    )


def _whole(bound: Any) -> Any:
    return int(bound) if _is_number(bound) else np.asarray(bound).astype(np.int64)


@draws(BOTH, "shuffle")
def shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = _draw("random_interval", rng, i)
        if isinstance(x, np.ndarray) and (x.ndim > 1 or x.dtype.names is not None):  # its items are views
            x[i : i + 1], x[j : j + 1] = x[j : j + 1].copy(), x[i : i + 1].copy()
        else:
            x[i], x[j] = x[j], x[i]


@draws(BOTH, "permutation")
def permutation(rng: Any, x: Any) -> Any:
    result = np.arange(x, dtype=_dtype_for(rng)) if _is_number(x) else np.array(x, order="C")
    shuffle(rng, result)
    return result


def _cumulative(p: Any, count: int) -> Any:
    weights = np.asarray(p, np.float64)
    if weights.ndim != 1:
        raise ValueError("p must be 1-dimensional")
    if len(weights) != count:
        raise ValueError("a and p must have same size")
    cdf, total, least = np.empty(count), 0.0, 0.0
    for k in range(count):
        total, least = total + float(weights[k]), min(least, float(weights[k]))
        cdf[k] = total
    if total != total:
        raise ValueError("Probabilities contain NaN")
    if least < 0:
        raise ValueError("Probabilities are not non-negative")
    is_single = isinstance(p, np.ndarray) and p.dtype == np.float32
    if abs(total - 1.0) > (3.4526698e-4 if is_single else 2.0**-26):
        raise ValueError("Probabilities do not sum to 1")
    return cdf


def _weighted(cdf: Any, unit: float) -> int:
    """As `searchsorted` on the right, in the sums divided by the last."""
    low, high = 0, len(cdf)
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if unit < cdf[middle] / cdf[-1] else (middle + 1, high)
    return low


def _positions(rng: Any, count: int, size: Any, replace: Any, p: Any) -> Any:
    if count <= 0 and (size is None or np.empty(size, np.bool_).size):
        raise ValueError("a must be a positive integer or not be empty, unless no samples are taken")
    if not replace:
        if p is None and is_legacy(rng):
            return _first(permutation(rng, count), size)
        if p is None:
            return _first(_distinct(rng, count, 1 if size is None else np.empty(size, np.bool_).size), size)
        return _first(
            call_python(
                np.empty(1 if size is None else np.empty(size, np.bool_).size, _dtype_for(rng)),
                rng,
                "choice",
                count,
                size,
                False,
                p,
            ),
            size,
        )
    if p is None:
        return _sampled(_between, _dtype_for(rng), rng, size, 0, count - 1)
    cdf = _cumulative(p, count)
    return _sampled(lambda own: _weighted(cdf, _unit(own)), _dtype_for(rng), rng, size)


def _first(positions: Any, size: Any) -> Any:
    shape = () if size is None else np.empty(size, np.bool_).shape
    if math.prod(shape) > len(positions):
        raise ValueError("Cannot take a larger sample than population when replace is False")
    return int(positions[0]) if size is None else positions[: math.prod(shape)].copy().reshape(shape)


def _distinct(rng: Any, count: int, wanted: int) -> Any:
    """A Generator shuffles the tail for a large share of many, and otherwise follows Floyd and then shuffles."""
    if wanted > count:
        raise ValueError("Cannot take a larger sample than population when replace is False")
    is_tail = count > 10_000 and wanted > count // 50
    chosen, taken = np.arange(count if is_tail else wanted), {-1: True}
    for last in range(count if is_tail else count - wanted, count):
        drawn = _up_to(rng, 0, last)
        drawn = last if drawn in taken else drawn
        taken[drawn], chosen[last - count + wanted] = True, drawn
    for i in range(len(chosen) - 1, max(len(chosen) - wanted, 1) - 1, -1):
        j = _up_to(rng, 0, i)
        chosen[i], chosen[j] = chosen[j], chosen[i]
    return chosen[len(chosen) - wanted :]


@draws(BOTH, "choice")
def choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    if _is_number(a):
        return _positions(rng, operator.index(a), size, replace, p)
    items = np.asarray(a)
    if is_legacy(rng) and items.ndim != 1:
        raise ValueError("a must be 1-dimensional")
    chosen = items[_positions(rng, len(items), size, replace, p)]
    return chosen.copy() if size is None and items.ndim > 1 else chosen


# Left to NumPy's own methods


@draws(LEGACY, "seed")
def seed(rng: Any, seed: Any = None) -> None:
    call_python(None, rng, "seed", seed)


def _register_in_python(kinds: str, name: str, dtype: type, *names: str) -> None:
    defaults = (*((own, 1.0 if own == "scale" else _NEEDED, "") for own in names), ("size", None, ""))

    @draws(kinds, name)
    def distribution(rng: Any, *positional: Any, **named: Any) -> Any:
        _check_names(defaults, positional, named)
        *values, size = _arguments(defaults, positional, named)
        if size is None and all(_is_number(value) for value in values):
            return call_python(np.dtype(dtype), rng, name, *values).item()
        shape = np.broadcast_shapes(*[np.shape(value) for value in values]) if size is None else size
        return call_python(np.empty(shape, _dtype_for(rng, dtype)), rng, name, *values, size)


for _names in (
    "gamma shape scale", "standard_gamma shape", "beta a b", "chisquare df", "standard_t df", "f dfnum dfden",
    "weibull a", "pareto a", "power a", "rayleigh scale", "wald mean scale", "vonmises mu kappa", "standard_cauchy",
):  # fmt: skip
    _register_in_python(LEGACY, _names.split()[0], np.float64, *_names.split()[1:])
for _names in ("binomial n p", "geometric p", "zipf a"):
    _register_in_python(LEGACY, _names.split()[0], np.int64, *_names.split()[1:])
for _names in ("negative_binomial n p", "hypergeometric ngood nbad nsample", "logseries p"):
    _register_in_python(BOTH, _names.split()[0], np.int64, *_names.split()[1:])
_register_in_python(BOTH, "noncentral_chisquare", np.float64, "df", "nonc")


def _vectors(size: Any, length: int, dtype: type) -> Any:
    return np.empty((length,) if size is None else (*np.empty(size, np.bool_).shape, length), dtype)


@draws(BOTH, "multinomial")
def multinomial(rng: Any, n: Any, pvals: Any, size: Any = None) -> Any:
    if np.ndim(n) or np.ndim(pvals) != 1:
        raise NotImplementedError("`multinomial` takes one number of trials and one vector of probabilities")
    return call_python(_vectors(size, len(pvals), _dtype_for(rng)), rng, "multinomial", n, pvals, size)


@draws(BOTH, "dirichlet")
def dirichlet(rng: Any, alpha: Any, size: Any = None) -> Any:
    return call_python(_vectors(size, len(alpha), np.float64), rng, "dirichlet", alpha, size)


@draws(BOTH, "multivariate_normal")
def multivariate_normal(rng: Any, mean: Any, cov: Any, size: Any = None) -> Any:
    """Unlike NumPy, it does not warn of a matrix that is not positive semi-definite."""
    centre, spread = np.asarray(mean), np.asarray(cov, np.float64)
    if spread.shape != (len(centre), len(centre)):
        raise ValueError("mean and cov must have same length, and cov must be square")
    shape = _vectors(size, len(centre), np.bool_).shape
    normals = rng.standard_normal(shape).reshape(-1, len(centre))
    u, s, vh = np.linalg.svd(spread)
    return (centre + normals @ (np.sqrt(s)[:, None] * vh if is_legacy(rng) else (u * np.sqrt(s)).T)).reshape(shape)
