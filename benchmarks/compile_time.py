"""How compile time grows with the length of a function, for several kinds of statement."""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.process import Apart, Failure, Overdue
from tests.conformance.oracle import difference

PATIENCE_SECONDS = 120


def array_expressions(count):
    return ["x = a", *(f"x = x * {1 + k / 1e4} + b" for k in range(count)), "return x"]


def scalars_in_a_loop(count):
    body = ["x = a[i]", *(f"x = x * {1 + k / 1e4} + b[i]" for k in range(count)), "a[i] = x"]
    return ["for i in range(len(a)):", *(f"    {line}" for line in body)]


def loops(count):
    return [f"for i in range(1, len(a)): a[i] = a[i] * 0.5 + b[i - 1] + {k}" for k in range(count // 2)]


def slice_updates(count):
    return [line for k in range(count // 2) for line in (f"a[1:] += b[:-1] / {k + 50}", "b[:-1] -= a[1:] / 50")]


def reductions(count):
    return ["s = 0.0", *(f"s += (a * {1 + k / 1e4} - b).max()" for k in range(count)), "return s"]


def branches(count):
    return ["s = 0.0", *(f"if a[{k % 50}] > {k / count}: s += b[{k % 50}]" for k in range(count // 2)), "return s"]


KINDS = {
    kind.__name__: kind for kind in (array_expressions, scalars_in_a_loop, loops, slice_updates, reductions, branches)
}


def compare(kind, counts):
    """A run for each count of statements, each from a process of its own."""
    row = {}
    for count in counts:
        with Apart(Stopwatch) as remote:
            try:
                remote.ask("first_call", kind, 2)  # imports the compiler, which would flatter the ratio
                row[str(count)] = {"seconds": remote.ask("first_call", kind, count, patience=PATIENCE_SECONDS)}
            except Overdue:
                row[str(count)] = {"at_least": PATIENCE_SECONDS}
            except Failure as failure:
                row[str(count)] = {"failed": str(failure)}
    return row


class Stopwatch:
    def first_call(self, kind, count):
        import prong

        want, got = ([row.copy() for row in np.random.default_rng(0).random((2, 100))] for _ in range(2))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "generated.py"
            path.write_text("\n    ".join(["def generated(a, b):", *KINDS[kind](count)]) + "\n")
            function = runpy.run_path(str(path))["generated"]
            start = time.perf_counter()
            result = prong.jit(function, strict=True)(*got)
            seconds = time.perf_counter() - start
        if reason := difference((function(*want), want), (result, got), rounding=True):
            raise Failure(reason)
        return seconds
