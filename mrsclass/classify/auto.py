"""The default classifier."""

import numpy as np

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import Cases
from mrsclass.classify.discriminants import Lda
from mrsclass.core.arrays import Array
from mrsclass.predictors import Predictor


@parameters
class Auto(Classifier):
    """A classifier for small imbalanced cohorts that needs no tuning."""

    random_state: int | None = 0

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        return Lda(balanced=True).learn(cases, weights, rng)
