"""Linear, Fisher and quadratic discriminants, regularised where cases are few."""

import numpy as np

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.classifiers.ensembles import ClosedForm
from mrsclass.classify.solvers.scatter import (
    VARIANCE_FLOOR,
    Scatter,
    Shrinkage,
    effective_count,
    linear_rule,
    moments,
    shrinkage,
    smaller_gram,
)
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, Gaussians, Predictor, Softmax


class _Discriminant(ClosedForm):
    def _basis(self, cases: TrainingSet) -> Array:
        return cases.centred

    def _logits(self, cases: TrainingSet, slopes: Array, offset: Array) -> Predictor:
        return Affine(slopes.T, offset - slopes @ cases.centre)


@parameters
class Lda(_Discriminant):
    """Linear discriminant analysis.

    `shrinkage` moves the pooled covariance towards its diagonal, from 0 to 1. "auto" is 0 with
    five or more cases per feature, and is otherwise estimated.
    """

    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def terms(self, cases: TrainingSet, weights: Array) -> tuple[Array, Array]:
        pooled = Scatter(cases, weights)
        return linear_rule(
            pooled.gain, pooled.means, pooled.priors, pooled.directions(self.shrinkage)
        )


@parameters
class DiagonalLda(_Discriminant):
    """Linear discriminant analysis with independent features."""

    balanced: bool = False

    def terms(self, cases: TrainingSet, weights: Array) -> tuple[Array, Array]:
        totals, means, variances = moments(cases, weights)
        priors, unbiased = totals / totals.sum(), len(cases) / max(len(cases) - cases.n_classes, 1)
        directions = (means / (unbiased * priors @ variances + VARIANCE_FLOOR)).T
        return linear_rule(cases.gain, means, priors, directions)


@parameters
class FisherLda(_Discriminant):
    """Linear discriminant analysis in the `rank` directions that best part the class means."""

    rank: int = 2
    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def terms(self, cases: TrainingSet, weights: Array) -> tuple[Array, Array]:
        pooled = Scatter(cases, weights)
        directions = pooled.directions(self.shrinkage)
        products = pooled.means @ directions
        # Fisher's directions are mixtures of LDA's, so the eigenproblem is classes × classes.
        deviations = (np.eye(cases.n_classes) - pooled.priors[:, None]) * np.sqrt(pooled.priors)
        values, vectors = np.linalg.eigh(deviations.T @ products @ deviations)
        kept = np.flatnonzero(values > 1e-10 * np.abs(values).max())[-self.rank :]
        mixtures = deviations @ vectors[:, kept] / np.sqrt(values[kept])
        return linear_rule(
            pooled.gain,
            pooled.means,
            pooled.priors,
            directions @ mixtures @ mixtures.T @ products,
        )


@parameters
class Qda(Classifier):
    """Quadratic discriminant analysis.

    Every class's covariance moves towards the pooled diagonal by the same `shrinkage`, so that a
    small class does not seem tight merely for having few cases.
    """

    shrinkage: Shrinkage = "auto"
    balanced: bool = False

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        pooled, features = Scatter(cases, weights), cases.X.shape[1]
        residuals, scatters, shares = pooled.residuals, [], []
        for own, prior in zip(cases.members > 0, pooled.priors, strict=True):
            unbiased = own.sum() / max(own.sum() - 1, 1) * (1 - cases.n_classes / len(cases))
            rows = residuals[own] * np.sqrt(unbiased / prior)
            scatters.append((rows, gram := smaller_gram(rows)))
            freedom = effective_count(weights[own]) - 1
            shares.append(shrinkage(self.shrinkage, gram, freedom, features))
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
