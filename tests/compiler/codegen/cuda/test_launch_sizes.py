"""At full scale, programs fill the GPU, launch seldom, and leave their arrays there.

The emulator runs only the kernels whose results may steer the host, so the launches are those of a real run.
Where even that is slow, only the report is checked, unless `PRONG_SAMPLES=all`.
"""

import itertools
import os
from functools import cached_property
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest

import prong
from benchmarks.catalog import load_program, program_names
from footprints import most_bytes
from prong.compiler.codegen.cuda import generate
from prong.compiler.codegen.cuda.kernel import Printer
from prong.compiler.codegen.cuda.products import AddingParts
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.placed import Load
from prong.compiler.ir.queries import is_on_gpu
from prong.compiler.ir.statements import Call, If
from prong.compiler.ir.types import CUDA, PointerType
from prong.runtime.cuda import emulator

pytestmark = pytest.mark.usefixtures("emulated")

LARGE_BYTES, ENOUGH_THREADS, MOST_LAUNCHES = 16 * 10**6, 100_000, 500
ON_GPU = PointerType(CUDA)
READ_NO_ELEMENTS = {
    "allocate",
    "allocate_result",
    "allocate_zeros",
    "reserve",
    "mark",
    "release",
    "view",
    "nothing",
    "split",
    "join",
}
WRITTEN_SUM = dict.fromkeys(["transfers", "host"], "each addition of a written float sum waits for the one before")
# For each program, the bounds that it breaks and what stops it.
EXCEPTIONS = {
    "bfs": {"transfers": "an iteration may read the `depth` that another writes, and the host then runs the loop"},
    "dynamic_time_warping": {"threads": "a cell needs the one before it, so each pair of series has one thread"},
    "lennard_jones": WRITTEN_SUM,
    "needleman_wunsch": {
        "threads": "each step of the traceback needs the one before, and nothing bounds what its `while` touches",
    },
    "sparse_cg": WRITTEN_SUM,
    "srad": WRITTEN_SUM,
    "tridiagonal_batch": {"threads": "an unknown needs the one before it, so each system has one thread"},
}
REORDERED = [f"{name}-reorder" for name in ("kmeans", "lennard_jones", "sparse_cg", "srad")]
SLOW = {"bfs", "kmeans", "kmeans-reorder", "sparse_cg-reorder"}
NOT_MAIN_LOOPS = {"gaussian_mixture": {"weights[0]"}}  # it fills 11 elements, once


def column_sums(a):
    return a.sum(axis=0)


def row_sums(a):
    return a.sum(axis=1)


def channel_means(a):
    return a.mean(axis=(0, 1))


def scatter_add(target, places, terms):
    np.add.at(target, places, terms)


def counts(places):
    return np.bincount(places, minlength=256)


def vector_by_matrix(x, a):
    return x @ a


def gram(a):
    return a.T @ a


