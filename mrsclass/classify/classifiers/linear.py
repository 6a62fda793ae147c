"""Penalised linear classifiers."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.calibration import calibrated
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.freezing import linear_margins
from mrsclass.classify.library import derived_seeds, quietly, seed_from
from mrsclass.classify.solvers.descent import descend
from mrsclass.classify.solvers.logistic import fit_logits
from mrsclass.core.arrays import Array
from mrsclass.core.errors import InputError
from mrsclass.predictors import Affine, Predictor, Softmax


def _uncentred(found: Affine, cases: TrainingSet) -> Affine:
    return Affine(found.weights, found.offset - cases.centre @ found.weights)


def _liblinear(solver: Any, cases: TrainingSet, weights: Array) -> Predictor:
    with quietly():
        solver.fit(cases.centred, cases.codes, sample_weight=weights)
    return _uncentred(linear_margins(solver), cases)


@parameters
class Logistic(Classifier):
    """Multinomial logistic regression with a ridge penalty of strength 1 / `C`."""

    C: float = 1.0
    balanced: bool = False

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        found = fit_logits(cases.centred, cases.targets, self.C * weights)
        return Softmax(_uncentred(found, cases))


@parameters
class LinearSvm(Classifier):
    """LIBLINEAR's SVM, one against the rest. `probability` calibrates on five inner folds."""

    C: float = 1.0
    penalty: str = "l2"
    loss: str = "squared_hinge"
    probability: bool = False
    balanced: bool = False
    random_state: int | None = 0

    @property
    def gives_probabilities(self) -> bool:
        return self.probability

    def check_parameters(self, owner: str) -> None:
        super().check_parameters(owner)
        if (self.penalty, self.loss) == ("l1", "hinge"):
            raise InputError(f"{owner} cannot have penalty=l1 with loss=hinge; use squared_hinge")

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        solver = LinearSVC(
            C=self.C, penalty=self.penalty, loss=self.loss, random_state=seed_from(rng)
        )
        if self.probability:
            return calibrated(partial(_liblinear, solver), cases, weights, rng)
        return Softmax(_liblinear(solver, cases, weights))


@parameters
class Sgd(Classifier):
    """Elastic-net logistic regression by stochastic gradients, calibrated on five inner folds."""

    alpha: float = 0.1
    l1_ratio: float = 0.15
    balanced: bool = False
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        seeds = _shuffling_seeds(seed_from(rng), cases.n_classes)
        return calibrated(partial(self._margins, seeds), cases, weights, rng)

    def _margins(self, seeds: list[int], cases: TrainingSet, weights: Array) -> Predictor:
        alpha, l1_ratio = float(self.alpha), float(self.l1_ratio)
        found = [
            descend(cases.centred, 2 * own - 1, weights, alpha, l1_ratio, seed)
            for own, seed in zip(cases.targets.T, seeds, strict=True)
        ]
        slopes, offset = map(np.array, zip(*found, strict=True))
        return _uncentred(Affine(slopes.T, offset), cases)


def _shuffling_seeds(seed: int, classes: int) -> list[int]:
    """Those that scikit-learn derives from a random state, one for each class against the rest."""
    own = [seed] if classes == 2 else derived_seeds(seed, classes).tolist()
    return [int(derived_seeds(one, 2)[1]) for one in own]
