"""A Grad-Shafranov equilibrium in a rectangular shell by Picard iteration, and the outward shift against pressure."""

import numpy as np
from scipy import fft, linalg

MU0 = 4e-7 * np.pi


class Shell:
    def __init__(self, major, half_width, half_height, n):
        self.major = major
        self.r, self.dr = np.linspace(major - half_width, major + half_width, n, retstep=True)
        self.z, self.dz = np.linspace(-half_height, half_height, n, retstep=True)
        self.R = np.meshgrid(self.r, self.z)[0]
        inner = self.r[1:-1]
        self.bands = np.zeros((3, n - 2))
        self.bands[0, 1:] = 1 / self.dr**2 - 1 / (2 * inner[:-1] * self.dr)
        self.bands[2, :-1] = 1 / self.dr**2 + 1 / (2 * inner[1:] * self.dr)
        self.eigenvalues = -((2 / self.dz * np.sin(np.pi * np.arange(1, n - 1) / (2 * (n - 1)))) ** 2)

    def flux(self, current):
        modes = fft.dst(-MU0 * (self.R * current)[1:-1, 1:-1], type=1, axis=0)
        for k, eigenvalue in enumerate(self.eigenvalues):
            self.bands[1] = eigenvalue - 2 / self.dr**2
            modes[k] = linalg.solve_banded((1, 1), self.bands, modes[k])
        return np.pad(fft.idst(modes, type=1, axis=0), 1)

    def integrate(self, f):
        return f.sum() * self.dr * self.dz


def equilibrium(shell, plasma_current, beta, tolerance=1e-8):
    psi = np.ones_like(shell.R)
    for iteration in range(1, 200):
        current = (beta * shell.R / shell.major + (1 - beta) * shell.major / shell.R) * (psi / psi.max()) ** 1.3
        current *= plasma_current / shell.integrate(current)
        psi, old = shell.flux(current), psi
        if np.abs(psi - old).max() < tolerance * psi.max():
            return psi, iteration
    raise RuntimeError(f"no equilibrium at beta = {beta}")


def kernel(geometry, plasma_current, betas):
    shell = Shell(*geometry)
    rows = []
    for beta in betas:
        psi, iterations = equilibrium(shell, plasma_current, beta)
        j, i = np.unravel_index(psi.argmax(), psi.shape)
        left, middle, right = psi[j, i - 1 : i + 2]
        axis = shell.r[i] + 0.5 * shell.dr * (left - right) / (left - 2 * middle + right)
        along_z, along_r = np.gradient(psi, shell.dz, shell.dr)
        energy = shell.integrate(2 * np.pi * (along_r**2 + along_z**2) / shell.R)
        inductance = 2 * energy / (shell.major * (MU0 * plasma_current) ** 2)
        rows.append((beta, axis - shell.major, inductance, iterations))
    return np.array(rows), psi


def inputs(size):
    n, count = (11, 2) if size == "small" else (81, 7)
    return (1.7, 0.6, 0.9, n), 1.2e6, np.linspace(0.1, 1.2, count)
