"""The ground that each candidate fire lookout can see, by sight lines over an elevation model in whole metres."""

import numpy as np

STYLE = "loops"


def in_sight(terrain, row, column, eye, down, right, target):
    steps = max(abs(down), abs(right))
    for k in range(1, steps):
        i = row + (2 * k * down + steps) // (2 * steps)
        j = column + (2 * k * right + steps) // (2 * steps)
        # Slopes are compared by cross-multiplying, so that grazing lines are decided exactly.
        if (int(terrain[i, j]) - eye) * steps > (target - eye) * k:
            return False
    return True


def kernel(terrain, sites, tower_height, smoke_height, radius):
    rows, columns = terrain.shape
    watchers = np.zeros((rows, columns), dtype=np.int32)
    area = np.zeros(len(sites), dtype=np.int64)
    for s in range(len(sites)):
        row, column = sites[s, 0], sites[s, 1]
        eye = int(terrain[row, column]) + tower_height
        for i in range(max(row - radius, 0), min(row + radius + 1, rows)):
            for j in range(max(column - radius, 0), min(column + radius + 1, columns)):
                if (i - row) ** 2 + (j - column) ** 2 > radius**2:
                    continue
                if in_sight(terrain, row, column, eye, i - row, j - column, int(terrain[i, j]) + smoke_height):
                    watchers[i, j] += 1
                    area[s] += 1
    return watchers, area


def inputs(size):
    rows, columns, count, radius = (41, 59, 7, 13) if size == "small" else (811, 1_033, 1_277, 43)
    rng = np.random.default_rng(506)
    y, x = np.ogrid[:rows, :columns]
    terrain = 1200 + rng.normal(0, 1.5, (rows, columns))
    for wavelength in np.geomspace(11, 370, 17):
        angle, phase = rng.uniform(0, 2 * np.pi, 2)
        terrain += 0.5 * wavelength * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength + phase)
    sites = np.column_stack([rng.integers(0, rows, count), rng.integers(0, columns, count)])
    return terrain.astype(np.int16), sites, 24, 5, radius
