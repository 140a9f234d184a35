"""Split real and imaginary column tiles; half the sites per tile pass, in explicit SIMD; one transpose a step."""

from functools import partial

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.extending import intrinsic

OPTIONS = {"fastmath": True, "error_model": "numpy"}
W = 16
u64 = np.uint64


@intrinsic
def mix(typing, tile, up, zero, down, c, s):
    """Rotate W triples as explicit vectors: one part of the outer levels with the other part of the middle level."""

    def emit(context, builder, signature, arguments):
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector, fast = ir.VectorType(ir.DoubleType(), W), ("fast",)
        add, sub, mul = (partial(operation, flags=fast) for operation in (builder.fadd, builder.fsub, builder.fmul))
        places = [builder.bitcast(builder.gep(data, [at]), vector.as_pointer()) for at in arguments[1:4]]
        a, b, d = (builder.load(place, align=8) for place in places)
        singles = (builder.insert_element(vector(None), value, ir.IntType(32)(0)) for value in arguments[4:])
        c, s = (builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), W)(None)) for one in singles)
        outer, half = add(a, d), mul(sub(c, vector([1.0] * W)), vector([0.5] * W))
        change = add(mul(half, outer), mul(s, b))
        for value, place in zip((add(a, change), sub(mul(c, b), mul(s, outer)), add(d, change)), places):
            builder.store(value, place, align=8)

    return types.void(tile, types.intp, types.intp, types.intp, types.float64, types.float64), emit


@njit(**OPTIONS)
def rotate(tile, rows, angles):
    """Rotate every site of the row index, two sites a pass. A tile holds its real parts, then its imaginary parts."""
    size = run = rows * W
    for site in range(0, len(angles), 2):
        c, s = np.cos(angles[site]), np.sin(angles[site]) / np.sqrt(2)
        run //= 3
        if site + 1 == len(angles):
            for at in range(0, size, 3 * W):
                mix(tile, at, size + at + W, at + 2 * W, c, s)
                mix(tile, size + at, at + W, size + at + 2 * W, c, -s)
            break
        c2, s2, short = np.cos(angles[site + 1]), np.sin(angles[site + 1]) / np.sqrt(2), run // 3
        for start in range(0, size, 3 * run):
            for corner in range(start, start + short, W):
                for k in range(3):
                    at = corner + k * short
                    mix(tile, at, size + at + run, at + 2 * run, c, s)
                    mix(tile, size + at, at + run, size + at + 2 * run, c, -s)
                for k in range(3):
                    at = corner + k * run
                    mix(tile, at, size + at + short, at + 2 * short, c2, s2)
                    mix(tile, size + at, at + short, size + at + 2 * short, c2, -s2)
        run = short


@njit(**OPTIONS)
def half_chain(couplings, anisotropy, dt, first, stop, sites):
    """For each state of a stretch of sites: its phase, staggered moment, and first and last spins."""
    n = 3 ** (stop - first)
    phase, moment, ends = np.empty(n, np.complex128), np.zeros(n), np.empty((2, n), np.int64)
    for state in range(n):
        energy, rest, previous = 0.0, state, 0
        for site in range(stop - 1, first - 1, -1):
            sz, rest = 1 - rest % 3, rest // 3
            energy += anisotropy * sz * sz + (couplings[site] * sz * previous if previous else 0.0)
            moment[state] += (1 - 2 * (site & 1)) * sz / sites
            previous = sz
        phase[state], ends[0, state], ends[1, state] = np.exp(-1j * dt * energy), previous, 1 - state % 3
    return phase, moment, ends


