"""Check and time one program.

Every measurement has a process and an empty cache of its own, so thread pools do not compete and the
first call is a real compile. Compilers take turns, round by round; a figure is the best round's median.
A result counts only if it matches the uncompiled program (small size) and the twin (bench size).

A run is {"seconds": ..., "first": ...}, or {"failed": why}.
"""

import multiprocessing
import os
import statistics
import tempfile
import time

from benchmarks.catalog import TWIN, build, load_program
from tests.conformance.oracle import difference

SECONDS_PER_MEASUREMENT = 240


def timed(kernel, args):
    start = time.perf_counter()
    result = kernel(*args)
    return time.perf_counter() - start, (result, list(args))


def measure(compiler, name):
    program = load_program(name)
    _, want = timed(program.kernel, program.inputs("small"))
    kernel = build(compiler, name)
    first, got = timed(kernel, program.inputs("small"))
    if reason := difference(want, got, rounding=True):
        return {"failed": f"wrong at the small size: {reason}"}
    _, output = timed(kernel, program.inputs("bench"))
    times = []
    while len(times) < 3 or (len(times) < 9 and sum(times) < 0.6):
        times.append(timed(kernel, program.inputs("bench"))[0])
    return {"first": first, "seconds": statistics.median(times), "output": output}


def measure_and_send(compiler, name, cache, sender):
    os.environ["PRONG_CACHE_DIR"] = os.environ["NUMBA_CACHE_DIR"] = cache
    try:
        sender.send(measure(compiler, name))
    except Exception as error:
        sender.send({"failed": f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"})


def measure_apart(compiler, name):
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as cache:
        process = context.Process(target=measure_and_send, args=(compiler, name, cache, sender))
        process.start()
        sender.close()
        try:
            return receiver.recv() if receiver.poll(SECONDS_PER_MEASUREMENT) else {"failed": "timed out"}
        except EOFError:
            return {"failed": "crashed"}
        finally:
            process.kill()
            process.join()


def compare(name, compilers, rounds):
    """One program's row: for each compiler, its best round or why it failed."""
    # Explicit loops would take minutes in the interpreter.
    vectorized = load_program(name).STYLE == "array"
    row = {}
    for _ in range(rounds):
        runs = {c: measure_apart(c, name) for c in compilers if c != "numpy" or vectorized}
        want = runs[TWIN].get("output")
        for compiler, run in runs.items():
            got = run.pop("output", None)
            if want and got and (reason := difference(want, got, rounding=True)):
                run = {"failed": f"differs from the twin at the bench size: {reason}"}
            # A failure counts as zero seconds, so no later round hides it.
            if compiler not in row or run.get("seconds", 0) < row[compiler].get("seconds", 0):
                row[compiler] = run
    return row
