"""Poisson attack and defence ratings from half a football season, and title and relegation odds for the rest."""

import itertools

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import gammaln, xlogy


def design(fixtures, index):
    n = len(index)
    x = np.zeros((2 * len(fixtures), 2 * n + 2))
    for k, (home, away, *_) in enumerate(fixtures):
        h, a = index[home], index[away]
        x[2 * k, [h, n + a, -2, -1]] = 1, -1, 1, 1
        x[2 * k + 1, [a, n + h, -1]] = 1, -1, 1
    return x


def fit(x, goals, ridge=4.0):
    penalty = np.diag([ridge] * (x.shape[1] - 2) + [0, 0])
    beta = np.zeros(x.shape[1])
    for _ in range(30):
        mu = np.exp(x @ beta)
        step = cho_solve(cho_factor((x.T * mu) @ x + penalty), x.T @ (goals - mu) - penalty @ beta)
        beta += step
        if np.allclose(step, 0, atol=1e-9):
            break
    return beta, np.sum(xlogy(goals, mu) - mu - gammaln(goals + 1))


def record(table, home, away, home_goals, away_goals):
    for team, scored, conceded in (home, home_goals, away_goals), (away, away_goals, home_goals):
        row = table[team]
        row["points"] += 3 if scored > conceded else scored == conceded
        row["difference"] += scored - conceded
        row["scored"] += scored


def kernel(results, seasons, rng):
    teams = sorted({team for result in results for team in result[:2]})
    index = {team: i for i, team in enumerate(teams)}
    beta, likelihood = fit(design(results, index), np.ravel([result[2:] for result in results]))
    current = {team: {"points": 0, "difference": 0, "scored": 0} for team in teams}
    for result in results:
        record(current, *result)
    played = {result[:2] for result in results}
    remaining = [pair for pair in itertools.permutations(teams, 2) if pair not in played]
    rates = np.exp(design(remaining, index) @ beta).reshape(-1, 2)
    finishes = np.zeros((len(teams), len(teams)), dtype=int)
    for _ in range(seasons):
        table = {team: dict(row) for team, row in current.items()}
        for fixture, score in zip(remaining, rng.poisson(rates).tolist()):
            record(table, *fixture, *score)
        order = sorted(teams, key=lambda team: tuple(table[team].values()), reverse=True)
        finishes[[index[team] for team in order], np.arange(len(teams))] += 1
    title, relegation = finishes[:, 0] / seasons, finishes[:, -3:].sum(axis=1) / seasons
    return beta, likelihood, title, relegation, teams[title.argmax()]


def inputs(size):
    n, seasons = (6, 15) if size == "small" else (20, 2500)
    rng = np.random.default_rng(66)
    towns = ["".join(parts) for parts in itertools.product(["Ash", "Brad", "Carl", "Dun", "Elm"], ["by", "ford"])]
    names = [f"{town} {suffix}" for suffix in ("Town", "Rovers") for town in towns][:n]
    strength = rng.normal(0, 0.22, n)
    results = []
    for h, a in itertools.permutations(range(n), 2):
        if rng.random() < 0.5:
            edge = strength[h] - strength[a]
            results.append((names[h], names[a], *rng.poisson([1.5 * np.exp(edge), 1.15 * np.exp(-edge)]).tolist()))
    return results, seasons, rng
