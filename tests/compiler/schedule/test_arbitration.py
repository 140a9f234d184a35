"""The steps before and after `arbitrate` leave its rehearsals faithful."""

import numpy as np
import pytest

import prong
from support import agrees

PLACES = 10**6
DATA = np.random.default_rng(0).random(1001)


def hashed(a, x):
    """The last bit of each exponential chooses the place."""
    key, value = np.exp(x), x * 2
    for i in range(len(x)):
        a[int(key[i] * 2.0**52) % len(a)] = value[i]


def thresholded(a, x):
    key = x * 1000 + 0.125
    for i in range(len(x)):
        if key[i] > 500:
            a[i // 3] = i


def arbitrated(*steps):
    def schedule(s):
        s.arbitrate(s.loop("i"))
        for step in steps:
            step(s)
        s.vectorize(s.loop("i"))

    return schedule


def test_the_places_are_not_computed_twice():
    with pytest.raises(prong.ScheduleError, match="`key` decides where an arbitrated loop writes"):
        prong.jit(hashed, schedule=arbitrated(lambda s: s.inline("key")))(np.zeros(PLACES), DATA)


def test_the_values_may_still_be_inlined():
    a = np.zeros(PLACES)
    prong.jit(hashed, schedule=arbitrated(lambda s: s.inline("value")))(a, DATA[:100])
    assert set(a) == {0, *DATA[:100] * 2}


@pytest.mark.parametrize("fuse", [lambda s: s.fuse_arrays(), lambda s: s.fuse_loops(s.loop("key", axis=0))])
def test_fusion_leaves_the_places_stored(fuse):
    compiled = prong.jit(thresholded, schedule=arbitrated(fuse), fp="fast")
    assert compiled.ir(np.zeros(PLACES), DATA, after="schedule").count("0.125") == 1


def test_the_rehearsals_do_not_inherit_lanes():
    def rows(a, to):
        a = a.copy()
        for i in range(len(to)):
            for j in range(a.shape[1]):
                a[to[i], j] = a[to[i], j] * 2 + i
        return a

    def schedule(s):
        s.vectorize(s.loop("j"))
        claims, clashes = s.arbitrate(s.loop("i"))
        s.interchange(claims, s.loop("j.claims"))
        s.vectorize(clashes)

    agrees(rows, np.ones((30, 40)), np.arange(30)[::-1], schedule=schedule)
