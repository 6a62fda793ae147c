"""Nearest-neighbour votes, on the features or on their principal components."""

from typing import ClassVar

import numpy as np

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import Cases
from mrsclass.core.arrays import Array
from mrsclass.predictors import Neighbours, Predictor


@parameters
class Knn(Classifier):
    """The vote of the nearest training cases, with `weights` "uniform" or by "distance"."""

    takes_weights: ClassVar[bool] = False

    n_neighbors: int = 5
    weights: str = "uniform"

    @property
    def uses_distances(self) -> bool:
        return True

    @property
    def gives_probabilities(self) -> bool:
        return False

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        count = min(int(self.n_neighbors), len(cases))
        return Neighbours(cases.rows, cases.members.T, count, self.weights == "distance")
