"""Outstanding insurance claims by the chain ladder, with an over-dispersed Poisson bootstrap of the reserve."""

import numpy as np


def development_factors(cumulative):
    n = len(cumulative)
    return np.array([cumulative[: n - j - 1, j + 1].sum() / cumulative[: n - j - 1, j].sum() for j in range(n - 1)])


def expected_payments(paid):
    """Fitted incremental payments over the whole square, past and future."""
    cumulative = np.nancumsum(paid, axis=1)
    factors = development_factors(cumulative)
    developed = np.append(1 / np.cumprod(factors[::-1])[::-1], 1.0)
    latest = np.fliplr(cumulative).diagonal()
    ultimate = latest / developed[::-1]
    return np.outer(ultimate, np.diff(developed, prepend=0))


def kernel(paid, replicates, rng):
    known = ~np.isnan(paid)
    fitted = expected_payments(paid)
    residuals = ((paid - fitted) / np.sqrt(fitted))[known]
    freedom = known.sum() - (2 * len(paid) - 1)
    dispersion = np.sum(residuals**2) / freedom
    residuals *= np.sqrt(residuals.size / freedom)

    reserves = []
    for _ in range(replicates):
        pseudo = np.full_like(paid, np.nan)
        pseudo[known] = fitted[known] + rng.choice(residuals, residuals.size) * np.sqrt(fitted[known])
        mean = expected_payments(pseudo)[~known]
        future = np.zeros(paid.shape)
        future[~known] = np.sign(mean) * rng.gamma(np.abs(mean) / dispersion, dispersion)
        reserves.append(future.sum(axis=1))
    reserves = np.array(reserves)
    total = reserves.sum(axis=1)
    median, upper, solvency = np.percentile(total, [50, 75, 99.5])
    shortfall = total[total >= solvency].mean()
    return fitted[~known].sum(), reserves.std(axis=0, ddof=1), (median, upper, solvency, shortfall)


def inputs(size):
    years, replicates = (6, 20) if size == "small" else (16, 3500)
    rng = np.random.default_rng(41)
    lag = np.arange(years) + 0.5
    pattern = lag * np.exp(-4 * lag / years)
    mean = np.outer(5e6 * 1.04 ** np.arange(years), pattern / pattern.sum())
    paid = rng.gamma(mean / 4000, 4000)
    paid[np.add.outer(np.arange(years), np.arange(years)) >= years] = np.nan
    return paid, replicates, rng
