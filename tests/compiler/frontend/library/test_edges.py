"""What the samples cannot express: the ends of a Python int, outputs of other dtypes, and structured arrays."""

import cmath
import itertools

import numpy as np
import pytest

import prong
from conformance.oracle import outcome
from support import agrees

LEAST, MOST = -(2**63), 2**63 - 1
RECORD = np.dtype([("kind", "i1"), ("z", "c8"), ("v", "f8", (3,))])


def steps_taken(start, stop, step):
    count = 0
    for _ in range(start, stop, step):
        count += 1
    return count


def test_a_short_range_may_have_extreme_bounds():
    compiled = prong.jit(steps_taken)
    for bounds in itertools.product([1, -2, LEAST, MOST], [1, -2, LEAST, MOST], [1, -1, LEAST]):
        if range(*bounds)[MOST:]:
            with pytest.raises(OverflowError):
                compiled(*bounds)
        elif not range(*bounds)[5:]:
            assert compiled(*bounds) == steps_taken(*bounds), bounds


def first_items(values):
    a = b = count = 0
    for count, item in enumerate(values, 1):
        a, b = item, a
        if count == 5:
            break
    return a, b, count


def uses_of(values, probe):
    ends = (values[0], values[-1]) if values else (0, 0)
    return first_items(values), first_items(reversed(values)), ends, probe in values


def test_the_span_of_a_range_may_pass_64_bits():
    def uses(start, stop, step, probe):
        return uses_of(range(start, stop, step), probe)

    def length(start, stop, step):
        return len(range(start, stop, step))

    def in_a_loop(function):
        def last_of(rows):
            for start, stop, step in rows:
                result = function(int(start), int(stop), int(step))
            return result

        return last_of

    ends, steps = [1, -2, 2**62, LEAST, MOST], [1, -1, 3, 2**62, -(2**62) - 1, LEAST, MOST]
    for function in (in_a_loop(lambda *bounds: uses(*bounds, 2**62)), in_a_loop(length)):
        compiled = prong.jit(function)
        for bounds in itertools.product(ends, ends, steps):
            want, got = (outcome(version, [np.array([bounds])]) for version in (function, compiled))
            assert (got[0], type(got[1])) == (want[0], type(want[1])), bounds


@pytest.mark.parametrize(
    "values", [range(1, LEAST), range(LEAST, MOST, 2**62), range(MOST - 2, MOST + 1), range(MOST, LEAST - 1, -1)]
)
def test_a_constant_range_may_reach_the_ends_of_64_bits(values):
    agrees(uses_of, values, 0)


def every(a, step):
    return a[::step].sum()


def test_a_slice_may_have_the_least_step():
    agrees(every, np.arange(20), LEAST)


def records(*shape):
    p = np.zeros(shape, RECORD)
    for name in RECORD.names:
        p[name] = np.random.default_rng(0).integers(-9, 9, p[name].shape)
    return p


def regrouped(p, rows):
    grid = p.reshape(rows, -1)
    grid["v"][1] += 1
    grid[0, 1]["kind"] = 7
    return grid, np.reshape(p, (2, -1, 2))["z"].sum(1), p.flatten()


@pytest.mark.parametrize("p", [records(24), records(48)[::-2], records(2, 12), records(12, 2).T])
def test_reshaped_records_are_a_view_where_numpys_are(p):
    agrees(regrouped, p, 4)
    agrees(regrouped, p, 5)


def new_grid(n):
    line = np.zeros(2 * n, RECORD)
    grid = line.reshape(2, n)
    grid["v"][1, :, 2] = 3
    return grid, line["v"].sum(), grid.reshape(n, 2)["v"].sum(0)


def test_new_records_can_be_reshaped():
    agrees(new_grid, 20)


def counted_up(start, stop, step):
    return np.arange(start, stop, step)


def test_the_length_of_an_arange_is_rounded_as_in_numpy():
    day = 86_400 * 10**9
    compiled = prong.jit(counted_up)
    for bounds in [(0, 365 * day + 1, day), (0, LEAST, -(2**62)), (MOST - 3, MOST, 1), (0, 10, 3), (5, -(2**60), 7)]:
        assert compiled(*bounds).tolist() == counted_up(*bounds).tolist()
    for bounds in [(LEAST, MOST, 2**62), (MOST, LEAST, 1), (2**62, -(2**62) - 5, -(2**62))]:
        with pytest.raises(OverflowError):
            compiled(*bounds)


def test_a_huge_number_of_pieces_is_not_written_out():
    assert prong.jit(lambda a: np.array_split(a, 10**9)[2])(np.arange(5)).tolist() == [2]


@pytest.mark.parametrize("out", [np.zeros((3, 3), "f4"), np.zeros((3, 3)).T, np.zeros((3, 3))])
def test_dot_takes_only_an_exact_output(out):
    agrees(lambda a, out: np.dot(a, a, out), np.eye(3), out)


@pytest.mark.parametrize(("own", "wide"), [("f4", "f8"), ("u1", "u1"), ("u1", "f4"), ("?", "i2")])
def test_a_running_total_is_kept_in_the_dtype_of_its_output(own, wide):
    agrees(lambda a, out: np.cumsum(a, out=out), np.full(40, 100.1).astype(own), np.zeros(40, wide))


def test_i0_is_accurate():
    x = np.linspace(0, 700, 2001)
    np.testing.assert_allclose(prong.jit(lambda x: np.i0(x))(x), np.i0(x), rtol=2e-15)


def with_a_bare_array(a, x):
    a.fill(x)
    return a.sum(initial=x), cmath.sqrt(x), np.split(a, np.array(2))


def test_an_array_with_no_axes_stands_for_a_number():
    agrees(with_a_bare_array, np.zeros(4), np.array(2.25))


def test_a_range_can_be_a_shape_or_axes():
    agrees(lambda a: (a.transpose(range(a.ndim - 1, -1, -1)), np.zeros(range(2, 4))), np.ones((2, 3, 4)))
    agrees(lambda a: (np.pad(a, range(1, 3)), np.unravel_index(3, range(2, 4)), np.bincount([])), np.ones(3))


def test_a_range_is_an_array_only_beside_one():
    agrees(lambda a: (a + range(3), range(3) == a, a[0] * range(2)), np.ones(3))
    with pytest.raises(prong.CompileError, match="between range and range"):
        prong.jit(lambda n: range(n) == range(3))(3)
