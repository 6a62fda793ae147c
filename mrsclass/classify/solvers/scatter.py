"""The scatter of weighted cases about their class means, and how far to shrink it."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dposv

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers import vectorised
from mrsclass.core.arrays import Array

Shrinkage = float | Literal["auto"]

VARIANCE_FLOOR = 1e-9
"""The least variance within a class, as a share of the feature's whole variance."""

_LEAST_SHRINKAGE = 1e-8
_AMPLE_CASES_PER_FEATURE = 5


def smaller_gram(rows: Array) -> Array:
    """Of the two products of `rows` with its transpose, the smaller; they share eigenvalues."""
    return rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows


@vectorised
def effective_count(weights: Array) -> float:
    """How many equally weighted cases are worth as much."""
    return weights.sum() ** 2 / (weights * weights).sum()


def moments(cases: TrainingSet, weights: Array) -> tuple[Array, Array, Array]:
    """Each class's total weight, and its means and variances of the standardised features."""
    return _moments(cases.powers, cases.codes, weights)


def shrinkage(asked: Shrinkage, gram: Array, freedom: float, features: int) -> float:
    """As `asked`; else none for ample cases; else oracle approximating shrinkage (OAS)."""
    if asked != "auto":
        return max(asked, _LEAST_SHRINKAGE)
    if freedom >= _AMPLE_CASES_PER_FEATURE * features:
        return _LEAST_SHRINKAGE
    squares, trace_squared = np.vdot(gram, gram), gram.trace() ** 2
    anisotropy = (max(freedom, 0) + 1) * (squares - trace_squared / features)
    return 1.0 if anisotropy <= squares + trace_squared else (squares + trace_squared) / anisotropy


def linear_rule(gain: Array, means: Array, priors: Array, directions: Array) -> tuple[Array, Array]:
    """Slopes (classes, features) and offsets of logits along `directions` (features, classes)."""
    return _linear_rule(gain, means, priors, np.ascontiguousarray(directions.T))


class _Unweighted:
    """What stays the same from one round of boosting to the next."""

    def __init__(self, cases: TrainingSet) -> None:
        self.freedom = max(len(cases) - cases.n_classes, 1)
        gain, self.means, self.residuals = _pooled(cases.powers, cases.codes, self.freedom)
        self.gain = gain * cases.gain

    @cached_property
    def products(self) -> Array:
        return self.residuals @ self.residuals.T


class Scatter:
    """Weighted classes in units of the pooled standard deviations: z = (x − centre) × `gain`.

    `residuals` is R (cases, features) such that RᵀR is the pooled covariance.
    """

    def __init__(self, cases: TrainingSet, weights: Array) -> None:
        self._plain, self._codes = cases.once(_Unweighted), cases.codes
        self._weights = weights
        self.gain = self._plain.gain
        self.priors, self.means, self.residuals, self._roots, self._freedom = _weigh(
            self._plain.residuals, self._plain.means, self._plain.freedom, cases.codes, weights
        )

    def directions(self, asked: Shrinkage) -> Array:
        """The inverse of the shrunk covariance times the class means, (features, classes)."""
        rows, means = self.residuals, self.means.T
        if wide := len(rows) < len(means):
            gram = _among_cases(self._plain.products, self._codes, self._weights, self._roots)
        else:
            gram = rows.T @ rows
        share = shrinkage(asked, gram, self._freedom, len(means))
        if share == 1:
            return means
        gram.flat[:: len(gram) + 1] += share / (1 - share)
        if not wide:
            return dposv(gram.T, means, lower=True, overwrite_a=True)[1] / (1 - share)
        # Woodbury's identity: solve among the cases, which are fewer than the features.
        duals = dposv(gram.T, row_products(self.means, rows).T, lower=True, overwrite_a=True)[1]
        return (self.means - duals.T @ rows).T / share


