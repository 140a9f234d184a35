"""A case whose arguments are objects, which may be of the program's own classes."""

import os
from dataclasses import dataclass

from fuzz.case import Case

IMPORTS = """import bisect, copy, dataclasses, enum, functools, heapq, itertools, math, operator, random
from collections import Counter, defaultdict, deque
import numpy as np
"""


@dataclass(frozen=True)
class ObjectCase(Case):
    is_stressed: bool = False  # whether every allocation collects
    turns: tuple[int, ...] = (0,)  # there is a call for each, and the bindings may use it as `turn`

    def arguments(self, scope, turn):
        """Built afresh, from the program's globals."""
        scope = {**scope, "turn": turn}
        for name, value in self.needed_bindings.items():
            scope[name] = eval(value, scope)
        return tuple(scope[name] for name in self.parameters)

    def script(self):
        """A program that fails as this case does."""
        seed = os.environ.get("PYTHONHASHSEED")
        note = f"# The order of a set of strings needs PYTHONHASHSEED={seed}\n" if seed else ""
        bindings = "".join(f"    {name}={value!r},\n" for name, value in self.needed_bindings.items())
        call = f"confirm(f, bindings, is_stressed={self.is_stressed}, turns={self.turns})"
        imports = f"{note}{IMPORTS}from fuzz.objects.judge import confirm"
        return f"{imports}\n\n{self.source.strip()}\n\nbindings = dict(\n{bindings})\n{call}\n"
