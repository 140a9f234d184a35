"""The loops that a step makes stay on the device that the old ones were placed on."""

import numpy as np
import pytest

import prong


def two_stages(a, b):
    t = np.empty_like(a)
    for i in range(len(a)):
        for k in range(a.shape[1]):
            t[i, k] = a[i, k] * 2
    for j in range(len(a) - 1):
        for m in range(a.shape[1]):
            b[j, m] = t[j, m] + t[j + 1, m]


@pytest.mark.parametrize("placed", ["i", "j"])
def test_bands_run_where_a_stage_was_placed(placed):
    def schedule(s):
        s.place(s.loop(placed), "cpu")
        s.parallel(s.band(s.loop("i"), s.loop("j")))

    text = prong.jit(two_stages, schedule=schedule, device="cuda").ir(np.ones((40, 50)), np.ones((40, 50)))
    assert "'j.bands', parallel=True" in text
    assert "cuda" not in text
