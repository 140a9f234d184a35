"""Where `together` runs and where `alone` does. The callbacks here differ on purpose, which a program's must not."""

import numpy as np
import pytest

import prong
from support import agrees, threads

LANES = 8
KEYS = np.random.default_rng(0).integers(0, 5, 203)


def one(key, own):
    return 1


def zero(key, own):
    return 0


@pytest.fixture(params=["cpu", "cuda"])
def target(request):
    """The options that put the loop `i` on lanes, and how many there are."""
    if request.param == "cuda":
        request.getfixturevalue("through_nvrtc")
        return {"device": "cuda"}, 32

    def schedule(s):
        s.parallel(s.loop("i"))
        s.vectorize(s.loop("i"), LANES)

    return {"schedule": schedule}, LANES


def in_full_vectors(arrives, lanes):
    whole = len(arrives) // lanes * lanes
    return np.concatenate(
        [arrives[:whole].reshape(-1, lanes).all(axis=1).repeat(lanes), np.zeros(len(arrives) - whole)]
    )


def which(keys):
    out = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        out[i] = prong.cooperate(one, zero, keys[i], i)
    return out


def test_uncompiled_it_runs_alone():
    assert not which(KEYS).any()


def test_serial_code_runs_alone():
    assert not prong.jit(which, schedule="none")(KEYS).any()
    assert prong.jit(lambda k: prong.cooperate(one, zero, k, None))(3) == 0


def test_full_vectors_and_warps_run_together(target):
    options, lanes = target
    np.testing.assert_array_equal(prong.jit(which, **options)(KEYS), in_full_vectors(KEYS >= 0, lanes))


def test_the_automatic_schedule_vectorizes_the_loop_whatever_the_threads():
    compiled, keys = prong.jit(which), np.tile(KEYS, 400)[:-3]
    (loop,) = compiled.explain(keys).to_dict()["loops"]
    for count in (1, 3):
        with threads(count):
            np.testing.assert_array_equal(compiled(keys), in_full_vectors(keys >= 0, loop["lanes"]))
    assert loop["lanes"] > 1


def test_under_divergence_it_runs_alone(target):
    def branching(keys, wanted):
        out = np.zeros(len(keys), np.int64)
        for i in range(len(keys)):
            if wanted[i]:
                out[i] = prong.cooperate(one, zero, keys[i], i)
        return out

    def looping(keys, rounds):
        out = np.zeros(len(keys), np.int64)
        for i in range(len(keys)):
            left = rounds[i]
            while left > 0:
                out[i] += prong.cooperate(one, zero, keys[i], i)
                left = left // 2
        return out

    (options, lanes), wanted = target, np.arange(len(KEYS)) % 70 != 3
    full = in_full_vectors(wanted, lanes)
    assert 0 < full.sum() < wanted.sum()
    np.testing.assert_array_equal(prong.jit(branching, **options)(KEYS, wanted), full)
    np.testing.assert_array_equal(
        prong.jit(looping, **options)(KEYS, 1 + wanted), full + in_full_vectors(KEYS >= 0, lanes)
    )


def test_each_lane_sees_its_own_key_and_data(target):
    def pick(key, own):
        row, column = key
        return TABLE[row, column] * own[0] if row > 1 else own[1] + column, row

    def look_up(rows, columns, x):
        out, again = np.empty(len(x)), np.empty_like(rows)
        for i in range(len(x)):
            out[i], again[i] = prong.cooperate(pick, pick, (rows[i], columns[i]), (x[i], -x[i]))
        return out, again

    agrees(look_up, KEYS.astype(np.uint8), KEYS[::-1] - 2, np.arange(203.0), **target[0])


TABLE = np.arange(25.0).reshape(5, 5)
COUNTS = np.array([0, 1, 40, 100, 333])
WEIGHTS = np.random.default_rng(1).integers(-9, 9, (5, 333)).astype(float)


