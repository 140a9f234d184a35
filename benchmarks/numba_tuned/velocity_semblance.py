"""Midpoints innermost, as explicit SIMD lanes that share one moveout table; sums over traces stay in registers."""

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES, TIMES, BATCH = 16, 32, 4
u64 = np.uint64


@intrinsic
def stack_traces(typing, data, where, fraction, first, stride, traces, sums, out):
    """Interpolate one row of lanes from each trace; store the squared sum and the sum of squares at sums[out]."""

    def emit(context, builder, signature, arguments):
        data, where, fraction, first, stride, traces, sums, out = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments)
        )
        vector, fast = ir.VectorType(ir.DoubleType(), LANES), ("fast",)

        def row(base, index, step):
            return builder.bitcast(
                builder.gep(base, [builder.add(index, index.type(step * LANES))]), vector.as_pointer()
            )

        stack, energy = (cgutils.alloca_once_value(builder, vector(None)) for _ in range(2))
        with cgutils.for_range(builder, traces) as loop:
            entry = builder.add(first, builder.mul(loop.index, stride))
            index = builder.zext(builder.load(builder.gep(where, [entry])), first.type)
            weight = builder.insert_element(vector(None), builder.load(builder.gep(fraction, [entry])), first.type(0))
            weight = builder.shuffle_vector(weight, weight, ir.VectorType(ir.IntType(32), LANES)(None))
            below, above = (builder.load(row(data, index, step), align=8) for step in (0, 1))
            value = builder.fadd(below, builder.fmul(weight, builder.fsub(above, below), flags=fast), flags=fast)
            builder.store(builder.fadd(builder.load(stack), value), stack)
            builder.store(
                builder.fadd(builder.load(energy), builder.fmul(value, value, flags=fast), flags=fast), energy
            )
        builder.store(builder.fmul(builder.load(stack), builder.load(stack)), row(sums, out, 0), align=8)
        builder.store(builder.load(energy), row(sums, out, 1), align=8)

    return types.void(data, where, fraction, types.intp, types.intp, types.intp, sums, types.intp), emit


@njit(**OPTIONS)
def panels(data, offsets, velocities, dt, half, semblance, first_velocity):
    """Neighbouring velocities read nearly the same samples, so they take each block of times in turn."""
    traces, samples = len(offsets), semblance.shape[2]
    silence = np.int32(traces * samples)
    where, fraction = np.empty((traces, TIMES), np.uint32), np.empty((traces, TIMES))
    sums = np.zeros((len(velocities), samples + 2 * half, 2 * LANES))
    for start in range(0, samples, TIMES):
        count = min(TIMES, samples - start)
        for v in range(len(velocities)):
            for x in range(traces):
                lag = (offsets[x] / (velocities[v] * dt)) ** 2
                for t in range(count):
                    arrival = np.sqrt(np.float64(np.int32(start + t)) ** 2 + lag)
                    i = np.int32(arrival)
                    where[x, t] = (x * samples + i if i < samples - 1 else silence) * LANES
                    fraction[x, t] = arrival - i
            for t in range(count):
                out = (v * sums.shape[1] + start + t + half) * 2 * LANES
                stack_traces(data, where, fraction, t, TIMES, traces, sums, out)
    window = np.empty((TIMES, 2 * LANES))
    flat = window.reshape(-1)
    for v in range(len(velocities)):
        source = sums[v].reshape(-1)
        for start in range(0, samples, TIMES):
            count = min(TIMES, samples - start)
            flat[:] = 0.0
            for s in range(2 * half + 1):
                base = u64((start + s) * 2 * LANES)
                for i in range(u64(count * 2 * LANES)):
                    flat[i] += source[base + i]
            for m in range(len(semblance)):
                for t in range(u64(count)):
                    ratio = window[t, m] / (traces * window[t, LANES + m] + 1e-9)
                    semblance[m, u64(first_velocity + v), u64(start) + t] = ratio


@njit(parallel=True, **OPTIONS)
def kernel(gathers, offsets, velocities, dt, half_window):
    midpoints, traces, samples = gathers.shape
    semblance = np.empty((midpoints, len(velocities), samples))
    raw = np.empty((traces * samples + 3) * LANES)
    skip = -np.int64(raw.ctypes.data // 8) % 8
    data = raw[skip : skip + (traces * samples + 2) * LANES]
    data[traces * samples * LANES :] = 0.0
    for first in range(0, midpoints, LANES):
        group, out = gathers[first : first + LANES], semblance[first : first + LANES]
        for x in prange(traces):
            for t in range(samples):
                for m in range(LANES):
                    data[u64((x * samples + t) * LANES + m)] = group[m, x, t] if m < len(group) else 0.0
        for task in prange((len(velocities) + BATCH - 1) // BATCH):
            v = np.int64(task) * BATCH
            panels(data, offsets, velocities[v : v + BATCH], dt, half_window, out, v)
    return semblance
