"""Support vector machines, solved on a kernel that is computed once."""

from itertools import combinations
from typing import Literal

import numpy as np

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.calibration import calibrated
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers.margins import solve_margin
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, KernelMachine, OneAgainstOne, Predictor, Softmax

_SIGNS = np.array([1.0, -1.0])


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
    def gives_probabilities(self) -> bool:
        return self.probability

    @property
    def is_random(self) -> bool:
        return self.probability

    @property
    def weighs_as_repeats(self) -> bool:
        return self.kernel == "linear" and not self.balanced

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        if self.probability:
            return calibrated(self._margins, cases, weights, rng)
        return Softmax(self._margins(cases, weights))

    def _margins(self, cases: TrainingSet, weights: Array) -> Predictor:
        margins: Predictor
        if self.kernel == "linear":
            centred = cases.centred
            support, dual, offset = _solve(centred @ centred.T, cases, self.C * weights)
            slopes = centred[support].T @ dual
            margins = Affine(slopes, offset - cases.centre @ slopes)
        else:
            gamma = 1 / cases.total_variance if self.gamma == "scale" else self.gamma
            gamma /= self.width**2
            support, dual, offset = _solve(
                np.exp(-gamma * cases.distances), cases, self.C * weights
            )
            margins = KernelMachine(cases.rows[support], np.array(gamma), dual, offset)
        return margins if cases.n_classes == 2 else OneAgainstOne(margins)


def _solve(kernel: Array, cases: TrainingSet, costs: Array) -> tuple[Array, Array, Array]:
    """Support vectors, their weights (vectors, pairs of classes) and each pair's offset.

    Margins are positive for the first class of a pair, or for the second of only two classes.
    """
    rows = [own.nonzero()[0] for own in cases.members]
    pairs = list(combinations(rows, 2))
    dual, offset = np.empty((len(cases), len(pairs))), np.empty(len(pairs))
    for at, (first, second) in enumerate(pairs):
        signs = _SIGNS.repeat((len(first), len(second)))
        dual[:, at], offset[at] = solve_margin(
            kernel, np.concatenate((first, second)), signs, costs
        )
    support, sign = np.flatnonzero(dual.any(axis=1)), -1 if cases.n_classes == 2 else 1
    return support, sign * dual[support], sign * offset
