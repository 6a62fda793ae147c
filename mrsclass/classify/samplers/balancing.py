"""Samplers that even out the classes of a training set, on imbalanced-learn's interface.

After ``fit_resample`` each has `synthetic_`, the number of cases it added, which are the last
rows of its output, and `notes_`, sentences on whatever it could not do as asked.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from imblearn import FunctionSampler
from imblearn.base import BaseSampler
from imblearn.over_sampling import SVMSMOTE
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler, TomekLinks
from imblearn.utils import check_sampling_strategy
from scipy.sparse import issparse

from mrsclass.classify.library import lent_generator
from mrsclass.classify.solvers import compiled
from mrsclass.core import Array
from mrsclass.core.catalogue import check_number
from mrsclass.features.base import is_plain

MAX_RATE = 10_000


@compiled
def _nearest(distances: Array, count: int) -> Array:
    """The columns of each row's `count` least distances, rising; of equal ones, the first."""
    found = np.zeros((len(distances), count + 1), np.int64)
    for row in range(len(distances)):
        for column in range(distances.shape[1]):
            at = min(column, count)
            while at and distances[row, found[row, at - 1]] > distances[row, column]:
                found[row, at] = found[row, at - 1]
                at -= 1
            found[row, at] = column
    return found[:, :count]


class Oversampler(FunctionSampler):
    """Adds cases to one class at a time.

    Parameters
    ----------
    rate
        Add this percentage of its size to the rarest class only. By default every smaller
        class is raised to the size of the largest.
    sampling_strategy
        As in imbalanced-learn; used where no `rate` is given.
    """

    # The settings of `FunctionSampler`, which validates and converts the arrays around `func`.
    accept_sparse = ("csr", "csc")
    validate = True
    kw_args = None

    def __init__(
        self, *, rate: float | None = None, sampling_strategy: Any = "auto", random_state: Any = 0
    ) -> None:
        self.rate = rate
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def check_options(self) -> None:
        """Raise `InputError` for a parameter that is out of range."""
        if self.rate is not None:
            check_number("the sampler", "rate", self.rate, 0, MAX_RATE)

    @abstractmethod
    def _synthesise(self, X: Array, own: Array, count: int, rng: Any) -> Array:
        """`count` new cases like the rows where `own` is true, or none, with a note."""

    def fit_resample(self, X: Any, y: Any) -> Any:
        """The cases (cases, features) and their labels, with the synthetic ones last."""
        plain = is_plain(X) and type(y) is np.ndarray and y.dtype.kind == "i"
        if plain and y.shape == X.shape[:1] and self.sampling_strategy == "auto":
            labels, sizes = np.unique(y, return_counts=True)
            if len(labels) > 1 and not hasattr(self, "feature_names_in_"):
                self.n_features_in_ = X.shape[1]
                self.sampling_strategy_ = dict(zip(labels, sizes.max() - sizes, strict=True))
                return self._resample(X, y)
        return super().fit_resample(X, y)

    def func(self, X: Any, y: Array) -> tuple[Any, Array]:
        """As `fit_resample`, on validated arrays."""
        strategy = self.sampling_strategy
        self.sampling_strategy_ = check_sampling_strategy(strategy, y, "over-sampling")
        cases, labels = self._resample(X.toarray() if issparse(X) else X, y)
        return type(X)(cases) if issparse(X) else cases, labels

    def _resample(self, X: Array, y: Array) -> tuple[Array, Array]:
        self.check_options()
        self.notes_: tuple[str, ...] = ()
        cases, labels = [X.astype(np.result_type(X.dtype, np.float32), copy=False)], [y]
        with lent_generator(self.random_state) as rng:
            for label, count in self._wanted(y).items():
                if count > 0:
                    cases.append(self._synthesise(cases[0], y == label, count, rng))
                    labels.append(np.full(len(cases[-1]), label, y.dtype))
        self.synthetic_ = sum(map(len, labels[1:]))
        return np.concatenate(cases, dtype=cases[0].dtype), np.concatenate(labels)

    def _wanted(self, y: Array) -> dict[Any, int]:
        if self.rate is None:
            return dict(self.sampling_strategy_)
        labels, sizes = np.unique(y, return_counts=True)
        if self.rate and sizes.min() == sizes.max():
            self._note("the classes were of equal size, so no case was added")
            return {}
        return dict.fromkeys(labels[sizes == sizes.min()], int(sizes.min() * self.rate / 100 + 0.5))

    def _empties_a_class(self, before: Array, after: Array) -> bool:
        emptied = min((after == label).sum() for label in np.unique(before)) < 2
        if emptied:
            self._note("cleaning would have emptied a class, so no case was removed")
        return bool(emptied)

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes_:
            self.notes_ += (sentence,)


class Copier(Oversampler):
    """Repeats cases drawn at random."""

    def _synthesise(self, X: Array, own: Array, count: int, rng: Any) -> Array:
        return X[rng.choice(np.flatnonzero(own), count)]


