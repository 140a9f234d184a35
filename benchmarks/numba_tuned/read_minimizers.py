"""Reads in parallel, 32-bit codes (k < 16); vector hashing, window minima by doubling; branch-free compaction."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
NO_KMER = np.uint32(2**31 - 1)
u32, u64 = np.uint32, np.uint64


@njit(**OPTIONS)
def sketch(reads, k, window, table, per_read):
    length, buckets = reads.shape[1], u32(len(table))
    codes, complements, fresh = np.empty(length, u32), np.empty(length, u32), np.empty(length, np.uint8)
    low, lower = np.empty(length, u32), np.empty(length, u32)
    mask, top = u32(4**k - 1), u64(2 * k - 2)
    for r in range(len(reads)):
        read = reads[r]
        forward = reverse = u64(0)
        for i in range(length):
            base = u64(read[i] & 3)
            forward = forward * u64(4) + base
            reverse = (reverse >> u64(2)) | ((base ^ u64(3)) << top)
            codes[i], complements[i] = forward, reverse
        n, skip = length - k + 1, u64(k - 1)
        for i in range(u64(n)):
            code = u32(
                u32(min(u32(codes[i + skip] & mask), complements[i + skip]) * u32(1540483477) + u32(12345)) & mask
            )
            low[i] = code ^ (code >> u32(13))
        for start in range(0, length, 64):
            piece, seen = read[start : start + 64], np.uint8(0)
            for i in range(len(piece)):
                seen = np.uint8(seen | piece[i])
            if seen & 4:
                for i in range(len(piece)):
                    if piece[i] == 4:
                        low[max(0, start + i - k + 1) : start + i + 1] = NO_KMER
        span = 1
        while span < window:
            by = min(span, window - span)
            n -= by
            for i in range(u64(n)):
                lower[i] = min(low[i], low[i + u64(by)])
            low, lower, span = lower, low, span + by
        fresh[0] = low[0] != NO_KMER
        for i in range(n - 1):
            fresh[i + 1] = (low[i + 1] != low[i]) & (low[i + 1] != NO_KMER)
        count = u64(0)
        for i in range(n):
            lower[count] = low[i]
            count += u64(fresh[i])
        for i in range(count):
            table[lower[i] % buckets] += 1
        per_read[r] = count


@njit(parallel=True, **OPTIONS)
def run(reads, k, window, buckets, threads):
    tables, per_read = np.zeros((threads, buckets), np.int32), np.empty(len(reads), np.int64)
    for t in prange(threads):
        first, stop = len(reads) * t // threads, len(reads) * (t + 1) // threads
        sketch(reads[first:stop], k, window, tables[t], per_read[first:stop])
    return tables, per_read


def kernel(reads, k, window, buckets):
    tables, per_read = run(reads, k, window, buckets, get_num_threads())
    return tables.sum(axis=0, dtype=np.int64), per_read
