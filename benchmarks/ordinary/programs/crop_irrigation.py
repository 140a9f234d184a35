"""Daily soil water balance of a maize field under generated weather: yield and water use by irrigation trigger."""

import math
import random
import statistics
from bisect import bisect_right
from enum import Enum


class Stage(Enum):
    INITIAL = "initial"
    VEGETATIVE = "vegetative"
    FLOWERING = "flowering"
    RIPENING = "ripening"
    MATURE = "mature"


DEGREE_DAYS = [200, 700, 1050, 1500]
STAGES = list(Stage)
# Crop coefficient and yield response factor.
CROP = {
    Stage.INITIAL: (0.35, 0.2),
    Stage.VEGETATIVE: (0.8, 0.4),
    Stage.FLOWERING: (1.2, 1.3),
    Stage.RIPENING: (0.85, 0.5),
}


def weather(first_day, days):
    wet, anomaly = False, 0.0
    for day in range(first_day, first_day + days):
        wet = random.random() < (0.5 if wet else 0.14)
        anomaly = 0.7 * anomaly + random.gauss(0, 1.8)
        season = math.cos(2 * math.pi * (day - 195) / 365)
        yield {
            "mean": 13 + 11 * season + anomaly,
            "range": 8 if wet else 13,
            "radiation": 11.5 + 5.5 * season,
            "rain": random.gammavariate(0.8, 9.0) if wet else 0.0,
        }


def grow(days, soil, trigger):
    heat = depletion = applied = 0
    demand, supply = dict.fromkeys(CROP, 0.0), dict.fromkeys(CROP, 0.0)
    for day in days:
        heat += max(min(day["mean"], 30) - 10, 0)
        stage = STAGES[bisect_right(DEGREE_DAYS, heat)]
        if stage is Stage.MATURE:
            break
        available = soil["capacity"] * min(0.3 + heat / 900, soil["depth"])
        if trigger is not None and depletion > trigger * available:
            dose = min(depletion, 35)
            applied += dose / soil.get("efficiency", 0.8)
            depletion -= dose
        potential = CROP[stage][0] * 0.0023 * day["radiation"] * (day["mean"] + 17.8) * day["range"] ** 0.5
        actual = potential * max(0, min(1, (available - depletion) / (0.5 * available)))
        depletion = max(depletion + actual - day["rain"], 0)
        demand[stage] += potential
        supply[stage] += actual
    factors = (max(0, 1 - ky * (1 - supply[s] / demand[s])) for s, (_, ky) in CROP.items() if demand[s] > 0)
    return 12.5 * math.prod(factors), applied


def kernel(soil, triggers, years, seed):
    random.seed(seed)
    seasons = [list(weather(115, 170)) for _ in range(years)]
    table = []
    for trigger in triggers:
        yields, water = zip(*(grow(days, soil, trigger) for days in seasons))
        label = "rainfed" if trigger is None else "{:.0%} depleted".format(trigger)
        table.append((label, statistics.fmean(yields), statistics.stdev(yields), statistics.median(water)))
    return table


def inputs(size):
    soil = {"name": "silt loam", "capacity": 150, "depth": 1.2}
    return soil, [None, 0.45, 0.6, 0.75], 2 if size == "small" else 300, 19
