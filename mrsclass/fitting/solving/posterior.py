"""The cost of a fit to a stack of spectra, under the current weights of noise, baseline and priors.

Linearising the model is the dearest part of a fit. So each linearisation is reduced to products
that do not depend on the weights, and serves again when those change.
"""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.fitting.solving.model import SpectralModel
from mrsclass.signal_model import Estimate

_FIRST_STRENGTH = 100.0
# Noise is relative to the tallest point. No basis is more exact than the least.
_FIRST_NOISE, _LEAST_NOISE = 0.03, 2e-4


class Products(NamedTuple):
    """An `Estimate`, with the `Baseline.products` of its derivatives and then its residual."""

    unknowns: Array
    jacobian: Array
    residual: Array
    gram: Array
    overlaps: Array

    def of(self, scans: Array) -> "Products":
        """Some of the scans."""
        return Products(*(part[scans] for part in self))


class Posterior:
    """What the solver descends. The tallest point of each of the `spectra` is 1.

    Attributes
    ----------
    strength, noise_sd : (scans,)
        Those of the baseline and the noise.
    mean, precision
        The normal prior, as in a `Problem`.
    """

    def __init__(self, model: SpectralModel, spectra: Array) -> None:
        self.model, self.spectra = model, spectra
        self.strength = np.full(len(spectra), _FIRST_STRENGTH)
        self.noise_sd = np.full(len(spectra), _FIRST_NOISE)
        self.mean = np.append(np.zeros(len(model.names)), model.mean)
        # No signal is many times taller than the spectrum. This keeps twins solvable.
        self.ridge = np.diag(np.maximum(model.heights, 1e-3 * model.heights.max()) / 3) ** 2
        diagonal = np.append(self.ridge.diagonal(), model.sd**-2)
        self.precision = np.tile(np.diag(diagonal), (len(spectra), 1, 1))

    def at(self, unknowns: Array, scans: Array) -> Products:
        """The model of `scans`, linearised at these unknowns."""
        parts = []
        for some in self.model.chunks(len(scans)):
            estimate = Estimate.at(unknowns[some], self.model, self.spectra[scans[some]])
            rows = estimate.jacobian, estimate.residual[:, None]
            parts.append((*estimate, *self.model.baseline.products(*rows)))
        return Products(
            *(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True)))
        )

    def whitened(self, gram: Array, overlaps: Array, scans: Array) -> Array:
        """The products of rows that are weighed so that baseline plus noise has unit variance."""
        baseline = self.model.baseline
        gram = baseline.discounted(gram, overlaps, baseline.share(self.strength[scans]))
        gram *= self.noise_sd[scans, None, None] ** -2
        return gram

    def quadratic(self, estimate: Products, scans: Array) -> tuple[Array, Array, Array]:
        """As `Problem.quadratic`."""
        gram = self.whitened(estimate.gram, estimate.overlaps, scans)
        gram = self._with_prior(gram, estimate, scans)
        return gram[:, -1, -1], gram[:, -1, :-1], gram[:, :-1, :-1]

    def weigh_noise(self, estimate: Products) -> None:
        """Set the noise and the baseline's strength from the model linearised here."""
        weight, scans = 1 / self.noise_sd[:, None, None], np.arange(len(self.spectra))
        self.strength, noise = self.model.baseline.likeliest(
            self._with_prior(estimate.gram * weight**2, estimate, scans),
            estimate.overlaps * weight,
            stiff=self.model.measured_macromolecules,
        )
        self.noise_sd = np.maximum(self.noise_sd * noise, _LEAST_NOISE)

    def _with_prior(self, gram: Array, estimate: Products, scans: Array) -> Array:
        precision, stray = self.precision[scans], estimate.unknowns - self.mean
        pull = (precision @ stray[:, :, None])[:, :, 0]
        gram[:, :-1, :-1] += precision
        gram[:, -1, :-1] -= pull
        gram[:, :-1, -1] -= pull
        gram[:, -1, -1] += np.vecdot(stray, pull)
        return gram
