"""Unpolarised reflectance of a dielectric multilayer on an absorbing substrate, by characteristic matrices."""

import numpy as np

STYLE = "array"


def admittance(index, cosine, parallel):
    return index / cosine if parallel else index * cosine


def reflectance(wavelength, angle, cauchy, material, thickness, substrate, parallel):
    sine = np.sin(angle)
    magnetic = admittance(substrate, np.sqrt(1 - (sine / substrate) ** 2), parallel)
    electric = np.ones_like(magnetic)
    for layer in range(len(thickness)):
        a, b = cauchy[material[layer]]
        index = a + b / wavelength**2
        cosine = np.sqrt(1 - (sine / index) ** 2)
        phase = 2 * np.pi * index * thickness[layer] * cosine / wavelength
        eta = admittance(index, cosine, parallel)
        c, s = np.cos(phase), np.sin(phase)
        electric, magnetic = c * electric + 1j * s / eta * magnetic, 1j * s * eta * electric + c * magnetic
    air = admittance(1.0, np.cos(angle), parallel)
    return np.abs((air * electric - magnetic) / (air * electric + magnetic)) ** 2


def kernel(wavelengths, angles, cauchy, material, thickness, substrate):
    angle = angles[:, np.newaxis]
    r_s = reflectance(wavelengths, angle, cauchy, material, thickness, substrate, False)
    r_p = reflectance(wavelengths, angle, cauchy, material, thickness, substrate, True)
    return (r_s + r_p) / 2, r_s - r_p


def inputs(size):
    colours, tilts, layers = (53, 7, 11) if size == "small" else (2203, 171, 59)
    rng = np.random.default_rng(301)
    wavelengths = np.linspace(0.4, 1.1, colours)
    cauchy = np.array([[1.45, 0.0036], [2.08, 0.021], [1.62, 0.006]])
    material = np.arange(layers) % 2
    material[6::7] = 2
    thickness = 0.62 / (4 * cauchy[material, 0]) * rng.uniform(0.5, 1.5, layers)
    substrate = 3.4 + 0.3 / wavelengths**2 - 0.01j / wavelengths**4
    return wavelengths, np.radians(np.linspace(0, 75, tilts)), cauchy, material, thickness, substrate