@njit(**OPTIONS)
def tables(row_phase, row_moment, row_spin, column_phase, column_moment, column_spin, bond):
    """Column factors for each value of the row's spin at the cut, padded to whole tiles."""
    across = np.zeros((4, 2, (len(column_phase) + W - 1) // W * W))
    for j in range(len(column_phase)):
        across[3, 0, j] = column_moment[j]
        for sz in range(-1, 2):
            factor = column_phase[j] * np.exp(-1j * bond * sz * column_spin[j])
            across[sz + 1, 0, j], across[sz + 1, 1, j] = factor.real, factor.imag
    return row_phase, row_moment, row_spin + 1, across


@njit(**OPTIONS)
def tile_pass(source, tile, t, angles, table, finish, begin):
    """Fetch a tile from the other layout, finish the step under way on its sites, and begin the next one."""
    phase, moment, spin, across = table
    rows, columns = len(phase), source.shape[2] // W
    if finish:
        width = min(W, columns - t * W)
        for block in range(len(source)):
            height = min(W, rows - block * W)
            for part in range(2):
                for i in range(height):
                    to, start = u64((block * W + i) * W), u64(t * W * W + i)
                    if width == W:
                        for j in range(W):
                            tile[part, to + u64(j)] = source[block, part, start + u64(j * W)]
                    else:
                        for j in range(width):
                            tile[part, to + u64(j)] = source[block, part, start + u64(j * W)]
        rotate(tile, rows, angles)
    order = 0.0
    if begin:
        lanes, left = u64(min(W, columns - t * W)), u64(t * W)
        for i in range(rows):
            pr, pi, m, sz, at = phase[i].real, phase[i].imag, moment[i], u64(spin[i]), u64(i * W)
            for j in range(lanes):
                a, b = tile[0, at + j], tile[1, at + j]
                order += (a * a + b * b) * (m + across[3, 0, left + j])
                cr, ci = across[sz, 0, left + j], across[sz, 1, left + j]
                fr, fi = pr * cr - pi * ci, pr * ci + pi * cr
                tile[0, at + j], tile[1, at + j] = a * fr - b * fi, a * fi + b * fr
        rotate(tile, rows, angles)
    return order


@njit(parallel=True, **OPTIONS)
def sweep(source, target, angles, phase, moment, spin, across, finish, begin):
    order = 0.0
    for t in prange(len(target)):
        order += tile_pass(source, target[t], np.int64(t), angles, (phase, moment, spin, across), finish, begin)
    return order


@njit(**OPTIONS)
def aligned_tiles(rows, columns):
    tiles = (columns + W - 1) // W
    raw = np.zeros(tiles * 2 * rows * W + 8)
    skip = -np.int64(raw.ctypes.data // 8) % 8
    return raw[skip : skip + tiles * 2 * rows * W].reshape(tiles, 2, rows * W)


@njit(**OPTIONS)
def kernel(psi, couplings, fields, anisotropy, dt, steps):
    sites = len(fields)
    cut = sites // 2
    rows, columns = 3**cut, 3 ** (sites - cut)
    hp, hm, he = half_chain(couplings, anisotropy, dt, 0, cut, sites)
    lp, lm, le = half_chain(couplings, anisotropy, dt, cut, sites, sites)
    bond = couplings[cut - 1] * dt
    mine, other = tables(hp, hm, he[1], lp, lm, le[0], bond), tables(lp, lm, le[0], hp, hm, he[1], bond)
    angles, other_angles = fields[:cut] * dt, fields[cut:] * dt
    target, source = aligned_tiles(rows, columns), aligned_tiles(columns, rows)
    for i in range(rows):
        for j in range(columns):
            value = psi[i * columns + j]
            target[j // W, 0, i * W + j % W], target[j // W, 1, i * W + j % W] = value.real, value.imag
    order = np.empty(steps + 1)
    for step in range(steps + 1):
        order[step] = sweep(source, target, angles, mine[0], mine[1], mine[2], mine[3], step > 0, step < steps)
        source, target, mine, other, angles, other_angles = target, source, other, mine, other_angles, angles
    result = np.empty_like(psi)
    for i in range(rows):
        for j in range(columns):
            row, column = (j, i) if steps & 1 else (i, j)
            t, at = column // W, row * W + column % W
            result[i * columns + j] = complex(source[t, 0, at], source[t, 1, at])
    return result, order[:steps]
