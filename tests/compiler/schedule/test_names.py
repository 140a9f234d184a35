"""What a user calls a loop makes no difference to how it is scheduled."""

import numpy as np

import prong


def smooth_by_parts(a, out):
    for parts in range(a.shape[0]):
        for j in range(a.shape[1]):
            total = 0.0
            for k in range(a.shape[2]):
                total += a[parts, j, k]
            out[parts, j] = out[parts, j - 1] * 0.5 + total


def smooth_by_rows(a, out):
    for rows in range(a.shape[0]):
        for j in range(a.shape[1]):
            total = 0.0
            for k in range(a.shape[2]):
                total += a[rows, j, k]
            out[rows, j] = out[rows, j - 1] * 0.5 + total


def schedule_of(helper):
    return prong.jit(lambda a, out: helper(a, out)).explain(np.ones((40, 50, 60)), np.zeros((40, 50))).schedule


def test_a_helpers_loop_over_parts_is_not_taken_for_one_over_private_copies():
    assert schedule_of(smooth_by_parts).replace("parts", "rows") == schedule_of(smooth_by_rows)
