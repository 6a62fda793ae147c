"""Quicker scoring for the samplers of smote-variants that search among candidate samples.

They fit hundreds to thousands of scikit-learn classifiers to each training set. The classes here
leave a search as it is, and score its candidates with the compiled solvers.
"""

from typing import Any

import numpy as np

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.classifiers.svm import Svm
from mrsclass.classify.library import derived_seeds
from mrsclass.classify.solvers.forests import grow_forest
from mrsclass.classify.solvers.splits import TreeRule
from mrsclass.core import Array

_TREE_STATE = 2  # The package's, in the searches that do not give their own to their trees.
_FOLDS = 5

# Stands for the package's class, which `quicker` puts behind each of ours.
_Sampler: Any = object


class Amsco(_Sampler):
    """Trees on all but one stratified fold of a candidate each predict the real cases."""

    def fitness(self, *, X_min: Array, X_maj: Array, X: Array, y: Array, n_cross_val: int) -> Any:
        sizes = len(X_min), len(X_maj)
        folds = max(2, min(n_cross_val, *sizes))
        dealt = np.arange(sum(sizes)) % folds
        fold_of = np.concatenate([np.sort(part) for part in np.split(dealt, [sizes[0]])])
        labels = np.repeat([self.min_label, self.maj_label], sizes)
        seen = fold_of != np.arange(folds)[:, None]
        named = _tree_scores(np.vstack([X_min, X_maj]), labels, seen, _TREE_STATE, X).argmax(axis=2)
        return self.determine_scores(named.ravel(), np.tile(y, folds))


class Dsrbf(_Sampler):
    """Its 50,000 neurons and networks share one generator, where a seed would make one each."""

    def __init__(self, *, random_state: int, **options: Any) -> None:
        super().__init__(random_state=np.random.RandomState(random_state), **options)


class _CrossValidating(_Sampler):
    def __init__(self, *, random_state: int, **options: Any) -> None:
        super().__init__(random_state=random_state, **options)
        self.seed = random_state

    def cross_validated(self, X: Array, y: Array) -> Array:
        """What trees name each case, when consecutive cases are held out together."""
        cases, folds = np.arange(len(y)), min(_FOLDS, len(y))
        fold_of = np.sort(cases % folds)
        scores = _tree_scores(X, y, fold_of != np.arange(folds)[:, None], self.seed, X)
        return scores[fold_of, cases].argmax(axis=1)


class GaSmote(_CrossValidating):
    """A candidate is a number of new cases for each real one."""

    def fitness(
        self, *, conf: Array, X_min: Array, ind: Array, X: Array, y: Array, **_: Any
    ) -> Any:
        added = self.samples_from_conf(X_min, ind, conf)
        labels = np.append(y, np.full(len(added), self.min_label))
        return self.calculate_score(labels, self.cross_validated(np.vstack([X, added]), labels))


class SmotePsoBat(_CrossValidating):
    """A candidate is SMOTE's neighbours and proportion. Most come up many times."""

    def sampling_algorithm(self, X: Array, y: Array) -> Any:
        self.known: dict[tuple[int, int], tuple[Array, Array]] = {}
        return super().sampling_algorithm(X, y)

    def pred_test_vectors(
        self, *, proportion: float, K: int, X: Array, y: Array, **_: Any
    ) -> tuple[Array, Array]:
        from smote_variants import SMOTE

        if (key := (K, self.det_n_to_sample(proportion))) not in self.known:
            simplices = self.ss_params | {"n_dim": min(self.ss_params["n_dim"], K)}
            smote = SMOTE(proportion, K, ss_params=simplices, random_state=self.seed)
            cases, labels = smote.sample(X, y)
            self.known[key] = self.cross_validated(cases, labels), labels
        return self.known[key]


class IpadeId(_Sampler):
    """A tree on a candidate's prototypes `GS` ranks the real cases `TR`."""

    def evaluate_ID(self, *, GS: Any, TR: Any) -> float:
        (scores,) = _tree_scores(GS.X, GS.y, np.ones((1, len(GS.y))), _TREE_STATE, TR.X)
        return _auc(scores[:, self.min_label], TR.y)


class SmotePso(_Sampler):
    """An SVM ranks the real cases, for which its margins need no calibration."""

    def evaluate(self, X_train: Array, y_train: Array, X_test: Array, y_test: Array) -> float:
        svm = Svm(gamma=1 / X_train.shape[1]).fit(X_train, y_train)
        return _auc(svm.predict_proba(X_test)[:, self.min_label], y_test)


QUICKER: dict[str, type] = {
    "AMSCO": Amsco,
    "DSRBF": Dsrbf,
    "GASMOTE": GaSmote,
    "IPADE_ID": IpadeId,
    "SMOTE_PSO": SmotePso,
    "SMOTE_PSOBAT": SmotePsoBat,
}


def quicker(method: type) -> type:
    """The package's sampler `method`, with our scoring if it searches."""
    ours = QUICKER.get(method.__name__)
    return type(method.__name__, (ours, method), {}) if ours else method


def _tree_scores(X: Array, y: Array, seen: Array, random_state: int, new: Array) -> Array:
    """(trees, `new` cases, 2) of scikit-learn's default tree on each mask `seen` of the cases."""
    rows = np.arange(len(y))
    seeds = derived_seeds(random_state, 1).repeat(len(seen))
    return grow_forest(TrainingSet(X, y, 2, rows, rows), seen, TreeRule(), seeds).scores(new)


def _auc(scores: Array, y: Array) -> float:
    """The chance that a case of class 1 outscores one of class 0."""
    ones, zeros = scores[y == 1], np.sort(scores[y == 0])
    beaten = zeros.searchsorted(ones, "left") + zeros.searchsorted(ones, "right")
    return float(beaten.sum() / np.float64(2 * len(ones) * len(zeros)))
