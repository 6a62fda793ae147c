"""Fitted classifiers, ours and other libraries', as predictors that need only NumPy."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mrsclass.classify.base import Classifier
from mrsclass.classify.library import EstimatorPredictor
from mrsclass.core.arrays import Array
from mrsclass.core.errors import InputError
from mrsclass.predictors import Affine, Chain, Predictor, Softmax, Trees


def freeze_classifier(fitted: Any) -> Predictor:
    """The predictor that gives `fitted`'s `class_scores`.

    Takes every catalogue classifier, and scikit-learn's trees, forests, gradient boosting,
    logistic regression, linear SVM and LDA, alone or in our ensembles.
    """
    if isinstance(fitted, Classifier):
        check_is_fitted(fitted)
        return _frozen(fitted.predictor_)
    # By exact name: a subclass may predict in a way of its own.
    kind = type(fitted)
    if kind.__module__.startswith("sklearn.") and kind.__name__ in _CONVERTERS:
        check_is_fitted(fitted)
        return _CONVERTERS[kind.__name__](fitted)
    raise _cannot_store(fitted)


def _cannot_store(fitted: Any) -> InputError:
    return InputError(
        f"this {type(fitted).__name__} cannot be stored as plain arrays; "
        "use a catalogue classifier such as 'auto'"
    )


def _frozen(value: Any) -> Any:
    if isinstance(value, EstimatorPredictor):
        return freeze_classifier(value.fitted)
    if isinstance(value, tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, Predictor) and any(value.parts()):
        return replace(value, **{f.name: _frozen(getattr(value, f.name)) for f in fields(value)})
    return value


def linear_margins(fitted: Any) -> Affine:
    """The decision function of a scikit-learn linear model."""
    return Affine(fitted.coef_.T, np.broadcast_to(fitted.intercept_, len(fitted.coef_)))


def _decision_tree(fitted: Any, outputs: Array | float = 1.0) -> Trees:
    """A scikit-learn tree, with its leaves' values multiplied by `outputs`."""
    tree = fitted.tree_
    own, leaf = np.arange(tree.node_count), tree.children_left < 0
    return Trees(
        roots=own[:1],
        feature=np.where(leaf, 0, tree.feature),
        threshold=np.where(leaf, 0, tree.threshold),
        left=np.where(leaf, own, tree.children_left),
        right=np.where(leaf, own, tree.children_right),
        values=tree.value[:, 0] * outputs,
        single_precision=True,
    )


def _forest(fitted: Any) -> Predictor:
    trees = [_decision_tree(tree) for tree in fitted.estimators_]
    return Trees.joined(trees, factor=1 / len(trees))


def _gradient_boosting(fitted: Any) -> Predictor:
    """scikit-learn's GradientBoostingClassifier."""
    if fitted.loss != "log_loss" or fitted.init is not None:
        raise _cannot_store(fitted)
    outputs = np.eye(fitted.estimators_.shape[1]) * fitted.learning_rate
    trees = [
        _decision_tree(tree, outputs[k]) for row in fitted.estimators_ for k, tree in enumerate(row)
    ]
    # It keeps its starting logits to itself, so they are what the trees lack at any one point.
    summed, point = Trees.joined(trees), np.zeros((1, fitted.n_features_in_))
    start = np.ravel(fitted.decision_function(point)) - summed(point)[0]
    return Softmax(Chain((summed, Affine(np.eye(len(start)), start))))


def _linear(fitted: Any) -> Predictor:
    return Softmax(linear_margins(fitted))


_CONVERTERS: dict[str, Callable[[Any], Predictor]] = {
    "DecisionTreeClassifier": _decision_tree,
    "ExtraTreeClassifier": _decision_tree,
    "RandomForestClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "GradientBoostingClassifier": _gradient_boosting,
    "LinearDiscriminantAnalysis": _linear,
    "LinearSVC": _linear,
    "LogisticRegression": _linear,
}
