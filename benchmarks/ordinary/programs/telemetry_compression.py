"""Lossless compression of magnetometer telemetry by a fixed predictor and Huffman coding, with a round-trip check."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np


@dataclass(order=True)
class Tree:
    weight: int
    serial: int
    symbol: int | None = field(default=None, compare=False)
    left: "Tree | None" = field(default=None, compare=False)
    right: "Tree | None" = field(default=None, compare=False)

    def codes(self, prefix=""):
        if self.symbol is not None:
            yield self.symbol, prefix
        else:
            yield from self.left.codes(prefix + "0")
            yield from self.right.codes(prefix + "1")


def huffman(counts):
    heap = [Tree(n, i, symbol) for i, (symbol, n) in enumerate(sorted(counts.items()))]
    heapq.heapify(heap)
    for serial in range(len(heap), 2 * len(heap) - 1):
        a, b = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, Tree(a.weight + b.weight, serial, left=a, right=b))
    return heap[0]


def pack(residuals, codes):
    bits = "".join(codes[r] for r in residuals)
    return bytes(int(bits[i : i + 8].ljust(8, "0"), 2) for i in range(0, len(bits), 8))


def unpack(payload, root, start, length):
    samples, node = list(start), root
    for byte in payload:
        for shift in range(7, -1, -1):
            node = node.right if byte >> shift & 1 else node.left
            if node.symbol is not None:
                samples.append(node.symbol + 2 * samples[-1] - samples[-2])
                if len(samples) == length:
                    return samples
                node = root
    raise ValueError("the packet is truncated")


def kernel(channels, frame):
    report = []
    for name, channel in zip("XYZ", channels):
        size, entropy = 0, 0.0
        for start in range(0, len(channel), frame):
            samples = channel[start : start + frame].tolist()
            residuals = [c - 2 * b + a for a, b, c in zip(samples, samples[1:], samples[2:])]
            counts = Counter(residuals)
            root = huffman(counts)
            payload = pack(residuals, dict(root.codes()))
            assert unpack(payload, root, samples[:2], len(samples)) == samples
            size += len(payload) + 3 * len(counts) + 4
            entropy -= sum(n * math.log2(n / len(residuals)) for n in counts.values())
        print(f"B{name}: {size} bytes, ratio {channel.nbytes / size:.2f}")
        report.append((name, size, entropy / len(channel)))
    return report


def inputs(size):
    n, frame = (256, 256) if size == "small" else (163_840, 4096)
    rng = np.random.default_rng(11)
    spin = 4000 * np.sin(0.02 * np.arange(n) + np.arange(3)[:, None])
    return (spin + rng.normal(0, 2, (3, n)).cumsum(axis=1) + rng.laplace(0, 2, (3, n))).astype(np.int16), frame