class Smote(Oversampler):
    """Draws points between a case and one of its `neighbours` nearest in the same class."""

    def __init__(
        self,
        *,
        rate: float | None = None,
        neighbours: int = 5,
        sampling_strategy: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(rate=rate, sampling_strategy=sampling_strategy, random_state=random_state)
        self.neighbours = neighbours

    def check_options(self) -> None:
        super().check_options()
        check_number("the sampler", "neighbours", self.neighbours, 1, whole=True)

    def _synthesise(self, X: Array, own: Array, count: int, rng: Any) -> Array:
        partners = min(self.neighbours, int(own.sum()) - 1)
        if partners == 0:
            self._note("a class had a single training case, so nothing was added to it")
            return X[:0]
        if partners < self.neighbours:
            self._note(f"a class was too small for {self.neighbours} neighbours; fewer were used")
        return self._interpolate(X, own, count, partners, rng)

    def _interpolate(self, X: Array, own: Array, count: int, partners: int, rng: Any) -> Array:
        members = np.flatnonzero(own)
        centred = X - X.sum(axis=0) / len(X)
        # Squared distances from each member, less a constant per row.
        distances = np.einsum("ij,ij->i", centred, centred) - 2 * centred[members] @ centred.T
        distances[np.arange(len(members)), members] = np.inf
        nearest = _nearest(distances, min(self.neighbours, len(X) - 1))
        weights = self._seed_weights((~own)[nearest].sum(axis=1) / nearest.shape[1])
        if not weights.any():
            self._note("a class had no borderline case, so nothing was added to it")
            return X[:0]
        shares = np.cumsum(weights / weights.sum())
        seeds = (shares / shares[-1]).searchsorted(rng.random_sample(count), "right")
        candidates = self._candidates(distances, members, partners)
        ends = candidates[seeds, rng.randint(partners, size=count)]
        # A step towards another class stops half way.
        steps = rng.random_sample(count) * np.where(own[ends], 1.0, 0.5)
        starts = X[members[seeds]]
        return starts + steps[:, None] * (X[ends] - starts)

    def _seed_weights(self, foreign: Array) -> Array:
        """How often each case is a seed, from the share of other classes among its neighbours."""
        return np.ones(len(foreign))

    def _candidates(self, distances: Array, members: Array, partners: int) -> Array:
        """The rows that each case may be joined to, nearest first."""
        return members[_nearest(distances.take(members, axis=1), partners)]


class BorderlineSmote(Smote):
    """bSMOTE: seeds are the cases with most, but not all, neighbours in other classes."""

    def _seed_weights(self, foreign: Array) -> Array:
        return ((foreign > 0.5) & (foreign < 1)).astype(float)


class BorderlineSmote2(BorderlineSmote):
    """bSMOTE that also steps towards neighbours of other classes, less than half way."""

    def _candidates(self, distances: Array, members: Array, partners: int) -> Array:
        return _nearest(distances, partners)


class Adasyn(Smote):
    """ADASYN: a case is a seed in proportion to its neighbours in other classes."""

    def _seed_weights(self, foreign: Array) -> Array:
        return foreign


class SvmSmote(Smote):
    """imbalanced-learn's SVM-SMOTE: seeds are the support vectors of the class."""

    def _interpolate(self, X: Array, own: Array, count: int, partners: int, rng: Any) -> Array:
        sampler = SVMSMOTE(
            sampling_strategy={1: int(own.sum()) + count},
            k_neighbors=partners,
            m_neighbors=min(2 * self.neighbours, len(X) - 1),
            random_state=rng,
        )
        try:
            return sampler.fit_resample(X, own.astype(int))[0][len(X) :]
        except ValueError:
            self._note(
                "a class had no support vector near its own kind, so nothing was added to it"
            )
            return X[:0]


class _Cleaned(Smote):
    """SMOTE, then the removal of cases that lie among other classes."""

    @abstractmethod
    def _cleaner(self) -> BaseSampler: ...

    def _resample(self, X: Array, y: Array) -> tuple[Array, Array]:
        real = len(X)
        X, y = super()._resample(X, y)
        cleaner = self._cleaner()
        cleaner.fit_resample(X, y)
        kept = np.sort(cleaner.sample_indices_)
        if self._empties_a_class(y, y[kept]):
            return X, y
        self.synthetic_ = int((kept >= real).sum())
        return X[kept], y[kept]


class SmoteTomek(_Cleaned):
    """SMOTE, then the removal of mutual nearest neighbours of different classes."""

    def _cleaner(self) -> BaseSampler:
        return TomekLinks(sampling_strategy="all")


class SmoteEnn(_Cleaned):
    """SMOTE, then the removal of cases with another class among their three nearest."""

    def _cleaner(self) -> BaseSampler:
        return EditedNearestNeighbours(sampling_strategy="all")


class Undersampler(RandomUnderSampler):
    """Cuts every class to the size of the smallest, at random."""

    synthetic_ = 0
    notes_ = ()
