"""A gap model of forest succession: trees on small plots shade one another, grow, die and are replaced by saplings."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass

PLOT_AREA = 800.0  # m^2


@dataclass(frozen=True)
class Species:
    name: str
    max_dbh: float  # cm
    max_height: float  # cm
    max_age: int
    vigour: float
    tolerant: bool

    def light_response(self, light):
        if self.tolerant:
            return max(0.0, 1 - math.exp(-4.6 * (light - 0.05)))
        return max(0.0, 2.2 * (1 - math.exp(-1.1 * (light - 0.08))))


@dataclass
class Tree:
    species: Species
    dbh: float
    slow_years: int = 0

    @property
    def height(self):
        x = self.dbh / self.species.max_dbh
        return 137 + (self.species.max_height - 137) * x * (2 - x)

    def grow(self, light):
        sp = self.species
        room = 1 - self.dbh * self.height / (sp.max_dbh * sp.max_height)
        step = sp.vigour * self.dbh * room / (3.2 * self.height) * sp.light_response(light)
        self.dbh += step
        self.slow_years = self.slow_years + 1 if step < 0.03 else 0

    def survives(self):
        risk = 4.0 / self.species.max_age
        if self.slow_years >= 2:
            risk += 0.37
        return random.random() > risk


def advance(stand, pool):
    stand.sort(key=lambda tree: tree.height, reverse=True)
    leaf_area = 0.0
    for tree in stand:
        tree.grow(math.exp(-0.4 * leaf_area / PLOT_AREA))
        leaf_area += 0.16 * tree.dbh**2.13
    stand = [tree for tree in stand if tree.survives()]
    floor_light = math.exp(-0.4 * leaf_area / PLOT_AREA)
    weights = [sp.light_response(floor_light) for sp in pool]
    if any(weights):
        for sp in random.choices(pool, weights, k=random.randint(0, 7)):
            stand.append(Tree(sp, random.uniform(0.8, 1.6)))
    return stand


def kernel(pool, n_plots, years, seed):
    random.seed(seed)
    plots = [[] for _ in range(n_plots)]
    history = {sp.name: [] for sp in pool}
    diversity = []
    for year in range(1, years + 1):
        plots = [[] if random.random() < 0.002 else advance(stand, pool) for stand in plots]  # rare windthrow
        if year % 10 == 0:
            basal = defaultdict(float)
            for stand in plots:
                for tree in stand:
                    basal[tree.species.name] += math.pi * (tree.dbh / 2) ** 2 / (PLOT_AREA * n_plots)
            total = sum(basal.values())
            diversity.append(-sum(b / total * math.log(b / total) for b in basal.values()))
            for name, series in history.items():
                series.append(basal.get(name, 0.0))
    return history, diversity


def inputs(size):
    pool = [
        Species("maple", 150.0, 4000.0, 400, 170.0, True),
        Species("beech", 120.0, 3600.0, 350, 150.0, True),
        Species("birch", 75.0, 3000.0, 140, 190.0, False),
        Species("cherry", 30.0, 1200.0, 40, 200.0, False),
        Species("spruce", 90.0, 3300.0, 380, 100.0, True),
    ]
    return (pool, 2, 20, 1972) if size == "small" else (pool, 28, 300, 1972)
