"""What compiles must not depend on the size of the data."""

import numpy as np

from conformance.oracle import case


def parabola(x, a, b, c):
    return a * x * x + b * x + c


@case(lambda: (np.ones(3), np.ones(511)), lambda: (np.ones(3), np.ones(512)))
def starred_parameters_whatever_the_size_of_the_data(p, x):
    return parabola(x, *p)
