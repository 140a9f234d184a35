"""What one call did, and how two calls differ."""

import re
from typing import NamedTuple

import numpy as np

from conformance.oracle import aliasing, difference, kinds, leaves, outcome, owner, public_type
from fuzz.mixing import Box

OWN_MESSAGE = "no"  # of every `raise` in a random program


class Run(NamedTuple):
    result: object
    error: Exception | None
    args: tuple

    @staticmethod
    def of(function, args):
        return Run(*outcome(function, args), args)

    @property
    def has_own_error(self):
        return isinstance(self.error, AssertionError) or (self.error is not None and self.error.args == (OWN_MESSAGE,))

    @property
    def memories(self):
        """The whole arrays that the arguments look into, so that a stray write shows."""
        return [owner(arg) for arg in self.args if isinstance(arg, np.ndarray)]

    @property
    def parts(self):
        """All that the caller can see, by name, as real numbers and arrays of them."""
        named = [(f"result {k}", leaf) for k, leaf in enumerate(leaves(self.result))]
        named += [(f"argument {k}", owner(arg)) for k, arg in enumerate(self.args) if not isinstance(arg, Box)]
        return dict(part for name, value in named for part in _real_parts(name, value))


def _real_parts(name, value):
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return [part for field in value.dtype.names for part in _real_parts(f"{name}.{field}", value[field])]
    return [(f"{name}.real", value.real), (f"{name}.imag", value.imag)] if np.iscomplexobj(value) else [(name, value)]


def differ_in_error(want, got):
    """Say how, or give None."""
    if not (want.error or got.error):
        return None
    if want.error and isinstance(got.error, public_type(want.error)) and want.has_own_error == got.has_own_error:
        wanted, found = (re.findall(r"^index (-?\d+) is out", str(run.error)) for run in (want, got))
        if wanted == found or not wanted:
            return None
    return "wanted {}, got {}".format(*(repr(run.error) if run.error else "a result" for run in (want, got)))


def differ(want, got, is_close=lambda name, wanted, found: False):
    """Say how, or give None. Every bit counts but those of a NaN, unless `is_close` excuses a part."""
    if reason := differ_in_error(want, got):
        return reason
    wanted, found = want.parts, got.parts
    if wanted.keys() != found.keys() or kinds(want.result) != kinds(got.result):
        return f"wanted {want.result!r:.80}, got {got.result!r:.80}"
    for name, part in wanted.items():
        reason = difference(part, found[name], False, name)
        if reason and not (_is_like(part, found[name]) and is_close(name, part, found[name])):
            reason = _first_difference(name, part, found[name]) or reason
            return f"after {want.error!r:.70}, {reason}" if want.error else reason
    if aliasing(want.result, want.args) != aliasing(got.result, got.args):
        return "a result is a view where NumPy's is a copy, or the reverse"
    return None


def _is_like(wanted, found):
    is_typed = isinstance(wanted, np.ndarray | np.generic)
    return np.shape(wanted) == np.shape(found) and (not is_typed or wanted.dtype == np.asarray(found).dtype)


def _first_difference(name, wanted, found):
    if not (isinstance(wanted, np.ndarray) and _is_like(wanted, found)):
        return None
    places = np.argwhere((wanted != found) & ((wanted == wanted) | (found == found))).tolist()
    if not places:
        return None
    at = tuple(places[0])
    return f"{name}, at {places[0]} and {len(places) - 1} more: wanted {wanted[at]!r}, got {found[at]!r}"
