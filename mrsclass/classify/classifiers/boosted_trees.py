"""Boosted trees: SAMME with and without undersampling, and three kinds of gradient boosting."""

import numpy as np

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers.bins import edges_below_next, midway_edges
from mrsclass.classify.solvers.boosting import boost_gradients, boost_samme
from mrsclass.classify.solvers.forests import tree_seeds
from mrsclass.classify.solvers.splits import BINNED, SQUARES, UNLIMITED, TreeRule
from mrsclass.core.arrays import Array
from mrsclass.predictors import Predictor
from mrsclass.predictors.trees import single

_HISTOGRAM_LEAVES = 31
_XGBOOST_BINS = 256


class _WeighsAsRepeats(Classifier):
    balanced: bool

    @property
    def weighs_as_repeats(self) -> bool:
        return not self.balanced


@parameters
class AdaBoost(_WeighsAsRepeats):
    """SAMME over stumps, as in scikit-learn. For AdaBoost.M1 see `AdaBoostM1`."""

    gives_probabilities = False

    n_estimators: int = 200
    learning_rate: float = 1.0
    max_depth: int | None = 1
    balanced: bool = False
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        rule = TreeRule(depth=int(self.max_depth or UNLIMITED))
        seeds = tree_seeds(rng, self.n_estimators)
        seen = np.ones((len(seeds), len(cases)), bool)
        return boost_samme(cases, weights, seen, rule, seeds, self.learning_rate)


@parameters
class RusBoost(Classifier):
    """SAMME in which each tree sees every class cut down at random to the smallest's size."""

    gives_probabilities = False

    n_estimators: int = 30
    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 21
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        rule = TreeRule(leaves=int(self.max_leaf_nodes or UNLIMITED))
        seeds, smallest = tree_seeds(rng, self.n_estimators), np.bincount(cases.codes).min()
        seen = cases.undersample(rng, smallest, np.ones((len(seeds), len(cases)), bool))
        return boost_samme(cases, weights, seen, rule, seeds, self.learning_rate)


@parameters
class GradientBoosting(_WeighsAsRepeats):
    """Friedman's gradient boosting as in scikit-learn, by default over stumps."""

    n_estimators: int = 200
    learning_rate: float = 0.1
    max_depth: int | None = 1
    balanced: bool = False
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        rule = TreeRule(SQUARES, depth=int(self.max_depth or UNLIMITED))
        seeds = tree_seeds(rng, self.n_estimators * cases.targets.shape[1])
        return boost_gradients(single(cases.X), cases, weights, rule, seeds, self.learning_rate)


@parameters
class HistogramBoosting(Classifier):
    """Histogram gradient boosting as in scikit-learn, without early stopping."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = None
    max_bins: int = 255
    min_samples_leaf: int = 20
    balanced: bool = False
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        rule = TreeRule(
            SQUARES,
            BINNED,
            depth=int(self.max_depth or UNLIMITED),
            leaves=_HISTOGRAM_LEAVES,
            least_cases=int(self.min_samples_leaf),
            least_mass=1e-3,
        )
        seeds = np.zeros(self.n_estimators * cases.targets.shape[1], np.int64)
        edges = midway_edges(cases.X, weights, self.max_bins)
        return boost_gradients(edges, cases, weights, rule, seeds, self.learning_rate)


@parameters
class XgBoost(_WeighsAsRepeats):
    """Chen and Guestrin's regularised boosting, with the defaults of the XGBoost library."""

    n_estimators: int = 200
    learning_rate: float = 0.3
    max_depth: int | None = 6
    balanced: bool = False
    random_state: int | None = 0

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        depth = int(self.max_depth or UNLIMITED)
        rule = TreeRule(SQUARES, BINNED, depth=depth, least_mass=1.0, ridge=1.0)
        seeds = np.zeros(self.n_estimators * cases.targets.shape[1], np.int64)
        edges = edges_below_next(single(cases.X), weights, _XGBOOST_BINS)
        return boost_gradients(edges, cases, weights, rule, seeds, self.learning_rate)
