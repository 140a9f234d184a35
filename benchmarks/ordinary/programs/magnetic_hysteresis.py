"""Core loss of transformer steel from a Preisach model driven by distorted waveforms."""

import math
from array import array

import numpy as np
from scipy.special import erf


class Core:
    def __init__(self, count, seed):
        rng = np.random.default_rng(seed)
        coercive = rng.lognormal(3.6, 0.5, count)
        bias = rng.normal(0, 25, count)
        self.up = (bias + coercive).tolist()
        self.down = (bias - coercive).tolist()
        self.state = array("b", [1 if b < 0 else -1 for b in bias])

    def flux_density(self, field):
        for i, (up, down) in enumerate(zip(self.up, self.down)):
            if field >= up:
                self.state[i] = 1
            elif field <= down:
                self.state[i] = -1
        return 1.4 * sum(self.state) / len(self.state) + 0.3 * float(erf(field / 300))


def waveform(amplitude, third, samples):
    phases = (math.tau * k / samples for k in range(samples))
    return [amplitude * (math.sin(p) + third * math.sin(3 * p + 0.4)) for p in phases]


def kernel(amplitudes, third, hysterons, samples):
    rows = []
    for amplitude in amplitudes:
        core = Core(hysterons, 18)
        field = waveform(amplitude, third, samples)
        for h in field:
            core.flux_density(h)
        flux = np.array([core.flux_density(h) for h in field])
        loss = 0.5 * np.dot(field, np.roll(flux, -1) - np.roll(flux, 1))
        harmonics = np.abs(np.fft.rfft(flux))
        rows.append((np.ptp(flux) / 2, loss, np.linalg.norm(harmonics[2:]) / harmonics[1]))
    table = np.array(rows)
    x, y = np.log(table[:, 0]), np.log(table[:, 1])
    exponent = float(np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2))
    print(f"Steinmetz exponent {exponent:.2f}")
    return table, exponent


def inputs(size):
    levels, hysterons, samples = (3, 100, 32) if size == "small" else (8, 1200, 160)
    return [40 + 120 * k / levels for k in range(levels)], 0.25, hysterons, samples
