"""Genotypes packed into three bit planes, so that sums are population counts; chunks of markers in parallel."""

import numpy as np
from numba import njit, prange
from numba.extending import intrinsic

OPTIONS = {"fastmath": True, "error_model": "numpy"}
CHUNKS = 16
LOW_BITS = np.int64(0x0101010101010101)


@intrinsic
def popcount(context, word):
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@njit(**OPTIONS)
def pack(row, planes):
    """The planes mean called, one copy and two copies. People are shuffled, but alike at every marker."""
    words = planes.shape[1]
    padded = np.full(64 * words, -1, np.int8)
    for p in range(len(row)):
        padded[p] = row[p]
    octets = padded.view(np.int64)
    for w in range(words):
        called, one, two = 0, 0, 0
        for k in range(8):
            v = octets[8 * w + k]
            present = (~v >> 7) & LOW_BITS
            called |= present << k
            one |= (v & present) << k
            two |= ((v >> 1) & present) << k
        planes[0, w], planes[1, w], planes[2, w] = called, one, two


@njit(**OPTIONS)
def chunk(planes, positions, window, bin_width, first, stop, score, total, pairs):
    for i in range(first, stop):
        for j in range(i + 1, min(i + window + 1, len(positions))):
            n, a1, a2, b1, b2, ab = 0, 0, 0, 0, 0, 0
            for w in range(planes.shape[2]):
                ca, oa, ta = planes[i, 0, w], planes[i, 1, w], planes[i, 2, w]
                cb, ob, tb = planes[j, 0, w], planes[j, 1, w], planes[j, 2, w]
                n += popcount(ca & cb)
                a1 += popcount(oa & cb)
                a2 += popcount(ta & cb)
                b1 += popcount(ob & ca)
                b2 += popcount(tb & ca)
                ab += popcount(oa & ob) + 2 * popcount((oa & tb) | (ta & ob)) + 4 * popcount(ta & tb)
            sum_a, sum_b = a1 + 2 * a2, b1 + 2 * b2
            covariance = n * ab - sum_a * sum_b
            spread = (n * (a1 + 4 * a2) - sum_a * sum_a) * (n * (b1 + 4 * b2) - sum_b * sum_b)
            r2 = covariance * covariance / max(spread, 1)
            score[i] += r2
            score[j] += r2
            which = min((positions[j] - positions[i]) // bin_width, len(total) - 1)
            total[which] += r2
            pairs[which] += 1


@njit(parallel=True, **OPTIONS)
def tallies(genotypes, positions, window, bin_width, score, total, pairs):
    markers, people = genotypes.shape
    planes = np.empty((markers, 3, (people + 511) // 512 * 8), np.int64)
    for m in prange(markers):
        pack(genotypes[m], planes[m])
    for c in prange(CHUNKS):
        first, stop = c * markers // CHUNKS, (c + 1) * markers // CHUNKS
        chunk(planes, positions, window, bin_width, first, stop, score[c], total[c], pairs[c])


def kernel(genotypes, positions, window, bin_width, bins):
    score, total = np.zeros((CHUNKS, len(positions))), np.zeros((CHUNKS, bins))
    pairs = np.zeros((CHUNKS, bins), np.int64)
    tallies(genotypes, positions, window, bin_width, score, total, pairs)
    pairs = pairs.sum(axis=0)
    return 1 + score.sum(axis=0), total.sum(axis=0) / np.maximum(pairs, 1), pairs
