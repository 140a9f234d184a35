"""Blocks of hours in parallel, one hour to a vector lane; split real arithmetic; injections fused with the descent."""

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
W = 32


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@njit(**OPTIONS)
def aligned(rows, columns):
    raw = np.zeros(rows * columns + 8)
    skip = -np.int64(raw.ctypes.data) % 64 // 8
    return raw[skip : skip + rows * columns].reshape(rows, columns)


@leaf
def gather(into, branch):
    for k in range(2 * W):
        into[k] += branch[k]


@leaf
def descend(up, here, flow, shape, sun, r, x, p, q, pv):
    for k in range(W):
        a = up[k] - r * flow[k] + x * flow[k + W]
        b = up[k + W] - r * flow[k + W] - x * flow[k]
        active, reactive, inverse = p * shape[k] - pv * sun[k], q * shape[k], 1 / (a * a + b * b)
        here[k], here[k + W] = a, b
        flow[k], flow[k + W] = (active * a + reactive * b) * inverse, (active * b - reactive * a) * inverse


@leaf
def record(up, here, flow, loss, least, most, r, x, resistance):
    for k in range(W):
        a = up[k] - r * flow[k] + x * flow[k + W]
        b = up[k + W] - r * flow[k + W] - x * flow[k]
        loss[k] += resistance * (flow[k] * flow[k] + flow[k + W] * flow[k + W])
        here[k], here[k + W] = a, b
        least[k], most[k] = min(least[k], a * a + b * b), max(most[k], a * a + b * b)


@leaf
def hours_block(parent, impedance, peak_load, customer, shapes, solar, sun, source, sweeps, v, c, loss, low, high):
    buses = len(parent)
    for bus in range(buses):
        p, q, pv, kind = peak_load[bus].real / source, peak_load[bus].imag / source, solar[bus] / source, customer[bus]
        flow, shape = c[bus], shapes[kind]
        for k in range(W):
            flow[k], flow[k + W] = p * shape[k] - pv * sun[k], -q * shape[k]
    for sweep in range(sweeps):
        for bus in range(buses - 1, 0, -1):
            gather(c[parent[bus]], c[bus])
        for bus in range(buses):
            r, x = (impedance[bus].real, impedance[bus].imag) if bus else (0.0, 0.0)
            up, load = v[parent[bus] if bus else buses], peak_load[bus]
            if sweep < sweeps - 1:
                descend(up, v[bus], c[bus], shapes[customer[bus]], sun, r, x, load.real, load.imag, solar[bus])
            else:
                record(up, v[bus], c[bus], loss, low[bus], high[bus], r, x, impedance[bus].real)


@njit(**OPTIONS)
def period(parent, impedance, peak_load, customer, profiles, solar, sunshine, source, sweeps, losses, extremes):
    buses = len(parent)
    v, c, shapes = aligned(buses + 1, 2 * W), aligned(buses, 2 * W), aligned(profiles.shape[1], W)
    low, high, sun, loss = aligned(buses, W), aligned(buses, W), np.empty(W), np.empty(W)
    v[buses, :W], low[:] = source, 1e300
    for first in range(0, len(sunshine), W):
        for k in range(W):
            hour = min(first + k, len(sunshine) - 1)
            sun[k], loss[k] = sunshine[hour], 0.0
            for kind in range(len(shapes)):
                shapes[kind, k] = profiles[hour, kind]
        hours_block(parent, impedance, peak_load, customer, shapes, solar, sun, source, sweeps, v, c, loss, low, high)
        for k in range(min(W, len(sunshine) - first)):
            losses[first + k] = loss[k]
    for bus in range(buses):
        extremes[0, bus], extremes[1, bus] = np.sqrt(low[bus].min()), np.sqrt(high[bus].max())


@njit(parallel=True, **OPTIONS)
def run(parent, impedance, peak_load, customer, profiles, solar, sunshine, source, sweeps, losses, extremes):
    for t in prange(len(extremes)):
        a, b = len(losses) * t // len(extremes), len(losses) * (t + 1) // len(extremes)
        shapes, sun = profiles[a:b], sunshine[a:b]
        period(parent, impedance, peak_load, customer, shapes, solar, sun, source, sweeps, losses[a:b], extremes[t])


def kernel(parent, impedance, peak_load, customer, profiles, solar, sunshine, source, sweeps):
    losses, extremes = np.zeros(len(sunshine)), np.empty((get_num_threads(), 2, len(parent)))
    run(parent, impedance, peak_load, customer, profiles, solar, sunshine, source, sweeps, losses, extremes)
    return losses, extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
