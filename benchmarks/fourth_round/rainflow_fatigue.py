"""Adds the fatigue damage of strain-gauge records, by rainflow counting, Goodman's correction and Miner's rule."""

import numpy as np

STYLE = "loops"


def turning_points(stress):
    points = np.empty(len(stress))
    points[0] = stress[0]
    count = 1
    for t in range(1, len(stress) - 1):
        if (stress[t] - stress[t - 1]) * (stress[t + 1] - stress[t]) < 0:
            points[count] = stress[t]
            count += 1
    points[count] = stress[-1]
    return points[: count + 1]


def cycle_damage(a, b, ultimate, endurance, exponent):
    amplitude = abs(a - b) / 2 / (1 - max((a + b) / 2, 0.0) / ultimate)
    return (amplitude / endurance) ** exponent / 2e6 if amplitude > endurance else 0.0


def kernel(records, damage, ultimate, endurance, exponent, bins):
    cycles = np.zeros((len(records), bins), dtype=np.int64)
    for gauge in range(len(records)):
        stack = np.empty(records.shape[1])
        top = 0
        for point in turning_points(records[gauge]):
            while top >= 3:
                a, b = stack[top - 2], stack[top - 1]
                if abs(a - b) > abs(point - b) or abs(a - b) > abs(a - stack[top - 3]):
                    break
                damage[gauge] += cycle_damage(a, b, ultimate, endurance, exponent)
                cycles[gauge, min(int(abs(a - b) / ultimate * bins), bins - 1)] += 1
                top -= 2
            stack[top] = point
            top += 1
        for k in range(top - 1):
            damage[gauge] += 0.5 * cycle_damage(stack[k], stack[k + 1], ultimate, endurance, exponent)
    return cycles


def inputs(size):
    gauges, samples = (5, 1933) if size == "small" else (46, 231_019)
    rng = np.random.default_rng(406)
    sway = 70 * np.sin(rng.uniform(0.05, 0.4, (gauges, 1)) * np.arange(samples))
    records = rng.uniform(-20, 90, (gauges, 1)) + sway + rng.normal(0, 17, (gauges, samples))
    return records, rng.uniform(0, 0.01, gauges), 510.0, 42.0, 4.3, 37
