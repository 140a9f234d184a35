"""Survival in a two-arm clinical trial: Kaplan-Meier medians and a Cox model with bootstrap confidence limits."""

from itertools import groupby
from operator import itemgetter

import numpy as np
from scipy.special import ndtr


def median_survival(days, died):
    at_risk, survival = len(days), 1.0
    for day, group in groupby(sorted(zip(days.tolist(), died.tolist())), key=itemgetter(0)):
        outcomes = [event for _, event in group]
        survival *= 1 - sum(outcomes) / at_risk
        at_risk -= len(outcomes)
        if survival <= 0.5 + 1e-12:
            return day
    return float("inf")


def cox(x, days, died):
    """Newton's method on the partial likelihood, with Breslow's treatment of ties."""
    order = np.argsort(-days, kind="stable")
    x, days, died = x[order], days[order], died[order]
    last = np.searchsorted(-days, -days[died], side="right") - 1
    beta = np.zeros(x.shape[1])
    for _ in range(25):
        risk = np.exp(x @ beta)
        s0 = np.cumsum(risk)[last]
        mean = np.cumsum(risk[:, None] * x, axis=0)[last] / s0[:, None]
        s2 = np.cumsum(np.einsum("i,ij,ik->ijk", risk, x, x), axis=0)[last]
        information = (s2 / s0[:, None, None]).sum(axis=0) - mean.T @ mean
        step = np.linalg.solve(information, (x[died] - mean).sum(axis=0))
        beta += step
        if np.abs(step).max() < 1e-8:
            break
    else:
        raise RuntimeError("the Cox model did not converge")
    return beta, np.sqrt(np.diag(np.linalg.inv(information)))


def kernel(trial, covariates, resamples, seed):
    np.random.seed(seed)
    days, died = trial["days"], trial["died"]
    x = np.column_stack([trial[name] for name in covariates]).astype(float)
    x -= x.mean(axis=0)
    medians = [median_survival(days[trial["treated"] == arm], died[trial["treated"] == arm]) for arm in (0, 1)]
    beta, se = cox(x, days, died)
    p_values = 2 * ndtr(-abs(beta / se))
    draws = []
    for _ in range(resamples):
        pick = np.random.randint(0, len(days), len(days))
        draws.append(cox(x[pick], days[pick], died[pick])[0])
    low, high = np.exp(np.percentile(draws, [2.5, 97.5], axis=0))
    for row in zip(covariates, np.exp(beta), low, high, p_values):
        print("%-8s HR %.2f (%.2f to %.2f), p = %.2g" % row)
    return medians, np.exp(beta), low, high, p_values


def inputs(size):
    rng = np.random.default_rng(30)
    n, resamples = (80, 5) if size == "small" else (1500, 240)
    trial = {"treated": rng.integers(0, 2, n), "age": rng.normal(62, 9, n), "stage": rng.integers(1, 5, n)}
    hazard = np.exp(-0.4 * trial["treated"] + 0.03 * (trial["age"] - 62) + 0.3 * trial["stage"]) / 1200
    death, censor = rng.exponential(1 / hazard), rng.uniform(300, 1800, n)
    trial.update(days=np.ceil(np.minimum(death, censor)), died=death <= censor)
    return trial, ("treated", "age", "stage"), resamples, 1
