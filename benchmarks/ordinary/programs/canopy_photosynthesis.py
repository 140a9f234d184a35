"""Daily carbon gain of a layered leaf canopy with coupled stomata and Farquhar kinetics."""

import math


class Leaf:
    def __init__(self, capacity):
        self.capacity = capacity

    def assimilation(self, co2, light, warmth):
        vmax = self.capacity * warmth
        electrons = 0.3 * light / math.sqrt(1 + (0.3 * light / (1.9 * vmax)) ** 2)
        return min(vmax * (co2 - 42) / (co2 + 710), electrons * (co2 - 42) / (4 * co2 + 336)) - 0.015 * vmax

    def exchange(self, air_co2, light, celsius, humidity):
        warmth = 2 ** ((celsius - 25) / 10) / (1 + math.exp(0.3 * (celsius - 38)))
        low, high = 42.0, 3 * air_co2
        for _ in range(25):
            inside = (low + high) / 2
            rate = self.assimilation(inside, light, warmth)
            conductance = 0.02 + 9 * max(rate, 0.0) * humidity / air_co2
            if rate > conductance / 1.6 * (air_co2 - inside):
                high = inside
            else:
                low = inside
        return rate, conductance


class MaizeLeaf(Leaf):
    def assimilation(self, co2, light, warmth):
        return min(0.5 * self.capacity * warmth, 0.05 * light, 0.5 * co2) - 0.012 * self.capacity * warmth


def kernel(weather, layers, leaf_area, air_co2):
    depths = [(k + 0.5) * leaf_area / layers for k in range(layers)]
    totals = {}
    for crop, kind in (("wheat", Leaf), ("maize", MaizeLeaf)):
        leaves = [kind(90 * math.exp(-0.2 * depth)) for depth in depths]
        carbon = water = 0.0
        for light, celsius, humidity in weather:
            for leaf, depth in zip(leaves, depths):
                rate, conductance = leaf.exchange(air_co2, light * math.exp(-0.6 * depth), celsius, humidity)
                carbon += rate * 3600 * 12e-6 * leaf_area / layers
                water += conductance * 0.03 * (1 - humidity) * 3600 * 0.018 * leaf_area / layers
        totals[crop] = (carbon, water, carbon / water)
    return totals


def inputs(size):
    days, layers = (1, 2) if size == "small" else (32, 10)
    sun = [math.sin(math.pi * (h - 5.5) / 12) for h in range(24 * days)]
    return [(1800 * max(s, 0.0), 19 + 7 * s + h / 150, 0.7 - 0.2 * s) for h, s in enumerate(sun)], layers, 4.0, 420.0
