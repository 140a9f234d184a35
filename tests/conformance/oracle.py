"""The judge of every conformance case: the same function, run uncompiled by CPython and NumPy."""

import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass

import numpy as np


@dataclass(frozen=True)
class Case:
    function: Callable
    inputs: tuple[Callable[[], tuple], ...]
    may_refuse: bool
    may_raise: type[Exception] | tuple[()]
    rounding: bool


def case(*inputs, may_refuse=False, may_raise=(), rounding=False):
    """Mark a function as a case. Each input is a callable that builds a fresh argument tuple.

    may_refuse: a CompileError is a right answer too (the function has no static typing).
    may_raise:  this exception is a right answer too, for every input but the first (a Python int past 64 bits).
    rounding:   floats may differ by rounding (sums, products, library maths). Else they match exactly.
    """

    def mark(function):
        function.case = Case(function, inputs, may_refuse, may_raise, rounding)
        return function

    return mark


def outcome(function, args):
    """Call `function`; give (result, None) or (None, exception)."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return function(*args), None
        except Exception as error:
            return None, error


def owner(value):
    """The whole array that a view looks into, so that a stray write beside the view shows."""
    while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    return value


def opened(value):
    """A dataclass as a tuple of its class and its fields; anything else as it is."""
    is_instance = is_dataclass(value) and not isinstance(value, type)
    return (type(value), *(getattr(value, field.name) for field in fields(value))) if is_instance else value


def leaves(value):
    """The values in a nest of tuples, lists and dataclasses."""
    value = opened(value)
    return [leaf for part in value for leaf in leaves(part)] if isinstance(value, tuple | list) else [value]


def kinds(result):
    """For each value in a result, whether it is boolean, integer, float or complex."""
    return tuple(np.asarray(leaf).dtype.kind.replace("u", "i") for leaf in leaves(result))


def public_type(error):
    """The nearest class of this exception that a caller can name."""
    classes = type(error).__mro__
    return next(c for c in classes if "._" not in c.__module__ and not c.__name__.startswith("_"))


def difference(want, got, rounding, where="result"):
    """Say how `got` differs from `want`, or give None."""
    want, got = opened(want), opened(got)
    if isinstance(want, tuple | list):
        if type(got) is not type(want) or len(got) != len(want):
            return f"{where}: wanted a {type(want).__name__} of {len(want)}, got {got!r:.80}"
        found = (difference(w, g, rounding, f"{where}[{k}]") for k, (w, g) in enumerate(zip(want, got, strict=True)))
        return next(filter(None, found), None)
    if not isinstance(want, np.ndarray | np.generic | int | float | complex):
        return None if type(got) is type(want) and got == want else f"{where}: wanted {want!r:.60}, got {got!r:.60}"
    if isinstance(want, np.ndarray) != isinstance(got, np.ndarray):
        return f"{where}: wanted {type(want).__name__}, got {type(got).__name__}"
    # A Python scalar may come back as a NumPy one: `s = 0` takes the type of what is added to it.
    typed = isinstance(want, np.ndarray | np.generic)
    want, got = np.asarray(want), np.asarray(got)
    if want.shape != got.shape or (typed and want.dtype != got.dtype):
        return f"{where}: wanted {want.dtype}{list(want.shape)}, got {got.dtype}{list(got.shape)}"
    if want.dtype.kind not in "fc" or got.dtype.kind not in "fc":
        same = np.array_equal(want, got)
    elif rounding:
        tolerance = 1e-4 if np.finfo(want.dtype).bits <= 32 else 1e-10
        sizes = np.abs(want[np.isfinite(want) & (want != 0)])
        # Cancellation gives small elements the error of large ones, but a few large ones must not excuse the rest.
        scale = max(np.median(sizes), sizes.max() / 50) if sizes.size else 0.0
        same = np.allclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    else:
        zeros = want.real == 0
        same = np.array_equal(want, got, equal_nan=True) and np.array_equal(
            np.signbit(want.real)[zeros], np.signbit(got.real)[zeros]
        )
    return None if same else f"{where}: wanted {want.ravel()[:8].tolist()}, got {got.ravel()[:8].tolist()}"


def aliasing(result, args):
    """Which arrays of the result share memory with which arguments, and with each other."""
    results = [r for r in leaves(result) if isinstance(r, np.ndarray)]
    arrays = [a for a in leaves(args) if isinstance(a, np.ndarray)]
    return [[bool(np.shares_memory(r, other)) for other in arrays + results[:k]] for k, r in enumerate(results)]


def mismatch(want, want_args, got, got_args, rounding):
    """Say how two calls that returned differ in their results, their writes or their views, or give None."""
    reason = difference(want, got, rounding) or difference(
        [owner(a) for a in leaves(want_args)], [owner(a) for a in leaves(got_args)], rounding, "argument"
    )
    if not reason and aliasing(want, want_args) != aliasing(got, got_args):
        return "a result is a view where NumPy's is a copy, or the reverse"
    return reason


def judge(spec, compiled, refusal):
    """Give ("ok" | "refused" | "error" | "wrong", reason). `refusal` is the compiler's own exception type."""
    wanted = (outcome(spec.function, build()) for build in spec.inputs)
    one_type = len({kinds(result) for result, error in wanted if not error}) == 1
    for number, build in enumerate(spec.inputs):
        want_args, got_args = build(), build()
        want, want_error = outcome(spec.function, want_args)
        got, got_error = outcome(compiled, got_args)
        if want_error and isinstance(got_error, public_type(want_error)):
            continue
        if number and isinstance(got_error, spec.may_raise):
            continue
        if isinstance(got_error, refusal):
            if spec.may_refuse:
                continue
            return "refused", f"input {number}: {got_error}"
        if got_error:
            return "error", f"input {number}: {''.join(traceback.format_exception(got_error))}"
        if want_error:
            return "wrong", f"input {number}: wanted {want_error!r:.100}, got a result"
        reason = mismatch(want, want_args, got, got_args, spec.rounding)
        if not reason and one_type and kinds(want) != kinds(got):
            reason = f"result: wanted {want!r:.60}, got {got!r:.60}"
        if reason:
            return "wrong", f"input {number}: {reason}"
    return "ok", ""
