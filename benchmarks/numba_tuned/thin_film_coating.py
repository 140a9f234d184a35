"""Angles in parallel, wavelengths in vector lanes; real arithmetic, one rational tangent for both polarisations."""

import numpy as np
from numba import njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
W = 128


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@njit(inline="always", **OPTIONS)
def tangent(x):
    """Sine and cosine up to a common factor, which cancels in the reflectance: a convergent of Lambert's fraction."""
    h = x - np.rint(x * (1 / np.pi)) * np.pi
    u, scale = h * h, 1 / 654729075
    s = 1 + u * (-91891800 * scale + u * (2837835 * scale + u * (-25740 * scale + u * (55 * scale))))
    c = -315315 * scale + u * (1485 * scale - u * scale)
    return h * s, 1 + u * (-310134825 * scale + u * (18918900 * scale + u * c))


@njit(inline="always", **OPTIONS)
def advance(f, k, c, over, times):
    er, ei, hr, hi = f[k], f[k + W], f[k + 2 * W], f[k + 3 * W]
    f[k], f[k + W] = c * er - over * hi, c * ei + over * hr
    f[k + 2 * W], f[k + 3 * W] = c * hr - times * ei, c * hi + times * er


@njit(inline="always", **OPTIONS)
def reflected(f, k, air):
    er, ei, hr, hi = air * f[k], air * f[k + W], f[k + 2 * W], f[k + 3 * W]
    return ((er - hr) ** 2 + (ei - hi) ** 2) / ((er + hr) ** 2 + (ei + hi) ** 2)


@leaf
def coat(f, t, thickness):
    for k in range(W):
        s, c = tangent(t[k] * thickness)
        advance(f, k, c, s * t[k + 2 * W], s * t[k + W])
        advance(f, k + 4 * W, c, s * t[k + 4 * W], s * t[k + 3 * W])


@njit(**OPTIONS)
def one_angle(angle, wavenumber, squares, material, thickness, real, imaginary, mean, split):
    sine2, cosine = np.sin(angle) ** 2, np.cos(angle)
    f, tables = np.empty(8 * W), np.empty((len(squares), 5 * W))
    for first in range(0, len(mean), W):
        wave, re, im = wavenumber[first:], real[first:], imaginary[first:]
        for m in range(len(squares)):
            t, square = tables[m], squares[m, first:]
            for k in range(W):
                eta = np.sqrt(square[k] - sine2)
                both = 1 / (eta * square[k])
                inverse = both * square[k]
                t[k], t[k + W], t[k + 2 * W] = wave[k] * eta, eta, inverse
                t[k + 3 * W], t[k + 4 * W] = square[k] * inverse, both * eta * eta
        for k in range(W):
            x, y = re[k] - sine2, im[k]
            modulus = np.sqrt(x * x + y * y)
            a = np.sqrt(0.5 * (modulus + x))
            b = 0.5 * y / a
            f[k], f[k + W], f[k + 2 * W], f[k + 3 * W] = 1.0, 0.0, a, b
            f[k + 4 * W], f[k + 5 * W] = 1.0, 0.0
            f[k + 6 * W], f[k + 7 * W] = (re[k] * a + y * b) / modulus, (y * a - re[k] * b) / modulus
        for layer in range(len(thickness)):
            coat(f, tables[material[layer]], thickness[layer])
        total, gap = mean[first : first + W], split[first : first + W]
        for k in range(len(total)):
            r_s, r_p = reflected(f, k, cosine), reflected(f, k + 4 * W, 1 / cosine)
            total[k], gap[k] = 0.5 * (r_s + r_p), r_s - r_p


@njit(parallel=True, **OPTIONS)
def kernel(wavelengths, angles, cauchy, material, thickness, substrate):
    n = len(wavelengths)
    wavenumber, real, imaginary = np.empty(n + W), np.empty(n + W), np.empty(n + W)
    squares = np.empty((len(cauchy), n + W))
    for k in range(n + W):
        j = min(k, n - 1)
        permittivity = substrate[j] * substrate[j]
        wavenumber[k], real[k], imaginary[k] = 2 * np.pi / wavelengths[j], permittivity.real, permittivity.imag
        for m in range(len(cauchy)):
            squares[m, k] = (cauchy[m, 0] + cauchy[m, 1] / wavelengths[j] ** 2) ** 2
    mean, split = np.empty((len(angles), n)), np.empty((len(angles), n))
    for a in prange(len(angles)):
        one_angle(angles[a], wavenumber, squares, material, thickness, real, imaginary, mean[a], split[a])
    return mean, split
