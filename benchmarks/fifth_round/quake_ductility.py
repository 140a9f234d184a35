"""Ductility spectra: the peak drift of yielding one-storey frames of many periods under a suite of ground motions."""

import math

import numpy as np

STYLE = "loops"

GRAVITY = 9.81


def shake(ground, dt, period, strength, damping, hardening):
    """Central differences for a unit mass on a bilinear spring; the peak displacement, in yield displacements."""
    omega = 2 * math.pi / period
    stiffness = omega**2
    limit = (1 - hardening) * strength * GRAVITY
    displacement = velocity = hysteretic = peak = 0.0
    for acceleration in ground:
        force = hardening * stiffness * displacement + hysteretic
        velocity = ((1 - damping * omega * dt) * velocity - dt * (acceleration + force)) / (1 + damping * omega * dt)
        displacement += dt * velocity
        hysteretic += (1 - hardening) * stiffness * dt * velocity
        if abs(hysteretic) > limit:
            hysteretic = math.copysign(limit, hysteretic)
        if abs(displacement) > peak:
            peak = abs(displacement)
    return peak * stiffness / (strength * GRAVITY)


def kernel(records, lengths, dt, periods, strengths, damping, hardening):
    ductility = np.empty((len(records), len(strengths), len(periods)))
    median = np.zeros((len(strengths), len(periods)))
    for r in range(len(records)):
        ground = records[r, : lengths[r]]
        for s in range(len(strengths)):
            for p in range(len(periods)):
                ductility[r, s, p] = shake(ground, dt, periods[p], strengths[s], damping, hardening)
                median[s, p] += math.log(ductility[r, s, p]) / len(records)
    return ductility, np.exp(median)


def inputs(size):
    count, samples, periods, strengths = (3, 467, 7, 3) if size == "small" else (29, 7_919, 83, 7)
    rng = np.random.default_rng(509)
    lengths = rng.integers(samples // 2, samples + 1, count)
    records = np.zeros((count, samples))
    for record, length in zip(records, lengths):
        t = np.linspace(0, 7, length)
        record[:length] = 0.6 * t**2 * np.exp(2 - 2 * t) * np.convolve(rng.normal(size=length), np.hanning(21), "same")
    return records, lengths, 0.005, np.geomspace(0.1, 4, periods), np.linspace(0.05, 0.45, strengths), 0.05, 0.03
