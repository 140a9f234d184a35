"""Of several errors in one loop, the one that Python meets first is raised."""

import math

import numpy as np

from conformance.oracle import case


def late(place, usual, bad):
    return np.where(np.arange(200_001) >= place, bad, usual)


@case(
    lambda: (late(90_000, 4.0, -1.0), late(90_001, 1, 50), np.ones(5)),
    lambda: (late(90_001, 4.0, -1.0), late(90_000, 1, 50), np.ones(5)),
)
def root_or_lookup_fails_first(squares, index, weights):
    out = np.empty(len(index))
    for i in range(len(index)):
        out[i] = weights[index[i]] * math.sqrt(squares[i])
    return out
