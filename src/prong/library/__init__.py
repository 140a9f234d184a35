"""Python's operators and builtins, `math`, `cmath` and NumPy.

A *primitive* runs at compile time and emits IR. A *composite* is written in the language that Prong compiles and is
inlined like a user's helper. Importing this package fills `registry` with both.
"""

from prong.library import (
    algebra,
    builtins,
    complex_maths,
    creation,
    data_types,
    elementwise,
    grids,
    joining,
    looping,
    maths,
    matrices,
    native,
    padding,
    products,
    reductions,
    repetition,
    selection,
    shapes,
    statistics,
    ufunc_methods,
    ufuncs,
)

__all__ = [
    "algebra",
    "builtins",
    "complex_maths",
    "creation",
    "data_types",
    "elementwise",
    "grids",
    "joining",
    "looping",
    "maths",
    "matrices",
    "native",
    "padding",
    "products",
    "reductions",
    "repetition",
    "selection",
    "shapes",
    "statistics",
    "ufunc_methods",
    "ufuncs",
]
