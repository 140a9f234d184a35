"""Columns in single-precision vector lanes, blocks in parallel; an inlined exponential; a short path for clear sky."""

import numpy as np
from numba import float32, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 128
AIR, VAPOUR, CLOUD, PLANCK, UP, DOWN, THROUGH, ADDED, BELOW, SOURCE = np.arange(0, 10 * LANES, LANES, np.uint64)
ROW = 10 * LANES
TINY = np.float32(1e-10)  # A floor on albedos, which keeps products clear of subnormal numbers.
ONE, HALF, DIFFUSIVITY, STEFAN_BOLTZMANN = (np.float32(x) for x in (1, 0.5, 1.66, 5.670374e-8))
C2, C3, C4, C5, C6 = (np.float32(1 / x) for x in (2, 6, 24, 120, 720))


@njit(inline="always", **OPTIONS)
def exp(x):
    x = max(x, float32(-25))
    whole = np.rint(x * float32(1.4426950408889634))
    r = x - whole * float32(0.6931471805599453)
    series = ONE + r * (ONE + r * (C2 + r * (C3 + r * (C4 + r * (C5 + r * C6)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@njit(inline="always", **OPTIONS)
def optics(w, lanes, k_air, k_vapour, k_cloud, cloud_albedo, asymmetry):
    """Reflectance into ADDED, transmittance into THROUGH; coefficients are scaled by depth to save a division."""
    for k in range(np.uint64(lanes)):
        cloudy = k_cloud * w[CLOUD + k]
        depth, scattered = k_air * w[AIR + k] + k_vapour * w[VAPOUR + k] + cloudy, HALF * cloud_albedo * cloudy
        gamma1, gamma2 = depth - scattered * (ONE + asymmetry), scattered * (ONE - asymmetry)
        root = np.sqrt(gamma1 * gamma1 - gamma2 * gamma2)
        decay = exp(-DIFFUSIVITY * root)
        rest = ONE - decay * decay
        scale = ONE / (root * (ONE + decay * decay) + gamma1 * rest)
        w[ADDED + k], w[THROUGH + k] = gamma2 * rest * scale, (root + root) * decay * scale


@njit(**OPTIONS)
def aligned(size):
    raw = np.zeros(size + 16, np.float32)
    return raw[16 - np.int64(raw.ctypes.data) // 4 % 16 :]


@njit(**OPTIONS)
def block(first, air, vapour, cloud, temperature, skin, spectrum, asymmetry, emissivity, up, down):
    layers, lanes = len(air), min(LANES, air.shape[1] - first)
    left = np.uint64(first)
    work, cloudy = aligned(layers * ROW), np.zeros(layers, np.bool_)
    for i in range(layers):
        w = work[i * ROW :]
        for k in range(np.uint64(lanes)):
            t = temperature[i, left + k]
            w[AIR + k], w[VAPOUR + k], w[CLOUD + k] = air[i, left + k], vapour[i, left + k], cloud[i, left + k]
            w[PLANCK + k] = STEFAN_BOLTZMANN * (t * t) * (t * t)
            cloudy[i] |= w[CLOUD + k] != 0
    surface, top = aligned(LANES), aligned(LANES)
    belows, sources, fluxes = aligned(LANES), aligned(LANES), aligned(LANES)
    for k in range(np.uint64(lanes)):
        t = skin[left + k]
        surface[k] = emissivity * STEFAN_BOLTZMANN * (t * t) * (t * t)
    for g in range(len(spectrum)):
        weight, k_air, k_vapour, k_cloud, cloud_albedo = spectrum[g]
        for k in range(np.uint64(lanes)):
            belows[k], sources[k], fluxes[k] = ONE - emissivity, surface[k], 0
        for i in range(layers - 1, -1, -1):
            w = work[i * ROW :]
            if cloudy[i]:
                optics(w, lanes, k_air, k_vapour, k_cloud, cloud_albedo, asymmetry)
                for k in range(np.uint64(lanes)):
                    reflect, transmit, below, source = w[ADDED + k], w[THROUGH + k], belows[k], sources[k]
                    emission, echo = (ONE - reflect - transmit) * w[PLANCK + k], ONE / (ONE - reflect * below)
                    bounced = transmit * echo
                    w[THROUGH + k], w[ADDED + k] = bounced, (reflect * source + emission) * echo
                    w[BELOW + k], w[SOURCE + k] = below, source
                    belows[k] = max(reflect + bounced * transmit * below, TINY)
                    sources[k] = emission + bounced * (source + below * emission)
            else:
                for k in range(np.uint64(lanes)):
                    transmit = exp(-DIFFUSIVITY * (k_air * w[AIR + k] + k_vapour * w[VAPOUR + k]))
                    below, source, emission = belows[k], sources[k], (ONE - transmit) * w[PLANCK + k]
                    w[THROUGH + k], w[ADDED + k], w[BELOW + k], w[SOURCE + k] = transmit, emission, below, source
                    belows[k] = max(transmit * transmit * below, TINY)
                    sources[k] = emission + transmit * (source + below * emission)
        for k in range(np.uint64(lanes)):
            top[k] += weight * sources[k]
        for i in range(layers):
            w = work[i * ROW :]
            for k in range(np.uint64(lanes)):
                flux = w[THROUGH + k] * fluxes[k] + w[ADDED + k]
                fluxes[k] = flux
                w[DOWN + k] += weight * flux
                w[UP + k] += weight * (w[BELOW + k] * flux + w[SOURCE + k])
    for k in range(np.uint64(lanes)):
        up[0, left + k], down[0, left + k] = top[k], 0
    for i in range(layers):
        w = work[i * ROW :]
        for k in range(np.uint64(lanes)):
            up[i + 1, left + k], down[i + 1, left + k] = w[UP + k], w[DOWN + k]


@njit(parallel=True, **OPTIONS)
def kernel(air, vapour, cloud, temperature, skin, spectrum, asymmetry, emissivity):
    layers, columns = air.shape
    up, down = np.empty((layers + 1, columns), np.float32), np.empty((layers + 1, columns), np.float32)
    g, e = float32(asymmetry), float32(emissivity)
    for b in prange((columns + LANES - 1) // LANES):
        block(b * LANES, air, vapour, cloud, temperature, skin, spectrum, g, e, up, down)
    return up, down
