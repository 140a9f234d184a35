"""Time lists, dicts, sets, heaps, objects and scalar random draws against Numba.

Prong compiles each kernel as it is written. Numba gets its classes as jitclasses, and runs a kernel that has a list or
a set twice: with the built-in container and with that of `numba.typed`. The faster one counts. A dict is always a
`typed.Dict` there. Each contender has a process of its own, and they take turns. A figure is the best turn's median,
and counts only if the checksum is the interpreter's.
"""

import argparse
import ast
import inspect
import statistics
import sys
import timeit
from contextlib import ExitStack

import numpy as np

from benchmarks import container_kernels as kernels
from benchmarks.measure import take_turns
from benchmarks.process import Apart, Failure
from tests.conformance.oracle import difference

ROUNDS, CALLS_PER_TURN = 5, 3
INPUTS = {
    "append_floats": lambda rng: (rng.random(2_000_000),),
    "append_filtered": lambda rng: (rng.random(2_000_000),),
    "append_tuples": lambda rng: (rng.random(1_000_000),),
    "dict_ints": lambda rng: tuple(rng.integers(0, 400_000, (2, 200_000))),
    "dict_tuples": lambda rng: tuple(rng.integers(0, 600, (2, 200_000))),
    "dict_counting": lambda rng: (rng.integers(0, 5000, 1_000_000),),
    "set_ints": lambda rng: tuple(rng.integers(0, 800_000, (2, 400_000))),
    "heap_floats": lambda rng: (rng.random(150_000),),
    "heap_tuples": lambda rng: (rng.random(100_000),),
    "attribute_fields": lambda rng: (3_000_000,),
    "attribute_objects": lambda rng: (rng.random(20_000), 200),
    "attribute_linked": lambda rng: (rng.random((500, 1000)),),
    "rng_random": lambda rng: (rng, 4_000_000),
    "rng_normal": lambda rng: (rng, 2_000_000),
    "rng_integers": lambda rng: (rng, 1_200_000, 1000),
    "rng_exponential": lambda rng: (rng, 2_000_000),
    "random_random": lambda rng: (1, 2_000_000),
    "np_random_rand": lambda rng: (1, 2_000_000),
}
OTHER_STREAM_IN_NUMBA = ("random_random",)  # its `random.seed` fills the state as NumPy's does, not as Python's


def inputs_for(name):
    return INPUTS[name](np.random.default_rng(0))


class TypedContainers(ast.NodeTransformer):
    """`[]` -> `typed.List()`, `[x]` -> `typed.List([x])`, `set()` -> `typed.Set()`."""

    def visit_List(self, node):
        return ast.parse(f"typed.List({ast.unparse(node) if node.elts else ''})", mode="eval").body

    def visit_Name(self, node):
        return ast.parse("typed.Set", mode="eval").body if node.id == "set" else node


def numba_sources(name):
    """The kernel's text for each of Numba's contenders."""
    source = inspect.getsource(getattr(kernels, name))
    plain, typed = ast.unparse(ast.parse(source)), ast.unparse(TypedContainers().visit(ast.parse(source)))
    return {"numba": plain} | ({"numba.typed": typed} if typed != plain else {})


def numba_function(name, source):
    from numba import deferred_type, float64, njit, optional, typed
    from numba.experimental import jitclass

    link_type = deferred_type()
    link = jitclass(kernels.Link, {"value": float64, "rest": optional(link_type)})
    link_type.define(link.class_type.instance_type)
    names = vars(kernels) | {"typed": typed, "Particle": jitclass(kernels.Particle), "Link": link}
    exec(source, names)
    return njit(names[name])


class Caller:
    def __init__(self, contender, name):
        if contender == "prong":
            import prong

            self.function = prong.jit(getattr(kernels, name), strict=True)
        else:
            self.function = numba_function(name, numba_sources(name)[contender])
        self.args = inputs_for(name)

    def call(self):
        return self.function(*self.args)

    def turn(self):
        return statistics.median(timeit.repeat(self.call, number=1, repeat=CALLS_PER_TURN))


def compare(name):
    """A run for each contender, as in `benchmarks.measure`. The checked call is the warm-up."""
    want = getattr(kernels, name)(*inputs_for(name))
    row, remotes = {contender: {} for contender in ("prong", *numba_sources(name))}, {}
    with ExitStack() as stack:
        for contender in row:
            remotes[contender] = stack.enter_context(Apart(Caller, contender, name))
            is_checked = contender == "prong" or name not in OTHER_STREAM_IN_NUMBA
            try:
                got = remotes[contender].ask("call")
                if is_checked and (reason := difference(want, got, rounding=True)):
                    raise Failure(f"wrong {reason}")
            except Failure as failure:
                row[contender] = {"failed": str(failure)}
        take_turns(remotes, row, ROUNDS)
    return row


def line_of(name, row):
    times = {contender: run["seconds"] for contender, run in row.items() if "seconds" in run}
    peer = min(times.keys() - {"prong"}, key=times.get, default=None)
    cells = [f"{times[contender] * 1e3:.1f}" if contender in times else "failed" for contender in ("prong", peer)]
    ratio = f"{times[peer] / times['prong']:.2f}" if peer and "prong" in times else "-"
    notes = [f"{contender}: {run['failed']}" for contender, run in row.items() if "failed" in run]
    if peer and "numba.typed" in row:
        notes.insert(0, "Numba's typed container" if peer == "numba.typed" else "Numba's built-in container")
    if name in OTHER_STREAM_IN_NUMBA:
        notes.append("only Prong is checked, since Numba draws another stream")
    return f"{name:18} {cells[0]:>9} {cells[1]:>9} {ratio:>11}  {'; '.join(notes)}".rstrip()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.containers", description=__doc__)
    parser.add_argument("-k", metavar="NAME,NAME", help="only the kernels whose names contain one of these")
    parts = (parser.parse_args().k or "").split(",")
    for part in parts:
        if not any(part in name for name in INPUTS):
            parser.error(f"no kernel's name contains {part!r}; the kernels are {', '.join(INPUTS)}")
    print(f"{'':18} {'Prong, ms':>9} {'Numba, ms':>9} {'Numba/Prong':>11}")
    has_failed = False
    for name in INPUTS:
        if any(part in name for part in parts):
            row = compare(name)
            print(line_of(name, row), flush=True)
            has_failed |= "failed" in row["prong"]
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
