"""Fixed-point layered offset min-sum decoding of a low-density parity-check code, stopping once all checks hold."""

import numpy as np

STYLE = "loops"

MESSAGE_LIMIT, BELIEF_LIMIT = 15, 95


def update_check(belief, bits, messages):
    smallest, second, negative = 127, 127, False
    for j in range(len(bits)):
        belief[bits[j]] -= messages[j]
        value = belief[bits[j]]
        negative ^= value < 0
        if abs(value) < smallest:
            smallest, second = abs(value), smallest
        elif abs(value) < second:
            second = abs(value)
    for j in range(len(bits)):
        value = belief[bits[j]]
        others = second if abs(value) == smallest else smallest
        strength = min(max(others - 1, 0), MESSAGE_LIMIT)
        messages[j] = -strength if negative != (value < 0) else strength
        belief[bits[j]] = min(max(value + messages[j], -BELIEF_LIMIT), BELIEF_LIMIT)


def satisfied(belief, checks):
    for bits in checks:
        parity = False
        for bit in bits:
            parity ^= belief[bit] < 0
        if parity:
            return False
    return True


def kernel(received, checks, max_sweeps):
    decoded = np.empty(received.shape, dtype=np.uint8)
    sweeps = np.zeros(len(received), dtype=np.int64)
    for frame in range(len(received)):
        belief = received[frame].astype(np.int64)
        messages = np.zeros(checks.shape, dtype=np.int64)
        while sweeps[frame] < max_sweeps and not satisfied(belief, checks):
            for c in range(len(checks)):
                update_check(belief, checks[c], messages[c])
            sweeps[frame] += 1
        decoded[frame] = belief < 0
    return decoded, sweeps


def inputs(size):
    frames, lift = (9, 19) if size == "small" else (4501, 211)
    rng = np.random.default_rng(108)
    rotated = (np.arange(lift)[None, :, None] + rng.integers(0, lift, (3, 1, 6))) % lift
    checks = (rotated + lift * np.arange(6)).reshape(-1, 6)
    sigma = 0.82
    ratios = 2 * rng.normal(1, sigma, (frames, 6 * lift)) / sigma**2
    return np.clip(np.rint(2.5 * ratios), -31, 31).astype(np.int8), checks, 20
