"""Ranks the candidates of an election by the Schulze method, from ballots that may have ties."""

import numpy as np

STYLE = "array"


def pairwise_preferences(ballots):
    candidates = ballots.shape[1]
    prefer = np.zeros((candidates, candidates), dtype=np.int64)
    for c in range(candidates):
        prefer[c] = np.sum(ballots[:, c, None] < ballots, axis=0)
    return prefer


def strongest_paths(prefer):
    strength = np.where(prefer > prefer.T, prefer, 0)
    for via in range(len(strength)):
        strength = np.maximum(strength, np.minimum.outer(strength[:, via], strength[via]))
    np.fill_diagonal(strength, 0)
    return strength


def kernel(ballots):
    strength = strongest_paths(pairwise_preferences(ballots))
    wins = np.count_nonzero(strength > strength.T, axis=1)
    return strength, wins, np.argmax(wins)


def inputs(size):
    voters, candidates = (233, 29) if size == "small" else (7159, 421)
    rng = np.random.default_rng(404)
    opinions, platforms = rng.normal(0, 1, (voters, 3)), rng.normal(0, 1, (candidates, 3))
    dislike = rng.gumbel(0, 1, (voters, candidates)) - opinions @ platforms.T + rng.normal(0, 0.1, candidates)
    places = dislike.argsort(axis=1).argsort(axis=1)
    listed = rng.integers(candidates // 3, candidates, (voters, 1))
    return (np.minimum(places, listed).astype(np.int16),)
