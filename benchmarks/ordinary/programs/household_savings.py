"""Stationary equilibrium of an Aiyagari economy: endogenous grid points for savings, bisection on the interest rate."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr


@dataclass
class Economy:
    beta: float = 0.95
    gamma: float = 2.0
    alpha: float = 0.36
    delta: float = 0.08
    rho: float = 0.9
    sigma: float = 0.2
    n_income: int = 5
    n_assets: int = 120

    def capital_demand(self, r):
        return (self.alpha / (r + self.delta)) ** (1 / (1 - self.alpha))

    def wage(self, r):
        return (1 - self.alpha) * self.capital_demand(r) ** self.alpha


def tauchen(rho, sigma, n):
    z = np.linspace(-2, 2, n) * sigma / np.sqrt(1 - rho**2)
    edges = np.concatenate(([-np.inf], (z[1:] + z[:-1]) / 2, [np.inf]))
    P = np.diff(ndtr((edges[None, :] - rho * z[:, None]) / sigma), axis=1)
    stationary = np.linalg.matrix_power(P, 500)[0]
    return np.exp(z) / (stationary @ np.exp(z)), P


def savings_policy(model, r, grid, income, P, tol):
    cash = (1 + r) * grid + model.wage(r) * income[:, None]
    c, error = 0.1 * cash, np.inf
    while error > tol:
        today = (model.beta * (1 + r) * P @ c**-model.gamma) ** (-1 / model.gamma)
        policy = np.array([np.interp(cash[s], today[s] + grid, grid) for s in range(len(income))])
        error = np.abs(cash - policy - c).max()
        c = cash - policy
    return policy


def stationary_distribution(policy, grid, P, tol):
    n_income, n_assets = policy.shape
    rows, cols, values = [], [], []
    for s in range(n_income):
        for i, a in enumerate(policy[s]):
            k = min(np.searchsorted(grid, a, side="right") - 1, n_assets - 2)
            upper = (a - grid[k]) / (grid[k + 1] - grid[k])
            for s_next, p in enumerate(P[s]):
                rows += [s_next * n_assets + k, s_next * n_assets + k + 1]
                cols += [s * n_assets + i] * 2
                values += [p * (1 - upper), p * upper]
    transition = sparse.csr_matrix((values, (rows, cols)), shape=(policy.size, policy.size))
    mass = np.full(policy.size, 1 / policy.size)
    for _ in range(5000):
        mass, previous = transition @ mass, mass
        if np.abs(mass - previous).max() < tol:
            break
    return mass.reshape(policy.shape).sum(axis=0)


def gini(grid, mass):
    lorenz = np.cumsum(grid * mass) / (grid @ mass)
    return 1 - np.sum(mass * (lorenz + np.append(0, lorenz[:-1])))


def kernel(economies, bisections, tol):
    results = []
    for model in economies:
        income, P = tauchen(model.rho, model.sigma, model.n_income)
        grid = 60 * np.linspace(0, 1, model.n_assets) ** 2
        low, high = 0.0, 1 / model.beta - 1
        for _ in range(bisections):
            r = (low + high) / 2
            mass = stationary_distribution(savings_policy(model, r, grid, income, P, tol), grid, P, tol / 100)
            if grid @ mass > model.capital_demand(r):
                high = r
            else:
                low = r
        results.append({"r": r, "capital": grid @ mass, "gini": gini(grid, mass), "constrained": mass[0]})
    return results


def inputs(size):
    if size == "small":
        return [Economy(n_income=3, n_assets=15)], 2, 1e-2
    return [Economy(gamma=gamma, n_income=7, n_assets=150) for gamma in (1.5, 2.0, 4.0)], 11, 1e-7