def relaxed_planes(u):
    for plane in range(3):
        for _ in range(len(u[0]) // 10**6):
            u[plane, 1:-1] = 0.5 * (u[plane, :-2] + u[plane, 2:])


def running_totals(a):
    return np.cumsum(a)


def ordered(a):
    return np.sort(a)


def selected(a):
    return a[a > 0]


def integers(limit, count):
    return np.random.default_rng(0).integers(0, limit, count)


OPERATIONS = {
    column_sums: lambda: [np.zeros((10**6, 40))],
    row_sums: lambda: [np.zeros((40, 10**6))],
    channel_means: lambda: [np.zeros((2000, 3000, 3), np.float32)],
    scatter_add: lambda: [np.zeros(10**6), integers(10**6, 10**7), np.zeros(10**7)],
    counts: lambda: [integers(256, 2_500_000)],
    vector_by_matrix: lambda: [np.zeros(4000), np.zeros((4000, 4000))],
    gram: lambda: [np.zeros((10**5, 40))],
    relaxed_planes: lambda: [np.zeros((3, 2 * 10**6))],
    running_totals: lambda: [integers(9, 2_500_000)],
    ordered: lambda: [np.zeros(2_500_000)],
    selected: lambda: [integers(2, 2_500_000).astype(float)],
}
WORKLOADS = {name: folder for folder in ("programs", "harder") for name in program_names(folder)}


def _reaches_gpu(loops, at):
    """Whether the loop runs there, or holds one that does."""
    inside = itertools.takewhile(lambda inner: inner["depth"] > loops[at]["depth"], loops[at + 1 :])
    return any(loop["device"] == "cuda" for loop in (loops[at], *inside))


class Trail(NamedTuple):
    """Sets of kernels, at some point of the host's code."""

    launched: frozenset = frozenset()
    downloaded: frozenset = frozenset()  # launched before a download, each with the chain that it went to
    seen: frozenset = frozenset()  # the host may have read what they computed
    steering: frozenset = frozenset()  # and then have gone on to a launch, a loop or a library


def _chains(statement):
    return {token.type for token in statement.mem_in}


def _read_by(statement, trail):
    return {kernel for chain, kernel in trail.downloaded if chain in _chains(statement)}


def _follow(block, trail):
    for statement in block:
        match statement:
            case Loop() if is_on_gpu(statement):
                trail = trail._replace(launched=trail.launched | {statement}, steering=trail.seen)
            case Loop():
                while (later := _follow(statement.body, trail._replace(steering=trail.seen))) != trail:
                    trail = later
            case If():
                trail = Trail(*map(frozenset.union, *(_follow(arm, trail) for arm in statement.blocks)))
            case Load(pointer=pointer):
                read = trail.launched if pointer.type == ON_GPU else _read_by(statement, trail)
                trail = trail._replace(seen=trail.seen | read)
            case Call(callee="transfer", arguments=[_, source, *_]):
                brought = itertools.product(_chains(statement), trail.launched if source.type == ON_GPU else ())
                trail = trail._replace(downloaded=trail.downloaded.union(brought))
            case Call(callee=callee) if callee not in READ_NO_ELEMENTS:
                seen = trail.seen | _read_by(statement, trail)
                trail = trail._replace(seen=seen, steering=seen)
    return trail


class Program:
    """A function compiled for the GPU, with the IR of its host code and of each kernel."""

    def __init__(self, name, function, args, fp=None):
        self._name, self._args, self._compiled = name, args, prong.jit(function, device="cuda", fp=fp)
        self._bodies, self._kernels = [], {}
        emit, print_kernel = generate.emit_function, Printer.kernel

        def note_body(emitter, function, *rest):
            self._bodies.append(function.body)
            return emit(emitter, function, *rest)

        def note_kernel(printer, name):
            printed = print_kernel(printer, name)
            self._kernels[name] = printer._fork, printed.captured, isinstance(printer, AddingParts)
            return printed

        with patch.object(generate, "emit_function", note_body), patch.object(Printer, "kernel", note_kernel):
            self._report = self._compiled.explain(*args).to_dict()

    @cached_property
    def launches(self):
        """How many are outside graphs, and for each: its kernel, its threads, and the most bytes that it touches."""
        (body,), before = self._bodies, emulator.counters()["launches"]
        steering = _follow(body, Trail()).steering
        skipped = [name for name, (fork, *_) in self._kernels.items() if fork not in steering]
        # Without cuBLAS, matrix products are kernels too.
        with emulator.configured(has_blas=0), emulator.launch_log(skipped) as log:
            self._compiled(*self._args)
        assert log
        sizes = {(name, threads, most_bytes(*self._kernels[name], words)) for name, threads, words in set(log)}
        return emulator.counters()["launches"] - before, sizes

    def faults(self):
        """For each bound that is checked, what breaks it."""
        loops, transfers = self._report["loops"], self._report["transfers"]
        on_host = {loop["name"] for at, loop in enumerate(loops) if not _reaches_gpu(loops, at)}
        found = {
            "transfers": sorted({transfer["array"] for transfer in transfers if transfer["in_loop"]}),
            "host": sorted(on_host - NOT_MAIN_LOOPS.get(self._name, set())),
        }
        if self._name not in SLOW or os.environ.get("PRONG_SAMPLES") == "all":
            count, sizes = self.launches
            found["launches"] = count > MOST_LAUNCHES and count
            found["threads"] = sorted(s for s in sizes if s[1] < ENOUGH_THREADS and s[2] > LARGE_BYTES)[:5]
        return found

    def check(self):
        """An exception is strict: it must break just the bounds that it names, so it can hide no other."""
        faults, excused = self.faults(), EXCEPTIONS.get(self._name, {})
        broken = {bound: figures for bound, figures in faults.items() if figures}
        assert broken.keys() == excused.keys() & faults.keys(), f"{broken}, but the exceptions are {[*excused]}"
        if broken:
            pytest.xfail("; ".join(f"{bound} {figures}: {excused[bound]}" for bound, figures in broken.items()))


@pytest.mark.parametrize("function", OPERATIONS)
def test_operation(function):
    program = Program(function.__name__, function, args := OPERATIONS[function]())
    assert max(array.nbytes for array in args) > LARGE_BYTES
    assert max(size for *_, size in program.launches[1]) > LARGE_BYTES
    program.check()


@pytest.mark.parametrize("case", [*WORKLOADS, *REORDERED])
def test_workload(case):
    name, _, fp = case.partition("-")
    module = load_program(name, WORKLOADS[name])
    Program(case, module.kernel, module.inputs("bench"), fp or None).check()


def strided(a):
    return a[::100] + 1


def blurred(a):
    return a[2:] + a[1:-1] + a[:-2]


def gathered(a):
    return a[a[:1000]]


@pytest.mark.parametrize(("function", "elements"), [(strided, 2_000), (blurred, 199_998), (gathered, 3_000)])
def test_the_bound_on_bytes_is_never_below_the_truth_and_near_it(function, elements):
    _, sizes = Program("", function, [np.arange(100_000)[::-1].copy()]).launches
    assert 8 * elements <= max(size for *_, size in sizes) <= 8.8 * elements
