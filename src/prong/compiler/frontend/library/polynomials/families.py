"""The six families of `np.polynomial`, each as the integers of two recurrences.

recurrence(n) = a, b, c, d      d P[n+1] = (a x + b) P[n] - c P[n-1]
integral(n) = u, v, w           P[n] integrates to P[n+1] / u + P[n] / v + P[n-1] / w, where 0 stands for no term
"""

import math
from collections.abc import Callable
from typing import NamedTuple

Recurrence = Callable[[int], tuple[int, int, int, int]]
Integral = Callable[[int], tuple[int, int, int]]


class Family(NamedTuple):
    module: str
    prefix: str
    recurrence: Recurrence
    integral: Integral
    total_weight: float | None  # of its Gaussian quadrature


def powers(n: int) -> tuple[int, int, int, int]:
    return 1, 0, 0, 1


def _chebyshev(n: int) -> tuple[int, int, int, int]:
    return 2 if n else 1, 0, 1, 1


def _legendre(n: int) -> tuple[int, int, int, int]:
    return 2 * n + 1, 0, n, n + 1


def _hermite(n: int) -> tuple[int, int, int, int]:
    return 2, 0, 2 * n, 1


def _hermite_e(n: int) -> tuple[int, int, int, int]:
    return 1, 0, n, 1


def _laguerre(n: int) -> tuple[int, int, int, int]:
    return -1, 2 * n + 1, n, n + 1


def _integral_of_power(n: int) -> tuple[int, int, int]:
    return n + 1, 0, 0


def _integral_of_chebyshev(n: int) -> tuple[int, int, int]:
    return 2 * (n + 1) if n else 1, 0, -2 * (n - 1) if n > 1 else 0


def _integral_of_legendre(n: int) -> tuple[int, int, int]:
    return 2 * n + 1, 0, -(2 * n + 1) if n > 1 else 0


def _integral_of_hermite(n: int) -> tuple[int, int, int]:
    return 2 * (n + 1), 0, 0


def _integral_of_laguerre(n: int) -> tuple[int, int, int]:
    return -1, 1, 0


FAMILIES = [
    Family("polynomial", "poly", powers, _integral_of_power, None),
    Family("chebyshev", "cheb", _chebyshev, _integral_of_chebyshev, None),  # its quadrature has a closed form
    Family("legendre", "leg", _legendre, _integral_of_legendre, 2.0),
    Family("hermite", "herm", _hermite, _integral_of_hermite, math.sqrt(math.pi)),
    Family("hermite_e", "herme", _hermite_e, _integral_of_power, math.sqrt(2 * math.pi)),
    Family("laguerre", "lag", _laguerre, _integral_of_laguerre, 1.0),
]
