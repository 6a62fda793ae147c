import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from mrsclass.preprocess.repairs.close.average import Average


@pytest.fixture
def problem():
    random = np.random.default_rng(3)
    rows, parts = random.normal(size=(4, 9)), random.normal(size=(3, 9))
    covariance = parts.T @ parts + np.eye(9)
    left = np.array([0.5, 0.0, 0.8, 0.0]) @ rows + random.multivariate_normal([0] * 9, covariance)
    sds, prices = np.array([[0, 1, 2, 2], [1.5, 1, 2, 2]]), random.uniform(0, 3, (2, 4))
    prices[:, 0] = np.inf
    return left, covariance, rows, sds, prices, parts


def one_by_one(left, covariance, rows, sds, prices, parts):
    """The odds of each hypothesis, and the mean and covariance of its sizes and the parts'."""
    logs, means, spreads = [], [], []
    for hypothesis, last in np.ndindex(prices.shape):
        variances = np.append((sds[hypothesis] * (np.arange(4) <= last)) ** 2, np.ones(3))
        both = np.vstack([rows, parts])
        total = (both.T * variances) @ both + np.eye(9)
        gain = (variances[:, None] * both) @ np.linalg.inv(total)
        logs.append(multivariate_normal(cov=total).logpdf(left) - prices[hypothesis, last] / 2)
        means.append(gain @ left)
        spreads.append(np.diag(variances) - gain @ both.T * variances)
    return softmax(logs), np.array(means), np.array(spreads)


def test_odds_and_sizes_are_those_of_each_hypothesis_in_turn(problem):
    left, covariance, rows, sds, prices, parts = problem
    odds, means, _ = one_by_one(*problem)
    average = Average(left, np.linalg.inv(np.linalg.cholesky(covariance)), rows, sds, prices)
    assert 0.1 < odds.max() < 0.9
    assert average.odds.ravel() == pytest.approx(odds)
    assert np.append(average.sizes, parts @ average.pulled) == pytest.approx(odds @ means)


def test_the_error_includes_the_doubt_between_hypotheses(problem):
    left, covariance, rows, sds, prices, parts = problem
    odds, means, spreads = one_by_one(*problem)
    effects, strays = np.random.default_rng(4).normal(size=(7, 5)), means - odds @ means
    spread = np.einsum("h,hij->ij", odds, spreads + strays[:, None] * strays[:, :, None])
    average = Average(left, np.linalg.inv(np.linalg.cholesky(covariance)), rows, sds, prices)
    expected = np.sqrt(np.trace(effects.T @ spread @ effects))
    assert average.error(effects[:4], parts, effects[4:]) == pytest.approx(expected)
