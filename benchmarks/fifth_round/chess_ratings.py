"""Ratings of chess players and the advantage of the first move, by a Bradley-Terry fit to an archive of games."""

import numpy as np

STYLE = "array"

# Each player is credited with this many draws against an average one, so that perfect scores stay finite.
PRIOR_GAMES = 2.0


def per_player(white, black, as_white, as_black, players):
    return np.bincount(white, as_white, minlength=players) + np.bincount(black, as_black, minlength=players)


def kernel(white, black, result, players, sweeps):
    points = per_player(white, black, result, 1 - result, players) + PRIOR_GAMES / 2
    strength = np.ones(players)
    advantage = 1.0
    for _ in range(sweeps):
        attack = advantage * strength[white]
        expected = attack / (attack + strength[black])
        due = per_player(white, black, expected, 1 - expected, players) + PRIOR_GAMES * strength / (strength + 1)
        strength *= points / due
        advantage *= np.sqrt(result.sum() / expected.sum())
    return 1500 + 400 * np.log10(strength), 400 * np.log10(advantage)


def inputs(size):
    players, games, sweeps = (43, 907, 7) if size == "small" else (9_173, 611_953, 55)
    rng = np.random.default_rng(505)
    skill = np.sort(rng.normal(0, 0.9, players))
    white = rng.integers(0, players, games)
    black = (white + rng.choice([-1, 1], games) * rng.integers(1, players // 3, games)) % players
    performance = skill[white] - skill[black] + 0.2 + rng.logistic(0, 1, games)
    return white, black, np.where(np.abs(performance) < 0.5, 0.5, 1.0 * (performance > 0)), players, sweeps
