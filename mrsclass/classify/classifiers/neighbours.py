"""Nearest-neighbour votes, on the features or on their principal components."""

from dataclasses import replace

import numpy as np

from mrsclass.classify.base import UnweightedClassifier, parameters
from mrsclass.classify.cases import TrainingSet
from mrsclass.core.arrays import Array
from mrsclass.features.components import Pca
from mrsclass.predictors import Chain, Neighbours, Predictor


@parameters
class Knn(UnweightedClassifier):
    """The vote of the nearest training cases, with `weights` "uniform" or by "distance"."""

    uses_distances = True
    gives_probabilities = False

    n_neighbors: int = 5
    weights: str = "uniform"

    def learn_from_features(
        self, cases: TrainingSet, weights: Array, rng: np.random.Generator
    ) -> Predictor:
        """Outside an ensemble, the distances among the training cases are never needed."""
        vote = self.learn(replace(cases, rows=np.arange(len(cases))), weights, rng)
        return Chain((cases.measure, vote))

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        count = min(int(self.n_neighbors), len(cases))
        return Neighbours(cases.rows, cases.members.T, count, self.weights == "distance")


@parameters
class PcaKnn(UnweightedClassifier):
    """Nearest neighbours on principal `components`: a count, or a share of the variance."""

    gives_probabilities = False

    components: int | float = 0.95
    n_neighbors: int = 5
    weights: str = "uniform"

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        size = self.components
        pca = Pca(variance=size) if isinstance(size, float) else Pca(components=size)
        project = pca.fit(cases.X).predictor_
        knn = Knn(n_neighbors=self.n_neighbors, weights=self.weights)
        projected = replace(cases, X=project(cases.X), blocks=())
        return Chain((project, knn.learn_from_features(projected, weights, rng)))
