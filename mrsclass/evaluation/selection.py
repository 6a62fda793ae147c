"""What is left of the winner's score once its having been picked is allowed for."""

from dataclasses import replace

import numpy as np

from mrsclass.core import Array
from mrsclass.evaluation.cases import Cases
from mrsclass.evaluation.metrics import Outcome, Resamples, balanced_accuracy, limits


def corrected_score(outcome: Outcome, resamples: Resamples) -> tuple[float, float, float]:
    """Bootstrap bias-corrected cross-validation: balanced accuracy and its 95% limits.

    Each resample of the patients picks its own winner, which is scored on the patients that it
    left out. Nothing is fitted again.
    """
    drawn = resamples.weights()[1:]
    left_out = (drawn == 0).astype(float)
    usable = (left_out @ outcome.members > 0).all(axis=1)
    if not usable.any():
        usable = left_out.any(axis=1)
    inside = balanced_accuracy(outcome, drawn[usable])
    outside = balanced_accuracy(outcome, left_out[usable])
    # Ties are common in small cohorts; rounding must not decide them.
    scores = outside[np.arange(len(inside)), inside.round(12).argmax(axis=1)]
    low, high = limits(scores)
    return float(scores.mean()), float(low), float(high)


def permuted(cases: Cases, random: np.random.Generator) -> Cases:
    """The cases with labels that mean nothing.

    Patients of one class exchange it with each other, and a patient with several classes has
    them shuffled among that patient's own cases.
    """
    _, first, patient = np.unique(cases.patients, return_index=True, return_inverse=True)
    label = cases.y[first]
    mixed = np.unique(patient[cases.y != label[patient]])
    pure = np.setdiff1d(np.arange(len(first)), mixed)
    label[pure] = random.permutation(label[pure])
    y = label[patient]
    for one in mixed:
        y[patient == one] = random.permutation(cases.y[patient == one])
    return replace(cases, y=y)


def best_of_first_repeat(outcome: Outcome) -> float:
    """The statistic of the permutation test, which so covers the choice among recipes."""
    return float(balanced_accuracy(outcome, (outcome.repeat == 0)[None] * 1.0).max())


def permutation_p(observed: float, null: Array) -> float:
    """The share of permutations, the observed labelling among them, that score as well."""
    return float((1 + (null >= observed - 1e-12).sum()) / (1 + len(null)))
