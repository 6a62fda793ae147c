"""Other libraries' estimators as learners."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_random_state, has_fit_parameter

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import TrainingSet
from mrsclass.core.arrays import Array
from mrsclass.predictors import Predictor
from mrsclass.predictors.linear import class_logits, softmax

_idle_states: list[np.random.RandomState] = []


@contextmanager
def quietly() -> Iterator[None]:
    """Fit on input that is already validated, with an iteration limit taken as a setting."""
    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Tiny training folds have few cases per class, which scikit-learn takes for regression.
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def derived_seeds(seed: int, count: int) -> Array:
    """The first `count` seeds that scikit-learn draws from the random state `seed`."""
    with lent_generator(seed) as state:
        return state.randint(2**31 - 1, size=count, dtype=np.int64)


def seed_from(rng: np.random.Generator) -> int:
    """A seed for an estimator that cannot take a generator."""
    return int(rng.integers(2**31))


@contextmanager
def lent_generator(seed: Any) -> Iterator[np.random.RandomState]:
    """scikit-learn's generator for `seed`. Making one takes fifty times as long as seeding it."""
    if not isinstance(seed, int):
        yield check_random_state(seed)
        return
    try:
        state = _idle_states.pop()
    except IndexError:
        state = np.random.RandomState()
    state.seed(seed)
    yield state
    _idle_states.append(state)


def class_scores(fitted: Any, X: Array) -> Array:
    """Scores (cases, classes) that sum to one, in `classes_` order, from any classifier."""
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(X), dtype=float)
    if hasattr(fitted, "decision_function"):
        return softmax(class_logits(fitted.decision_function(X).reshape(len(X), -1)))
    return (np.asarray(fitted.predict(X))[:, None] == fitted.classes_).astype(float)


@dataclass(frozen=True, eq=False)
class EstimatorPredictor(Predictor):
    """A library's fitted estimator standing in for a predictor, until it is frozen."""

    fitted: Any

    def __call__(self, X: Array) -> Array:
        return class_scores(self.fitted, X)

    def choose(self, X: Array) -> Array:
        return self.fitted.predict(X)


@parameters
class LibraryLearner(Classifier):
    """Any scikit-learn classifier as the member of an ensemble."""

    estimator: Any

    @property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return has_fit_parameter(self.estimator, "sample_weight")

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        member = seeded(self.estimator, seed_from(rng))
        options = {"sample_weight": weights} if self.takes_weights else {}
        member.fit(cases.X, cases.codes, **options)
        return EstimatorPredictor(member)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy of `estimator` in which every random state that was left open is `seed`."""
    copy = clone(estimator)
    settings = copy.get_params().items()
    return copy.set_params(
        **{k: seed for k, value in settings if k.endswith("random_state") and value is None}
    )


def as_learner(estimator: Any) -> Classifier:
    """`estimator` itself if it is one of ours."""
    return estimator if isinstance(estimator, Classifier) else LibraryLearner(estimator=estimator)
