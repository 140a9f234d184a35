"""One experiment: a function, its arguments and how to compile it, all as text that can be cut down and printed."""

import ast
import re
from dataclasses import dataclass, fields
from textwrap import indent

IMPORTS = """import math
import numpy as np
from numpy.random import default_rng as rng
from fuzz.inputs import noise, read_only, records, spoiled, sprinkled
from fuzz.mixing import Box, nullcontext, poke, same, shown, suppress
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
    fp: str | None = None
    has_small_grains: bool = False  # so that small arrays take the paths of large ones
    replays: bool = False  # whether to check that the report's schedule gives the same code
    device: str = "cpu"
    searches: bool = False  # as for a large call, and keeping whatever it tries
    history: str | None = None  # "general" for the variant that serves last, "called" for one after another call
    is_mixed: bool = False  # with statements that need the interpreter

    @property
    def parameters(self):
        return [parameter.arg for parameter in ast.parse(self.source).body[-1].args.args]

    @property
    def needed_bindings(self):
        needed = set(self.parameters)
        for name, expression in reversed(self.bindings.items()):
            needed |= words(expression) if name in needed else set()
        return {name: expression for name, expression in self.bindings.items() if name in needed}

    def arguments(self):
        """Built afresh at each call."""
        scope = {}
        exec(IMPORTS + "\n".join(f"{name} = {value}" for name, value in self.needed_bindings.items()), scope)
        return tuple(scope[name] for name in self.parameters)

    def script(self):
        """A program that fails as this case does. The steps must be lines of Python by now."""
        imports = (
            IMPORTS + "from contextlib import suppress\nfrom fuzz.judge import confirm\nfrom prong import ScheduleError"
        )
        parts, schedule = [imports, self.source.strip()], repr(self.schedule)
        if isinstance(self.schedule, tuple):
            parts.append("def schedule(s):\n" + indent("\n".join(self.schedule) or "pass", "    "))
            schedule = "schedule"
        bindings = "".join(f"    {name}={value!r},\n" for name, value in self.needed_bindings.items())
        functions = ", ".join(function.name for function in ast.parse(self.source).body)
        options = [f"{f.name}={value!r}" for f in fields(self)[3:] if (value := getattr(self, f.name)) != f.default]
        call = f"confirm({', '.join([f'[{functions}]', 'bindings', schedule, *options])})"
        return "\n\n".join([*parts, f"bindings = dict(\n{bindings})\n{call}\n"])
