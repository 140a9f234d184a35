"""The log-likelihood of each site of a DNA alignment on a phylogeny, by Felsenstein's pruning with rate classes."""

import numpy as np

STYLE = "array"


def transition(frequencies, distances):
    """F81 substitution probabilities, one matrix for each distance."""
    stay = np.exp(-distances / (1 - np.sum(frequencies**2)))[:, None, None]
    return stay * np.eye(4) + (1 - stay) * frequencies


def kernel(alignment, children, lengths, frequencies, rates):
    taxa, sites = alignment.shape
    observed = np.vstack((np.eye(4), np.ones((1, 4))))
    partial = np.ones((taxa - 1, len(rates), sites, 4))
    log_scale = np.zeros(sites)
    for node in range(taxa - 1):
        for child in children[node]:
            below = observed[alignment[child]] if child < taxa else partial[child - taxa]
            partial[node] *= below @ transition(frequencies, lengths[child] * rates).transpose(0, 2, 1)
        largest = partial[node].max(axis=(0, 2))
        partial[node] /= largest[:, None]
        log_scale += np.log(largest)
    per_site = np.log((partial[-1] @ frequencies).mean(axis=0)) + log_scale
    return per_site, per_site.sum()


def inputs(size):
    taxa, sites = (13, 211) if size == "small" else (67, 66_107)
    rng = np.random.default_rng(403)
    roots = list(range(taxa))
    children = np.empty((taxa - 1, 2), np.int64)
    for node in range(taxa - 1):
        children[node] = [roots.pop(rng.integers(len(roots))) for _ in range(2)]
        roots.append(taxa + node)
    changed = rng.random((taxa, sites)) < 0.2
    alignment = np.where(changed, rng.integers(0, 5, (taxa, sites)), rng.integers(0, 4, sites)).astype(np.int8)
    lengths = rng.uniform(0.01, 0.25, 2 * taxa - 2)
    return alignment, children, lengths, np.array([0.31, 0.19, 0.22, 0.28]), np.array([0.137, 0.477, 1.0, 2.386])
