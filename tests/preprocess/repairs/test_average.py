import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from mrsclass.preprocess.repairs.close.average import Average, Hypotheses


@pytest.fixture
def problem():
    random = np.random.default_rng(3)
    rows, parts = random.normal(size=(5, 9)), random.normal(size=(3, 9))
    noise = random.multivariate_normal([0] * 9, parts.T @ parts + np.eye(9))
    left = np.array([0.4, 0.5, 0.0, 0.8, 0.0]) @ rows + noise
    sds, prices = np.array([[0, 1, 2, 2], [1.5, 1, 2, 2]]), random.uniform(0, 3, (2, 4, 3))
    prices[:, 0] = np.inf
    return left, rows, Hypotheses(np.array([0, -0.5, 0.7]), sds, prices), parts


def averaged(left, rows, prior, parts):
    whitener = np.linalg.inv(np.linalg.cholesky(parts.T @ parts + np.eye(9)))
    return Average(left, whitener, rows, prior)


def one_by_one(left, rows, prior, parts):
    """The log odds of each hypothesis, and the mean and covariance of its sizes and the parts'."""
    logs, means, spreads = [], [], []
    for hypothesis, last, first in np.ndindex(prior.prices.shape):
        variances = np.r_[0, (prior.sds[hypothesis] * (np.arange(4) <= last)) ** 2, np.ones(3)]
        both, mean = np.vstack([rows, parts]), np.eye(8)[0] * prior.firsts[first]
        total = (both.T * variances) @ both + np.eye(9)
        gain = (variances[:, None] * both) @ np.linalg.inv(total)
        price = prior.prices[hypothesis, last, first]
        logs.append(multivariate_normal(mean @ both, total).logpdf(left) - price / 2)
        means.append(mean + gain @ (left - mean @ both))
        spreads.append(np.diag(variances) - gain @ both.T * variances)
    return np.array(logs), np.array(means), np.array(spreads)


def test_odds_and_sizes_are_those_of_each_hypothesis_in_turn(problem):
    (logs, means, _), average = one_by_one(*problem), averaged(*problem)
    odds, parts = softmax(logs), problem[-1]
    assert 0.1 < odds.max() < 0.9
    assert average.odds.ravel() == pytest.approx(odds, abs=1e-9)
    assert np.append(average.sizes, parts @ average.pulled) == pytest.approx(odds @ means)
    assert average.cost == pytest.approx(-2 * logsumexp(logs) - 9 * np.log(2 * np.pi))


def test_the_error_includes_the_doubt_between_hypotheses(problem):
    logs, means, spreads = one_by_one(*problem)
    odds, effects = softmax(logs), np.random.default_rng(4).normal(size=(8, 5))
    strays = means - odds @ means
    spread = np.einsum("h,hij->ij", odds, spreads + strays[:, None] * strays[:, :, None])
    expected = np.sqrt(np.trace(effects.T @ spread @ effects))
    assert averaged(*problem).error(effects[:5], problem[-1], effects[5:]) == pytest.approx(
        expected
    )
