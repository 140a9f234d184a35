"""Consumption-based emissions from a sparse multi-regional input-output table, and the supply chains behind them."""

import numpy as np


def leontief(a, demand, tolerance=1e-10):
    """Sum the power series of the Leontief inverse, one tier of suppliers at a time."""
    total, tier = demand.copy(), demand
    for _ in range(500):
        tier = a @ tier
        total += tier
        if tier.max() < tolerance * total.max():
            break
    else:
        raise ArithmeticError("the economy is not productive")
    return total


def supply_chains(purchases, intensity, multiplier, demand, cutoff):
    paths, visited = [], 0

    def follow(path, amount):
        nonlocal visited
        visited += 1
        sector = path[-1]
        if amount * intensity[sector] > cutoff:
            paths.append((amount * intensity[sector], path))
        start, stop = purchases.indptr[sector : sector + 2]
        for supplier, share in zip(purchases.indices[start:stop], purchases.data[start:stop]):
            if amount * share * multiplier[supplier] > cutoff:
                follow(path + (int(supplier),), amount * share)

    for sector in np.nonzero(demand * multiplier > cutoff)[0]:
        follow((int(sector),), demand[sector])
    return sorted(paths, reverse=True), visited


def kernel(a, purchases, final_demand, intensity, regions, cutoff):
    sectors = a.shape[0] // len(regions)
    output = leontief(a, final_demand)
    embodied = (intensity[:, None] * output).reshape(len(regions), sectors, -1).sum(axis=1)
    territorial, footprint = embodied.sum(axis=1), embodied.sum(axis=0)
    traded = 1 - np.trace(embodied) / embodied.sum()
    importer = int(np.argmax(footprint - territorial))
    multiplier = leontief(purchases, intensity)
    demand = final_demand[:, importer]
    paths, visited = supply_chains(purchases, intensity, multiplier, demand, cutoff * footprint[importer])

    def label(node):
        region, sector = divmod(node, sectors)
        return "%s.%03d" % (regions[region], sector)

    top = [(" <- ".join(map(label, path)), tonnes) for tonnes, path in paths if len(path) > 1][:10]
    explained = sum(tonnes for tonnes, _ in paths) / footprint[importer]
    return footprint, territorial, traded, regions[importer], top, explained, visited


def inputs(size):
    import scipy.sparse

    count, sectors, cutoff = (3, 8, 3e-3) if size == "small" else (30, 160, 4e-6)
    rng = np.random.default_rng(73)
    n = count * sectors
    buyer = np.repeat(np.arange(n), 14)
    origin = np.where(rng.random(buyer.size) < 0.8, buyer // sectors, rng.integers(count, size=buyer.size))
    seller = origin * sectors + rng.integers(sectors, size=buyer.size)
    shares = rng.dirichlet(np.full(14, 0.4), n) * rng.uniform(0.35, 0.75, (n, 1))
    a = scipy.sparse.csr_matrix((shares.ravel(), (seller, buyer)), shape=(n, n))
    home = np.arange(n)[:, None] // sectors == np.arange(count)
    final_demand = rng.lognormal(3, 1, (n, count)) * np.where(home, 1, 0.01)
    return a, a.T.tocsr(), final_demand, rng.lognormal(-1, 1.2, n), [f"R{i:02d}" for i in range(count)], cutoff
