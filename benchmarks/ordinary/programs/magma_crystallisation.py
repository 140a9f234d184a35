"""Fractional crystallisation of basalts in small steps: the liquid line of descent and its trace elements."""

from dataclasses import dataclass, field

import numpy as np

MOLAR_MASS = {"SiO2": 60.08, "Al2O3": 101.96, "FeO": 71.84, "MgO": 40.30, "CaO": 56.08, "Na2O": 61.98}
PARTITION = {"Ni": {"olivine": 12.0, "augite": 2.5}, "Sr": {"plagioclase": 1.9, "augite": 0.1}, "Zr": {"augite": 0.12}}


@dataclass
class Melt:
    oxides: dict
    traces: dict
    fraction: float = 1.0
    cumulate: dict = field(default_factory=dict)

    def moles(self, oxide):
        return self.oxides[oxide] / MOLAR_MASS[oxide]

    def remove(self, phases, step):
        for name, share in phases.items():
            for oxide, percent in mineral(name, self).items():
                self.oxides[oxide] -= step * share * percent
            self.cumulate[name] = self.cumulate.get(name, 0) + step * share * self.fraction
        self.oxides = {oxide: percent / (1 - step) for oxide, percent in self.oxides.items()}
        for element, coefficients in PARTITION.items():
            bulk = sum(share * coefficients.get(name, 0.01) for name, share in phases.items())
            self.traces[element] *= (1 - step) ** (bulk - 1)
        self.fraction *= 1 - step


def mineral(name, melt):
    if name == "plagioclase":
        an = 1 / (1 + 1.6 * melt.moles("Na2O") / melt.moles("CaO"))
        formula = {"SiO2": 3 - an, "Al2O3": (1 + an) / 2, "CaO": an, "Na2O": (1 - an) / 2}
    else:
        kd, sites, rest = (0.30, 2, {"SiO2": 1}) if name == "olivine" else (0.23, 1.2, {"SiO2": 2, "CaO": 0.8})
        mg = 1 / (1 + kd * melt.moles("FeO") / melt.moles("MgO"))
        formula = {**rest, "MgO": sites * mg, "FeO": sites * (1 - mg)}
    weight = sum(n * MOLAR_MASS[oxide] for oxide, n in formula.items())
    return {oxide: 100 * n * MOLAR_MASS[oxide] / weight for oxide, n in formula.items()}


def kernel(parents, traces, step):
    liquids, gabbro = [], []
    for analysis in parents:
        melt = Melt(dict(zip(MOLAR_MASS, (100 * analysis / analysis.sum()).tolist())), traces.copy())
        while melt.oxides["MgO"] > 4 and melt.fraction > 0.2:
            phases = {"olivine": 1.0}
            if melt.oxides["MgO"] < 0.55 * melt.oxides["Al2O3"]:
                phases = {"olivine": 0.3, "plagioclase": 0.7}
                if melt.oxides["CaO"] > 0.78 * melt.oxides["Al2O3"]:
                    phases = {"olivine": 0.1, "plagioclase": 0.45, "augite": 0.45}
            melt.remove(phases, step)
        liquids.append([melt.fraction, *melt.oxides.values(), *melt.traces.values()])
        gabbro.append(1 - melt.cumulate.get("olivine", 0) / sum(melt.cumulate.values()))
    return np.array(liquids), gabbro


def inputs(size):
    count, step = (2, 0.02) if size == "small" else (40, 0.001)
    parents = np.random.default_rng(15).normal(1, 0.03, (count, 6)) * [49.5, 15.5, 8.5, 11.0, 11.8, 2.2]
    return parents, {"Ni": 260.0, "Sr": 110.0, "Zr": 60.0}, step
