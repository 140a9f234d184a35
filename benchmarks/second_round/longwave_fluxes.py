"""Longwave fluxes through cloudy atmospheric columns: two-stream layers joined by adding, summed over g-points."""

import numpy as np

STYLE = "array"

STEFAN_BOLTZMANN = 5.670374e-8
DIFFUSIVITY = 1.66


def two_stream(depth, albedo, asymmetry):
    gamma1 = DIFFUSIVITY * (1 - 0.5 * albedo * (1 + asymmetry))
    gamma2 = DIFFUSIVITY * 0.5 * albedo * (1 - asymmetry)
    k = np.sqrt((gamma1 - gamma2) * (gamma1 + gamma2))
    decay = np.exp(-k * depth)
    denominator = k * (1 + decay**2) + gamma1 * (1 - decay**2)
    return gamma2 * (1 - decay**2) / denominator, 2 * k * decay / denominator


def kernel(air, vapour, cloud, temperature, skin, spectrum, asymmetry, emissivity):
    """Fields are indexed by layer, from the top, then by column. Each row of the spectrum is one g-point."""
    layers, columns = air.shape
    up = np.zeros((layers + 1, columns), dtype=np.float32)
    down = np.zeros_like(up)
    below, source = np.empty_like(up), np.empty_like(up)
    for weight, k_air, k_vapour, k_cloud, cloud_albedo in spectrum:
        depth = k_air * air + k_vapour * vapour + k_cloud * cloud
        reflect, transmit = two_stream(depth, cloud_albedo * k_cloud * cloud / depth, asymmetry)
        emission = (1 - reflect - transmit) * weight * STEFAN_BOLTZMANN * temperature**4
        below[-1] = 1 - emissivity
        source[-1] = emissivity * weight * STEFAN_BOLTZMANN * skin**4
        for i in range(layers - 1, -1, -1):
            bounced = transmit[i] / (1 - reflect[i] * below[i + 1])
            below[i] = reflect[i] + bounced * transmit[i] * below[i + 1]
            source[i] = emission[i] + bounced * (source[i + 1] + below[i + 1] * emission[i])
        flux = np.zeros(columns, dtype=np.float32)
        up[0] += source[0]
        for i in range(layers):
            flux = (transmit[i] * flux + reflect[i] * source[i + 1] + emission[i]) / (1 - reflect[i] * below[i + 1])
            down[i + 1] += flux
            up[i + 1] += below[i + 1] * flux + source[i + 1]
    return up, down


def inputs(size):
    layers, columns, points = (13, 29, 7) if size == "small" else (57, 5003, 112)
    rng = np.random.default_rng(109)
    pressure = ((np.arange(layers) + 0.5) / layers)[:, None]
    skin = rng.uniform(265, 305, columns)
    temperature = np.maximum(skin * pressure**0.19, 210) + rng.normal(0, 1, (layers, columns))
    air = rng.uniform(0.95, 1.05, (layers, columns)) / layers
    vapour = 4 * air * pressure**3 * rng.uniform(0.2, 1.5, columns)
    cloud = 30 * air * rng.random(air.shape) * ((rng.random(air.shape) < 0.12) & (pressure > 0.3))
    gases = 10 ** rng.uniform(-1.5, 1.8, (2, points))
    spectrum = np.column_stack([rng.dirichlet(np.full(points, 4.0)), *gases, *rng.uniform(0.3, 0.8, (2, points))])
    return *(a.astype(np.float32) for a in (air, vapour, cloud, temperature, skin, spectrum)), 0.85, 0.98
