"""A motorway's morning peak by the cell transmission model, with its on-ramps unmetered, timed or under feedback."""

from dataclasses import dataclass, field
from enum import Enum, auto

DT = 10 / 3600  # hours
LENGTH, FREE_SPEED, WAVE_SPEED = 0.3, 100.0, 20.0
CAPACITY, JAM = 2000.0, 120.0  # per lane
CRITICAL = CAPACITY / FREE_SPEED


class Control(Enum):
    NONE = auto()
    FIXED = auto()
    ALINEA = auto()


@dataclass
class Cell:
    lanes: int
    exit_share: float
    density: float = 5.0

    @property
    def sending(self):
        drop = 0.1 * min(max(self.density / CRITICAL - 1, 0), 1)
        return self.lanes * min(FREE_SPEED * self.density, CAPACITY * (1 - drop))

    @property
    def receiving(self):
        return self.lanes * min(CAPACITY, WAVE_SPEED * (JAM - self.density))


@dataclass
class Ramp:
    peak: float
    rate: float = 1800.0
    queue: float = 0.0
    log: list = field(default_factory=list)

    def release(self, control, level, cell):
        match control:
            case Control.FIXED:
                self.rate = 0.85 * self.peak
            case Control.ALINEA:
                self.rate = min(max(self.rate + 6 * (0.95 * CRITICAL - cell.density), 200), 1800)
        flow = min(self.rate, level * self.peak + self.queue / DT, 0.4 * cell.receiving)
        self.queue += (level * self.peak - flow) * DT
        self.log.append(self.queue)
        return flow


def simulate(layout, entrances, mainline, profile, control):
    cells = [Cell(lanes, share) for lanes, share in layout]
    ramps = {i: Ramp(peak) for i, peak in entrances}
    waiting = hours = 0.0
    for level in profile:
        merging = {i: ramp.release(control, level, cells[i]) for i, ramp in ramps.items()}
        room = [cell.receiving - merging.get(i, 0) for i, cell in enumerate(cells)] + [float("inf")]
        inflow = min(level * mainline + waiting / DT, room[0])
        waiting += (level * mainline - inflow) * DT
        for i, cell in enumerate(cells):
            outflow = min(cell.sending, room[i + 1] / (1 - cell.exit_share))
            cell.density += (inflow + merging.get(i, 0) - outflow) * DT / (LENGTH * cell.lanes)
            inflow = outflow * (1 - cell.exit_share)
        on_road = sum(c.density * c.lanes for c in cells) * LENGTH
        hours += (on_road + waiting + sum(r.queue for r in ramps.values())) * DT
    return hours, [max(r.log) for r in ramps.values()]


def kernel(layout, entrances, mainline, profile):
    return [(control.name.lower(), *simulate(layout, entrances, mainline, profile, control)) for control in Control]


def inputs(size):
    import numpy as np

    n, steps = (10, 40) if size == "small" else (70, 1440)
    rng = np.random.default_rng(27)
    layout = [(4 if i < n // 3 else 3, 0.1 if i % 8 == 2 else 0.0) for i in range(n)]
    entrances = [(i, float(rng.uniform(600, 950))) for i in range(4, n, 8)]
    profile = 0.45 + 0.55 * np.exp(-(np.linspace(-1.5, 2.5, steps) ** 2))
    return layout, entrances, 5600.0, (profile * rng.normal(1, 0.03, steps)).tolist()
