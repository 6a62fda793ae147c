"""Ridge logistic regression, as in scikit-learn, whose checks outlast the fit of a small cohort."""

import numpy as np
from scipy.optimize import minimize

from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine

_OPTIONS = {"maxiter": 300, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def fit_logits(X: Array, targets: Array, costs: Array) -> Affine:
    """The logits that minimise ½·|slopes|² plus the cross-entropy, weighted by `costs`.

    `X` is (cases, features), and `targets` are those of a `TrainingSet`.
    """
    rows, outputs = np.column_stack([X, np.ones(len(X))]), targets.shape[1]
    shares = costs / costs.sum()
    ridge = np.append(np.full(X.shape[1], 1 / costs.sum()), 0)
    observed = shares * targets.T @ rows

    def loss(vector: Array) -> tuple[float, Array]:
        found = vector.reshape(outputs, -1)
        logits, penalty = found @ rows.T, ridge * found
        # Of two classes, the first has a logit of zero.
        totals = np.logaddexp.reduce(logits, initial=0 if outputs == 1 else -np.inf)
        expected = shares * np.exp(logits - totals) @ rows
        value = shares @ totals + np.vdot(found, penalty / 2 - observed)
        return value, (expected - observed + penalty).ravel()

    start = np.zeros(observed.size)
    found = minimize(loss, start, method="L-BFGS-B", jac=True, options=_OPTIONS).x.reshape(
        outputs, -1
    )
    return Affine(found[:, :-1].T, found[:, -1])