def test_a_loop_on_the_key_alone_is_spread_over_all_the_lanes(target):
    def scaled(key, x):
        total, best, where = 0.0, -np.inf, -1
        for k in range(COUNTS[key]):
            total += WEIGHTS[key, k]
        if x > 3:
            for k in range(COUNTS[key]):
                if WEIGHTS[key, k] > best:
                    best, where = WEIGHTS[key, k], k
        return x * total + where + WEIGHTS[key].sum()

    def run(keys, x):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = prong.cooperate(scaled, scaled, keys[i], x[i])
        return out

    args = KEYS, np.arange(203.0) % 9
    for fp, count in ((None, 2 if target[0].get("device") == "cuda" else 3), ("reorder", 3)):
        assert str(agrees(run, *args, fp=fp, **target[0]).explain(*args)).count("all the lanes share it") == count


def test_spreading_really_changes_the_order_of_a_sum_but_only_on_request(target):
    terms = np.array([[2.0**53, *[1.0] * 63]])

    def total(key, _):
        s = 0.0
        for k in range(terms.shape[1]):
            s += terms[key, k]
        return s

    def run(keys):
        out = np.empty(len(keys))
        for i in range(len(keys)):
            out[i] = prong.cooperate(total, total, keys[i], None)
        return out

    keys = np.zeros(64, np.int64)
    assert (prong.jit(run, fp="reorder", **target[0])(keys) > 2.0**53).all()
    assert (prong.jit(run, **target[0])(keys) == 2.0**53).all()


def test_a_lane_neither_faults_nor_raises_outside_its_group(target):
    small, large = np.arange(3.0), np.arange(10.0**6)

    def risky(key, own):
        at, divisor = own
        if key == 0:
            return small[at] + 1 // divisor
        return large[at] + divisor

    def run(keys, at, divisors):
        out = np.empty(len(keys))
        for i in range(len(keys)):
            out[i] = prong.cooperate(risky, risky, keys[i], (at[i], int(divisors[i])))
        return out

    at, divisors = np.where(KEYS == 0, 2, 999_999), (KEYS == 0).astype(int)
    compiled = agrees(run, KEYS, at, divisors, **target[0])
    at[np.flatnonzero(KEYS == 0)[3]] = 5
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 3"):
        compiled(KEYS, at, divisors)


def test_a_failure_in_a_spread_loop_is_raised(target):
    def total(key, _):
        s = 0.0
        for k in range(COUNTS[key] + 1):
            s += WEIGHTS[key, k]
        return s

    def run(keys):
        s = 0.0
        for i in range(len(keys)):
            s += prong.cooperate(total, total, keys[i], None)
        return s

    compiled = agrees(run, KEYS % 4, **target[0])
    with pytest.raises(IndexError, match="index 333"):
        compiled(KEYS[:192])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_tally_by_key_leaves_the_call_on_lanes(gpu, device):
    def tally(keys):
        counts = np.zeros(5, np.int64)
        for i in range(len(keys)):
            counts[keys[i]] += prong.cooperate(one, zero, keys[i], i)
        return counts

    assert prong.jit(tally, device=device)(KEYS).sum() >= len(KEYS) - 32


def test_a_callback_may_make_and_return_an_array(gpu):
    def row(key, x):
        return WEIGHTS[key] * x

    def run(keys):
        out = np.empty(len(keys))
        for i in range(len(keys)):
            out[i] = prong.cooperate(row, row, keys[i], 2.0)[i]
        return out

    for device in ("cpu", "cuda"):
        agrees(run, KEYS, device=device)
    assert "runs `alone`, because no loop round it is on lanes" in str(prong.jit(run).explain(KEYS))


@pytest.mark.parametrize("dtype", [np.int64, np.int16])
def test_a_key_of_two_integer_types(target, dtype):
    def entry(key, x):
        return TABLE[key, 1] + x

    def run(keys):
        out = np.empty(len(keys))
        for i in range(len(keys)):
            key = 0
            if i % 3:
                key = keys[i]
            out[i] = prong.cooperate(entry, entry, key, i)
        return out

    agrees(run, KEYS.astype(dtype), **target[0])
