"""The classes of `np.polynomial`, each a series in a window to which its domain is mapped, and `np.poly1d`."""

import sys
from typing import Any, ClassVar

import numpy as np

from prong.compiler.frontend.library.common.registry import FINDERS, Named, Primitive, composite, primitive
from prong.compiler.frontend.library.common.stand_in import StandIn, refuse_use
from prong.compiler.frontend.library.indexing.composing import refuse
from prong.compiler.frontend.library.polynomials import series
from prong.compiler.frontend.library.polynomials.families import FAMILIES, Family, Recurrence, powers
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, StaticTuple, Value

_FAMILIES = {family.prefix: family for family in FAMILIES}


class _Series(StandIn):
    offers = ("coef", "domain", "window", "degree", "deriv", "integ", "roots", "convert")
    summary = "a call on numbers, `coef`, `domain`, `window`, `degree`, `deriv`, `integ`, `roots` and `convert()`"
    family: ClassVar[Family]

    def __init__(self, coef: Any, domain: Any, window: Any) -> None:
        self.coef, self.domain, self.window = coef, domain, window

    def __call__(self, arg: Any) -> Any:
        if isinstance(arg, StandIn):
            refuse_use(arg)
        return series.evaluate(_rules(type(self))[0], _mapped(arg, self.domain, self.window), self.coef)

    def _with(self, coef: Any) -> Any:
        return type(self)(coef, self.domain.copy(), self.window.copy())

    def degree(self) -> int:
        return len(self.coef) - 1

    def deriv(self, m: int = 1) -> Any:
        scale = _mapping(self.domain, self.window)[1]
        return self._with(series.differentiated(_rules(type(self))[1], self.coef, m, scale))

    def integ(self, m: int = 1, k: Any = (), lbnd: Any = None) -> Any:
        (recurrence, integral), (offset, scale) = _rules(type(self)), _mapping(self.domain, self.window)
        bound = 0 if lbnd is None else offset + scale * lbnd
        return self._with(series.integrated(recurrence, integral, self.coef, m, k, bound, 1.0 / scale))

    def roots(self) -> Any:
        return _mapped(_roots(_rules(type(self))[0], _trimmed(self.coef)), self.window, self.domain)

    def convert(self) -> Any:
        cls = type(self)
        offset, scale = _mapping(self.domain, self.window)
        return cls(_substituted(_rules(cls)[0], self.coef, offset, scale), _interval(cls, None), _interval(cls, None))


class Polynomial(_Series):
    stands_for, family = "Polynomial", _FAMILIES["poly"]


class Chebyshev(_Series):
    stands_for, family = "Chebyshev", _FAMILIES["cheb"]


class Legendre(_Series):
    stands_for, family = "Legendre", _FAMILIES["leg"]


class Hermite(_Series):
    stands_for, family = "Hermite", _FAMILIES["herm"]


class HermiteE(_Series):
    stands_for, family = "HermiteE", _FAMILIES["herme"]


class Laguerre(_Series):
    stands_for, family = "Laguerre", _FAMILIES["lag"]


def _rules(cls: Any) -> Any:
    return cls.family.recurrence, cls.family.integral


@primitive(_rules)
def _constant_rules(context: Context, cls: Static) -> Value:
    return StaticTuple(tuple(map(Static, _rules(cls.held))))


def _floats(given: Any) -> Any:
    """A new vector."""
    vector = np.atleast_1d(given)
    if vector.dtype.kind not in "iufc" or vector.dtype == np.float16:
        refuse("a series of this dtype is not supported")
    if vector.size == 0:
        raise ValueError("Coefficient array is empty")
    if vector.ndim != 1:
        raise ValueError("Coefficient array is not 1-d")
    return vector.astype(vector.dtype if vector.dtype.kind in "fc" else np.float64)


def _interval(cls: Any, given: Any) -> Any:
    if given is None:
        return np.array([0.0 if cls is Laguerre else -1.0, 1.0])
    ends = _floats(given)
    if len(ends) != 2:
        raise ValueError("A domain or a window has the wrong number of elements.")
    return ends


def _mapping(old: Any, new: Any) -> Any:
    """The offset and the scale of the line that takes one interval to the other."""
    width = old[1] - old[0]
    return (old[1] * new[0] - old[0] * new[1]) / width, (new[1] - new[0]) / width


def _mapped(x: Any, old: Any, new: Any) -> Any:
    offset, scale = _mapping(old, new)
    return offset + scale * (x if isinstance(x, (int, float, complex)) else np.asarray(x))


def _trimmed(c: Any) -> Any:
    count = len(c)
    while count > 1 and c[count - 1] == 0:
        count -= 1
    return c[:count]


