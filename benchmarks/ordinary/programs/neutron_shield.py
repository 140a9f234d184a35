"""Monte Carlo transport of fission neutrons through a layered slab shield, with implicit capture and roulette."""

import math
import random
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

import numpy as np

THERMAL = 2.53e-8  # MeV


class Fate(Enum):
    REFLECTED = auto()
    TRANSMITTED = auto()
    KILLED = auto()


@dataclass
class Layer:
    name: str
    thickness: float
    mass_number: float
    scatter: float
    thermal_capture: float

    def cross_sections(self, energy):
        return self.scatter / (1 + 0.8 * math.sqrt(energy)), self.thermal_capture * math.sqrt(THERMAL / energy)


def elastic(energy, mu, a):
    centre = random.uniform(-1, 1)
    q = a * a + 2 * a * centre + 1
    lab = (1 + a * centre) / math.sqrt(q)
    sideways = math.sqrt(max(0.0, (1 - mu * mu) * (1 - lab * lab)))
    return max(THERMAL, energy * q / (a + 1) ** 2), mu * lab + sideways * math.cos(2 * math.pi * random.random())


def history(layers, edges, absorbed):
    x, mu, weight, cell = 0.0, 1.0, 1.0, 0
    energy = random.gammavariate(1.5, 1.33)
    while 0 <= cell < len(layers):
        layer = layers[cell]
        scatter, capture = layer.cross_sections(energy)
        x += mu * random.expovariate(scatter + capture)
        if x > edges[cell + 1]:
            cell += 1
            x = edges[cell]
        elif x < edges[cell]:
            x = edges[cell]
            cell -= 1
        else:
            lost = weight * capture / (scatter + capture)
            absorbed[layer.name] += lost
            weight -= lost
            if weight < 0.1:
                if random.random() > 0.25:
                    return Fate.KILLED, energy, 0.0
                weight *= 4
            energy, mu = elastic(energy, mu, layer.mass_number)
    return Fate.REFLECTED if cell < 0 else Fate.TRANSMITTED, energy, weight


def kernel(specification, neutrons, seed):
    random.seed(seed)
    layers = [Layer(*row) for row in specification]
    edges = list(accumulate((layer.thickness for layer in layers), initial=0.0))
    absorbed = {layer.name: 0.0 for layer in layers}
    tally = dict.fromkeys(Fate, 0.0)
    spectrum = np.zeros(10)
    for _ in range(neutrons):
        fate, energy, weight = history(layers, edges, absorbed)
        tally[fate] += weight / neutrons
        if fate is Fate.TRANSMITTED:
            spectrum[min(9, int(math.log10(energy) + 8))] += weight
    return tally[Fate.REFLECTED], tally[Fate.TRANSMITTED], [a / neutrons for a in absorbed.values()], spectrum


def inputs(size):
    shield = [("steel", 3.0, 56.0, 0.9, 0.22), ("polyethylene", 6.0, 1.2, 1.6, 0.03), ("lead", 4.0, 207.0, 0.37, 0.006)]
    return shield, 50 if size == "small" else 8000, 5
