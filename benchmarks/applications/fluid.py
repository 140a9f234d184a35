"""A hot plume rising past a cylinder in a closed box: incompressible Navier-Stokes with Boussinesq buoyancy.

Velocities live on the faces of a staggered grid, and pressure and temperature at the cells' centres. Each step advects
and diffuses the momentum, projects it onto a divergence-free field, and carries the temperature along backward
trajectories. Arrays are indexed [y, x].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

STYLE = "array"


@dataclass(frozen=True)
class Settings:
    spacing: float
    viscosity: float = 2e-3
    diffusivity: float = 1e-3
    buoyancy: float = 4.0
    courant: float = 0.4
    sweeps: int = 30
    overrelaxation: float = 1.7


class Flow(NamedTuple):
    u: np.ndarray  # (ny, nx + 1)
    v: np.ndarray  # (ny + 1, nx)
    pressure: np.ndarray
    temperature: np.ndarray


def cell_centres(shape, h):
    ny, nx = shape
    return np.meshgrid((np.arange(nx) + 0.5) * h, (np.arange(ny) + 0.5) * h)


def open_faces(solid):
    """The faces that have fluid on both sides."""
    fluid = np.pad(~solid, 1, constant_values=False)
    return fluid[1:-1, :-1] & fluid[1:-1, 1:], fluid[:-1, 1:-1] & fluid[1:, 1:-1]


def centred(u, v):
    return 0.5 * (u[:, :-1] + u[:, 1:]), 0.5 * (v[:-1] + v[1:])


def laplacian(padded, h):
    return (padded[1:-1, 2:] + padded[1:-1, :-2] + padded[2:, 1:-1] + padded[:-2, 1:-1] - 4 * padded[1:-1, 1:-1]) / h**2


def divergence(u, v, h):
    return (np.diff(u, axis=1) + np.diff(v, axis=0)) / h


def stable_step(u, v, settings):
    h = settings.spacing
    speed = max(np.abs(u).max(), np.abs(v).max(), 1e-6)
    return min(settings.courant * h / speed, 0.2 * h * h / max(settings.viscosity, settings.diffusivity))


def transport(padded, along_x, along_y, h):
    """The advective derivative, by upwind differences."""
    here = padded[1:-1, 1:-1]
    ddx = np.where(along_x > 0, here - padded[1:-1, :-2], padded[1:-1, 2:] - here)
    ddy = np.where(along_y > 0, here - padded[:-2, 1:-1], padded[2:, 1:-1] - here)
    return (along_x * ddx + along_y * ddy) / h


def predict(u, v, temperature, dt, settings):
    """The velocities after advection, viscosity and buoyancy, before the pressure has acted."""
    h = settings.spacing
    # Ghost values of opposite sign make the fluid stick to the walls.
    ghost_u = np.vstack([-u[:1], u, -u[-1:]])
    ghost_v = np.hstack([-v[:, :1], v, -v[:, -1:]])
    v_at_u = 0.25 * (v[:-1, :-1] + v[:-1, 1:] + v[1:, :-1] + v[1:, 1:])
    u_at_v = 0.25 * (u[:-1, :-1] + u[:-1, 1:] + u[1:, :-1] + u[1:, 1:])
    lift = settings.buoyancy * (0.5 * (temperature[:-1] + temperature[1:]) - temperature.mean())

    new_u, new_v = u.copy(), v.copy()
    new_u[:, 1:-1] += dt * (settings.viscosity * laplacian(ghost_u, h) - transport(ghost_u, u[:, 1:-1], v_at_u, h))
    new_v[1:-1] += dt * (settings.viscosity * laplacian(ghost_v, h) - transport(ghost_v, u_at_v, v[1:-1], h) + lift)
    return new_u, new_v


def solve_pressure(guess, source, open_x, open_y, settings):
    """Red-black over-relaxation of Poisson's equation, with no flux through closed faces."""
    west, east, south, north = open_x[:, :-1], open_x[:, 1:], open_y[:-1], open_y[1:]
    neighbours = np.sum([west, east, south, north], axis=0)
    wet = neighbours > 0
    rows, columns = np.indices(guess.shape)
    red = (rows + columns) % 2 == 0

    p = np.pad(guess, 1)
    inner = p[1:-1, 1:-1]
    for _ in range(settings.sweeps):
        for colour in (red, ~red):
            around = west * p[1:-1, :-2] + east * p[1:-1, 2:] + south * p[:-2, 1:-1] + north * p[2:, 1:-1]
            target = (around - settings.spacing**2 * source) / np.maximum(neighbours, 1)
            inner += np.where(colour & wet, settings.overrelaxation * (target - inner), 0.0)
    return inner - inner[wet].mean()


