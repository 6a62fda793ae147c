"""Distances to stored vectors, and the predictors that take those distances as their input.

The split lets an ensemble of hundreds of machines store its vectors, and measure them, once.
"""

from dataclasses import dataclass

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.predictors.base import Predictor

_TINY = np.finfo(float).tiny


def squared_distances(X: Array, vectors: Array) -> Array:
    """Squared Euclidean distances, (cases, vectors). Centre both first, for precision."""
    distances = X @ vectors.T
    lengths = np.vecdot(vectors, vectors)
    distances *= -2.0
    distances += (lengths if X is vectors else np.vecdot(X, X))[:, None]
    distances += lengths
    return np.maximum(distances, 0.0, out=distances)


@dataclass(frozen=True, eq=False)
class Distances(Predictor, kind="distances"):
    """Squared distances to `vectors`, which are stored with `centre` subtracted."""

    centre: Array
    vectors: Array

    def __post_init__(self) -> None:
        self.check_arrays(centre="inputs", vectors="vectors inputs")

    @property
    def keeps_training_vectors(self) -> bool:
        return True

    def __call__(self, X: Array) -> Array:
        return squared_distances(X - self.centre, self.vectors)


@dataclass(frozen=True, eq=False)
class KernelMachine(Predictor, kind="kernel-machine"):
    """Margins from a weighted sum of Gaussian kernels over some `columns` of the distances."""

    columns: Array
    gamma: Array
    weights: Array
    offset: Array

    def __post_init__(self) -> None:
        self.check_arrays(
            columns="vectors",
            gamma="",
            weights="vectors outputs",
            offset="outputs",
            integers=("columns",),
        )
        self.require(self.gamma > 0, "gamma must be positive")

    def __call__(self, X: Array) -> Array:
        return self.kernel(self.gamma * X.take(self.columns, axis=1)) @ self.weights + self.offset

    @staticmethod
    def kernel(scaled: Array) -> Array:
        """The kernel at `scaled`, gamma times the squared distances."""
        return np.exp(-scaled)


@dataclass(frozen=True, eq=False)
class MaternMachine(KernelMachine, kind="matern-machine"):
    """A kernel machine with the Matérn 3/2 kernel, whose tails are longer."""

    @staticmethod
    def kernel(scaled: Array) -> Array:
        reach = np.sqrt(scaled)
        return (1 + reach) * np.exp(-reach)


@dataclass(frozen=True, eq=False)
class Neighbours(Predictor, kind="neighbours"):
    """The mean of the class `shares` of the `count` nearest among some `columns`."""

    columns: Array
    shares: Array
    count: int
    by_distance: bool

    def __post_init__(self) -> None:
        sizes = self.check_arrays(
            columns="vectors", shares="vectors classes", integers=("columns",)
        )
        self.require(
            isinstance(self.count, int) and 1 <= self.count <= sizes["vectors"],
            "count must lie between one and the number of vectors",
        )

    def __call__(self, X: Array) -> Array:
        # Dropping the last digits makes equal distances equal, whatever the batch or machine,
        # and putting the column in their place then always prefers the same neighbour.
        distances, vectors = X.take(self.columns, axis=1), len(self.columns)
        unit = 1e-10 * distances.max(axis=1, keepdims=True) + _TINY
        keys = np.rint(distances / unit).astype(np.int64) * vectors + np.arange(vectors)
        distances, nearest = np.divmod(np.sort(keys, axis=1)[:, : self.count], vectors)
        votes = self.shares.take(nearest, axis=0)
        if not self.by_distance:
            return votes.sum(axis=1) / self.count
        weights = 1 / np.sqrt(distances + 1e-20)
        return np.einsum("ik,ikc->ic", weights / weights.sum(axis=1, keepdims=True), votes)
