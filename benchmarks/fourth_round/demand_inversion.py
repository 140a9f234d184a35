"""Mean utilities and own-price elasticities of a random-coefficients logit demand model, by the BLP contraction."""

import numpy as np

STYLE = "array"


def choice_probabilities(delta, exp_mu):
    appeal = np.exp(delta)[:, :, None] * exp_mu
    return appeal / (1 + appeal.sum(axis=1, keepdims=True))


def kernel(attributes, shares, tastes, sigma, alpha, iterations):
    exp_mu = np.exp(np.einsum("mjk,mik->mji", attributes * sigma, tastes))
    delta = np.log(shares) - np.log(1 - shares.sum(axis=1))[:, None]
    for _ in range(iterations):
        predicted = choice_probabilities(delta, exp_mu).mean(axis=2)
        delta += np.log(shares / predicted)
    p = choice_probabilities(delta, exp_mu)
    prices = attributes[:, :, 0]
    sensitivity = alpha + sigma[0] * tastes[:, None, :, 0]
    elasticity = prices / shares * np.mean(sensitivity * p * (1 - p), axis=2)
    return delta, elasticity


def inputs(size):
    markets, products, consumers = (7, 11, 53) if size == "small" else (229, 27, 509)
    rng = np.random.default_rng(401)
    attributes = rng.normal(0, 1, (markets, products, 4))
    attributes[:, :, 0] = rng.uniform(0.5, 3, (markets, products))
    shares = rng.dirichlet(np.full(products, 3.0), markets) * rng.uniform(0.3, 0.7, (markets, 1))
    tastes = rng.normal(0, 1, (markets, consumers, 4))
    return attributes, shares, tastes, np.array([0.4, 0.7, 0.3, 0.5]), -1.8, 43
