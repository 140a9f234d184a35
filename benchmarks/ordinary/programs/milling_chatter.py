"""Stability lobes of an end mill by the zero-order method, and the spindle speed that removes metal fastest."""

import cmath
import math
from bisect import bisect_left, bisect_right
from itertools import pairwise


def receptance(modes, omega):
    return sum(1 / (k * (1 - (omega / wn) ** 2 + 2j * zeta * omega / wn)) for wn, zeta, k in modes)


def directional_factors(entry, leave, kr):
    def antiderivatives(phi):
        c, s = math.cos(2 * phi), math.sin(2 * phi)
        return c - 2 * kr * phi + kr * s, -s - 2 * phi + kr * c, -s + 2 * phi + kr * c, -c - 2 * kr * phi - kr * s

    return [(b - a) / 2 for a, b in zip(antiderivatives(entry), antiderivatives(leave))]


def limits(machine, factors, teeth, kt, omega):
    """The limiting depth and the phase between successive teeth, for each root that can chatter."""
    xx, xy, yx, yy = factors
    gx, gy = (receptance(machine[axis], omega) for axis in "xy")
    a0, a1 = gx * gy * (xx * yy - xy * yx), xx * gx + yy * gy
    root = cmath.sqrt(a1 * a1 - 4 * a0)
    found = []
    for value in (-(a1 + root) / (2 * a0), -(a1 - root) / (2 * a0)):
        if value.real < 0:
            kappa = value.imag / value.real
            found.append((-2 * math.pi * value.real * (1 + kappa**2) / (teeth * kt), math.pi - 2 * math.atan(kappa)))
    return found


def kernel(machine, teeth, kt, kr, immersions, omegas, speeds, lobes):
    charts, advice = [], []
    for immersion in immersions:
        factors = directional_factors(math.acos(2 * immersion - 1), math.pi, kr)
        points = [(w, *min(found)) for w in omegas if (found := limits(machine, factors, teeth, kt, w))]
        envelope = [0.03] * len(speeds)
        for lobe in range(lobes):
            curve = [(60 * w / (teeth * (phase + math.tau * lobe)), depth) for w, depth, phase in points]
            for segment in pairwise(curve):
                (n0, d0), (n1, d1) = sorted(segment)
                if n1 - n0 > 0.02 * n0:  # a jump to the other root
                    continue
                for i in range(bisect_left(speeds, n0), bisect_right(speeds, n1)):
                    envelope[i] = min(envelope[i], d0 + (d1 - d0) * (speeds[i] - n0) / (n1 - n0))
        speed, depth = max(zip(speeds, envelope), key=lambda pair: pair[0] * pair[1])
        advice.append(f"{immersion:.0%} immersion: {1000 * depth:.2f} mm at {speed:,} rpm")
        charts.append(envelope)
    return charts, advice


def inputs(size):
    count, step, lobes, immersions = (150, 500, 3, [0.5]) if size == "small" else (7000, 10, 12, [0.1, 0.3, 0.5, 0.9])
    machine = {
        "x": [(math.tau * 620, 0.035, 1.4e7), (math.tau * 1450, 0.02, 3.1e7)],
        "y": [(math.tau * 680, 0.03, 1.7e7), (math.tau * 1390, 0.025, 2.6e7)],
    }
    omegas = [math.tau * (400 + 1500 * i / count) for i in range(count)]
    return machine, 3, 8e8, 0.3, immersions, omegas, list(range(3000, 20001, step)), lobes