def _substituted(recurrence: Recurrence, c: Any, offset: Any, scale: Any) -> Any:
    """The series in `x` that equals `c` at `offset + scale * x`. Each polynomial of the basis is expanded in turn."""
    dtype = np.result_type(c, scale, np.float64)
    result, before, current = np.zeros(len(c), dtype), np.zeros(len(c), dtype), np.zeros(len(c), dtype)
    current[0], result[0] = 1, c[0]
    for n in range(len(c) - 1):
        slope, shift, carry, divisor = recurrence(n)
        following = np.zeros(len(c), dtype)
        for k in range(n + 1):
            own_slope, own_shift, own_carry, own_divisor = recurrence(k)
            term = slope * scale * current[k] / own_slope
            following[k + 1] += term * own_divisor
            following[k] += (slope * offset + shift) * current[k] - term * own_shift - carry * before[k]
            if k:
                following[k - 1] += term * own_carry
        before, current = current, following / divisor
        for k in range(n + 2):
            result[k] += c[n + 1] * current[k]
    return _trimmed(result).copy()


def _roots(recurrence: Recurrence, c: Any) -> Any:
    """The eigenvalues of multiplication by `x`, in a basis in which that is symmetric but for its last column."""
    count = len(c) - 1
    if count == 0:
        return np.empty(0, c.dtype)
    slope, shift, _, divisor = recurrence(count - 1)
    if count == 1:
        return np.full(1, (-c[0] / c[1] * divisor - shift) / slope)
    matrix, weight = np.zeros((count, count), c.dtype), divisor / slope
    for n in range(count - 1, -1, -1):
        slope, shift, _, divisor = recurrence(n)
        matrix[n, n] = -shift / slope
        if n < count - 1 and recurrence is powers:
            matrix[n + 1, n] = 1
        elif n < count - 1:
            next_slope, _, next_carry, _ = recurrence(n + 1)
            link = float(np.sign(slope) * np.sqrt(divisor / slope * next_carry / next_slope))
            matrix[n + 1, n] = matrix[n, n + 1] = link
            weight *= divisor / slope / link
        matrix[n, count - 1] -= c[n] / c[count] * weight
    return np.sort(np.linalg.eigvals(matrix if recurrence is powers else matrix[::-1, ::-1]))


def fit(
    cls: Any,
    x: Any,
    y: Any,
    deg: int,
    domain: Any = None,
    rcond: Any = None,
    *,
    w: Any = None,
    window: Any = None,
) -> Any:
    if domain is None:
        points = _floats(x)
        if points.dtype.kind == "c":
            refuse("a fit at complex points needs a `domain`")
        old = np.array([points.min(), points.max()])
        if old[0] == old[1]:
            old[0], old[1] = old[0] - 1, old[1] + 1
    else:
        old = _interval(cls, None) if isinstance(domain, list) and len(domain) == 0 else domain
    new = _interval(cls, None) if window is None else window
    coef = series.fitted_series(_rules(cls)[0], _mapped(x, old, new), y, deg, rcond, False, w)
    return cls(_floats(coef), _interval(cls, old), _interval(cls, new))


def _fit(context: Context, cls: Value, /, *positional: Value, **named: Value) -> Value:
    for own in _Series.__subclasses__():
        module = sys.modules.get(f"numpy.polynomial.{own.family.module}")
        if isinstance(cls, Static) and cls.held is getattr(module, own.stands_for, None):
            return context.call(Static(fit), [Static(own), *positional], named)
    context.refuse("`fit` is not supported for a subclass of the classes of `np.polynomial`")


def _find_fit(target: object) -> Primitive | None:
    """The six classes inherit one class method."""
    method = getattr(getattr(sys.modules.get("numpy.polynomial"), "Polynomial", None), "fit", None)
    is_numpys = str(getattr(target, "__module__", "")).startswith("numpy.polynomial.")
    return Primitive(_fit) if is_numpys and target is getattr(method, "__func__", None) else None


def _register(cls: Any) -> None:
    @composite(Named(f"numpy.polynomial.{cls.family.module}", cls.stands_for), note="It cannot be returned.")
    def make(coef: Any, domain: Any = None, window: Any = None) -> Any:
        return cls(_floats(coef), _interval(cls, domain), _interval(cls, window))


FINDERS.append(_find_fit)
for _class in _Series.__subclasses__():
    _register(_class)


class Poly1d(StandIn):
    stands_for, offers, summary = "poly1d", (), "a call on a number or an array"

    def __init__(self, coefficients: Any) -> None:
        self.coefficients = coefficients

    def __call__(self, val: Any) -> Any:
        if isinstance(val, StandIn):
            refuse_use(val)
        return np.polyval(self.coefficients, val)


@composite(np.poly1d, note="It can only be called.")
def poly1d(c_or_r: Any) -> Any:
    given = np.atleast_1d(c_or_r)
    if given.ndim != 1:
        raise ValueError("Polynomial must be 1d only.")
    first = 0
    while first < len(given) and given[first] == 0:
        first += 1
    return Poly1d(given[first:] if first < len(given) else np.zeros(1, given.dtype))
