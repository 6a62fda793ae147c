"""Each learner against an independent implementation or its defining equations."""

import numpy as np
import pytest
import sklearn
from packaging.version import Version
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import gaussian_kde, multivariate_normal
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from mrsclass.classify import class_scores, make_classifier
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.classifiers.lssvm import EvidenceFit
from mrsclass.classify.classifiers.networks import Perceptron, train_by_evidence
from mrsclass.classify.library import seed_from
from mrsclass.classify.solvers.scatter import Scatter


def sample(sizes=(50, 35, 30), features=4, seed=0, gap=1.5):
    """Correlated features, of another spread in each class."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    mixing = np.eye(features) + 0.3 * np.random.default_rng(9).normal(size=(features, features))
    X = np.random.default_rng(seed).normal(size=(len(y), features)) * (1 + 0.2 * y[:, None])
    return X @ mixing + gap * np.eye(len(sizes), features)[y], y


def scores(spec, X, y, new):
    return make_classifier(spec).fit(X, y).predict_proba(new)


def pooled_covariance(X, y):
    classes = np.unique(y)
    return sum(np.cov(X[y == k].T) * (np.sum(y == k) - 1) for k in classes) / (
        len(y) - len(classes)
    )


def bayes_rule(X, y, covariances, new):
    logs = [
        multivariate_normal(X[y == k].mean(axis=0), covariance).logpdf(new)
        + np.log(np.mean(y == k))
        for k, covariance in enumerate(covariances)
    ]
    return softmax(np.transpose(logs), axis=1)


@pytest.mark.parametrize(
    ("spec", "features", "shrinkage"),
    [
        ("lda", 4, 0),
        ("flda", 4, 0),
        ("dlda", 4, 1),
        ("lda(shrinkage=0.3)", 4, 0.3),
        ("lda(shrinkage=0.3)", 150, 0.3),
        ("qda", 4, 0),
        ("qda(shrinkage=0.3)", 4, 0.3),
        ("qda(shrinkage=0.3)", 40, 0.3),
    ],
)
def test_discriminants_are_bayes_rule_for_gaussians(spec, features, shrinkage):
    X, y = sample(features=features)
    new, pooled = sample(features=features, seed=1)[0], pooled_covariance(X, y)
    own = [np.cov(X[y == k].T) if spec.startswith("qda") else pooled for k in range(3)]
    shrunk = [(1 - shrinkage) * c + shrinkage * np.diag(np.diag(pooled)) for c in own]
    np.testing.assert_allclose(scores(spec, X, y, new), bayes_rule(X, y, shrunk, new), atol=1e-5)


def test_flda_of_rank_one_is_lda_on_fishers_first_direction():
    (X, y), new = sample(), sample(seed=1)[0]
    project = LinearDiscriminantAnalysis(n_components=1).fit(X, y).transform
    expected = scores("lda", project(X), y, project(new))
    np.testing.assert_allclose(scores("flda(rank=1)", X, y, new), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["lda", "flda", "qda"])
def test_more_features_than_cases_are_regularised(name):
    rng = np.random.default_rng(0)
    y = np.arange(430) % 3 == 0
    X = rng.normal(size=(430, 3)) @ rng.normal(size=(3, 100)) + rng.normal(size=(430, 100))
    X += y[:, None] * rng.normal(0, 0.7, 100)
    assert make_classifier(name).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.8


@pytest.mark.parametrize("sizes", [(50, 30), (50, 35, 30), (20, 25, 30, 35)])
@pytest.mark.parametrize(
    ("spec", "theirs", "tolerance"),
    [
        ("nb", GaussianNB(), 1e-6),
        ("knn", KNeighborsClassifier(), 1e-9),
        ("knn(n_neighbors=3, weights=distance)", KNeighborsClassifier(3, weights="distance"), 1e-6),
        ("pca-knn(components=2)", make_pipeline(PCA(2), KNeighborsClassifier()), 1e-9),
        ("svm(C=10, gamma=0.2)", SVC(C=10, gamma=0.2), 5e-3),
        ("svm(balanced=True)", SVC(class_weight="balanced"), 5e-3),
        ("svm(width=4)", SVC(gamma=1 / 64), 5e-3),
        ("svm(kernel=linear)", SVC(kernel="linear"), 5e-3),
        ("linear-svm(C=10)", LinearSVC(C=10), 1e-3),
        ("logistic(balanced=True)", LogisticRegression(class_weight="balanced"), 1e-3),
    ],
)
def test_agrees_with_scikit_learn(spec, theirs, tolerance, sizes):
    (X, y), new = sample(sizes), sample((20,), seed=1)[0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    np.testing.assert_allclose(
        scores(spec, X, y, new), class_scores(theirs.fit(X, y), new), atol=tolerance
    )


@pytest.mark.skipif(
    Version(sklearn.__version__) < Version("1.9"), reason="earlier releases stop at another epoch"
)
@pytest.mark.parametrize("sizes", [(50, 35), (50, 35, 30)])
def test_sgd_descends_as_scikit_learns_does(sizes):
    X, y = sample(sizes, features=12)
    X, weights = (X - X.mean(axis=0)) / X.std(axis=0), np.linspace(0.5, 1.5, len(y))
    theirs = SGDClassifier("log_loss", penalty="elasticnet", alpha=0.1, l1_ratio=0.5)
    theirs.set_params(random_state=seed_from(np.random.default_rng(0))).fit(
        X, y, sample_weight=weights
    )
    ours = make_classifier("sgd(l1_ratio=0.5)").fit(X, y, sample_weight=weights)
    margins = ours.predictor_.logits.steps[0]
    assert (theirs.coef_ == 0).any()
    np.testing.assert_allclose(margins.weights.T, theirs.coef_, atol=1e-9)
    np.testing.assert_allclose(margins.offset, theirs.intercept_, atol=1e-9)


def test_kernel_nb_multiplies_scipys_densities():
    X, y = sample()
    logs = np.tile(np.log(np.bincount(y)), (len(X), 1))
    for k in range(3):
        count = np.sum(y == k)
        factor = (4 / 3 / count) ** 0.2 * np.sqrt(1 - 1 / count)
        logs[:, k] += sum(gaussian_kde(x[y == k], factor).logpdf(x) for x in X.T)
    np.testing.assert_allclose(scores("kernel-nb", X, y, X), softmax(logs, axis=1), atol=1e-3)


def test_lssvm_solves_its_linear_system_and_infers_the_noise():
    rng = np.random.default_rng(0)
    kernel, count = rbf_kernel(rng.normal(size=(200, 2)), gamma=0.5), 200
    targets = rng.multivariate_normal(np.full(count, 3), kernel + 0.09 * np.eye(count))[:, None]
    fit = EvidenceFit.of(kernel, targets)
    system = np.block(
        [[0, np.ones(count)], [np.ones((count, 1)), kernel + np.eye(count) / fit.cost]]
    )
    solution = np.linalg.solve(system, np.vstack([[0], targets]))
    np.testing.assert_allclose(np.vstack([fit.offset, fit.weights]), solution, atol=1e-8)
    assert fit.noise_variance == pytest.approx(0.09, rel=0.25)
    assert fit.log_evidence > max(
        EvidenceFit.of(kernel**power, targets).log_evidence for power in (1 / 16, 16)
    )


@pytest.mark.parametrize(
    "spec",
    ["lssvm", "bayes-mlp", "mlp", "mlp(layers=3, activation=logistic)", "bdk", "svm", "auto"],
)
def test_learns_what_no_line_can(spec):
    X = np.random.default_rng(0).uniform(-1.7, 1.7, (450, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert make_classifier(spec).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.85


@pytest.mark.parametrize("spec", ["lssvm", "svm(probability=True)", "sgd", "auto"])
def test_is_not_confident_about_noise(spec):
    X = np.random.default_rng(0).normal(size=(400, 10))
    assert scores(spec, X[:100], np.arange(100) % 2, X[100:]).max(axis=1).mean() < 0.7


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
@pytest.mark.parametrize("outputs", [1, 3])
def test_backpropagation_gives_the_gradient(activation, outputs):
    (X, y), rng = sample((5, 5, 5)), np.random.default_rng(0)
    network = Perceptron(X, np.eye(3)[y][:, :outputs], rng.random(15), [3, 2], activation, rng)
    numeric = approx_fprime(network.vector, lambda vector: network.loss(vector, 0.3)[0])
    np.testing.assert_allclose(network.loss(network.vector, 0.3)[1], numeric, atol=1e-4)


def test_curvatures_are_those_of_the_gauss_newton_hessian():
    (X, y), rng = sample((15, 15)), np.random.default_rng(0)
    network = Perceptron(X, y[:, None] * 1.0, np.ones(30), [2], "tanh", rng)

    def output(vector):
        return network.forward(network.layers(vector))[1][:, 0]

    p = output(network.vector)
    rows = approx_fprime(network.vector, output) / np.sqrt(p * (1 - p))[:, None]
    np.testing.assert_allclose(
        network.curvatures()[-13:], np.linalg.eigvalsh(rows.T @ rows), atol=1e-4
    )


def test_the_evidence_asks_more_decay_of_noise_than_of_signal():
    def decay(gap):
        X, y = sample((50, 50), gap=gap)
        return train_by_evidence(
            Perceptron(X, y[:, None] * 1.0, np.ones(100), [3], "tanh", np.random.default_rng(0))
        )

    assert decay(0) > 2 * decay(4)


def test_hidden_units_as_a_share_of_the_features():
    fitted = make_classifier("mlp(hidden=0.1, layers=3, epochs=2)").fit(*sample(features=40))
    assert [layer.weights.shape for layer in fitted.predictor_.logits.layers] == [
        (40, 4),
        (4, 4),
        (4, 4),
        (4, 3),
    ]


def test_a_forest_keeps_the_number_of_trees_that_does_best_out_of_bag():
    forest = make_classifier("rf(tune_trees=[40, 1, 2])").fit(*sample())
    assert len(forest.predictor_.roots) == 40
    forest = make_classifier("rf(tune_trees=[40, 25])").fit(*sample(gap=40))
    assert len(forest.predictor_.roots) == 25


def test_calibration_by_patient_is_not_fooled_by_repeated_scans():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 5)
    X, y = rng.normal(size=(30, 20))[patients] + rng.normal(0, 0.05, (150, 20)), patients % 2
    strangers = rng.normal(size=(200, 20))

    def confidence(groups):
        fitted = make_classifier("svm(kernel=linear, probability=True)").fit(X, y, groups)
        return fitted.predict_proba(strangers).max(axis=1).mean()

    assert confidence(patients) < 0.75 < confidence(None)


@pytest.mark.parametrize("seed", range(5))
def test_splits_and_bootstraps_keep_patients_whole_and_every_class(seed):
    patients = np.repeat(np.arange(12), 3)
    codes = (patients >= 6).astype(int) + (patients == 11)
    cases, rng = (
        TrainingSet(np.zeros((36, 1)), codes, 3, np.arange(36), patients),
        np.random.default_rng(seed),
    )
    splits = list(cases.splits(5, rng))
    assert len(splits) == 4
    for train, held in splits:
        assert not set(patients[train]) & set(patients[held])
        assert set(codes[train]) == {0, 1, 2}
    counts = cases.bootstraps(rng, 3)[-1]
    assert not np.ptp(counts.reshape(12, 3), axis=1).any()
    assert set(codes[counts > 0]) == {0, 1, 2}


@pytest.mark.parametrize("features", [4, 150])
def test_weighted_lda_directions(features):
    X, y = sample(features=features)
    rows, weights = np.arange(len(y)), np.random.default_rng(0).exponential(size=len(y))
    scatter = Scatter(TrainingSet(X, y, 3, rows, rows), weights)
    z = (X - X.mean(axis=0)) * scatter.gain
    means = np.array([np.average(z[y == k], axis=0, weights=weights[y == k]) for k in range(3)])
    covariance = np.cov((z - means[y]).T, aweights=weights, ddof=0) * len(y) / (len(y) - 3)
    expected = np.linalg.solve(0.8 * covariance + 0.2 * np.eye(features), means.T)
    np.testing.assert_allclose(scatter.directions(0.2), expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_svm_that_needs_many_steps_is_libsvms(classes):
    rng, y = np.random.default_rng(0), np.arange(240) % classes
    X, weights = rng.normal(size=(240, 8)) + 0.4 * y[:, None], rng.uniform(0.2, 3, 240)
    ours = make_classifier("svm(kernel=linear, C=5)").fit(X, y, sample_weight=weights)
    theirs = SVC(kernel="linear", C=5, decision_function_shape="ovo").fit(X, y, weights)
    logits = ours.predictor_.logits
    margins = (logits if classes == 2 else logits.margins)(X)
    np.testing.assert_allclose(margins, theirs.decision_function(X).reshape(240, -1), atol=0.01)


@pytest.mark.parametrize(
    ("spec", "uneven", "tolerance"),
    [
        ("bag-tree(bags=3)", 0, 0),
        ("bag-rf(bags=3)", 0, 0),
        ("bag-extra-trees(bags=3)", 0, 0),
        ("bag-svm(bags=3, kernel=linear, probability=True)", 0, 5e-3),
        ("bag-xgb(bags=3, n_estimators=20)", 1, 1e-6),  # Even weights make ties for rounding.
    ],
)
def test_bags_of_weighted_cases_equal_bags_of_repeated_ones(spec, uneven, tolerance, monkeypatch):
    X, y = sample()
    bagged, weights = make_classifier(spec), 1 + uneven * np.random.default_rng(0).random(len(y))
    weighted = bagged.fit(X, y, sample_weight=weights).predict_proba(X)
    monkeypatch.setattr(type(bagged.estimator), "weighs_as_repeats", False)
    repeated = bagged.fit(X, y, sample_weight=weights).predict_proba(X)
    np.testing.assert_allclose(repeated, weighted, atol=tolerance)
