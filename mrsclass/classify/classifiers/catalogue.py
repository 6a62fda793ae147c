"""Classifiers by name, and what a caller needs to know about any classifier."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from mrsclass.classify.base import Classifier
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.classifiers.auto import Auto
from mrsclass.classify.classifiers.boosted_trees import (
    AdaBoost,
    GradientBoosting,
    HistogramBoosting,
    RusBoost,
    XgBoost,
)
from mrsclass.classify.classifiers.discriminants import DiagonalLda, FisherLda, Lda, Qda
from mrsclass.classify.classifiers.ensembles import AdaBoostM1, Bagging
from mrsclass.classify.classifiers.kohonen import KohonenMap
from mrsclass.classify.classifiers.linear import LinearSvm, Logistic, Sgd
from mrsclass.classify.classifiers.lssvm import BayesianLsSvm
from mrsclass.classify.classifiers.naive_bayes import KernelNaiveBayes, NaiveBayes
from mrsclass.classify.classifiers.neighbours import Knn, PcaKnn
from mrsclass.classify.classifiers.networks import BayesianMlp, Mlp
from mrsclass.classify.classifiers.svm import Svm
from mrsclass.classify.classifiers.trees import ExtraTrees, Forest, Tree
from mrsclass.classify.library import as_learner, seeded
from mrsclass.core.catalogue import Catalogue, Spec, parse
from mrsclass.core.errors import InputError

CLASSIFIERS: Catalogue[Classifier] = Catalogue(
    "classifier",
    {
        "auto": Auto,
        "lda": Lda,
        "flda": FisherLda,
        "qda": Qda,
        "dlda": DiagonalLda,
        "dqda": NaiveBayes,
        "svm": Svm,
        "linear-svm": LinearSvm,
        "lssvm": BayesianLsSvm,
        "mlp": Mlp,
        "bayes-mlp": BayesianMlp,
        "bdk": KohonenMap,
        "knn": Knn,
        "pca-knn": PcaKnn,
        "nb": NaiveBayes,
        "kernel-nb": KernelNaiveBayes,
        "logistic": Logistic,
        "sgd": Sgd,
        "tree": Tree,
        "rf": Forest,
        "extra-trees": ExtraTrees,
        "gb": GradientBoosting,
        "hgb": HistogramBoosting,
        "xgb": XgBoost,
        "adaboost": AdaBoost,
        "rusboost": RusBoost,
    },
    others=("m1-<any>", "bag-<any>"),
)

_ENSEMBLES: dict[str, tuple[Any, str]] = {"m1": (AdaBoostM1, "rounds"), "bag": (Bagging, "bags")}


def make_classifier(spec: Any, *, seed: int = 0) -> Any:
    """An unfitted classifier from text such as ``"m1-svm(rounds=50, C=10)"``, or an estimator.

    An estimator is copied, with `seed` for any random state that it leaves open.
    """
    if isinstance(spec, str | Spec):
        _check(str(spec))
        return _make(parse(spec) if isinstance(spec, str) else spec, seed)
    if isinstance(spec, type) or not all(hasattr(spec, m) for m in ("get_params", "predict")):
        raise InputError(f"{spec!r} is no classifier; give a name such as 'lda', or an estimator")
    return _as_hgb(spec) or seeded(spec, seed)


@lru_cache(maxsize=1024)
def _check(text: str) -> None:
    """Once for each text, as a study makes the same classifier for every fold."""
    _make(spec := parse(text), 0).check_parameters(spec.name)


def _as_hgb(estimator: Any) -> Classifier | None:
    """``hgb`` for scikit-learn's equal, whose trees cannot be read and so cannot be stored."""
    if type(estimator).__name__ != "HistGradientBoostingClassifier":
        return None
    given, usual = estimator.get_params(), type(estimator)().get_params()
    shared = {
        k: given.pop(k) for k in ("learning_rate", "max_depth", "max_bins", "min_samples_leaf")
    }
    ours = HistogramBoosting(n_estimators=given.pop("max_iter"), **shared)
    free = {
        "random_state": given["random_state"],
        "early_stopping": given["early_stopping"] and "auto",
    }
    return ours if all(np.array_equal(v, (usual | free)[k]) for k, v in given.items()) else None


def _make(spec: Spec, seed: int) -> Classifier:
    prefix, _, member = spec.name.partition("-")
    if prefix not in _ENSEMBLES or not member:
        return CLASSIFIERS.make(spec, random_state=seed)
    if prefix in member.split("-"):
        raise InputError(f"{spec.name} has {prefix}- twice; give it once")
    ensemble, size = _ENSEMBLES[prefix]
    inner = dict(spec.parameters)
    own = {size: inner.pop(size)} if size in inner else {}
    try:
        return ensemble(_make(Spec(member, inner), seed), random_state=seed, **own)
    except InputError as error:
        if not inner:
            raise
        raise InputError(f"{error} (the size of {prefix}- is set by {size})") from error


def fit_classifier(classifier: Any, cases: TrainingSet) -> Any:
    """Fit any classifier. Another library's gets a copy of the features, and no patients."""
    if isinstance(classifier, Classifier):
        return classifier.fit_set(cases)
    classifier.fit(cases.X.copy(), cases.labels[cases.codes])
    return classifier


def warm_up(classifier: Any) -> None:
    """Import and compile what `classifier` needs, so that a fit's time is that of the fit."""
    while isinstance(classifier, AdaBoostM1 | Bagging):
        classifier = classifier.estimator
    for name, kind in CLASSIFIERS.makers.items():
        if type(classifier) is kind:
            _fit_a_toy(name)


@cache
def _fit_a_toy(name: str) -> None:
    X, y = np.vander(np.linspace(-1, 1, 8), 9), np.arange(8) % 2
    _make(Spec(f"m1-{name}", {"rounds": 2}), 0).fit(X, y)


def gives_probabilities(classifier: Any) -> bool:
    """Whether `classifier`'s scores are a model's probabilities, and not votes or margins."""
    return as_learner(classifier).gives_probabilities


def takes_blocks(classifier: Any) -> bool:
    """Whether `classifier` wants a cohort's columns as they are, unscaled and with their gaps."""
    return as_learner(classifier).takes_blocks
