"""The scikit-learn face that all our classifiers share.

A subclass is a dataclass of parameters with one method, `_learn`, from validated cases to a
predictor. Ensembles call their members' `learn`, so nothing is validated twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.parameters import check_parameter
from mrsclass.core.arrays import Array
from mrsclass.core.errors import InputError
from mrsclass.features.base import is_plain
from mrsclass.features.extractor import BlockColumns
from mrsclass.predictors import Chain, Predictor, Vote
from mrsclass.predictors.distances import squared_distances

Class = TypeVar("Class")

# For learners that draw nothing: seeding a generator takes as long as some of them.
_UNUSED = np.random.default_rng(0)


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def parameters(cls: type[Class]) -> type[Class]:
    """Make a class's annotated attributes its keyword parameters, as scikit-learn wants them."""
    return dataclass(cls, repr=False, eq=False, kw_only=True)  # type: ignore[call-overload]


class Classifier(ClassifierMixin, BaseEstimator):
    """Base of the catalogue's classifiers.

    Attributes
    ----------
    predictor_
        The fitted model: class scores (cases, classes) that sum to one, in `classes_` order.
    """

    takes_weights: ClassVar[bool] = True
    """If not, `learn` draws cases by their weights instead."""

    takes_blocks: ClassVar[bool] = False
    """Whether it weighs the blocks of its columns, and fills gaps and scales by itself."""

    @property
    def gives_probabilities(self) -> bool:
        """Whether the scores are a model's probabilities, and not votes or margins."""
        return True

    @property
    def weighs_as_repeats(self) -> bool:
        """Whether a weight of n gives what n copies of the case give, and sooner."""
        return False

    @property
    def is_random(self) -> bool:
        """Whether learning from equally weighted cases draws random numbers."""
        return hasattr(self, "random_state")

    @property
    def uses_distances(self) -> bool:
        """Whether it learns from, and predicts on, distances to the training cases."""
        return False

    def check_parameters(self, owner: str) -> None:
        """Raise `InputError`, which calls this `owner`, for a parameter that is out of range."""
        for name in getattr(self, "__dataclass_fields__", ()):
            check_parameter(owner, name, getattr(self, name))

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        blocks: Sequence[BlockColumns] = (),
    ) -> Self:
        """Learn from `X` (cases, features).

        Parameters
        ----------
        groups : (cases,)
            Each case's patient, whom no inner split or bootstrap sample divides.
        sample_weight : (cases,)
            How much each case counts; zero leaves it out.
        blocks
            The blocks of the columns, for a classifier that `takes_blocks`.
        """
        self.check_parameters(type(self).__name__)
        X, y = self._training_arrays(X, y)
        patients = np.arange(len(X)) if groups is None else _per_case("groups", groups, y)
        if sample_weight is None:
            return self.fit_set(TrainingSet.of(X, y, patients, blocks))
        weights = _per_case("sample_weight", sample_weight, y).astype(float)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("sample_weight must be numbers of 0 or more, and not all zero")
        kept = weights > 0
        return self.fit_set(TrainingSet.of(X[kept], y[kept], patients[kept], blocks), weights[kept])

    def fit_set(self, cases: TrainingSet, weights: Array | None = None) -> Self:
        """As `fit`, on a set that several classifiers share along with what they derive from it."""
        if cases.has_gaps and not self.takes_blocks:
            raise InputError("the features hold values that are not numbers; fill the gaps first")
        self.classes_, self.n_features_in_ = cases.labels, cases.X.shape[1]
        rng = np.random.default_rng(self.random_state) if self.is_random else _UNUSED
        weights = np.ones(len(cases)) if weights is None else weights
        self.predictor_ = self.learn_from_features(cases, weights, rng)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Class scores (cases, classes); see `gives_probabilities`."""
        X = self._new_array(X)
        return self.predictor_(X)

    def predict(self, X: ArrayLike) -> Array:
        """The class with the highest score."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def learn_from_features(
        self, cases: TrainingSet, weights: Array, rng: np.random.Generator
    ) -> Predictor:
        """Like `learn`, but `cases` and the predictor's input are always features."""
        if not self.uses_distances:
            return self.learn(cases, weights, rng)
        distances = squared_distances(cases.centred, cases.centred)
        measured = replace(cases, X=distances, rows=np.arange(len(cases)))
        return Chain((cases.measure, self.learn(measured, weights, rng)))

    def learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        """Fit to `cases` with positive `weights`, leaving this object as it is."""
        weights = self._balanced(cases, weights)
        if not self.takes_weights and (weights != weights[0]).any():
            cases = cases.take(cases.draw(weights, rng))
            weights = np.ones(len(cases))
        return self._learn(cases, weights, rng)

    def learn_round(
        self, cases: TrainingSet, weights: Array, rng: np.random.Generator
    ) -> tuple[Any, Array]:
        """A member for `vote`, and the class that it names for each of `cases`."""
        member = self.learn(cases, weights, rng)
        return member, member.choose(cases.X)

    def vote(self, cases: TrainingSet, members: Sequence[Any], votes: Array) -> Predictor:
        """The weighted vote of `members` from `learn_round`."""
        return Vote(tuple(members), votes, cases.n_classes)

    def _balanced(self, cases: TrainingSet, weights: Array) -> Array:
        return cases.balance(weights) if getattr(self, "balanced", False) else weights

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        raise NotImplementedError

    def _training_arrays(self, X: Any, y: Any) -> tuple[Array, Array]:
        plain_labels = type(y) is np.ndarray and y.dtype.kind in "iuUb"
        if is_plain(X) and plain_labels and y.shape == (len(X),):
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
            return X, y
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=self._finite)
        check_classification_targets(y)
        return X, y

    def _new_array(self, X: Any) -> Array:
        unnamed = hasattr(self, "predictor_") and not hasattr(self, "feature_names_in_")
        if unnamed and is_plain(X) and X.shape[1] == self.n_features_in_:
            return X
        check_is_fitted(self, "predictor_")
        return validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=self._finite)

    @property
    def _finite(self) -> bool | str:
        return "allow-nan" if self.takes_blocks else True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.takes_blocks
        return tags


class UnweightedClassifier(Classifier):
    """A classifier that cannot weigh cases, so that its `fit` has no ``sample_weight``."""

    takes_weights = False

    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        blocks: Sequence[BlockColumns] = (),
    ) -> Self:
        """As `Classifier.fit`."""
        return super().fit(X, y, groups, blocks=blocks)


def _per_case(name: str, values: ArrayLike, y: Array) -> Array:
    array = np.asarray(values)
    if array.shape != y.shape:
        raise InputError(f"{name} has shape {array.shape}; give one for each case")
    return array
