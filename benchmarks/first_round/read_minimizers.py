"""A hashed table of the canonical k-mer minimizers in a set of sequencing reads, and their number in each read."""

import numpy as np

STYLE = "loops"
UNKNOWN = 4  # the bases A, C, G, T are 0 to 3
NO_KMER = 2**31 - 1


def scramble(code, mask):
    code = (code * 1540483477 + 12345) & mask
    return code ^ (code >> 13)


def kmer_hashes(read, k):
    mask = 4**k - 1
    hashes = np.full(len(read) - k + 1, NO_KMER)
    forward = reverse = known = 0
    for i in range(len(read)):
        base = int(read[i])
        if base == UNKNOWN:
            known = 0
            continue
        forward = ((forward << 2) | base) & mask
        reverse = (reverse >> 2) | ((3 - base) << (2 * k - 2))
        known += 1
        if known >= k:
            hashes[i - k + 1] = scramble(min(forward, reverse), mask)
    return hashes


def kernel(reads, k, window, buckets):
    table = np.zeros(buckets, dtype=np.int64)
    per_read = np.zeros(len(reads), dtype=np.int64)
    for r in range(len(reads)):
        hashes = kmer_hashes(reads[r], k)
        previous = NO_KMER
        for start in range(len(hashes) - window + 1):
            smallest = hashes[start]
            for j in range(start + 1, start + window):
                smallest = min(smallest, hashes[j])
            if smallest != previous and smallest != NO_KMER:
                table[smallest % buckets] += 1
                per_read[r] += 1
            previous = smallest
    return table, per_read


def inputs(size):
    count, length, buckets = (23, 301, 211) if size == "small" else (15013, 1501, 50021)
    rng = np.random.default_rng(101)
    reads = rng.integers(0, 4, (count, length), dtype=np.uint8)
    reads.flat[rng.integers(0, reads.size, reads.size // 400)] = UNKNOWN
    return reads, 15, 11, buckets
