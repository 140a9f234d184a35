"""Float products that would overflow or underflow if reordered, though no prefix of the written order does."""

import math

import numpy as np

from conformance.oracle import case


@case(lambda: (740.0, 740), rounding=True)
def poisson_probability_by_recurrence(mean, k):  # 0.0147, not inf
    p = math.exp(-mean)
    for i in range(1, k + 1):
        p *= mean / i
    return p


@case(lambda: (np.tile([1.25, 0.8], 50000),), rounding=True)
def wealth_after_gains_and_losses(growth):  # 100, not nan
    wealth = 100.0
    for g in growth:
        wealth *= g
    return wealth


@case(lambda: (np.tile([10.0, 0.1], 5000),), rounding=True)
def np_prod_of_reciprocal_pairs(a):  # 1, not nan
    return np.prod(a)


@case(lambda: (np.arange(1.0, 501), 3.0), rounding=True)
def polynomial_at_one_of_its_roots(roots, x):  # 0, not nan
    return np.prod(x - roots)
