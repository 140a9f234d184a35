"""Transient nodal analysis of a bridge rectifier and its filter, read from a netlist, with the ripple spectrum."""

import math

import numpy as np

SUFFIX = {"k": 1e3, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}
NETLIST = """* bridge rectifier with a pi filter
V1 a b 17 50
D1 a top 2n
D2 b top 2n
D3 0 a 2n
D4 0 b 2n
R0 b 0 100k
C1 top 0 470u
L1 top out 20m
C2 out 0 220u
R1 out 0 0.1k
"""


class Element:
    def __init__(self, p, n, value):
        self.p, self.n, self.value = p, n, value
        self.voltage = self.current = 0.0

    def companion(self, v, t, dt):
        """Conductance g and offset i0 such that the current is about g * v + i0."""
        raise NotImplementedError

    def accept(self, v, t, dt):
        g, i0 = self.companion(v, t, dt)
        self.voltage, self.current = v, g * v + i0


class Resistor(Element):
    def companion(self, v, t, dt):
        return 1 / self.value, 0.0


class Capacitor(Element):
    def companion(self, v, t, dt):
        return self.value / dt, -self.value / dt * self.voltage


class Inductor(Element):
    def companion(self, v, t, dt):
        return dt / self.value, self.current


class Source(Element):
    resistance = 0.8

    def __init__(self, p, n, amplitude, frequency):
        super().__init__(p, n, amplitude)
        self.omega = 2 * math.pi * frequency

    def companion(self, v, t, dt):
        return 1 / self.resistance, -self.value * math.sin(self.omega * t) / self.resistance


class Diode(Element):
    thermal = 1.8 * 0.02585

    def companion(self, v, t, dt):
        knee = max(self.voltage, 0.6)
        if v > knee:  # damp the step up the exponential
            v = knee + self.thermal * math.log1p((v - knee) / self.thermal)
        self.voltage = v
        e = self.value * math.exp(v / self.thermal)
        return e / self.thermal + 1e-9, e - self.value - e / self.thermal * v


def number(text):
    try:
        return float(text)
    except ValueError:
        return float(text[:-1]) * SUFFIX[text[-1]]


def kernel(netlist, probe, cycles, steps_per_cycle):
    kinds = {"R": Resistor, "C": Capacitor, "L": Inductor, "V": Source, "D": Diode}
    nodes, parts = {"0": 0}, {}
    for line in netlist.splitlines():
        if line and not line.startswith("*"):
            name, p, n, *values = line.split()
            ends = [nodes.setdefault(node, len(nodes)) for node in (p, n)]
            parts[name] = kinds[name[0]](*ends, *map(number, values))
    dt = 2 * math.pi / parts["V1"].omega / steps_per_cycle
    x, trace, surge = np.zeros(len(nodes)), [], 0.0
    for step in range(1, cycles * steps_per_cycle + 1):
        for _ in range(100):
            G, rhs = np.zeros((len(x), len(x))), np.zeros(len(x))
            for e in parts.values():
                g, i0 = e.companion(x[e.p] - x[e.n], step * dt, dt)
                for here, there, sign in (e.p, e.n, -1), (e.n, e.p, 1):
                    G[here, here] += g
                    G[here, there] -= g
                    rhs[here] += sign * i0
            old = x.copy()
            x[1:] = np.linalg.solve(G[1:, 1:], rhs[1:])
            if np.max(np.abs(x - old)) < 1e-6:
                break
        for e in parts.values():
            e.accept(x[e.p] - x[e.n], step * dt, dt)
        trace.append(x[nodes[probe]])
        surge = max(surge, abs(parts["V1"].current))
    last = np.array(trace[-steps_per_cycle:])
    return last.mean(), np.ptp(last), surge, 2 * np.abs(np.fft.rfft(last))[2:10:2] / steps_per_cycle


def inputs(size):
    return (NETLIST, "out", 1, 20) if size == "small" else (NETLIST, "out", 12, 400)
