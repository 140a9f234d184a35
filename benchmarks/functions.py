"""Time each function of the library alone against NumPy, on the sample calls of tests/compiler/frontend/library.

Both sides keep all their threads. They take turns, and a turn begins once the other side's threads have stopped
spinning. The figure is each side's best call.
"""

import argparse
import ast
import re
import sys
import time
import warnings
from copy import deepcopy
from typing import NamedTuple

import numpy as np

import prong
from tests.compiler.frontend.library import table

TARGET = 0.9
FORMS = ("plain", "narrow", "fortran", "permuted", "short-rows")
NARROW = ("u1", "i1", "i2", "u2", "f4", "i4")
OVERHEAD_SECONDS = 30e-6  # NumPy cannot have touched a million elements in less
TURNS, SECONDS_PER_TURN, CALLS_PER_TURN = 3, 0.03, 20
NAP_SECONDS, MOST_NAPS = 0.01, 100


class Timing(NamedTuple):
    line: str
    dtype: str
    numpy: float
    prong: float

    def __str__(self):
        times = f"{self.numpy * 1e6:11.1f} {self.prong * 1e6:11.1f}"
        return f"{self.numpy / self.prong:7.2f} {times}  {self.dtype:4} {self.line}"


def timed_lines(samples):
    """The first line whose outermost call is a given function, and the lines that ask to be timed."""
    seen = set()
    for calls in samples:
        for line in filter(table.is_available, calls.lines if calls.elements and not calls.refused else ()):
            targets = {table.target_of(node.value) for node in ast.parse(line).body if isinstance(node, ast.Expr)}
            if line.endswith("# timed") or targets - seen - {None}:
                yield calls, line.removesuffix("# timed").strip()
            seen |= targets


def wait_for_idle_threads():
    """After a call, the threads of NumPy's OpenBLAS spin for about a tenth of a second, and would hold a core each."""
    for _ in range(MOST_NAPS):
        before = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - before < NAP_SECONDS / 10:
            return


def best_times(functions, arguments, clock):
    """Arguments are restored before each call, since a sort in place would meet sorted data."""
    copies = [np.copy(value) if isinstance(value, np.ndarray) else value for value in arguments]
    for function in functions:
        function(*copies)
    written = [(c, a) for c, a in zip(copies, arguments, strict=True) if c is not a and c.tobytes() != a.tobytes()]

    def seconds(function):
        for copy, original in written:
            np.copyto(copy, original)
        start = clock()
        function(*copies)
        return clock() - start

    def turn(function):
        wait_for_idle_threads()
        times = []
        while len(times) < CALLS_PER_TURN and sum(times) < SECONDS_PER_TURN:
            times.append(seconds(function))
        return min(times)

    return np.min([[turn(function) for function in functions] for _ in range(TURNS)], axis=0)


def inputs_for(calls, form):
    """Or None if the calls have no such form."""
    dtypes, rank = calls.dtypes.split(), calls.ranks[0]
    if form == "narrow":
        dtypes = [dtype for dtype in NARROW if dtype in dtypes[1:]]
    elif form != "plain":
        rank = max(own for own in calls.ranks if own <= 2 + (form == "permuted")) if min(calls.ranks) <= 2 else 0
    if not dtypes or (rank < 2 + (form == "permuted") and form not in ("plain", "narrow")):
        return None
    shape = (calls.elements // 3, 3) if form == "short-rows" else (round(calls.elements ** (1 / rank)),) * rank
    try:
        inputs = table.make_inputs(calls, dtypes[0], shape)
    except (MemoryError, ValueError):  # they are made for square matrices
        return None
    for name, value in inputs.items():
        if isinstance(value, np.ndarray) and value.ndim == rank and form in ("fortran", "permuted"):
            order = (1, 0) if form == "fortran" else (1, 0, 2)
            inputs[name] = np.ascontiguousarray(value.transpose(order)).transpose(order)
    return dtypes[0], inputs


def measure(group, pattern, form, clock):
    made_for = made = None
    for calls, line in timed_lines(table.groups()[group]):
        if not re.search(pattern, f"{group} {line}"):
            continue
        if calls is not made_for:
            made_for, made = calls, inputs_for(calls, form)
        if made is None:
            continue
        dtype, inputs = made
        line = line.replace("AXIS", "-1").replace("AXES", "-1")
        parameters = table.names_in([line], inputs)
        function, arguments = table.function_of([line], parameters), [inputs[name] for name in parameters]
        try:
            function(*deepcopy(arguments))
        except (ValueError, TypeError, IndexError, ArithmeticError, MemoryError) as error:
            print(f"not timed, since NumPy raises {type(error).__name__}: {line}", file=sys.stderr)
            continue
        try:
            yield Timing(line, dtype, *best_times([function, prong.jit(function, strict=True)], arguments, clock))
        except prong.CompileError:
            print(f"not timed, since it is not compiled for {dtype}: {line}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.functions", description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the calls whose group and text match")
    parser.add_argument("--form", choices=FORMS, default="plain", help="of the arrays: their dtype, layout or shape")
    parser.add_argument("--cpu-time", action="store_true", help="one thread and CPU time, for a busy machine")
    options = parser.parse_args()
    if options.cpu_time:
        prong.set_num_threads(1)
    clock = time.process_time if options.cpu_time else time.perf_counter
    warnings.simplefilter("ignore")
    heading = f"{'speed':>7} {'NumPy, us':>11} {'Prong, us':>11}"
    print(heading)
    work, overhead = [], []
    for group in table.groups():
        for timing in measure(group, options.k, options.form, clock):
            (overhead if timing.numpy < OVERHEAD_SECONDS else work).append(timing)
            if timing.numpy >= OVERHEAD_SECONDS:
                print(timing, flush=True)
    print("\nViews, constants and scalars, which cost only the call:", heading, *overhead, sep="\n")
    slow = [timing for timing in work if timing.numpy / timing.prong < TARGET]
    print(f"\n{len(slow)} of {len(work)} calls are below {TARGET} times NumPy's speed.", *slow, sep="\n")
    if work:
        print(f"Geometric mean: {np.exp(np.mean([np.log(t.numpy / t.prong) for t in work])):.2f}")
    return int(bool(slow))


if __name__ == "__main__":
    sys.exit(main())
