"""Elastic-net logistic regression by stochastic gradients.

Steps follow Bottou's schedule and the L1 penalty is cumulative (Tsuruoka, Tsujii and Ananiadou,
2009). Cases are shuffled by scikit-learn's random sequence, so that a seed gives its model.
"""

import numpy as np

from mrsclass.classify.solvers import vectorised
from mrsclass.classify.solvers.splits import draw
from mrsclass.core.arrays import Array

_MOST_EPOCHS = 1000
# Descent ends after so many epochs in a row have not lowered the mean objective by so much.
_PATIENCE, _TOLERANCE = 5, 1e-3


@vectorised
def descend(
    X: Array, signs: Array, weights: Array, alpha: float, l1_ratio: float, seed: int
) -> tuple[Array, float]:
    """The slopes (features,) and offset of the logit that has the `signs` at the cases `X`."""
    cases, features = X.shape
    slopes, paid, order = np.zeros(features), np.zeros(features), np.arange(cases)
    lasso, ridge = alpha * l1_ratio, alpha * (1 - l1_ratio)
    time, offset, owed, penalty, best, idle = alpha**-0.75, 0.0, 0.0, 0.0, 1e300, 0
    for _ in range(_MOST_EPOCHS):
        state, objective = np.full(1, max(seed, 1), np.uint32), 0.0
        for at in range(cases - 1):
            other = at + draw(state, cases - at)
            order[at], order[other] = order[other], order[at]
        for case in order:
            row, logit, rate = X[case], offset, 1 / (alpha * time)
            for at in range(features):
                logit += slopes[at] * row[at]
            margin = signs[case] * logit
            odds = np.exp(-abs(margin))
            objective += np.log1p(odds) + max(-margin, 0.0) + penalty
            step = rate * weights[case] * signs[case] * (odds if margin > 0 else 1.0) / (1 + odds)
            kept, penalty = max(1 - rate * ridge, 0.0), 0.0
            time, offset, owed = time + 1, offset + step, owed + rate * lasso
            for at in range(features):
                moved = kept * slopes[at] + step * row[at]
                size = max(abs(moved) - owed - np.sign(moved) * paid[at], 0.0)
                slopes[at] = slope = np.sign(moved) * size
                paid[at] += slope - moved
                penalty += (ridge / 2 * abs(moved) + lasso) * abs(moved)
        idle = idle + 1 if objective > best - _TOLERANCE * cases else 0
        best = min(best, objective)
        if idle == _PATIENCE:
            break
    return slopes, offset
