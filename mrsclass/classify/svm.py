"""Support vector machines, solved by LIBSVM on a kernel that is computed once."""

from itertools import combinations
from typing import Literal

import numpy as np
from sklearn.svm import SVC

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.calibration import calibrated
from mrsclass.classify.cases import Cases
from mrsclass.classify.library import quietly
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, KernelMachine, OneAgainstOne, Predictor, Softmax


def total_variance(cases: Cases) -> float:
    """The sum of the features' variances, from the distances; one if all cases are equal."""
    return float(cases.distances.mean() / 2) or 1.0


@parameters
class Svm(Classifier):
    """A soft-margin SVM, one against one for more than two classes.

    `gamma` "scale" is one over the features' total variance. With `probability`, margins are
    calibrated on five inner folds.
    """

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | Literal["scale"] = "scale"
    probability: bool = False
    balanced: bool = False
    random_state: int | None = 0

    @property
    def uses_distances(self) -> bool:
        return self.kernel == "rbf"

    @property
    def needs_scaling(self) -> bool:
        return True

    @property
    def gives_probabilities(self) -> bool:
        return self.probability

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        if self.probability:
            return calibrated(self._margins, cases, weights, rng)
        return Softmax(self._margins(cases, weights))

    def _margins(self, cases: Cases, weights: Array) -> Predictor:
        margins: Predictor
        if self.kernel == "linear":
            centred = cases.X - cases.centre
            support, dual, offset = self._solve(centred @ centred.T, cases, weights)
            slopes = centred[support].T @ dual
            margins = Affine(slopes, offset - cases.centre @ slopes)
        else:
            gamma = 1 / total_variance(cases) if self.gamma == "scale" else self.gamma
            support, dual, offset = self._solve(np.exp(-gamma * cases.distances), cases, weights)
            margins = KernelMachine(cases.rows[support], np.array(gamma), dual, offset)
        return margins if cases.n_classes == 2 else OneAgainstOne(margins)

    def _solve(self, kernel: Array, cases: Cases, weights: Array) -> tuple[Array, Array, Array]:
        solver = SVC(C=self.C, kernel="precomputed", max_iter=1_000_000)
        with quietly():
            solver.fit(kernel, cases.codes, sample_weight=weights)
        return solver.support_, pair_weights(solver), solver.intercept_


def pair_weights(solver: SVC) -> Array:
    """Unpack LIBSVM's dual coefficients into (support vectors, pairs of classes)."""
    classes = np.repeat(np.arange(len(solver.classes_)), solver.n_support_)
    return np.column_stack(
        [
            solver.dual_coef_[second - 1] * (classes == first)
            + solver.dual_coef_[first] * (classes == second)
            for first, second in combinations(range(len(solver.classes_)), 2)
        ]
    )
