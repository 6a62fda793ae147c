"""Linear, Fisher and quadratic discriminants, regularised where cases are few."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dposv

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import Cases
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, Gaussians, Predictor, Softmax

Shrinkage = float | Literal["auto"]

VARIANCE_FLOOR = 1e-9
"""The least variance within a class, as a share of the feature's whole variance."""

_LEAST_SHRINKAGE = 1e-8
_AMPLE_CASES_PER_FEATURE = 5


@dataclass(frozen=True)
class _Pooled:
    """Classes in units of their pooled standard deviations: z = (x − centre) × gain.

    ``residuals.T @ residuals`` is the pooled correlation matrix.
    """

    gain: Array
    means: Array
    residuals: Array
    priors: Array

    @classmethod
    def of(cls, cases: Cases, weights: Array) -> "_Pooled":
        shares = cases.members * weights
        totals = shares.sum(axis=1)
        means = shares @ cases.standardised / totals[:, None]
        unbiased = len(cases) / max(len(cases) - cases.n_classes, 1)
        residuals = cases.standardised - means[cases.codes]
        residuals *= np.sqrt(weights * (unbiased / totals.sum()))[:, None]
        gain = 1 / np.sqrt(np.einsum("ij,ij->j", residuals, residuals) + VARIANCE_FLOOR)
        residuals *= gain
        return cls(gain * cases.gain, means * gain, residuals, totals / totals.sum())


def _smaller_gram(rows: Array) -> Array:
    return rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows


def _effective_count(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _shrinkage(asked: Shrinkage, gram: Array, freedom: float, features: int) -> float:
    """As `asked`; else none for ample cases; else oracle approximating shrinkage (OAS)."""
    if asked != "auto":
        return max(asked, _LEAST_SHRINKAGE)
    if freedom >= _AMPLE_CASES_PER_FEATURE * features:
        return _LEAST_SHRINKAGE
    squares, trace_squared = np.vdot(gram, gram), np.trace(gram) ** 2
    anisotropy = (max(freedom, 0) + 1) * (squares - trace_squared / features)
    return 1.0 if anisotropy <= squares + trace_squared else (squares + trace_squared) / anisotropy


def solve_positive(matrix: Array, ridge: float, right: Array) -> Array:
    """Solve (matrix + ridge·I) x = right for a positive semidefinite matrix, overwriting it."""
    matrix.flat[:: len(matrix) + 1] += ridge
    return dposv(matrix.T, right, lower=True, overwrite_a=True)[1]


def _directions(pooled: _Pooled, weights: Array, asked: Shrinkage) -> Array:
    """The inverse of the shrunk pooled correlation times the class means, (features, classes)."""
    means, residuals = pooled.means.T, pooled.residuals
    if asked == 1:
        return means
    gram = _smaller_gram(residuals)
    share = _shrinkage(asked, gram, _effective_count(weights) - len(pooled.priors), len(means))
    gram *= 1 - share
    if len(gram) == len(means):
        return solve_positive(gram, share, means)
    # Woodbury's identity: solve among the cases, which are fewer than the features.
    spanned = residuals.T @ solve_positive(gram, share, residuals @ means)
    return (means - (1 - share) * spanned) / share


def _linear_rule(cases: Cases, pooled: _Pooled, directions: Array) -> Predictor:
    weights = directions * pooled.gain[:, None]
    offset = np.log(pooled.priors) - 0.5 * np.einsum("kj,jk->k", pooled.means, directions)
    return Softmax(Affine(weights, offset - cases.centre @ weights))


@parameters
class Lda(Classifier):
    """Linear discriminant analysis.

    `shrinkage` moves the pooled covariance towards its diagonal, from 0 to 1. "auto" is 0 with
    five or more cases per feature, and is otherwise estimated.
    """

    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        pooled = _Pooled.of(cases, weights)
        return _linear_rule(cases, pooled, _directions(pooled, weights, self.shrinkage))


@parameters
class DiagonalLda(Classifier):
    """Linear discriminant analysis with independent features."""

    balanced: bool = False

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        pooled = _Pooled.of(cases, weights)
        return _linear_rule(cases, pooled, pooled.means.T)


@parameters
class FisherLda(Classifier):
    """Linear discriminant analysis in the `rank` directions that best part the class means."""

    rank: int = 2
    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        pooled = _Pooled.of(cases, weights)
        directions = _directions(pooled, weights, self.shrinkage)
        products = pooled.means @ directions
        # Fisher's directions are mixtures of LDA's, so the eigenproblem is classes × classes.
        deviations = (np.eye(cases.n_classes) - pooled.priors[:, None]) * np.sqrt(pooled.priors)
        values, vectors = np.linalg.eigh(deviations.T @ products @ deviations)
        kept = np.flatnonzero(values > 1e-10 * np.abs(values).max())[-self.rank :]
        mixtures = deviations @ vectors[:, kept] / np.sqrt(values[kept])
        return _linear_rule(cases, pooled, directions @ mixtures @ mixtures.T @ products)


@parameters
class Qda(Classifier):
    """Quadratic discriminant analysis.

    Every class's covariance moves towards the pooled diagonal by the same `shrinkage`, so that a
    small class does not seem tight merely for having few cases.
    """

    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def _learn(self, cases: Cases, weights: Array, rng: np.random.Generator) -> Predictor:
        pooled, features = _Pooled.of(cases, weights), cases.X.shape[1]
        scatters, shares = [], []
        for own, prior in zip(cases.members > 0, pooled.priors, strict=True):
            unbiased = own.sum() / max(own.sum() - 1, 1) * (1 - cases.n_classes / len(cases))
            rows = pooled.residuals[own] * np.sqrt(unbiased / prior)
            scatters.append((rows, gram := _smaller_gram(rows)))
            freedom = _effective_count(weights[own]) - 1
            shares.append(_shrinkage(self.shrinkage, gram, freedom, features))
        share = float(np.mean(shares))

        axes = np.zeros((cases.n_classes, features, max(len(gram) for _, gram in scatters)))
        offset = np.log(pooled.priors)
        for k, (rows, gram) in enumerate(scatters):
            values, vectors = np.linalg.eigh(gram)
            values = np.maximum(values, 0)
            vectors = vectors * np.sqrt(values) if len(gram) == features else rows.T @ vectors
            variances = (1 - share) * values + share
            axes[k, :, : len(gram)] = vectors * np.sqrt((1 - share) / variances)
            offset[k] -= 0.5 * np.log(variances / share).sum()
        means = cases.members * weights @ cases.X / (cases.members @ weights)[:, None]
        return Softmax(Gaussians(means, pooled.gain / np.sqrt(share), axes, offset))