def project(u, v, guess, dt, open_x, open_y, settings):
    """Remove the divergence from u and v, in place, and give the pressure that does so."""
    h = settings.spacing
    u[~open_x] = 0.0
    v[~open_y] = 0.0
    pressure = solve_pressure(guess, divergence(u, v, h) / dt, open_x, open_y, settings)
    u[:, 1:-1] -= dt / h * np.diff(pressure, axis=1) * open_x[:, 1:-1]
    v[1:-1] -= dt / h * np.diff(pressure, axis=0) * open_y[1:-1]
    return pressure


def sample(field, x, y, h):
    """Bilinear interpolation between the cells' centres."""
    ny, nx = field.shape
    column = np.clip(x / h - 0.5, 0, nx - 1)
    row = np.clip(y / h - 0.5, 0, ny - 1)
    j = np.minimum(column.astype(int), nx - 2)
    i = np.minimum(row.astype(int), ny - 2)
    s, t = column - j, row - i
    below = (1 - s) * field[i, j] + s * field[i, j + 1]
    above = (1 - s) * field[i + 1, j] + s * field[i + 1, j + 1]
    return (1 - t) * below + t * above


def carry_heat(temperature, u, v, dt, settings):
    """Semi-Lagrangian advection by the midpoint rule, then diffusion between insulated walls."""
    h = settings.spacing
    x, y = cell_centres(temperature.shape, h)
    uc, vc = centred(u, v)
    mid_x, mid_y = x - 0.5 * dt * uc, y - 0.5 * dt * vc
    carried = sample(temperature, x - dt * sample(uc, mid_x, mid_y, h), y - dt * sample(vc, mid_x, mid_y, h), h)
    return carried + dt * settings.diffusivity * laplacian(np.pad(carried, 1, mode="edge"), h)


def diagnose(u, v, temperature, solid, h):
    """Kinetic energy, enstrophy, upward heat flux, and the norm of the divergence that is left."""
    uc, vc = centred(u, v)
    vorticity = np.gradient(vc, h, axis=1) - np.gradient(uc, h, axis=0)
    energy = 0.5 * np.sum(uc**2 + vc**2) * h**2
    enstrophy = 0.5 * np.sum(vorticity[~solid] ** 2) * h**2
    flux = np.trapezoid((vc * temperature).mean(axis=1), dx=h)
    return energy, enstrophy, flux, np.linalg.norm(divergence(u, v, h)) * h


def kernel(flow, solid, heater, settings, steps):
    u, v, pressure, temperature = flow
    open_x, open_y = open_faces(solid)
    history = np.zeros((steps, 5))
    time = 0.0
    for step in range(steps):
        dt = stable_step(u, v, settings)
        u, v = predict(u, v, temperature, dt, settings)
        pressure = project(u, v, pressure, dt, open_x, open_y, settings)
        temperature = carry_heat(temperature, u, v, dt, settings)
        temperature[heater] = 1.0
        time += dt
        if not np.all(np.isfinite(pressure)):
            raise FloatingPointError("the solution has blown up")
        history[step, 0] = time
        history[step, 1:] = diagnose(u, v, temperature, solid, settings.spacing)
    return Flow(u, v, pressure, temperature), history


def inputs(size):
    ny, nx, steps = (31, 21, 4) if size == "small" else (384, 256, 20)
    h = 1.0 / nx
    x, y = cell_centres((ny, nx), h)
    solid = np.hypot(x - 0.55, y - 0.8) < 0.12
    heater = (np.abs(x - 0.5) < 0.15) & (y < 0.1)
    temperature = np.exp(-30 * ((x - 0.5) ** 2 + (y - 0.25) ** 2))
    flow = Flow(np.zeros((ny, nx + 1)), np.zeros((ny + 1, nx)), np.zeros((ny, nx)), temperature)
    return flow, solid, heater, Settings(spacing=h), steps
