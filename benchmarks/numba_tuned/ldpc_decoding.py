"""Frames in 8-bit vector lanes with branch-free updates; a lane takes a new frame as soon as its own is finished."""

import numpy as np
from numba import get_num_threads, int8, njit, prange

OPTIONS = {"error_model": "numpy"}
LANES = 128
MESSAGE_LIMIT, BELIEF_LIMIT = 15, 95
SMALLEST, SECOND, SIGN, KEEP = range(0, 4 * LANES, LANES)


@njit(inline="always")
def low(a, b):
    return min(int8(a), int8(b))


@njit(inline="always")
def high(a, b):
    return max(int8(a), int8(b))


@njit(**OPTIONS)
def sweep(belief, messages, checks, w, values, lanes):
    """Messages left by a lane's last frame are masked out by KEEP on the first sweep of the next."""
    lanes = min(lanes, LANES)
    for c in range(len(checks)):
        for k in range(lanes):
            w[SMALLEST + k], w[SECOND + k], w[SIGN + k] = 127, 127, 0
        for j in range(checks.shape[1]):
            bit = np.uint64(checks[c, j])
            for k in range(lanes):
                value = int8(belief[bit, k] - (messages[c, j, k] & w[KEEP + k]))
                size, smallest = high(value, -value), w[SMALLEST + k]
                values[j, k] = value
                w[SIGN + k] ^= value
                w[SECOND + k] = low(w[SECOND + k], high(smallest, size))
                w[SMALLEST + k] = low(smallest, size)
        for j in range(checks.shape[1]):
            bit = np.uint64(checks[c, j])
            for k in range(lanes):
                value, smallest, second = values[j, k], w[SMALLEST + k], w[SECOND + k]
                others = second if high(value, -value) == smallest else smallest
                strength = low(high(others - 1, 0), MESSAGE_LIMIT)
                message = int8(-strength) if int8(w[SIGN + k] ^ value) < 0 else strength
                messages[c, j, k] = message
                belief[bit, k] = low(high(value + message, -BELIEF_LIMIT), BELIEF_LIMIT)


@njit(**OPTIONS)
def syndrome(belief, checks, parity, failed, lanes):
    failed[:] = 0
    for c in range(len(checks)):
        parity[:] = 0
        for j in range(0, checks.shape[1] - 1, 2):
            one, two = np.uint64(checks[c, j]), np.uint64(checks[c, j + 1])
            for k in range(lanes):
                parity[k] ^= belief[one, k] ^ belief[two, k]
        if checks.shape[1] % 2:
            one = np.uint64(checks[c, -1])
            for k in range(lanes):
                parity[k] ^= belief[one, k]
        for k in range(lanes):
            failed[k] |= parity[k]


@njit(**OPTIONS)
def clean(word, checks):
    for c in range(len(checks)):
        parity = 0
        for j in range(checks.shape[1]):
            parity ^= word[checks[c, j]]
        if parity < 0:
            return False
    return True


@njit(**OPTIONS)
def stream(received, checks, max_sweeps, decoded, sweeps, lanes):
    frames, n = received.shape
    belief, messages = np.zeros((n, LANES), np.int8), np.zeros((*checks.shape, LANES), np.int8)
    w, values = np.zeros(4 * LANES, np.int8), np.empty((checks.shape[1], LANES), np.int8)
    parity, failed, holds = np.empty(LANES, np.int8), np.zeros(LANES, np.int8), np.full(LANES, -1)
    waiting = active = 0
    while True:
        for k in range(LANES):
            frame = holds[k]
            w[KEEP + k] = -1
            if frame >= 0:
                sweeps[frame] += 1
                if failed[k] < 0 and sweeps[frame] < max_sweeps:
                    continue
                for i in range(n):
                    decoded[frame, i] = belief[i, k] < 0
                holds[k] = -1
                active -= 1
            while waiting < frames and (max_sweeps <= 0 or clean(received[waiting], checks)):
                for i in range(n):
                    decoded[waiting, i] = received[waiting, i] < 0
                waiting += 1
            if waiting < frames:
                for i in range(n):
                    belief[i, k] = received[waiting, i]
                holds[k], w[KEEP + k] = waiting, 0
                waiting += 1
                active += 1
        if active == 0:
            return
        sweep(belief, messages, checks, w, values, lanes)
        syndrome(belief, checks, parity, failed, lanes)


@njit(parallel=True, **OPTIONS)
def run(received, checks, max_sweeps, threads, lanes):
    decoded, sweeps = np.empty(received.shape, np.uint8), np.zeros(len(received), np.int64)
    each = (len(received) + threads - 1) // threads
    for t in prange(threads):
        part = slice(t * each, (t + 1) * each)
        stream(received[part], checks, max_sweeps, decoded[part], sweeps[part], lanes)
    return decoded, sweeps


def kernel(received, checks, max_sweeps):
    return run(received, checks, max_sweeps, get_num_threads(), LANES)
