"""The NumPy that nearly every numeric program uses."""

import numpy as np

from conformance.inputs import BIG, each, floats, ints, planted
from conformance.oracle import case


def special_pairs(dtype):
    values = np.array([np.nan, np.inf, -np.inf, -0.0, 1.5, -2.5], dtype)
    return np.repeat(values, 6), np.tile(values, 6)


WITH_NAN = each(lambda n, *at: (planted(floats(n).round(1), np.nan, *at),), (0,), (7, 0), (BIG,), (BIG, 70_001, -1))
MATRICES = each(lambda n, m: (ints(n, m),), (0, 3), (1, 1), (5, 7), (401, 301))


@case(
    lambda: (floats(5, 7)[::-1, ::-2], floats(5, 4)),
    lambda: (floats(301, 401).T, floats(401, 301)),
    lambda: (np.broadcast_to(floats(3), (4, 3)), floats(3, 4).T),
    lambda: (floats(0, 3), floats(0, 3)),
)
def elementwise_on_any_layout(a, b):
    return (a * b - a) / b + np.sqrt(a)


@case(*each(lambda s, t: (ints(*s), ints(*t)), ((3, 4), (3, 4)), ((3, 1), (1, 4)), ((1, 1), (0, 4)), ((1, 4), (3, 4))))
def broadcast_extent_one_at_run_time(a, b):
    return a * 10 + b


@case(*each(lambda n, m: (ints(n), ints(m)), (4, 4), (4, 3), (0, 2), (BIG, 1)))
def broadcast_mismatch_raises(a, b):
    return (a + b).sum()


@case(*each(lambda s, t: (ints(*s), ints(*t)), ((3, 4), (1, 4)), ((1, 4), (3, 4)), ((4,), (1, 4))))
def in_place_target_does_not_broadcast(a, b):
    a += b


@case(*each(lambda dtype: (ints(7, low=0, dtype=dtype),), np.float32, np.uint8, np.int32, np.bool_))
def python_scalars_are_weak(a):
    return a + 1, a * 0.1, a / 3, a * np.float64(0.1), a + np.int64(1), a > 0.1


@case(
    *each(
        lambda s, t: (ints(7, dtype=s), ints(7, low=1, seed=1, dtype=t)),
        (np.int8, np.uint8),
        (np.int32, np.float32),
        (np.int16, np.float32),
        (np.int64, np.uint64),
    )
)
def array_dtype_promotion(a, b):
    return a + b, a / b, a // b, a < b, np.maximum(a, b)


@case(
    *each(
        lambda s, t: (ints(7, dtype=s), ints(7, seed=1, dtype=t) * 9),
        (np.float32, np.float64),
        (np.int8, np.int64),
    )
)
def in_place_result_is_narrowed(a, b):
    a *= b


@case(*each(lambda n, t: (ints(n, low=-128, high=128, dtype=t),), (0, np.int8), (BIG, np.uint8), (BIG, np.int8)))
def small_integers_wrap_at_each_step(a):
    return (a + a) // 2, a * a > 50, np.abs(a), -a, (a << 3) >> 3


@case(*each(lambda dtype: (np.array([7, -7, 0, np.iinfo(dtype).min], dtype),), np.int8, np.int32, np.int64))
def integer_division_by_zero_gives_zero(a):
    b = np.arange(-2, 3).astype(a.dtype)[:, None]
    return a // b, a % b, a / b


@case(*each(lambda dtype: (ints(7, low=1, dtype=dtype),), np.float32, np.float64, np.int16), rounding=True)
def power_dtypes(a):
    return a**2, a**3, a**0.5, 1.01**a, np.sqrt(a)


@case(*each(special_pairs, np.float32, np.float64))
def elementwise_on_nan_inf_and_negative_zero(a, b):
    return a < b, a != b, a / b, np.minimum(a, b), np.maximum(a, b), np.abs(a), -a, np.isnan(a - b), np.floor(a)


@case(*each(lambda n, t: (floats(n, dtype=t),), (0, np.float64), (7, np.float32), (BIG, np.float64)), rounding=True)
def library_ufuncs(a):
    return np.exp(a), np.log(a), np.sin(a), np.cos(a), np.tanh(a), np.arctan2(a, 1 - a), np.log(a - 5)


@case(*each(lambda n: (ints(n) > 0, ints(n, seed=1) > 0), 0, 1, 7, BIG))
def boolean_arrays(p, q):
    return p + q, p * q, p ^ q, ~p, np.logical_and(p, q), p.sum(), p.any(), p.all()


