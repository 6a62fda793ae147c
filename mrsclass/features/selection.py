"""Choosing some of the features by how well they tell the classes apart."""

from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import solve

from mrsclass.core import Array
from mrsclass.core.catalogue import check_number
from mrsclass.features.base import FeatureStep, standard_scale
from mrsclass.predictors.base import Predictor
from mrsclass.predictors.transforms import Select

_MOST_STEPWISE = 30
# A feature that the chosen ones explain up to this share of its variance cannot enter.
_COLLINEAR = 1e-4


class Rfe(FeatureStep):
    """Recursive feature elimination under a class-balanced ridge classifier.

    Parameters
    ----------
    keep
        The number of features to end with.
    step
        The share of the surplus features that each round drops; at least one goes.
    penalty
        The ridge penalty per case, on standardised features.
    """

    _supervised = True

    def __init__(self, *, keep: int = 13, step: float = 0.2, penalty: float = 0.1) -> None:
        self.keep = keep
        self.step = step
        self.penalty = penalty

    def check_options(self) -> None:
        check_number("rfe", "keep", self.keep, 1, whole=True)
        check_number("rfe", "step", self.step, 0, 1)
        check_number("rfe", "penalty", self.penalty, 1e-6)

    def _learn(self, X: Array, y: Any) -> Predictor:
        members = y[:, None] == np.unique(y)
        shares = members @ (1 / members.sum(axis=0)) / members.shape[1]
        X = standard_scale(X)(X)
        X, targets = (np.sqrt(shares)[:, None] * (a - shares @ a) for a in (X, members))
        left = np.arange(X.shape[1])
        # While the features outnumber the cases, the smaller system is that of the cases.
        while len(left) > max(self.keep, len(X)):
            weights = X.T @ self._ridge(X @ X.T, targets)
            stay = self._survivors(weights)
            left, X = left[stay], X[:, stay]
        products, moments = X.T @ X, X.T @ targets
        while len(left) > self.keep:
            stay = self._survivors(self._ridge(products, moments))
            left, products, moments = left[stay], products[np.ix_(stay, stay)], moments[stay]
        self.columns_ = left
        return Select(left)

    def _ridge(self, products: Array, right: Array) -> Array:
        penalised = products + self.penalty * np.eye(len(products))
        return solve(penalised, right, assume_a="pos", overwrite_a=True, check_finite=False)

    def _survivors(self, weights: Array) -> Array:
        dropped = max(1, int(self.step * (len(weights) - self.keep)))
        return np.sort(np.argsort((weights**2).sum(axis=1), kind="stable")[dropped:])


class Stepwise(FeatureStep):
    """Stepwise discriminant selection by Wilks' lambda.

    Parameters
    ----------
    keep
        The most features to choose. By default a third of the cases of the smallest class,
        from 2 to 30. At least one is always chosen.
    enter, leave
        The partial F that a feature needs to enter, and below which it leaves again.
    """

    _supervised = True

    def __init__(
        self, *, keep: int | None = None, enter: float = 3.84, leave: float = 2.71
    ) -> None:
        self.keep = keep
        self.enter = enter
        self.leave = leave

    def check_options(self) -> None:
        if self.keep is not None:
            check_number("stepwise", "keep", self.keep, 1, whole=True)
        check_number("stepwise", "enter", self.enter, 0)
        check_number("stepwise", "leave", self.leave, 0, self.enter)

    def _learn(self, X: Array, y: Any) -> Predictor:
        members = y[:, None] == np.unique(y)
        sizes = members.sum(axis=0)
        X = standard_scale(X)(X)
        total, within = _Scatter(X), _Scatter(X - members @ (members.T @ X / sizes[:, None]))
        freedom, between = len(X) - len(sizes), max(len(sizes) - 1, 1)
        most = min(self.keep or np.clip(sizes.min() // 3, 2, _MOST_STEPWISE), max(freedom, 1))
        chosen: list[int] = []
        for _ in range(4 * most):
            if len(chosen) > 1:
                ratio = total.unique(chosen) / within.unique(chosen)
                f_leave = (ratio - 1) * (freedom - len(chosen) + 1) / between
                if f_leave.min() < self.leave:
                    chosen.pop(f_leave.argmin())
                    continue
            unexplained = total.unexplained(chosen)
            ratio = unexplained / within.unexplained(chosen)
            f_enter = (ratio - 1) * (freedom - len(chosen)) / between
            f_enter[unexplained < _COLLINEAR * len(X)] = -np.inf
            if len(chosen) == most or (chosen and f_enter.max() < self.enter):
                break
            chosen.append(int(f_enter.argmax()))
        self.columns_ = np.sort(chosen)
        return Select(self.columns_)


class _Scatter:
    """A matrix of sums of products, of which only the rows that are asked for are computed."""

    def __init__(self, centred: Array) -> None:
        # Keeps the ratios finite where a feature separates the classes perfectly.
        self.floor = 1e-9 * len(centred)
        self.diagonal = (centred**2).sum(axis=0) + self.floor
        self.row = cache(lambda feature: centred[:, feature] @ centred)

    def _rows_and_inverse(self, chosen: list[int]) -> tuple[Array, Array]:
        rows = np.array([self.row(j) for j in chosen]).reshape(len(chosen), len(self.diagonal))
        return rows, np.linalg.inv(rows[:, chosen] + self.floor * np.eye(len(chosen)))

    def unexplained(self, chosen: list[int]) -> Array:
        """The sum of squares of every feature that the `chosen` ones leave."""
        rows, inverse = self._rows_and_inverse(chosen)
        return np.maximum(self.diagonal - (rows * (inverse @ rows)).sum(axis=0), self.floor)

    def unique(self, chosen: list[int]) -> Array:
        """The sum of squares of each chosen feature that the other chosen ones leave."""
        return 1 / np.diag(self._rows_and_inverse(chosen)[1])
