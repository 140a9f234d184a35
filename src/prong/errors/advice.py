"""What a refusal suggests in place of a function, a class or a name. It is never something that only looks alike."""

import difflib
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

CALL_IT_OUTSIDE = "call it outside the compiled function, and pass the result in"


class Equivalent(NamedTuple):
    """An expression that compiles, and has the value of a call that does not. The tests evaluate both."""

    module: str
    call: str
    expression: str
    proviso: str = ""

    @property
    def original(self) -> object:
        """None if its module is not loaded, in which case no program is calling it."""
        return getattr(sys.modules.get(self.module), "__dict__", {}).get(self.call.partition("(")[0])


EQUIVALENTS = [
    Equivalent("numpy", "row_stack(arrays)", "np.vstack(arrays)"),
    Equivalent("numpy", "sort_complex(a)", "np.sort(a) + 0j", "`a` has double precision"),
    Equivalent("numpy", "unique_values(a)", "np.unique(a, equal_nan=False)", "sorted order will do"),
]

# For what no one expression replaces.
_APPROACHES = {
    ("numpy", "frompyfunc"): "write a loop",
    ("numpy", "nditer"): "loop over `np.ndindex(a.shape)`",
    **dict.fromkeys(
        [("numpy", "matrix"), ("numpy", "asmatrix")],
        "use a 2-D array, with `@` in place of `*`, and `np.linalg.matrix_power` in place of `**`",
    ),
    **dict.fromkeys(
        [("builtins", "open"), ("builtins", "input"), ("numpy", "load"), ("numpy", "save")],
        "do input and output outside the compiled function",
    ),
}
_GENERATORS = ("random", "_random", "numpy.random")


def advice_for_function(target: Any) -> str:
    for equivalent in EQUIVALENTS:
        if equivalent.original is target:
            proviso = equivalent.proviso and f", if {equivalent.proviso}"
            return f"for `{equivalent.call}` write `{equivalent.expression}`{proviso}"
    for (module, name), approach in _APPROACHES.items():
        if getattr(sys.modules[module], name) is target:
            return approach
    owners = target, type(getattr(target, "__self__", None))
    modules = (f"{getattr(owner, '__module__', '')}." for owner in owners)
    if any(module.startswith(f"{generator}.") for module in modules for generator in _GENERATORS):
        return "draw the numbers outside and pass them in"
    return CALL_IT_OUTSIDE


def advice_for_subclass(cls: type) -> str:
    """Of `np.ndarray`. `np.asarray` alone would drop what the subclass means."""
    if issubclass(cls, np.ma.MaskedArray):
        return "pass `a.data` and `np.ma.getmaskarray(a)` as two arrays, and leave out the masked elements explicitly"
    if issubclass(cls, np.matrix):
        return f"{_APPROACHES['numpy', 'matrix']}; its rows and its sums will have one axis fewer"
    if issubclass(cls, np.recarray):
        return 'pass `a.view(a.dtype.fields, np.ndarray)`, and write `a["x"]` for `a.x`'
    return "pass a plain array, and do explicitly what the subclass would do, such as converting units"


def advice_for_misspelling(name: str, known: Iterable[str]) -> str | None:
    """For a name that does not exist. A looser match would offer `gamma` for `gammaln`."""
    near = difflib.get_close_matches(name, known, 1, cutoff=0.9)
    return f"did you mean `{near[0]}`?" if near else None