@case(*each(lambda n: (floats(n), floats(n, seed=1), np.zeros(n, np.float32)), 0, 1, 7, BIG))
def ufunc_out_casts_and_is_returned(a, b, out):
    result = np.multiply(a, b, out=out)
    np.subtract(result, 1, result)
    return result


@case(*each(lambda t: (ints(BIG, low=0, high=120, dtype=t),), np.int8, np.uint8, np.int32, np.bool_))
def integer_reductions_widen(a):
    return a.sum(), a[:5].prod(), a.max(), a.sum(dtype=np.int16)


@case(*each(lambda *s: (floats(*s),), (2, 0, 3), (1, 1, 1), (3, 5, 7), (41, 53, 61)), rounding=True)
def reductions_with_axis_and_keepdims(a):
    return a.sum(axis=0), a.mean(axis=-1, keepdims=True), np.sum(a, axis=(0, 2)), a.sum(1), a.mean(), a.max(axis=2)


@case(lambda: (floats(1, dtype=np.float32),), lambda: (np.full(300_001, 0.1, np.float32),), rounding=True)
def long_float32_sum_stays_accurate(a):
    return a.sum(), a.mean()


@case(*each(lambda n, m: (ints(n, m),), (3, 0), (0, 3), (1, 1), (5, 7)))
def extreme_of_empty_axis_raises(a):
    return a.max(axis=0), a.argmin(axis=0), a.prod(axis=1), (a > 0).all(axis=1)


@case(*WITH_NAN)
def min_max_propagate_nan(a):
    return a.max(), np.min(a), (-a).max()


@case(*WITH_NAN)
def argmax_first_nan_and_ties(a):
    return a.argmax(), np.argmin(a), a[::-1].argmax()


@case(*each(lambda n: (n,), 0, 1, BIG, -1))
def creation_with_extent_one_axis(n):
    return np.ones((n, 1)), np.zeros((1, n), np.int32), np.full(n, 7), np.full((n, 1), 0.5, np.float32), np.eye(n % 5)


@case(lambda: (ints(2, 3, dtype=np.int16),), lambda: (floats(0, 2),), lambda: (floats(3, 2, dtype=np.float32).T,))
def creation_like_and_from_literals(a):
    filled = np.empty_like(a)
    filled.fill(3)
    return filled, np.full_like(a, 2.7), np.ones(a.shape, a.dtype), np.array([[1, a.size], [2.5, a.ndim]])


@case(lambda: (0, 10, 3), lambda: (5, -5, -4), lambda: (3, 3, 1), lambda: (1.0, 1.3, 0.1), rounding=True)
def arange_and_linspace(start, stop, step):
    ramp = np.arange(start, stop, step)
    return ramp, np.linspace(start, stop, len(ramp)), np.linspace(start, stop, 1), np.linspace(0, 1, 4, endpoint=False)


@case(*each(lambda n, m, k: (ints(n, m), k), (4, 6, 3), (1, 1, 1), (0, 3, 2), (4, 6, 5)))
def reshape_of_transpose(a, k):
    return a.T.reshape(k, -1) * 2, a.reshape(-1, k).transpose(1, 0)


@case(*each(lambda n: (floats(n) * 150 - 170,), 0, 1, 7, BIG))
def astype_truncates_and_wraps(a):
    whole = a.astype(np.int32)
    return whole, whole.astype(np.uint8), whole.astype(bool), a.astype(np.float32), np.round(whole / 2)


@case(
    *each(lambda n, k, m: (floats(k, n).T, floats(k, m, seed=1)), (2, 0, 3), (1, 1, 1), (3, 5, 7), (67, 129, 35)),
    rounding=True,
)
def matmul_dot_and_outer(a, b):
    return a @ b, a[0] @ b, np.dot(a, b[:, -1]), a[0] @ b[::-1, 0], np.outer(a[:, :1], b[:1])


@case(*each(lambda s, t: (ints(*s), ints(*t)), ((2, 3, 4), (4, 5)), ((2, 3, 4), (1, 4, 2)), ((3, 4), (1, 2))))
def matmul_batches_and_checks_inner_extent(a, b):
    return a @ b


@case(*MATRICES)
def where_and_clip(a):
    return np.where(a != 0, 1 / a, 0), np.where(a > 0, 1, -1), np.clip(a, -3, 7.5), a.clip(5, -5), np.clip(a, None, 0)
