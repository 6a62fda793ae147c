"""What every feature step shares, and the steps that a fold needs around the others."""

from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from mrsclass.core import Array
from mrsclass.predictors.base import Chain, Predictor
from mrsclass.predictors.linear import Affine
from mrsclass.predictors.transforms import Impute, Scale, Select, Snv


class FeatureStep(TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """A scikit-learn transformer whose fitted state is one plain-array `predictor_`."""

    _supervised = False
    _takes_gaps = False

    def check_options(self) -> None:
        """Raise `InputError` for a parameter that is out of range."""

    @abstractmethod
    def _learn(self, X: Array, y: Any) -> Predictor: ...

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn from `X` (cases, features), and from the labels `y` if the step selects."""
        self.check_options()
        if self._supervised:
            cases, y = validate_data(self, X, y, dtype=float)
        else:
            cases = self._checked(X, reset=True)
        self.predictor_ = self._learn(cases, y)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The new features of `X`, (cases, new features)."""
        if not hasattr(self, "predictor_"):
            check_is_fitted(self)
        return self.predictor_(self._checked(X, reset=False))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the new features, from those of the columns that it was fitted on."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.asarray(self._names_out(names), dtype=object)

    def _names_out(self, names: Array) -> ArrayLike:
        """Affine maps make new features, which are numbered; other steps keep their names."""
        if isinstance(self.predictor_, Affine):
            return [f"{type(self).__name__.lower()}{n}" for n in range(len(self.predictor_.offset))]
        return names[self.predictor_.columns] if isinstance(self.predictor_, Select) else names

    def _checked(self, X: Any, *, reset: bool) -> Array:
        if is_plain(X) and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        finite = "allow-nan" if self._takes_gaps else True
        return validate_data(self, X, reset=reset, dtype=float, ensure_all_finite=finite)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._supervised
        tags.input_tags.allow_nan = self._takes_gaps
        return tags


@dataclass(frozen=True, eq=False)
class TransformerPredictor(Predictor):
    """A library's fitted transformer standing in for a predictor. It cannot be stored."""

    fitted: Any

    def __call__(self, X: Array) -> Array:
        return np.asarray(self.fitted.transform(X))


class Imputer(FeatureStep):
    """Fills gaps with the training median of the feature, or with 0 if it has no values."""

    _takes_gaps = True

    def _learn(self, X: Array, y: Any) -> Predictor:
        # Sorting puts NaN last, and is many times quicker than `np.nanmedian`.
        ordered, known = np.sort(X, axis=0), np.full(X.shape[1], len(X))
        if np.isnan(ordered[-1]).any():
            known -= np.isnan(X).sum(axis=0)
        columns = np.arange(X.shape[1])
        medians = (ordered[(known - 1) // 2, columns] + ordered[known // 2, columns]) / 2
        return Impute(np.where(known, medians, 0.0))


class Standardiser(FeatureStep):
    """Gives each feature a mean of 0 and a standard deviation of 1.

    With `common`, all are divided by one factor that makes their mean variance 1, so that
    spectra and component scores keep their geometry.
    """

    def __init__(self, *, common: bool = False) -> None:
        self.common = common

    def _learn(self, X: Array, y: Any) -> Predictor:
        return standard_scale(X, common=self.common)


class StandardNormalVariate(FeatureStep):
    """SNV: gives each case a mean of 0 and a standard deviation of 1 over its features."""

    def _learn(self, X: Array, y: Any) -> Predictor:
        return Snv()


class FeatureChain(FeatureStep):
    """Several steps in a row; with none, the features as they are.

    Attributes
    ----------
    steps_
        Fitted copies of `steps`.
    """

    def __init__(self, steps: Sequence[FeatureStep] = ()) -> None:
        self.steps = steps

    def _learn(self, X: Array, y: Any) -> Predictor:
        self.steps_ = [clone(step) for step in self.steps]
        for step in self.steps_:
            X = step.fit(X, y).predictor_(X)
        predictors = tuple(step.predictor_ for step in self.steps_)
        return Chain(predictors) if predictors else Select(np.arange(X.shape[1]))

    def _names_out(self, names: Array) -> ArrayLike:
        for step in self.steps_:
            names = step.get_feature_names_out(names)
        return names


def column_spreads(centred: Array, centre: Array) -> Array:
    """Each column's standard deviation; zero if it is constant but for rounding."""
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return np.where(spread > 1e-12 * np.abs(centre), spread, 0.0)


def standard_scale(X: Array, *, common: bool = False) -> Scale:
    """The map that standardises the columns of `X`. A constant column is only centred."""
    centre = X.sum(axis=0) / len(X)
    spread = column_spreads(X - centre, centre)
    if common:
        spread[:] = np.sqrt(np.square(spread).sum() / len(spread))
    return Scale(centre, np.where(spread > 0, spread, 1.0))


def is_plain(X: Any) -> bool:
    """Whether `X` can skip scikit-learn's validation, which takes longer than a small fit."""
    shaped = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return shaped and bool(np.isfinite(X).all())
