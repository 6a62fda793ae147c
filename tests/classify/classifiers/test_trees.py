"""Our trees beside scikit-learn's, on cases that neither has seen."""

import numpy as np
import pytest
import sklearn
from packaging.version import Version
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from mrsclass.classify import make_classifier
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers.forests import grow_forest
from mrsclass.classify.solvers.splits import ENTROPY, RANDOM, TreeRule


@pytest.fixture(params=[(2, 12), (3, 12), (2, 30)], ids=["two classes", "three", "screened"])
def sample(request):
    """Continuous, coarse and constant features, with whole weights from 0 to 3."""
    classes, features = request.param
    X, y = make_classification(400, features, n_informative=5, n_classes=classes, random_state=0)
    X[:, :4], X[:, 4] = X[:, :4].round(), 7
    return X[:300], y[:300], np.random.default_rng(0).integers(4, size=300).astype(float), X[300:]


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (TreeRule(), {}),
        (TreeRule(features=3), {"max_features": 3}),
        (TreeRule(ENTROPY, depth=4), {"criterion": "entropy", "max_depth": 4}),
        (TreeRule(least_cases=7), {"min_samples_leaf": 7}),
        (TreeRule(leaves=9), {"max_leaf_nodes": 9}),
        (TreeRule(thresholds=RANDOM, features=4), {"splitter": "random", "max_features": 4}),
    ],
)
def test_a_seed_gives_scikit_learns_tree(sample, rule, options):
    X, y, weights, new = sample
    theirs = DecisionTreeClassifier(random_state=5, **options).fit(X, y, weights)
    cases = TrainingSet(X, y, y.max() + 1, np.arange(300), np.arange(300))
    seeds = np.random.RandomState(5).randint(2**31 - 1, size=1, dtype=np.int64)
    ours = grow_forest(cases, weights[None], rule, seeds)
    np.testing.assert_allclose(ours.mean()(new), theirs.predict_proba(new))
    np.testing.assert_allclose(ours.scores(new)[0], theirs.predict_proba(new))
    np.testing.assert_allclose(ours.importance(X.shape[1]), theirs.feature_importances_, atol=1e-12)


def test_gb_is_scikit_learns(sample):
    X, y, weights, new = sample
    ours = make_classifier("gb(n_estimators=30)").fit(X, y, sample_weight=weights)
    theirs = GradientBoostingClassifier(n_estimators=30, max_depth=1).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("bins", [255, 16])
@pytest.mark.skipif(Version(sklearn.__version__) < Version("1.9"), reason="it binned otherwise")
def test_hgb_is_scikit_learns(sample, bins):
    X, y, weights, new = sample
    weights = weights + 1  # Equal weights make ties, which rounding decides.
    ours = make_classifier(f"hgb(n_estimators=10, max_bins={bins})").fit(X, y, None, weights)
    theirs = HistGradientBoostingClassifier(max_iter=10, max_bins=bins)
    expected = theirs.fit(X, y, weights).predict_proba(new)
    np.testing.assert_allclose(ours.predict_proba(new), expected, atol=1e-7)


@pytest.mark.parametrize("cases", [120, 300], ids=["every value a bin", "quantiles"])
def test_xgb_is_xgboosts(sample, cases):
    xgboost = pytest.importorskip("xgboost", "3.1")  # Earlier ones start from other logits.
    X, y, weights, new = sample
    # XGBoost finds its quantiles in single precision, where sums of these weights are exact.
    X, y, weights = X[:cases], y[:cases], weights[:cases] + 1 + np.arange(cases) / 512
    ours = make_classifier("xgb(n_estimators=40)").fit(X, y, sample_weight=weights)
    theirs = xgboost.XGBClassifier(n_estimators=40, n_jobs=1).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-5)
