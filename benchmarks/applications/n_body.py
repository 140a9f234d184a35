"""A rotating star cluster under its own softened gravity, by a fourth-order Hermite scheme with an adaptive step.

The energy and the angular momentum are checked as it runs. A step that changes the energy too much is taken again at
half the length. At intervals the cluster's structure is recorded. Units have G = 1.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

STYLE = "array"

MASS_FRACTIONS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
NEIGHBOURS = 6


@dataclass(frozen=True)
class Settings:
    softening: float = 0.02
    accuracy: float = 0.05
    longest_step: float = 0.02
    step_tolerance: float = 1e-7
    total_tolerance: float = 1e-4
    steps_between_records: int = 4


class Structure(NamedTuple):
    lagrangian_radii: np.ndarray
    axis_ratios: np.ndarray
    density_profile: np.ndarray
    virial_ratio: float
    unbound: int
    closest_pair: tuple


def to_centre_of_mass(positions, velocities, masses):
    return (
        positions - np.average(positions, axis=0, weights=masses),
        velocities - np.average(velocities, axis=0, weights=masses),
    )


def separations(vectors):
    """[i, j] is the vector from body i to body j."""
    return vectors[np.newaxis, :, :] - vectors[:, np.newaxis, :]


def acceleration_and_jerk(positions, velocities, masses, softening):
    dr, dv = separations(positions), separations(velocities)
    r2 = np.sum(dr**2, axis=-1) + softening**2
    pull = masses / (r2 * np.sqrt(r2))
    np.fill_diagonal(pull, 0.0)
    approach = 3.0 * np.einsum("ijk,ijk->ij", dr, dv) / r2
    acceleration = np.einsum("ij,ijk->ik", pull, dr)
    jerk = np.einsum("ij,ijk->ik", pull, dv - approach[..., np.newaxis] * dr)
    return acceleration, jerk


def distances(positions):
    """Between all pairs; a body is infinitely far from itself."""
    r = np.linalg.norm(separations(positions), axis=-1)
    np.fill_diagonal(r, np.inf)
    return r


def potentials(positions, masses, softening):
    return -(masses / np.sqrt(distances(positions) ** 2 + softening**2)).sum(axis=1)


def energies(positions, velocities, masses, softening):
    kinetic = 0.5 * np.sum(masses[:, None] * velocities**2)
    potential = 0.5 * masses @ potentials(positions, masses, softening)
    return kinetic, potential


def angular_momentum(positions, velocities, masses):
    return (masses[:, None] * np.cross(positions, velocities)).sum(axis=0)


def choose_step(acceleration, jerk, settings):
    timescales = np.linalg.norm(acceleration, axis=1) / np.linalg.norm(jerk, axis=1)
    return min(settings.longest_step, settings.accuracy * timescales.min())


def hermite_step(x, v, a, j, masses, dt, softening):
    """Predict by Taylor series, evaluate the forces there, and correct."""
    predicted_x = x + dt * v + dt**2 / 2 * a + dt**3 / 6 * j
    predicted_v = v + dt * a + dt**2 / 2 * j
    new_a, new_j = acceleration_and_jerk(predicted_x, predicted_v, masses, softening)
    new_v = v + dt / 2 * (a + new_a) + dt**2 / 12 * (j - new_j)
    new_x = x + dt / 2 * (v + new_v) + dt**2 / 12 * (a - new_a)
    return new_x, new_v, new_a, new_j


def density_centre(positions, masses):
    """The mean position, weighted by the density that each body's nearest neighbours imply."""
    reach = np.sort(distances(positions), axis=1)[:, NEIGHBOURS - 1]
    density = masses.mean() * (NEIGHBOURS - 1) / (4 / 3 * np.pi * reach**3)
    return density @ positions / density.sum()


def lagrangian_radii(radii, masses):
    """The radii that enclose each of MASS_FRACTIONS."""
    order = np.argsort(radii)
    enclosed = np.cumsum(masses[order]) / masses.sum()
    return np.interp(MASS_FRACTIONS, enclosed, radii[order])


def axis_ratios(offsets, masses):
    """The two shorter axes of the ellipsoid of inertia, over the longest."""
    moments = np.linalg.eigvalsh(np.einsum("i,ij,ik->jk", masses, offsets, offsets))
    return np.sqrt(moments[:2] / moments[-1])


def density_profile(radii, masses):
    mass, edges = np.histogram(radii, bins=np.logspace(-1, 1, 13), weights=masses)
    return mass / (4 / 3 * np.pi * np.diff(edges**3))


def describe(positions, velocities, masses, softening):
    offsets = positions - density_centre(positions, masses)
    radii = np.linalg.norm(offsets, axis=1)
    shells = lagrangian_radii(radii, masses)
    inside = radii < shells[-1]
    kinetic, potential = energies(positions, velocities, masses, softening)
    binding = 0.5 * (velocities**2).sum(axis=1) + potentials(positions, masses, softening)
    r = distances(positions)
    return Structure(
        lagrangian_radii=shells,
        axis_ratios=axis_ratios(offsets[inside], masses[inside]),
        density_profile=density_profile(radii, masses),
        virial_ratio=-kinetic / potential,
        unbound=np.count_nonzero(binding > 0),
        closest_pair=np.unravel_index(np.argmin(r), r.shape),
    )


def kernel(positions, velocities, masses, settings, steps):
    softening = settings.softening
    x, v = to_centre_of_mass(positions, velocities, masses)
    a, j = acceleration_and_jerk(x, v, masses, softening)
    energy = initial_energy = sum(energies(x, v, masses, softening))
    initial_spin = angular_momentum(x, v, masses)

    log = np.empty((steps, 3))
    half_mass_radii = np.zeros(steps // settings.steps_between_records)
    time, retries = 0.0, 0
    for step in range(steps):
        dt = choose_step(a, j, settings)
        while True:
            trial = hermite_step(x, v, a, j, masses, dt, softening)
            kinetic, potential = energies(trial[0], trial[1], masses, softening)
            if abs(kinetic + potential - energy) <= settings.step_tolerance * abs(energy):
                break
            dt /= 2
            retries += 1
        x, v, a, j = trial
        energy = kinetic + potential
        time += dt
        log[step] = time, kinetic, potential

        if not np.isclose(energy, initial_energy, rtol=settings.total_tolerance):
            raise RuntimeError("energy is not conserved")
        assert np.allclose(angular_momentum(x, v, masses), initial_spin, atol=1e-6), "angular momentum is not conserved"
        record, remainder = divmod(step + 1, settings.steps_between_records)
        if remainder == 0:
            radii = np.linalg.norm(x - density_centre(x, masses), axis=1)
            half_mass_radii[record - 1] = lagrangian_radii(radii, masses)[2]
    return x, v, log, half_mass_radii, retries, describe(x, v, masses, softening)


def inputs(size):
    n, steps = (41, 8) if size == "small" else (1000, 12)
    rng = np.random.default_rng(21)
    radii = 0.6 / np.sqrt(rng.uniform(0.01, 0.97, n) ** (-2 / 3) - 1)  # Plummer's model
    directions = rng.standard_normal((n, 3))
    positions = radii[:, None] * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    dispersion = (36 * (radii**2 + 0.36)) ** -0.25
    velocities = dispersion[:, None] * (rng.standard_normal((n, 3)) + 0.3 * np.cross([0, 0, 1], positions))
    masses = rng.pareto(2.35, n) + 1
    return positions, velocities, masses / masses.sum(), Settings(), steps
