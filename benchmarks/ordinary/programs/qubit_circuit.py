"""State-vector simulation of quantum phase estimation with random phase-flip errors, counting the measured bits."""

import cmath
import math
from collections import Counter

import numpy as np

HADAMARD = np.array([[1, 1], [1, -1]]) / math.sqrt(2)
PAULI = {"x": np.array([[0, 1], [1, 0]]), "z": np.diag([1, -1])}


class Register:
    def __init__(self, qubits):
        self.psi = np.zeros((2,) * qubits, dtype=np.complex128)
        self.psi.flat[0] = 1

    def apply(self, gate, qubit):
        self.psi = np.moveaxis(np.tensordot(gate, self.psi, axes=(1, qubit)), 0, qubit)

    def controlled_phase(self, a, b, angle):
        where = [slice(None)] * self.psi.ndim
        where[a] = where[b] = 1
        self.psi[tuple(where)] *= cmath.exp(1j * angle)


def phase_estimation(bits, phase):
    yield "x", bits
    for q in range(bits):
        yield "h", q
        yield "cp", q, bits, 2 * math.pi * phase * 2**q
    for q in reversed(range(bits)):
        for other in range(q + 1, bits):
            yield "cp", other, q, -math.pi / 2 ** (other - q)
        yield "h", q


def kernel(bits, phase, error_rate, runs, shots, rng):
    circuit = list(phase_estimation(bits, phase))
    counts = Counter()
    mean = np.zeros(2**bits)
    for _ in range(runs):
        register = Register(bits + 1)
        for instruction in circuit:
            match instruction:
                case ("h", q):
                    register.apply(HADAMARD, q)
                case ("cp", control, q, angle):
                    register.controlled_phase(control, q, angle)
                case (name, q):
                    register.apply(PAULI[name], q)
            if rng.random() < error_rate:
                register.apply(PAULI["z"], q)
        p = (np.abs(register.psi) ** 2).sum(axis=-1).ravel()
        mean += p / runs
        counts.update(format(outcome, f"0{bits}b") for outcome in rng.choice(p.size, size=shots, p=p / p.sum()))
    top = counts.most_common(5)
    return int(top[0][0], 2) / 2**bits, top, mean


def inputs(size):
    bits, runs = (4, 4) if size == "small" else (10, 350)
    return bits, 0.3217, 0.004, runs, 40, np.random.default_rng(4)
