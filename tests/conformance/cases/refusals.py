"""Programs with no static typing, or outside the subset: a CompileError or the right answer, nothing else."""

import numpy as np

from conformance.oracle import case

LAST_SEEN = 0
HISTORY = np.zeros(1)

FLAGS = (lambda: (np.arange(1, 4), True), lambda: (np.arange(1, 4), False))
VECTORS = (lambda: (np.arange(0),), lambda: (np.array([4]),), lambda: (np.array([3, 0, 3, -1, 7]),))


@case(*FLAGS, may_refuse=True)
def rank_depends_on_branch(a, flag):
    return a.reshape(1, -1) if flag else a


@case(*FLAGS, may_refuse=True)
def dtype_depends_on_branch(a, flag):
    if flag:
        a = a / 2
    return a + 1


@case(*FLAGS, may_refuse=True)
def large_int_or_float(a, flag):
    x = 2**53 + len(a) if flag else 0.5
    return x % 2


@case(*FLAGS, may_refuse=True)
def python_or_numpy_zero_as_divisor(a, flag):
    zero = 0.0 if flag else a[0] * 0.0
    return 1.0 / zero


@case(*FLAGS, may_refuse=True)
def weak_or_strong_scalar(a, flag):
    scale = 0.1 if flag else a[0] / 10
    return a.astype(np.float32) * scale


@case(*FLAGS, may_refuse=True)
def falls_off_the_end(a, flag):
    if flag:
        return a[0]


@case(*VECTORS, may_refuse=True)
def variable_may_be_unbound(a):
    for x in a:
        last = x * 2
    return last


@case(lambda: (2, 3), lambda: (2, -1), lambda: (-4.0, 0.5), may_refuse=True, rounding=True)
def type_of_power_depends_on_value(a, b):
    return a**b


@case(lambda: (np.ones((3, 2)),), lambda: (np.ones((1, 2)),), may_refuse=True)
def squeeze_has_run_time_rank(a):
    return np.squeeze(a)


@case(*VECTORS, may_refuse=True)
def in_place_float_into_int_array_raises(a):
    a *= 0.5


@case(*VECTORS, may_refuse=True)
def dict_and_set(a):
    seen = {}
    for x in a:
        seen[x] = seen.get(x, 0) + 1
    return len(seen), len({x % 2 for x in a})


@case(*VECTORS, may_refuse=True)
def list_grows_through_an_alias(a):
    found = [0]
    other = found
    for x in a:
        other += [x]
    return len(found)


@case(*VECTORS, may_refuse=True)
def string_as_data(a):
    return len(str(a.sum() * 100))


class Counter:
    def __init__(self):
        self.total = 0


@case(*VECTORS, may_refuse=True)
def instance_of_a_class(a):
    counter = Counter()
    for x in a:
        counter.total += x
    return counter.total


@case(lambda: (0,), lambda: (5,), may_refuse=True)
def random_numbers(n):
    return np.random.default_rng(n).random(n)


@case(*VECTORS, may_refuse=True)
def try_except(a):
    try:
        return 12 // int(a[1])
    except (IndexError, ZeroDivisionError):
        return -1


def positives(a):
    for x in a:
        if x > 0:
            yield x


@case(*VECTORS, may_refuse=True)
def generator_with_yield(a):
    return sum(positives(a))


def last_seen():
    return LAST_SEEN + HISTORY[0]


@case(*VECTORS, may_refuse=True)
def global_mutation(a):
    global LAST_SEEN
    LAST_SEEN, HISTORY[0] = len(a) + 1, 0.5
    seen = last_seen()
    LAST_SEEN, HISTORY[0] = 0, 0.0
    return seen


@case(
    lambda: (np.ma.masked_array([1.0, 2.0, 4.0], mask=[False, True, False]),),
    lambda: (np.arange(3, dtype=">i4"),),
    lambda: (np.array([2**70, 1], dtype=object),),
    may_refuse=True,
)
def unusual_array_argument(a):
    return float(a.sum())
