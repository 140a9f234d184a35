"""A two-parameter logistic item response model fitted to exam answer sheets by EM, with each student's ability."""

import numpy as np
from scipy.special import expit, log_expit, logit, logsumexp


def mark(sheets, key):
    answers = np.array([list(sheet) for sheet in sheets])
    return answers == np.array(list(key)), answers != "-"


class TwoParameterModel:
    def __init__(self, nodes=21):
        self.theta, weights = np.polynomial.hermite_e.hermegauss(nodes)
        self.log_prior = np.log(weights / weights.sum())
        self.slope = self.intercept = None
        self.history = []

    def _posterior(self, right, wrong):
        z = np.outer(self.slope, self.theta) + self.intercept[:, np.newaxis]
        joint = right @ log_expit(z) + wrong @ log_expit(-z) + self.log_prior
        marginal = logsumexp(joint, axis=1, keepdims=True)
        return np.exp(joint - marginal), marginal.sum()

    def fit(self, correct, answered, cycles):
        right, wrong = correct.astype(float), (answered & ~correct).astype(float)
        self.slope = np.ones(correct.shape[1])
        self.intercept = logit((right.sum(0) + 0.5) / (answered.sum(0) + 1))
        design = np.c_[self.theta, np.ones(len(self.theta))]
        for _ in range(cycles):
            posterior, likelihood = self._posterior(right, wrong)
            self.history.append(likelihood)
            successes, attempts = right.T @ posterior, (right + wrong).T @ posterior
            for item, (r, n) in enumerate(zip(successes, attempts)):
                # One Newton step, under a weak prior that keeps easy items finite.
                w = np.array([self.slope[item], self.intercept[item]])
                p = expit(design @ w)
                gradient = design.T @ (r - n * p) - 0.5 * (w - [1, 0])
                hessian = (design.T * (n * p * (1 - p))) @ design + 0.5 * np.eye(2)
                self.slope[item], self.intercept[item] = w + np.linalg.solve(hessian, gradient)
        return self._posterior(right, wrong)[0] @ self.theta


def kernel(sheets, key, cycles):
    correct, answered = mark(sheets, key)
    k = len(key)
    alpha = k / (k - 1) * (1 - correct.var(axis=0).sum() / correct.sum(axis=1).var())
    model = TwoParameterModel()
    ability = model.fit(correct, answered, cycles)
    weak = ["Q" + str(i + 1) for i in np.flatnonzero(model.slope < 0.7)]
    grades = np.bincount(np.digitize(ability, [-1.2, -0.4, 0.4, 1.2]), minlength=5)
    return alpha, model.slope, model.intercept, model.history[-1], weak, dict(zip("EDCBA", grades.tolist()))


def inputs(size):
    rng = np.random.default_rng(27)
    students, items, cycles = (60, 8, 4) if size == "small" else (4000, 60, 80)
    key = rng.integers(4, size=items)
    p = expit(rng.uniform(0.4, 2, items) * (rng.normal(size=(students, 1)) - rng.normal(size=items)))
    chosen = np.where(rng.random(p.shape) < p, key, (key + rng.integers(1, 4, p.shape)) % 4)
    chosen[rng.random(p.shape) < 0.04] = 4
    return ["".join("ABCD-"[c] for c in row) for row in chosen], "".join("ABCD"[c] for c in key), cycles
