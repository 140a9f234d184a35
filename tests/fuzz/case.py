"""One experiment: a function, its arguments and how to compile it, all as text that can be cut down and printed."""

import ast
import re
from dataclasses import dataclass
from textwrap import indent

IMPORTS = """import numpy as np
from numpy.random import default_rng as rng
from fuzz.inputs import sprinkled
from prong import cooperate
"""


def words(text):
    return set(re.findall(r"[A-Za-z_]\w*", text))


@dataclass(frozen=True)
class Case:
    source: str  # defines `f`, last
    bindings: dict[str, str]  # an expression for each size and argument; it may use those before it
    schedule: tuple | str | None  # steps, "none", or None for the automatic one
    threads: int = 2
    fp: str = "reorder"
    has_small_grains: bool = False  # so that small arrays take the paths of large ones
    replays: bool = False  # whether to check that the report's schedule gives the same code
    device: str = "cpu"

    @property
    def parameters(self):
        return [parameter.arg for parameter in ast.parse(self.source).body[-1].args.args]

    @property
    def setup(self):
        needed, lines = set(self.parameters), []
        for name, expression in reversed(self.bindings.items()):
            if name in needed:
                needed |= words(expression)
                lines.insert(0, f"{name} = {expression}")
        return "\n".join(lines)

    def arguments(self):
        """Built afresh at each call."""
        scope = {}
        exec(IMPORTS + self.setup, scope)
        return tuple(scope[name] for name in self.parameters)

    def script(self):
        """A program that fails as this case does. The steps must be lines of Python by now."""
        parts = [IMPORTS + "from support import agrees, small_grains, threads", self.source.strip()]
        options = [] if self.fp == "reorder" else [f"fp={self.fp!r}"]
        options += ["device='cuda'"] * (self.device == "cuda")
        if self.schedule == "none":
            options.append("schedule='none'")
        elif self.schedule is not None:
            parts.append("def schedule(s):\n" + indent("\n".join(self.schedule) or "pass", "    "))
            options.append("schedule=schedule")
            if "suppress" in parts[-1]:
                parts[0] += "\nfrom contextlib import suppress\nfrom prong import ScheduleError"
        contexts = f"threads({self.threads})"
        contexts += ", small_grains()" * self.has_small_grains
        call = f"agrees({', '.join(['f', *self.parameters, *options])})"
        return "\n\n".join([*parts, f"{self.setup}\nwith {contexts}:\n    {call}\n"])
