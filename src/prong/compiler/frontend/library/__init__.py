"""Python's operators and builtins, `math`, `cmath` and NumPy.

A *primitive* runs at compile time and emits IR. A *composite* is written in the language that Prong compiles and is
inlined like a user's helper. Importing this package fills `registry` with both.
"""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
