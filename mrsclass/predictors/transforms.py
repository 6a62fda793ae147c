"""The feature steps that are not affine maps, or would be wasteful as one."""

from dataclasses import dataclass

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.predictors.base import Predictor


@dataclass(frozen=True, eq=False)
class Select(Predictor, kind="select"):
    """Some of the columns."""

    columns: Array

    def __post_init__(self) -> None:
        self.check_arrays(columns="outputs", integers=("columns",))

    def __call__(self, X: Array) -> Array:
        return X.take(self.columns, axis=1)


@dataclass(frozen=True, eq=False)
class Impute(Predictor, kind="impute"):
    """Each NaN replaced by its column's entry in `values`."""

    values: Array

    def __post_init__(self) -> None:
        self.check_arrays(values="inputs")

    def __call__(self, X: Array) -> Array:
        gaps = np.isnan(X)
        return np.where(gaps, self.values, X) if np.count_nonzero(gaps) else X.astype(float)


@dataclass(frozen=True, eq=False)
class Scale(Predictor, kind="scale"):
    """``(X − centre) / scale``."""

    centre: Array
    scale: Array

    def __post_init__(self) -> None:
        self.check_arrays(centre="inputs", scale="inputs")
        self.require((self.scale > 0).all(), "its scale must be positive")

    def __call__(self, X: Array) -> Array:
        return (X - self.centre) / self.scale


@dataclass(frozen=True, eq=False)
class Snv(Predictor, kind="snv"):
    """Each row less its mean, over its sample standard deviation. A flat row becomes zeros."""

    def __call__(self, X: Array) -> Array:
        mean = X.mean(axis=1, keepdims=True)
        centred = X - mean
        spread = np.sqrt((centred**2).sum(axis=1, keepdims=True) / max(X.shape[1] - 1, 1))
        return centred / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)


@dataclass(frozen=True, eq=False)
class Spread(Predictor, kind="spread"):
    """The inputs at the places where `filled` is 1, with NaN at the others."""

    filled: Array

    def __post_init__(self) -> None:
        self.check_arrays(filled="outputs", integers=("filled",))

    def __call__(self, X: Array) -> Array:
        wide = np.full((len(X), len(self.filled)), np.nan)
        wide[:, self.filled == 1] = X
        return wide
