"""Python's operators and builtins, `math`, `cmath` and NumPy.

A *primitive* runs at compile time and emits IR. A *composite* is written in the language that Prong compiles and is
inlined like a user's helper. Importing this package fills `registry` with both.
"""

from prong.library import (
    builtins,
    composite,
    creation,
    maths,
    native,
    products,
    reductions,
    selection,
    shapes,
    statistics,
    tensor_products,
    ufuncs,
)

__all__ = [
    "builtins",
    "composite",
    "creation",
    "maths",
    "native",
    "products",
    "reductions",
    "selection",
    "shapes",
    "statistics",
    "tensor_products",
    "ufuncs",
]
