"""A statement that is not supported must give a CompileError, whatever it assigns."""

import numpy as np

from conformance.oracle import case


@case(lambda: (np.ones(3),), may_refuse=True)
def try_with_an_assignment(a):
    try:
        b = a * 2
    except ValueError:
        b = a
    return b


@case(lambda: (np.ones(3), 1), may_refuse=True)
def match_with_an_assignment(a, k):
    match k:
        case 1:
            b = a * 2
        case _:
            b = a
    return b


@np.errstate(divide="ignore")
def quiet_reciprocal(a):
    return 1 / a


@case(lambda: (np.arange(3.0),), may_refuse=True)
def helper_decorated_with_errstate(a):
    return quiet_reciprocal(a)


@case(lambda: (np.ones(3),), may_refuse=True)
def class_statement(a):
    class Settings:
        gain = 2

    return a * Settings.gain
