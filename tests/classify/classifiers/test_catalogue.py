"""One battery over every classifier."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter

from mrsclass.classify import (
    TrainingSet,
    class_scores,
    fit_classifier,
    freeze_classifier,
    make_classifier,
)
from mrsclass.classify.classifiers.catalogue import CLASSIFIERS
from mrsclass.classify.classifiers.ensembles import AdaBoostM1, Bagging
from mrsclass.core.errors import InputError
from mrsclass.predictors import KINDS

SMALL = {
    **dict.fromkeys(["rf", "extra-trees", "adaboost", "rusboost", "auto"], "n_estimators=4"),
    "gb": "n_estimators=4, learning_rate=0.5",
    "xgb": "n_estimators=4",
    "hgb": "n_estimators=3, min_samples_leaf=2, learning_rate=0.5",
    "mlp": "epochs=12",
    "bdk": "epochs=15",
}
NAMES = list(CLASSIFIERS.makers)
PLAIN = [f"{name}({SMALL.get(name, '')})" for name in NAMES]
NEED_SCALING = {"svm", "linear-svm", "lssvm", "logistic", "sgd"}
NEED_SCALING |= {"mlp", "bayes-mlp", "bdk", "knn", "pca-knn"}
WRAPPED = [
    f"{prefix}-{name}({size}=2, {SMALL.get(name, '')})"
    for prefix, size in (("m1", "rounds"), ("bag", "bags"))
    for name in NAMES
]
OPTIONS = [
    "svm(kernel=linear, probability=True)",
    "svm(probability=True, balanced=True, width=4)",
    "linear-svm(penalty=l1, probability=True)",
    "knn(weights=distance)",
    "pca-knn(components=3)",
    "mlp(layers=3, hidden=0.5, activation=logistic)",
    "mlp(activation=relu)",
    "tree(max_features=30, criterion=entropy)",
    "rf(tune_trees=[3, 6])",
    "bag-m1-svm(bags=2, rounds=2)",
]


def clouds(sizes, features=5, gap=4.0, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), features))
    return X + gap * np.eye(len(sizes), features)[y], np.array(["MEN", "GBM", "LGG"])[y]


def kinds(predictor):
    return {predictor.kind}.union(*map(kinds, predictor.parts()))


@pytest.mark.parametrize(
    "spec", [*(spec for spec in PLAIN if spec != "dqda()"), "m1-lda(rounds=3)", "bag-knn(bags=3)"]
)
def test_scikit_learns_estimator_checks(spec):
    # As in scikit-learn, a weight equals a repeated case only in a closed form.
    unequal = {"check_sample_weight_equivalence_on_dense_data": "draws, tunes or iterates"}
    exact = spec == "nb()"
    check_estimator(
        make_classifier(spec), on_skip=None, expected_failed_checks=None if exact else unequal
    )


@pytest.mark.parametrize("spec", [*PLAIN, "m1-lda(rounds=1)", "bag-knn(bags=9)"])
def test_a_class_that_weighs_more_gets_higher_scores(spec):
    X, y = clouds((40, 40), features=2, gap=0.7)
    new, classifier = clouds((200, 200), features=2, gap=0.7, seed=1)[0], make_classifier(spec)
    if spec in ("knn()", "pca-knn()", "lssvm()"):
        assert not has_fit_parameter(classifier, "sample_weight")
        return
    without = classifier.fit(X[5:], y[5:]).predict_proba(new)
    zeroed = classifier.fit(X, y, sample_weight=np.arange(80) >= 5).predict_proba(new)
    np.testing.assert_allclose(zeroed, without, atol=1e-9)
    # auto evens out the classes, and the leaves of full trees hold one class each.
    if not spec.startswith(("auto", "tree", "rf", "extra")):
        heavy, light = (
            classifier.fit(X, y, sample_weight=np.where(y == "GBM", w, 1 / w)).predict_proba(new)
            for w in (3, 1 / 3)
        )
        assert heavy[:, 0].mean() > light[:, 0].mean() + 0.02


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:sklearn")
@pytest.mark.parametrize("spec", PLAIN + WRAPPED + OPTIONS)
def test_learns_and_freezes_to_storable_predictors(spec):
    for sizes in [(30, 18), (24, 18, 14)]:
        fitted = make_classifier(spec).fit(*clouds(sizes))
        X, y = clouds(sizes, seed=1)
        frozen = freeze_classifier(fitted)
        assert np.mean(fitted.predict(X) == y) > 0.75
        assert kinds(frozen) <= set(KINDS)
        np.testing.assert_allclose(frozen(X), class_scores(fitted, X), atol=1e-12)
        np.testing.assert_allclose(frozen(X[:1]), frozen(X)[:1], atol=1e-9)
        np.testing.assert_allclose(frozen(X).sum(axis=1), 1)


def awkward_sets():
    X, y = clouds((7, 5), features=40)
    X[:, 5], X[:, 6], X[:, 7] = 0.1, X[:, 0], y == "GBM"
    yield X, y
    yield X[6:9], y[6:9]
    yield X[6:8, :1], y[6:8]
    yield np.ones((6, 3)), np.arange(6) % 3
    yield X * 1e12, y


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:sklearn")
@pytest.mark.parametrize("spec", [*PLAIN, "m1-qda(rounds=5)", "bag-lssvm(bags=5)"])
def test_wide_constant_collinear_and_tiny_sets_give_scores(spec):
    for X, y in awkward_sets():
        fitted = make_classifier(spec).fit(X, y, groups=np.arange(len(y)) // 2)
        scores = fitted.predict_proba(np.vstack([X, -1e3 * X]))
        assert scores.min() >= 0
        np.testing.assert_allclose(scores.sum(axis=1), 1)


@pytest.mark.parametrize(
    "spec", [spec for name, spec in zip(NAMES, PLAIN, strict=True) if name not in NEED_SCALING]
)
def test_those_that_need_no_scaling_ignore_units(spec):
    X, y = clouds((30, 20), gap=1.5)
    new, units = clouds((30, 20), seed=1)[0], 2.0 ** np.array([-6, 0, 3, 9, 20])
    plain = make_classifier(spec).fit(X, y).predict_proba(new)
    scaled = make_classifier(spec).fit(X * units, y).predict_proba(new * units)
    np.testing.assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize(
    "spec", ["mlp", "bdk", "rf(n_estimators=5)", "bag-lda(bags=3)", "m1-knn(rounds=4)"]
)
def test_the_seed_decides_the_result(spec):
    X, y = clouds((30, 20), gap=1.0)
    first, again, other = (
        make_classifier(spec, seed=s).fit(X, y).predict_proba(X) for s in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("spec", "keeps"),
    [
        ("svm", True),
        ("m1-knn", True),
        ("bag-pca-knn", True),
        ("kernel-nb", True),
        ("lssvm", True),
        ("svm(kernel=linear)", False),
        ("m1-lda", False),
        ("tree", False),
        ("mlp", False),
    ],
)
def test_says_whether_training_vectors_are_kept(spec, keeps):
    assert (
        freeze_classifier(make_classifier(spec).fit(*clouds((9, 9)))).keeps_training_vectors
        is keeps
    )


def test_an_ensemble_of_machines_stores_the_training_vectors_once():
    X, y = clouds((20, 20), features=2000)
    assert len(pickle.dumps(make_classifier("bag-svm(bags=20)").fit(X, y))) < 1.2 * X.nbytes


@pytest.mark.parametrize("sizes", [(30, 20), (20, 20, 20)])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(max_depth=3),
        RandomForestClassifier(5, class_weight="balanced"),
        ExtraTreesClassifier(5),
        GradientBoostingClassifier(n_estimators=5),
        HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3),
        LogisticRegression(),
        LinearSVC(),
        LinearDiscriminantAnalysis(),
        AdaBoostM1(LinearDiscriminantAnalysis(), rounds=4),
        Bagging(LogisticRegression(), bags=3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_users_estimator_freezes_to_its_own_scores(estimator, sizes):
    X, y = clouds(sizes, gap=1.5)
    fitted = fit_classifier(make_classifier(estimator), TrainingSet.of(X, y, np.arange(len(y))))
    frozen, new = freeze_classifier(fitted), np.vstack([X, clouds(sizes, seed=1)[0]])
    assert kinds(frozen) <= set(KINDS)
    np.testing.assert_allclose(frozen(new), class_scores(fitted, new), atol=1e-9)


@pytest.mark.parametrize("sizes", [(30, 20), (20, 20, 20)])
def test_xgb_equals_xgboost(sizes):
    xgboost = pytest.importorskip("xgboost", "3.1")
    X, names = clouds(sizes, gap=1.5)
    y = np.unique(names, return_inverse=True)[1]
    theirs = xgboost.XGBClassifier(n_estimators=20, n_jobs=1).fit(X, y)
    ours = make_classifier("xgb(n_estimators=20)").fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_a_users_histogram_boosting_is_stored_if_hgb_can_stand_in_for_it():
    X, y = clouds((40, 30), gap=1.5)
    usual = HistGradientBoostingClassifier(max_iter=9, max_depth=2, early_stopping=False)
    frozen = freeze_classifier(make_classifier(usual).fit(X, y))
    np.testing.assert_allclose(frozen(X), usual.fit(X, y).predict_proba(X), atol=1e-9)
    with pytest.raises(InputError, match="cannot be stored"):
        freeze_classifier(make_classifier(usual.set_params(l2_regularization=1)).fit(X, y))


def test_gaps_are_refused_even_where_scikit_learn_is_told_not_to_look():
    X, y = clouds((9, 9))
    X[2, 1] = np.nan
    with config_context(assume_finite=True), pytest.raises(InputError, match="not numbers"):
        make_classifier("rf").fit(X, y)


def test_an_estimator_without_a_plain_form_works_but_is_not_stored():
    X, y = clouds((20, 20))
    fitted = AdaBoostM1(BernoulliNB(binarize=2), rounds=3).fit(X, y)
    assert fitted.score(X, y) > 0.9
    with pytest.raises(InputError, match="BernoulliNB cannot be stored"):
        freeze_classifier(fitted)


def test_a_users_estimator_is_copied_and_seeded():
    given = make_pipeline(StandardScaler(), RandomForestClassifier())
    assert make_classifier(given, seed=7)[-1].random_state == 7
    assert given[-1].random_state is None
    assert make_classifier(RandomForestClassifier(random_state=3), seed=7).random_state == 3


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("svn", "no classifier 'svn'.*lssvm.*m1-<any>"),
        ("m1-", "no classifier"),
        ("svm(c=1)", "no parameter 'c'; use C"),
        ("svm(C=-1)", "C of svm is -1"),
        ("svm(gamma=auto)", "gamma of svm is 'auto'"),
        ("m1-lda(n_estimators=5)", "set by rounds"),
        ("m1-knn(n_neighbors=0)", "n_neighbors of m1-knn is 0"),
        ("bag-lda(bags=1e9)", "bags of bag-lda.*whole number"),
        ("bag-bag-lda", "twice"),
        ("mlp(hidden=1.5)", "share"),
        ("knn(weights=near)", "use uniform or distance"),
        ("rf(tune_trees=50)", "give a list"),
        ("linear-svm(penalty=l1, loss=hinge)", "squared_hinge"),
        (LogisticRegression, "no classifier"),
        (StandardScaler(), "no classifier"),
    ],
)
def test_mistakes_are_named_before_any_fit(spec, message):
    with pytest.raises(InputError, match=message):
        make_classifier(spec)
