"""Value and bond-price iteration for a sovereign default model, with logit shocks to the decision to default."""

import numpy as np

STYLE = "array"


def utility(consumption):
    return -1 / np.maximum(consumption, 1e-6)


def kernel(income, transition, debt, beta, rate, reentry, shock, iterations):
    """Arrays are indexed by income, then debt owed, then debt chosen. The debt grid starts at zero."""
    penalised = np.minimum(income, 0.97 * income.mean())
    value = np.zeros((len(income), len(debt)))
    excluded = np.zeros(len(income))
    price = np.full(value.shape, 1 / (1 + rate))
    cash = income[:, None] - debt[None, :]
    for _ in range(iterations):
        expected = beta * transition @ value
        excluded = utility(penalised) + reentry * expected[:, 0] + (1 - reentry) * beta * (transition @ excluded)
        consumption = cash[:, :, None] + (price * debt)[:, None, :]
        objective = utility(consumption) + expected[:, None, :]
        repay = objective.max(axis=2)
        value = shock * np.logaddexp(repay / shock, excluded[:, None] / shock)
        default_chance = np.exp((excluded[:, None] - value) / shock)
        price = transition @ (1 - default_chance) / (1 + rate)
    return value, price, objective.argmax(axis=2)


def inputs(size):
    states, points, iterations = (7, 43, 25) if size == "small" else (21, 301, 90)
    rng = np.random.default_rng(106)
    log_income = np.linspace(-0.2, 0.2, states) + rng.normal(0, 0.001, states)
    transition = np.exp(-0.5 * ((log_income[None, :] - 0.945 * log_income[:, None]) / 0.03) ** 2)
    transition /= transition.sum(axis=1, keepdims=True)
    return np.exp(log_income), transition, np.linspace(0, 0.45, points), 0.953, 0.017, 0.282, 0.02, iterations
