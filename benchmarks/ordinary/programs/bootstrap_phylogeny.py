"""A neighbour-joining tree from aligned DNA, with bootstrap support for its splits and its parsimony length."""

import math
from collections import Counter

import numpy as np

PURINES = {"A", "G"}


class Node:
    def __init__(self, name=None, children=()):
        self.name = name
        self.children = list(children)
        self.branch = 0.0

    def postorder(self):
        for child in self.children:
            yield from child.postorder()
        yield self

    def leaves(self):
        return frozenset(node.name for node in self.postorder() if not node.children)

    def newick(self, support):
        if not self.children:
            return f"{self.name}:{self.branch:.3f}"
        inner = ",".join(child.newick(support) for child in self.children)
        return f"({inner}){support.get(self.leaves(), '')}:{self.branch:.3f}"


def kimura(a, b):
    sites = transitions = transversions = 0
    for x, y in zip(a, b):
        if x == "-" or y == "-":
            continue
        sites += 1
        if x != y:
            if (x in PURINES) == (y in PURINES):
                transitions += 1
            else:
                transversions += 1
    p, q = transitions / sites, transversions / sites
    try:
        return round(-1e6 * (0.5 * math.log(1 - 2 * p - q) + 0.25 * math.log(1 - 2 * q)))  # per million sites
    except ValueError:  # saturated
        return 3_000_000


def neighbour_joining(alignment):
    """The tree is rooted on the first taxon, which is taken as the outgroup."""
    nodes, rows = [Node(name) for name in alignment], list(alignment.values())
    d = [[0.0] * len(rows) for _ in rows]
    for i in range(len(rows)):
        for j in range(i):
            d[i][j] = d[j][i] = float(kimura(rows[i], rows[j]))
    while (n := len(nodes)) > 3:
        r = [sum(row) for row in d]
        _, i, j = min(((n - 2) * d[i][j] - r[i] - r[j], i, j) for i in range(n) for j in range(1, i))
        limb = d[i][j] / 2 + (r[i] - r[j]) / (2 * (n - 2))
        nodes[i].branch, nodes[j].branch = limb / 1e6, (d[i][j] - limb) / 1e6
        keep = [k for k in range(n) if k not in (i, j)]
        new = [(d[i][k] + d[j][k] - d[i][j]) / 2 for k in keep]
        d = [[d[a][b] for b in keep] + [x] for a, x in zip(keep, new)] + [new + [0.0]]
        nodes = [nodes[k] for k in keep] + [Node(children=(nodes[j], nodes[i]))]
    for k, node in enumerate(nodes):
        node.branch = (d[k][k - 1] + d[k][k - 2] - d[k - 1][k - 2]) / 2e6
    return Node(children=nodes)


def fitch(tree, alignment, site):
    changes = 0

    def states(node):
        nonlocal changes
        if not node.children:
            base = alignment[node.name][site]
            return set("ACGT") if base == "-" else {base}
        here = states(node.children[0])
        for other in map(states, node.children[1:]):
            changes += here.isdisjoint(other)
            here = here & other or here | other
        return here

    states(tree)
    return changes


def kernel(alignment, replicates, rng):
    n_sites = len(next(iter(alignment.values())))
    tree, seen = neighbour_joining(alignment), Counter()
    for _ in range(replicates):
        columns = rng.integers(n_sites, size=n_sites).tolist()
        resampled = {name: "".join(seq[c] for c in columns) for name, seq in alignment.items()}
        seen.update(node.leaves() for node in neighbour_joining(resampled).postorder() if node.children)
    support = {clade: 100 * n // replicates for clade, n in seen.items()}
    return tree.newick(support) + ";", sum(fitch(tree, alignment, site) for site in range(n_sites))


def inputs(size):
    taxa, sites, replicates = (6, 80, 4) if size == "small" else (24, 600, 40)
    rng = np.random.default_rng(1987)
    lineages = [rng.integers(4, size=sites)]
    while len(lineages) < taxa:
        parent = lineages.pop(rng.integers(len(lineages)))
        lineages += [parent ^ rng.choice(4, sites, p=[0.97, 0.02, 0.005, 0.005]) for _ in range(2)]
    rows = ["".join("-" if rng.random() < 0.02 else "AGCT"[b] for b in seq) for seq in lineages]
    return {f"taxon_{i:02d}": row for i, row in enumerate(rows)}, replicates, rng
