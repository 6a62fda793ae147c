"""A validated training set, with what learners derive from it computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from mrsclass.classify.folds import deal_folds
from mrsclass.classify.solvers import compiled
from mrsclass.core.arrays import Array
from mrsclass.core.errors import InputError
from mrsclass.features.base import column_spreads
from mrsclass.features.extractor import BlockColumns
from mrsclass.predictors import Distances

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training cases in which every class occurs.

    Attributes
    ----------
    X
        Features (cases, features) or, for a learner that `uses_distances`, squared distances to
        every case of the whole training set.
    codes
        Each case's class, from 0.
    rows
        Each case's place in the whole training set.
    patients
        Each case's patient, from 0.
    blocks
        The blocks of the features, if the caller named any.
    labels
        What the caller calls each class.
    """

    X: Array
    codes: Array
    n_classes: int
    rows: Array
    patients: Array
    blocks: tuple[BlockColumns, ...] = ()
    labels: Any = None
    _derived: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, X: Array, y: Array, groups: Array, blocks: Sequence[BlockColumns] = ()) -> Self:
        """The cases `X` (cases, features), with labels `y` and patients `groups` of any type."""
        labels = np.unique(y)
        if len(labels) < 2:
            raise InputError("the training cases are all of one class; give two or more")
        X, rows = np.asarray(X, float), np.arange(len(X))
        distinct = (groups[1:] > groups[:-1]).all()
        patients = rows if distinct else np.unique(groups, return_inverse=True)[1]
        return cls(X, labels.searchsorted(y), len(labels), rows, patients, tuple(blocks), labels)

    @cached_property
    def has_gaps(self) -> bool:
        return not np.isfinite(self.centre).all()

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def members(self) -> Array:
        """One row of ones and zeros per class, (classes, cases)."""
        return (np.arange(self.n_classes)[:, None] == self.codes).astype(float)

    @property
    def targets(self) -> Array:
        """`members` as (cases, classes); of two classes, the second alone."""
        return self.members[1 if self.n_classes == 2 else 0 :].T

    @cached_property
    def centre(self) -> Array:
        return self.X.sum(axis=0) / len(self)

    @cached_property
    def centred(self) -> Array:
        return np.subtract(self.X, self.centre, order="C")

    @cached_property
    def gain(self) -> Array:
        """One over each feature's standard deviation; zero for a constant feature."""
        spread = column_spreads(self.centred, self.centre)
        return 1 / np.where(spread > 0, spread, np.inf)

    @cached_property
    def powers(self) -> Array:
        """The standardised features and then their squares, (cases, 2 × features)."""
        return _powers(self.centred, self.gain)

    @cached_property
    def measure(self) -> Distances:
        """The map from features to squared distances to these cases."""
        return Distances(self.centre, self.centred)

    @cached_property
    def distances(self) -> Array:
        """Squared distances among these cases, for a learner that `uses_distances`."""
        whole = np.array_equal(self.rows, np.arange(self.X.shape[1]))
        return self.X if whole else self.X.take(self.rows, axis=1)

    @cached_property
    def total_variance(self) -> float:
        """The sum of the features' variances, from the `distances`; one if it is zero."""
        return float(self.distances.sum() / self.distances.size / 2) or 1.0

    def once(self, derive: Callable[["TrainingSet"], Derived]) -> Derived:
        """``derive(self)``, remembered for the next call."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def balance(self, weights: Array) -> Array:
        """Scale `weights` by the inverse of each class's share of the cases."""
        return weights * (len(self) / self.n_classes / self.members.sum(axis=1))[self.codes]

    def take(self, chosen: Array) -> "TrainingSet":
        """The cases at the positions `chosen`, which may repeat."""
        arrays = {name: getattr(self, name)[chosen] for name in ("X", "codes", "rows", "patients")}
        return replace(self, **arrays)

    def draw(self, weights: Array, rng: np.random.Generator) -> Array:
        """Positions drawn with replacement by `weights`; a class that was missed gets one."""
        chosen = rng.choice(len(self), len(self), p=weights / weights.sum())
        return np.concatenate([chosen, self._of_missed_classes(chosen, rng)])

    def bootstraps(self, rng: np.random.Generator, count: int) -> Array:
        """How often each case is drawn when patients are drawn with replacement, (count, cases).

        A sample that missed a class gets one patient of it.
        """
        present, patient = np.unique(self.patients, return_inverse=True)
        size = len(present)
        drawn = rng.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
        draws = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(count, size)
        for row in np.flatnonzero((draws[:, patient] @ self.members.T).min(axis=1) == 0):
            missed = self._of_missed_classes(np.flatnonzero(draws[row, patient]), rng)
            draws[row, patient[missed]] = 1
        return draws[:, patient]

    def undersample(self, rng: np.random.Generator, size: int, among: Array) -> Array:
        """For each mask of `among` (draws, cases), one of at most `size` cases of each class."""
        order = rng.permuted(np.tile(np.arange(len(self)), (len(among), 1)), axis=1)
        draw, kept = np.arange(len(among))[:, None], np.zeros(among.shape, bool)
        codes = np.where(among[draw, order], self.codes[order], -1)
        kept[draw, order] = sum(
            (codes == k) & ((codes == k).cumsum(axis=1) <= size) for k in range(self.n_classes)
        )
        return kept

    def _of_missed_classes(self, chosen: Array, rng: np.random.Generator) -> Array:
        missed = np.bincount(self.codes[chosen], minlength=self.n_classes) == 0
        return np.array([rng.choice(np.flatnonzero(row)) for row in self.members[missed]], int)

    def splits(self, folds: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Training and held-out positions, stratified, with each patient on one side.

        A fold that would leave a class out of training is passed over.
        """
        (fold_of,) = deal_folds(self.codes, self.patients, folds, rng)
        for fold in range(folds):
            held = fold_of == fold
            if held.any() and self.members[:, ~held].any(axis=1).all():
                yield np.flatnonzero(~held), np.flatnonzero(held)


@compiled
def _powers(centred: Array, gain: Array) -> Array:
    powers = np.empty((len(centred), 2 * len(gain)))
    for case in range(len(centred)):
        for at in range(len(gain)):
            powers[case, at] = value = centred[case, at] * gain[at]
            powers[case, len(gain) + at] = value * value
    return powers
