"""Bit and frame error rates of a Gallager code on a Gaussian channel, decoded by layered min-sum."""

import math
import random

from scipy.special import erfc


def gallager_checks(n, column_weight, row_weight, rng):
    checks = []
    bits = list(range(n))
    for _ in range(column_weight):
        checks.extend(sorted(bits[i : i + row_weight]) for i in range(0, n, row_weight))
        rng.shuffle(bits)
    return checks


def decode(llr, checks, max_sweeps=15, damping=0.75):
    belief = llr[:]
    messages = [[0.0] * len(check) for check in checks]
    for sweep in range(1, max_sweeps + 1):
        for check, sent in zip(checks, messages):
            incoming = [belief[bit] - m for bit, m in zip(check, sent)]
            smallest = second = math.inf
            negative = False
            for value in incoming:
                negative ^= value < 0
                if abs(value) < smallest:
                    smallest, second = abs(value), smallest
                elif abs(value) < second:
                    second = abs(value)
            for k, value in enumerate(incoming):
                size = damping * (second if abs(value) == smallest else smallest)
                sent[k] = -size if negative != (value < 0) else size
                belief[check[k]] = value + sent[k]
        word = [int(b < 0) for b in belief]
        if not any(sum(word[bit] for bit in check) % 2 for check in checks):
            break
    return word, sweep


def kernel(n, snrs_db, frames, seed):
    rng = random.Random(seed)
    checks = gallager_checks(n, 3, 6, rng)
    rate = 1 - len(checks) / n
    table = []
    for snr_db in snrs_db:
        snr = 10 ** (snr_db / 10)
        sigma = math.sqrt(1 / (2 * rate * snr))
        bit_errors = frame_errors = sweeps = 0
        for _ in range(frames):
            # The code is linear, so sending the all-zero word loses no generality.
            word, used = decode([2 * rng.gauss(1, sigma) / sigma**2 for _ in range(n)], checks)
            bit_errors += word.count(1)
            frame_errors += 1 in word
            sweeps += used
        uncoded = 0.5 * erfc(math.sqrt(snr))
        table.append((snr_db, uncoded, bit_errors / (n * frames), frame_errors / frames, sweeps / frames))
    return table


def inputs(size):
    return (48, [2.0, 4.0], 3, 5) if size == "small" else (504, [1.5, 2.0, 2.5, 3.0], 25, 5)