@vectorised
def class_means(rows: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
    """Each class's total weight, and its weighted mean of `rows`."""
    classes = codes.max() + 1
    totals, means = np.zeros(classes), np.zeros((classes, rows.shape[1]))
    for case in range(len(rows)):
        totals[codes[case]] += weights[case]
    for case in range(len(rows)):
        share, row, mean = weights[case] / totals[codes[case]], rows[case], means[codes[case]]
        for at in range(len(row)):
            mean[at] += share * row[at]
    return totals, means


@vectorised
def _moments(powers: Array, codes: Array, weights: Array) -> tuple[Array, Array, Array]:
    totals, both = class_means(powers, codes, weights)
    features = powers.shape[1] // 2
    means, variances = np.empty((len(both), features)), np.empty((len(both), features))
    for k in range(len(both)):
        for at in range(features):
            means[k, at] = mean = both[k, at]
            variances[k, at] = abs(both[k, features + at] - mean * mean)
    return totals, means, variances


@vectorised
def _pooled(powers: Array, codes: Array, freedom: int) -> tuple[Array, Array, Array]:
    """One over the pooled standard deviations, and in those units the means and the residuals."""
    counts, means, variances = _moments(powers, codes, np.ones(len(codes)))
    gain, residuals = np.empty(means.shape[1]), np.empty((len(codes), means.shape[1]))
    for at in range(len(gain)):
        summed = 0.0
        for k in range(len(counts)):
            summed += counts[k] * variances[k, at]
        gain[at] = 1 / np.sqrt(summed / freedom + VARIANCE_FLOOR)
    for case in range(len(codes)):
        mean = means[codes[case]]
        for at in range(len(gain)):
            residuals[case, at] = (powers[case, at] - mean[at]) * gain[at]
    return gain, means * gain, residuals


@vectorised
def _linear_rule(gain: Array, means: Array, priors: Array, rows: Array) -> tuple[Array, Array]:
    slopes, offset = np.empty_like(rows), np.empty(len(rows))
    for k in range(len(rows)):
        summed = 0.0
        for at in range(len(gain)):
            slopes[k, at] = rows[k, at] * gain[at]
            summed += rows[k, at] * means[k, at]
        offset[k] = np.log(priors[k]) - 0.5 * summed
    return slopes, offset


@vectorised
def row_products(few: Array, many: Array) -> Array:
    """``few @ many.T``, which for two or three rows is quicker than BLAS."""
    products = np.empty((len(few), len(many)))
    for case in range(len(many)):
        for k in range(len(few)):
            summed = 0.0
            for at in range(few.shape[1]):
                summed += few[k, at] * many[case, at]
            products[k, case] = summed
    return products


@vectorised
def _weigh(
    plain: Array, means: Array, freedom: int, codes: Array, weights: Array
) -> tuple[Array, Array, Array, Array, float]:
    totals, shifts = class_means(plain, codes, weights)
    whole = totals.sum()
    roots, residuals = np.sqrt(weights * (len(plain) / freedom / whole)), np.empty_like(plain)
    for case in range(len(plain)):
        root, shift = roots[case], shifts[codes[case]]
        for at in range(len(shift)):
            residuals[case, at] = root * (plain[case, at] - shift[at])
    return totals / whole, means + shifts, residuals, roots, effective_count(weights) - len(totals)


@vectorised
def _among_cases(products: Array, codes: Array, weights: Array, roots: Array) -> Array:
    """RRᵀ, by correcting the unweighted products for the shifts of the class means."""
    moved = class_means(products, codes, weights)[1]
    both = class_means(np.ascontiguousarray(moved.T), codes, weights)[1]
    gram, across = np.empty_like(products), np.empty(len(moved))
    for a in range(len(codes)):
        for k in range(len(moved)):
            across[k] = moved[k, a] - both[k, codes[a]]
        root, along = roots[a], moved[codes[a]]
        for b in range(len(codes)):
            gram[a, b] = root * roots[b] * (products[a, b] - along[b] - across[np.uint32(codes[b])])
    return gram
