"""The matrix exponential, by scaling and squaring a Pade approximant (Al-Mohy and Higham, 2009)."""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prong.compiler.frontend.library.indexing.composing import independent_indices, refuse, usually
from prong.compiler.frontend.library.linalg.common import identity_like, precisions
from prong.compiler.frontend.library.linalg.solvers import solve_into
from prong.compiler.frontend.library.scipy_linalg.common import scipys, specialized
from prong.compiler.frontend.library.scipy_linalg.systems import bandwidths


def _pade(degree: int) -> tuple[float, ...]:
    """The coefficients of the numerator, from the constant up."""
    return tuple(math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1))


_LOW, _HIGH = _pade(7), _pade(13)
_REACH_OF_LOW, _REACH_OF_HIGH = 0.95, 4.25  # the norms up to which each is exact in double precision
_FIRST_ERROR = 2**53 / (math.comb(26, 13) * math.factorial(27))  # the coefficient of A**27 in that of _HIGH, in ulps


def _norm(a: Any) -> Any:
    return np.abs(a).sum(0).max()


def _halvings(a: Any, fourth: Any, sixth: Any) -> int:
    """The powers of a matrix may grow far more slowly than its norm says, and each needless squaring loses digits."""
    norm = _norm(a)
    growth = np.fmin(np.maximum(_norm(fourth) ** (1 / 4), _norm(sixth) ** (1 / 6)), norm)
    count = np.ceil(np.log2(max(growth / _REACH_OF_HIGH, 1.0)))
    if norm * 0.5**count <= _REACH_OF_HIGH:
        return int(count)
    sizes, sums = np.abs(a) / norm, np.ones(len(a))
    for _ in range(27):
        sums = sums @ sizes
    excess = np.log2(_FIRST_ERROR * sums.max()) / 26 + np.log2(norm)
    return int(max(count, np.ceil(excess)))


def _approximant(a: Any) -> tuple[Any, int]:
    """Of `a`, halved as many times as it also gives."""
    one, halvings, is_small = identity_like(a), 0, _norm(a) <= _REACH_OF_LOW
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second

    def series(c: Any) -> Any:
        return c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * one

    if is_small:
        odd, even = a @ series(_LOW[1::2]), series(_LOW[::2])
    else:
        halvings = _halvings(a, fourth, sixth)
        scaled = a * 0.5**halvings
        second[...] = scaled @ scaled
        fourth[...] = second @ second
        sixth[...] = fourth @ second
        odd = scaled @ (sixth @ series((0, *_HIGH[9::2])) + series(_HIGH[1::2]))
        even = sixth @ series((0, *_HIGH[8::2])) + series(_HIGH[::2])
    result = np.empty(a.shape, a.dtype)
    solve_into(result, even - odd, 2 * odd)
    result += one
    return result, halvings


def _correct_triangle(power: Any, a: Any, scale: float) -> None:
    """The diagonal of an upper triangle's exponential, and the next, have closed forms, which squaring would blur."""
    for i in range(len(a)):
        power[i, :i] = 0
        power[i, i] = np.exp(a[i, i] * scale)
    for i in range(len(a) - 1):
        gap = (a[i + 1, i + 1] - a[i, i]) * scale
        if abs(gap) > 1:
            slope = (power[i + 1, i + 1] - power[i, i]) / gap
        else:
            slope = power[i, i] * np.expm1(gap) / gap if gap != 0 else power[i, i]
        power[i, i + 1] = a[i, i + 1] * scale * slope


def _exponential_into(result: Any, given: Any) -> None:
    below, above = bandwidths(given)
    a = np.empty(given.shape, precisions(given)[0])
    a[...] = given.T if above == 0 else given
    if below == 0 and above == 0:
        result[...] = np.diag(np.exp(np.diagonal(a)))
    elif not np.isfinite(_norm(a)):
        result[...] = np.nan
    else:
        power, halvings = _approximant(a)
        for step in range(halvings + 1):
            if step > 0:
                power[...] = power @ power
            if below == 0 or above == 0:
                _correct_triangle(power, a, 0.5 ** (halvings - step))
        result[...] = power.T if above == 0 else power


@scipys("expm")
def expm(A: Any) -> Any:
    a = np.asarray(A)
    if a.ndim < 2 or (a.itemsize < 4 and a.dtype.kind == "f") or (a.itemsize < 4 and usually(a.shape[-1] == 1)):
        refuse("`expm` is supported for matrices whose exponential has single or double precision")
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    a = specialized(a)
    result = np.empty(a.shape, precisions(a)[1])
    with np.errstate(all="ignore"):
        for at in independent_indices(a.shape[:-2]):
            _exponential_into(result[at], a[at])
    return result
