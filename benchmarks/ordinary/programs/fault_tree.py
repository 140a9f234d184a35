"""Minimal cut sets of a plant's fault tree, with the importance of each component and the spread of the top event."""

import math
import operator
import random
from collections import Counter
from functools import reduce
from itertools import combinations, product


def minimal(cut_sets):
    kept = []
    for candidate in sorted(set(cut_sets), key=lambda s: (len(s), sorted(s))):
        if not any(smaller <= candidate for smaller in kept):
            kept.append(candidate)
    return kept


def conjunction(branches, max_order):
    merged = (reduce(operator.or_, choice) for choice in product(*branches))
    return [s for s in merged if len(s) <= max_order]


def expand(name, gates, max_order):
    if name not in gates:
        return [frozenset([name])]
    kind, children = gates[name]
    branches = [expand(child, gates, max_order) for child in children]
    match kind:
        case "or":
            found = [s for branch in branches for s in branch]
        case "and":
            found = conjunction(branches, max_order)
        case "two_of":
            found = [s for pair in combinations(branches, 2) for s in conjunction(pair, max_order)]
        case _:
            raise ValueError(f"gate {name} has unknown type {kind!r}")
    return minimal(found)


def unavailability(cut_sets, probability):
    return -math.expm1(sum(math.log1p(-math.prod(probability[event] for event in s)) for s in cut_sets))


def kernel(gates, probability, max_order, samples, seed):
    cut_sets = [sorted(s) for s in expand("top", gates, max_order)]
    top = unavailability(cut_sets, probability)
    importance = [(e, unavailability([s for s in cut_sets if e in s], probability) / top) for e in probability]
    importance.sort(key=lambda item: item[1], reverse=True)
    rng = random.Random(seed)
    sigma = math.log(3) / 1.645
    draws = sorted(
        unavailability(cut_sets, {e: min(0.9, p * rng.lognormvariate(0, sigma)) for e, p in probability.items()})
        for _ in range(samples)
    )
    bounds = [draws[int(q * samples)] for q in (0.05, 0.5, 0.95)]
    return top, bounds, importance[:8], dict(Counter(map(len, cut_sets)))


def inputs(size):
    systems, parts, samples = (1, 2, 20) if size == "small" else (2, 6, 100)
    names = ["injection", "cooling"][:systems]
    gates = {"top": ("and", names)}
    for name in names:
        gates[name] = ("two_of", [f"{name}_{train}" for train in "ABC"])
        for train in "ABC":
            own = [f"{name}_{train}_{part}" for part in ["pump", "valve", "breaker", "seal", "filter", "relay"][:parts]]
            gates[f"{name}_{train}"] = ("or", [*own, f"power_{train}"])
            gates[f"power_{train}"] = ("or", [f"bus_{train}", f"supply_{train}"])
            gates[f"supply_{train}"] = ("and", ["grid", f"diesel_{train}"])
    if size == "bench":
        gates["injection"] = ("and", gates["injection"][1][:2])
    rng = random.Random(19)
    events = sorted({child for _, children in gates.values() for child in children} - gates.keys())
    return gates, {event: 10 ** rng.uniform(-3, -1.5) for event in events}, 4, samples, 19
