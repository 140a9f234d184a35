"""Split-step propagation of a laser pulse through a chain of optical fibre components."""

import numpy as np
from scipy.fft import fft, fftfreq, ifft


class Component:
    def transmit(self, field, omega):
        return field


class Amplifier(Component):
    def __init__(self, gain_db, bandwidth):
        self.gain = 10 ** (gain_db / 20)
        self.bandwidth = bandwidth

    def transmit(self, field, omega):
        return ifft(fft(field) * self.gain * np.exp(-((omega / self.bandwidth) ** 2)))


class Fibre(Component):
    def __init__(self, length, beta2, gamma, steps):
        self.dz = length / steps
        self.beta2, self.gamma, self.steps = beta2, gamma, steps

    def transmit(self, field, omega):
        half = np.exp((0.5j * self.beta2 * omega**2 - 0.023) * self.dz / 2)
        for _ in range(self.steps):
            field = ifft(half * fft(field))
            field *= np.exp(1j * self.gamma * np.abs(field) ** 2 * self.dz)
            field = ifft(half * fft(field))
        return field


def rms_width(axis, power):
    centre = np.sum(axis * power) / power.sum()
    return float(np.sqrt(np.sum((axis - centre) ** 2 * power) / power.sum()))


def kernel(time, peak, spans, steps):
    omega = 2 * np.pi * fftfreq(len(time), time[1] - time[0])
    field = np.sqrt(peak) / np.cosh(time / 12) + 0j
    chain = [Fibre(50, -21.0, 1.3, steps), Component(), Fibre(10, 100.0, 4.0, steps // 2), Amplifier(12, 6.0)]
    widths = []
    for component in chain * spans:
        field = component.transmit(field, omega)
        widths.append((rms_width(time, np.abs(field) ** 2), rms_width(omega, np.abs(fft(field)) ** 2)))
    return widths, np.abs(field) ** 2


def inputs(size):
    n, spans, steps = (256, 2, 10) if size == "small" else (2048, 12, 100)
    return np.linspace(-600, 600, n, endpoint=False), 0.004, spans, steps
