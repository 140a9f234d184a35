"""Roots, as the eigenvalues of the companion matrix."""

from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import composite


@composite(np.roots, note="NumPy's dtype depends on the values, so what follows is compiled for each")
def roots(p: Any) -> Any:
    given = np.atleast_1d(p)
    if given.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    places = np.flatnonzero(given)
    at_zero = len(given) - 1 - places[-1] if len(places) else 0
    if len(places) < 2:
        return np.zeros(at_zero)
    terms = given[places[0] : places[-1] + 1].astype(given.dtype if given.dtype.kind in "fc" else np.float64)
    companion = np.eye(len(terms) - 1, k=-1, dtype=terms.dtype)
    companion[0] = -terms[1:] / terms[0]
    return _with_zeros(np.linalg.eigvals(companion), at_zero)


def _with_zeros(values: Any, count: int) -> Any:
    return np.concatenate((values, np.zeros(count, values.dtype)))
