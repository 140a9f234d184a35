"""Mass-radius relation of cold white dwarfs from hydrostatic equilibrium."""

import math

G = 6.674e-11
SOLAR_MASS = 1.989e30
PRESSURE_SCALE = 6.002e21
ELECTRON_WEIGHT = {"carbon": 2.0, "iron": 2.154}


def gradients(r, mass, y, scale):
    """Derivatives of enclosed mass and of the Fermi energy y, in electron rest masses."""
    density = scale * max(y * y - 1, 0.0) ** 1.5
    return 4 * math.pi * r * r * density, -G * mass * scale / (8 * PRESSURE_SCALE * r * r)


def shells(central_density, scale, step):
    r = step
    mass = 4 / 3 * math.pi * r**3 * central_density
    y = math.sqrt(1 + (central_density / scale) ** (2 / 3))
    while True:
        yield r, mass, y
        dm, dy = gradients(r, mass, y, scale)
        dm, dy = gradients(r + step / 2, mass + dm * step / 2, y + dy * step / 2, scale)
        r, mass, y = r + step, mass + dm * step, y + dy * step


def build_star(central_density, composition, step):
    scale = 9.739e8 * ELECTRON_WEIGHT[composition]
    layers = shells(central_density, scale, step)
    inner = next(layers)
    binding = 0.0
    for outer in layers:
        binding += G * outer[1] * (outer[1] - inner[1]) / outer[0]
        if outer[2] <= 1:
            radius = inner[0] + step * (inner[2] - 1) / (inner[2] - outer[2])
            return outer[1] / SOLAR_MASS, radius / 1000, binding
        inner = outer


def kernel(densities, compositions, step):
    tracks, skipped = {}, []
    for name in compositions:
        try:
            tracks[name] = [build_star(rho, name, step) for rho in densities]
        except KeyError:
            skipped.append(name)
    return tracks, {name: max(star[0] for star in track) for name, track in tracks.items()}, skipped


def inputs(size):
    n, step = (4, 3e4) if size == "small" else (40, 2.5e3)
    return [10 ** (8.5 + 4 * k / n) for k in range(n)], ["carbon", "strange", "iron"], step
