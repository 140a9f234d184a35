"""Honour NumPy's floating-point error state.

The processor's own flags are of no use: operations are fused, moved, computed on idle lanes and removed. So where the
state is not silent, each NumPy operation works out from its operands and its result which flags NumPy would have found.

    as written, under divide="raise"         as compiled
    a /= b                                   bad = fork i < n: bad | (isinf(a[i] / b[i]) & isfinite(a[i]) & b[i] == 0)
                                             fork i < n: write a[i], a[i] / b[i]
                                             check ~bad

`flags` has the rules for one element, `folds` those for reductions and products, and `handling` acts on the outcome.
A ufunc asks for its own flags. `observers` says what other functions do; by default, a composite signals what its
operations signal.
"""
