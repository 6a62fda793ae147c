"""Probabilities from margins, by logistic regression on margins that were held out."""

from collections.abc import Callable

import numpy as np

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers.logistic import fit_logits
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, Chain, Predictor, Softmax


def calibrated(
    learn_margins: Callable[[TrainingSet, Array], Predictor],
    cases: TrainingSet,
    weights: Array,
    rng: np.random.Generator,
) -> Predictor:
    """Platt's scaling on five inner folds; plain margins if a class is too small for that."""
    margins = learn_margins(cases, weights)
    splits = list(cases.splits(5, rng))
    held = np.concatenate([test for _, test in splits]) if splits else np.array([], int)
    if len(np.unique(cases.codes[held])) < cases.n_classes:
        return Softmax(margins)
    unseen = np.concatenate(
        [learn_margins(cases.take(train), weights[train])(cases.X[test]) for train, test in splits]
    )
    shares = np.repeat(weights[held], unseen.shape[1])
    scale = np.sqrt(np.cov(unseen.ravel(), aweights=shares, ddof=0)) or 1.0
    fit = fit_logits(unseen / scale, cases.targets[held], weights[held])
    return Softmax(Chain((margins, Affine(fit.weights / scale, fit.offset))))
