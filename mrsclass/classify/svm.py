"""Support vector machines, solved by LIBSVM on a kernel that is computed once."""

from typing import Literal

import numpy as np
from sklearn.svm import SVC

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.calibration import calibrated
from mrsclass.classify.cases import Cases
from mrsclass.classify.freezing import pair_weights
from mrsclass.classify.library import quietly
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, KernelMachine, OneAgainstOne, Predictor, Softmax


@parameters
class Svm(Classifier):
    """A soft-margin SVM, one against one for more than two classes.

    `gamma` "scale" is one over the features' total variance, and `width` widens the kernel by
    that factor. With `probability`, margins are calibrated on five inner folds.
    """

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | Literal["scale"] = "scale"
    width: float = 1.0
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
            centred = cases.centred
            support, dual, offset = self._solve(centred @ centred.T, cases, weights)
            slopes = centred[support].T @ dual
            margins = Affine(slopes, offset - cases.centre @ slopes)
        else:
            gamma = 1 / cases.total_variance if self.gamma == "scale" else self.gamma
            gamma /= self.width**2
            support, dual, offset = self._solve(np.exp(-gamma * cases.distances), cases, weights)
            margins = KernelMachine(cases.rows[support], np.array(gamma), dual, offset)
        return margins if cases.n_classes == 2 else OneAgainstOne(margins)

    def _solve(self, kernel: Array, cases: Cases, weights: Array) -> tuple[Array, Array, Array]:
        solver = SVC(C=self.C, kernel="precomputed", max_iter=1_000_000)
        with quietly():
            solver.fit(kernel, cases.codes, sample_weight=weights)
        return solver.support_, pair_weights(solver), solver.intercept_
