"""Principal and independent components."""

import warnings
from typing import Any

import numpy as np

from mrsclass.core import Array, InputError
from mrsclass.core.catalogue import check_number
from mrsclass.features.base import FeatureStep, standard_scale
from mrsclass.predictors.base import Predictor
from mrsclass.predictors.linear import Affine

# A direction with less than this share of the largest variance is rounding error.
_RANK_TOLERANCE = 1e-12


class Pca(FeatureStep):
    """Principal components.

    Parameters
    ----------
    variance
        Keep the fewest components that hold this share of the variance.
    components
        Keep this many instead, or as many as the training cases span.
    standardise
        Scale each feature to unit variance first, as columns of different units need.
    """

    def __init__(
        self, *, variance: float = 0.95, components: int | None = None, standardise: bool = False
    ) -> None:
        self.variance = variance
        self.components = components
        self.standardise = standardise

    def check_options(self) -> None:
        check_number("pca", "variance", self.variance, 0.01, 1)
        if self.components is not None:
            check_number("pca", "components", self.components, 1, whole=True)
        if self.standardise not in (True, False):
            raise InputError(f"standardise of pca is {self.standardise!r}; give true or false")

    def _learn(self, X: Array, y: Any) -> Predictor:
        centre = X.sum(axis=0) / len(X)
        scale = standard_scale(X).scale if self.standardise else np.ones(X.shape[1])
        centred = (X - centre) / scale if self.standardise else X - centre
        # The smaller of the two product matrices has the same eigenvalues, at a third of the
        # cost of an SVD.
        wide = len(X) < X.shape[1]
        variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        count = self._count(variances[::-1])
        axes = vectors[:, ::-1][:, :count]
        if wide:
            axes = centred.T @ axes
            axes /= np.maximum(np.linalg.norm(axes, axis=0), np.finfo(float).tiny)
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
        weights = axes / scale[:, None]
        return Affine(weights, -centre @ weights)

    def _count(self, variances: Array) -> int:
        rank = max(1, int((variances > _RANK_TOLERANCE * variances[0]).sum()))
        total = np.cumsum(variances[:rank])
        enough = int(np.searchsorted(total, self.variance * total[-1])) + 1
        return min(self.components or enough, rank)


class Ica(FeatureStep):
    """FastICA on the leading principal `components`; each has unit variance."""

    def __init__(
        self, *, components: int = 10, standardise: bool = False, random_state: Any = 0
    ) -> None:
        self.components = components
        self.standardise = standardise
        self.random_state = random_state

    def check_options(self) -> None:
        check_number("ica", "components", self.components, 1, whole=True)
        if self.standardise not in (True, False):
            raise InputError(f"standardise of ica is {self.standardise!r}; give true or false")

    def _learn(self, X: Array, y: Any) -> Predictor:
        from sklearn.decomposition import FastICA
        from sklearn.exceptions import ConvergenceWarning

        principal = Pca(components=self.components, standardise=self.standardise).fit(X).predictor_
        assert isinstance(principal, Affine)
        scores = principal(X)
        spread = standard_scale(scores).scale
        unmixing = np.diag(1 / spread)
        if len(spread) > 1:
            ica = FastICA(whiten=False, max_iter=100, tol=1e-3, random_state=self.random_state)
            # Gaussian directions have no best rotation, and any rotation keeps all information.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                unmixing = unmixing @ ica.fit(scores / spread).components_.T
        return Affine(principal.weights @ unmixing, principal.offset @ unmixing)
