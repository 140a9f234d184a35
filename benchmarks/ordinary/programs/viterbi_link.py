"""Bit error rates of a rate-1/2 convolutional code with soft Viterbi decoding on a Gaussian channel."""

import math

import numpy as np
from scipy.special import erfc


class ConvolutionalCode:
    def __init__(self, constraint, generators):
        self.memory = constraint - 1
        self.states = 1 << self.memory
        self.outputs = [
            tuple(1 - 2 * ((register & g).bit_count() % 2) for g in generators) for register in range(1 << constraint)
        ]

    def encode(self, bits):
        state, symbols = 0, []
        for bit in list(bits) + [0] * self.memory:
            register = bit << self.memory | state
            symbols.extend(self.outputs[register])
            state = register >> 1
        return np.array(symbols, dtype=float)

    def decode(self, received):
        metric = [0.0] + [-math.inf] * (self.states - 1)
        survivors = []
        for r0, r1 in received.reshape(-1, 2).tolist():
            updated, came_from = [-math.inf] * self.states, [0] * self.states
            for register, (s0, s1) in enumerate(self.outputs):
                before, after = register & (self.states - 1), register >> 1
                candidate = metric[before] + s0 * r0 + s1 * r1
                if candidate > updated[after]:
                    updated[after], came_from[after] = candidate, before
            metric = updated
            survivors.append(came_from)
        state, bits = 0, []
        for came_from in reversed(survivors):
            bits.append(state >> (self.memory - 1))
            state = came_from[state]
        return bits[::-1][: -self.memory]


def kernel(constraint, generators, snrs_db, frames, length, rng):
    code = ConvolutionalCode(constraint, generators)
    rows = []
    for snr_db in snrs_db:
        snr = 10 ** (snr_db / 10)
        bit_errors = frame_errors = 0
        for _ in range(frames):
            message = rng.integers(0, 2, length).tolist()
            sent = code.encode(message)
            decoded = code.decode(sent + rng.standard_normal(sent.size) / math.sqrt(snr))
            wrong = sum(a != b for a, b in zip(message, decoded))
            bit_errors += wrong
            frame_errors += wrong > 0
        ber, uncoded = bit_errors / (frames * length), 0.5 * erfc(math.sqrt(snr))
        print(f"Eb/N0 {snr_db:4.1f} dB  BER {ber:.2e}  uncoded {uncoded:.2e}")
        rows.append((ber, frame_errors / frames, uncoded))
    return np.array(rows)


def inputs(size):
    frames, length = (1, 24) if size == "small" else (32, 256)
    return 7, (0o171, 0o133), [0.0, 1.0, 2.0, 3.0], frames, length, np.random.default_rng(13)
