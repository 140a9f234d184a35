"""Look up neutron cross sections by material, as a particle transport code does before each flight.

A material is a list of resonances. Each is a peak at some energy, whose width grows with the material's temperature.
The data are made up. `docs/cooperation.md` explains the calls, and `python -m benchmarks.cooperation` times them.
"""

import math
from typing import NamedTuple

import numpy as np

import prong

SCATTERING, CAPTURE, FISSION = range(3)
BOLTZMANN = 8.617e-5  # in eV for a kelvin


class Library(NamedTuple):
    starts: np.ndarray  # material m has the resonances starts[m] to starts[m + 1]
    temperature: np.ndarray  # of each material
    nuclide: np.ndarray  # of each resonance, as are the next three
    centre: np.ndarray
    width: np.ndarray
    height: np.ndarray  # for each reaction
    mass: np.ndarray  # of each nuclide


def cross_section(library, material, energy, reaction):
    heat = 4 * BOLTZMANN * library.temperature[material]
    total = 0.0
    for r in range(library.starts[material], library.starts[material + 1]):
        # These lines depend on the material alone.
        doppler = heat * library.centre[r] / library.mass[library.nuclide[r]]
        broadened = math.sqrt(library.width[r] ** 2 + doppler)
        strength = library.width[r] * broadened
        offset = 2 * (energy - library.centre[r])
        total += library.height[reaction, r] * (strength / (broadened * broadened + offset * offset))
    return total


def look_up(library, materials, energies):
    def scattering(material, energy):
        return cross_section(library, material, energy, SCATTERING)

    def capture(material, energy):
        return cross_section(library, material, energy, CAPTURE)

    def fission(material, energy):
        return cross_section(library, material, energy, FISSION)

    free_path, survival = np.empty(len(energies)), np.empty(len(energies))
    for i in range(len(energies)):
        scattered = prong.cooperate(scattering, scattering, materials[i], energies[i])
        captured = prong.cooperate(capture, capture, materials[i], energies[i])
        split = prong.cooperate(fission, fission, materials[i], energies[i])
        free_path[i] = 1 / (scattered + captured + split)
        survival[i] = scattered * free_path[i]
    return free_path, survival


def inputs(particles, run_length):
    """Neighbouring particles are in the same material, in runs of this length."""
    rng = np.random.default_rng(0)
    starts = np.concatenate([[0], np.cumsum(rng.integers(20, 200, 12))])
    count, temperature = starts[-1], rng.uniform(300, 1200, 12)
    peaks = rng.uniform(1, 1000, count), rng.uniform(0.02, 0.2, count), rng.uniform(0, 50, (3, count))
    library = Library(starts, temperature, rng.integers(0, 60, count), *peaks, rng.uniform(1, 240, 60))
    materials = np.repeat(rng.integers(0, 12, -(-particles // run_length)), run_length)[:particles]
    return library, materials, rng.uniform(1, 1000, particles)


if __name__ == "__main__":
    prong.jit(look_up).explain(*inputs(100_000, 1000)).show()
