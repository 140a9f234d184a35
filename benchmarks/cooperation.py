"""What `prong.cooperate` gains on the cross-section example, with keys in long runs and with random keys."""

import math
import statistics
import timeit
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

import prong
from benchmarks.contender import TURN_SECONDS
from benchmarks.measure import take_turns
from benchmarks.process import Apart, Failure
from benchmarks.table import Column, figures
from examples import cross_sections
from examples.cross_sections import BOLTZMANN, CAPTURE, FISSION, SCATTERING, cross_section
from tests.conformance.oracle import difference

PARTICLES, ROUNDS = 100_000, 5
RUN_LENGTHS = {"runs of 1,000": 1000, "runs of 30": 30, "random": 1}


def plain(library, materials, energies):
    free_path, survival = np.empty(len(energies)), np.empty(len(energies))
    for i in range(len(energies)):
        scattered = cross_section(library, materials[i], energies[i], SCATTERING)
        captured = cross_section(library, materials[i], energies[i], CAPTURE)
        split = cross_section(library, materials[i], energies[i], FISSION)
        free_path[i] = 1 / (scattered + captured + split)
        survival[i] = scattered * free_path[i]
    return free_path, survival


def numba_twin():
    """With the three sums in one loop, unsigned indices, no checks and every liberty with floats."""
    import numba

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def twin(library, materials, energies):
        starts, temperature, nuclide, centre, width, height, mass = library
        free_path, survival = np.empty(len(energies)), np.empty(len(energies))
        for i in numba.prange(len(energies)):
            material, energy = materials[i], energies[i]
            heat = 4 * BOLTZMANN * temperature[material]
            scattered = captured = split = 0.0
            for r in range(np.uint64(starts[material]), np.uint64(starts[material + 1])):
                squared = width[r] ** 2 + heat * centre[r] / mass[np.uint64(nuclide[r])]
                offset = 2 * (energy - centre[r])
                shape = width[r] * math.sqrt(squared) / (squared + offset * offset)
                scattered += height[SCATTERING, r] * shape
                captured += height[CAPTURE, r] * shape
                split += height[FISSION, r] * shape
            free_path[i] = 1 / (scattered + captured + split)
            survival[i] = scattered * free_path[i]
        return free_path, survival

    return twin


class Contender:
    def __init__(self, kind, run_length):
        self.args = cross_sections.inputs(PARTICLES, run_length)
        source = plain if kind == "without" else cross_sections.look_up
        self.function = numba_twin() if kind == "Numba" else prong.jit(source, cache=False, strict=True)
        with ExitStack() as stack:
            if kind == "unfused":
                stack.enter_context(patch("prong.compiler.passes.parallel.fuse_cooperation._fuse_within", lambda *_: 0))
            got = self.function(*self.args)
        library, materials, energies = self.args
        want = plain(library, materials[::500], energies[::500])
        if reason := difference(want, tuple(array[::500] for array in got), rounding=True):
            raise Failure(reason)

    def turn(self):
        times = []
        while sum(times) < TURN_SECONDS:
            times.append(timeit.timeit(lambda: self.function(*self.args), number=1))
        return statistics.median(times)


KINDS = ("fused", "unfused", "without", "Numba")


def compare(run_length):
    row = {kind: {} for kind in KINDS}
    with ExitStack() as stack:
        take_turns({kind: stack.enter_context(Apart(Contender, kind, run_length)) for kind in KINDS}, row, ROUNDS)
    for kind, run in row.items():
        if "failed" in run:
            raise SystemExit(f"{kind}: {run['failed']}")
    return row


def main():
    columns = [Column("fused, ms", lambda row: 1000 * row["fused"]["seconds"], has_mean=False)]
    for kind in KINDS[1:]:
        ratio = Column(f"over {kind}", lambda row, k=kind: row[k]["seconds"] / row["fused"]["seconds"], "{:.2f}", False)
        columns.append(ratio)
    print(figures("keys", {name: compare(length) for name, length in RUN_LENGTHS.items()}, columns, markdown=True))


if __name__ == "__main__":
    main()
