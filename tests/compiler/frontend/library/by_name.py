"""Checks of the functions that the library knows by name, on lines of text as in `table.Calls`."""

import importlib
import os

import numpy as np

import prong
from compiler.frontend.library.table import function_of, names_in
from conformance.oracle import kinds, leaves, outcome, public_type
from support import clone

EXHAUSTIVE = os.environ.get("PRONG_SAMPLES") == "all"


def compiled_pair(line, inputs, module):
    """The line's function, in which the module's public names are globals, and its compiled form."""
    function = function_of([line], names := names_in([line], inputs))
    imported = importlib.import_module(module)
    function.__globals__.update({name: getattr(imported, name) for name in imported.__all__})
    return function, prong.jit(function), names


def check(line, module, *inputs, exact=False):
    """The types, shapes, layouts and errors agree on each set of inputs, and the values do within rounding."""
    function, compiled, names = compiled_pair(line, inputs[0], module)
    for number, given in enumerate(inputs):
        arguments, where = [given[name] for name in names], f"{line}, on input {number}"
        (want, error), (got, got_error) = outcome(function, clone(arguments)), outcome(compiled, arguments)
        if error:
            assert isinstance(got_error, public_type(error)), f"{where}: wanted {error!r}, got {got_error or got!r}"
            continue
        if got_error:
            raise got_error
        assert kinds(want) == kinds(got), where
        is_single = any(getattr(x, "dtype", np.dtype(int)).char in "fF" for x in arguments)
        for wanted, found in zip(leaves(want), leaves(got), strict=True):
            size = np.max(np.abs(np.nan_to_num(wanted, posinf=0, neginf=0)), initial=0)
            tolerance = 0 if exact else max(size, 1e-3) * (2e-4 if is_single else 1e-11)
            np.testing.assert_allclose(found, wanted, 0, tolerance, err_msg=where, strict=True)
            assert _order(found) == _order(wanted), where


def _order(array):
    is_matrix = np.ndim(array) == 2 and min(array.shape) > 1
    return is_matrix and array.strides[0] > array.strides[1]
