"""A call of a foreign object is compiled or refused, and never ends in an internal error."""

import numpy as np
import scipy.linalg

from conformance.oracle import case


@case(lambda: (np.array([[4.0, 1.0], [1.0, 3.0]]),), may_refuse=True, rounding=True)
def a_call_of_scipy_sqrtm_is_compiled_or_refused(a):
    return scipy.linalg.sqrtm(a)


class Anything:
    """Answers every attribute with itself, as a stand-in for a plotting library does."""

    def __getattr__(self, name):
        if name == "case":  # the runner looks for this attribute
            raise AttributeError(name)
        return self

    def __call__(self, *args):
        return self


canvas = Anything()


@case(lambda: (2.0,), may_refuse=True)
def a_call_of_a_catch_all_object_is_refused(x):
    canvas(x)
    return x
