"""A request to raise, written in the function itself, must be honoured or refused."""

import numpy as np

from conformance.oracle import case


@case(lambda: (np.array([1.0, 0.0, 2.0]),), may_refuse=True)
def errstate_raise_on_division(a):
    with np.errstate(divide="raise"):
        return 1 / a


@case(lambda: (np.array([1.0, -1.0]),), may_refuse=True)
def errstate_raise_on_everything(a):
    with np.errstate(all="raise"):
        return np.sqrt(a)
