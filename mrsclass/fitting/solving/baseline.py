"""The baseline, as a smooth random signal whose strength is learnt from each scan.

A baseline is signal that dies within the first milliseconds of the FID. It is modelled as
complex noise whose variance falls as t⁻⁴, the counterpart of a spline with a penalty on
curvature. Fitting it is then the same as giving less weight to the directions that it spans.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mrsclass.core import WATER_PPM, Array
from mrsclass.fitting.solving.products import products, real_rows
from mrsclass.signal_model.elimination import marginal

# Times are in cycles per ppm, so that smoothness means the same at every field.
_LAST_TIME = 3.5
_FIRST_TIME = 0.15

# An offset and the tail of the water peak cost nothing.
_FREE = 2
_STRENGTHS = np.logspace(-2, 6, 65)
# At high SNR a baseline gains by chasing flaws of the basis, so much freedom costs extra. It costs
# more beside measured macromolecules, which leave a baseline little to do.
_MUCH_FREEDOM, _MUCH_FREEDOM_IF_STIFF = 100.0, 2.0


@dataclass(frozen=True)
class Baseline:
    """Orthonormal `shapes` (shapes, points) and the relative variance of each."""

    shapes: Array
    variances: Array

    def share(self, strength: Array) -> Array:
        """The part of each shape that goes to the baseline, from 0 to 1, (scans, shapes)."""
        return 1 - 1 / (1 + strength[:, None] * self.variances)

    def freedom(self, strength: Array) -> Array:
        """What a baseline of this strength adds to twice the negative log likelihood."""
        return 2 * np.log1p(strength[:, None] * self.variances[_FREE:]).sum(axis=1)

    def whiten(self, spectra: Array, strength: Array) -> Array:
        """Weigh spectra (scans, rows, points) so that baseline plus noise is white."""
        shrink = (1 - np.sqrt(1 - self.share(strength)[:, None])).astype(np.float32)
        spectra, shapes = spectra.astype(np.complex64, copy=False), self.shapes.astype(np.complex64)
        overlaps = (spectra.reshape(-1, shapes.shape[1]) @ shapes.conj().T).reshape(
            *spectra.shape[:2], -1
        )
        projection = ((overlaps * shrink).reshape(-1, len(shapes)) @ shapes).reshape(spectra.shape)
        return np.subtract(spectra, projection, out=projection)

    def estimate(self, residual: Array, strength: Array) -> Array:
        """The likeliest baseline under what the signals leave of spectra (scans, points)."""
        return (residual @ self.shapes.conj().T * self.share(strength)) @ self.shapes

    def products(self, *spectra: Array) -> tuple[Array, Array]:
        """The real products of all rows with each other, and with each shape and i times it.

        From these follow the products under a baseline of any strength. They need double
        precision: at high SNR they dwarf the priors.
        """
        rows = real_rows(*spectra)
        return products(rows), products(rows, self._real_shapes)

    def discounted(self, gram: Array, overlaps: Array, shares: Array) -> Array:
        """The first of the `products`, less these `shares` of what lies along each shape."""
        taken = (overlaps * shares.repeat(2, axis=1)[:, None]) @ overlaps.mT
        return np.subtract(gram, taken, out=taken)

    def likeliest(self, gram: Array, overlaps: Array, *, stiff: bool) -> tuple[Array, Array]:
        """Each scan's strength of greatest marginal likelihood, and the noise SD that goes with it.

        The fit is taken as linear. `gram` and `overlaps` are the `products` of its derivatives and
        then its residual, with the prior added to `gram` as it suits a noise SD near 1.
        """
        free, count = overlaps[:, :, : 2 * _FREE], gram.shape[1] - 1
        gram, variances = gram - free @ free.mT, self.variances[_FREE:].repeat(2)
        humps = overlaps[:, :, 2 * _FREE :]
        # What is left of the residual and the baseline once the signals have had their share.
        whole = np.zeros((len(gram), *[count + 1 + len(variances)] * 2))
        own, after = slice(count + 1), slice(count + 1, None)
        whole[:, own, own], whole[:, own, after] = gram, humps
        whole[:, after, after] = np.eye(len(variances))
        rest = marginal(whole, np.arange(count, whole.shape[1]))
        sds = np.sqrt(variances)
        powers, directions = np.linalg.eigh(rest[:, 1:, 1:] * np.outer(sds, sds))
        gains = 1 + _STRENGTHS[:, None] * np.maximum(powers[:, None], 0)
        taken = _STRENGTHS * ((rest[:, :1, 1:] * sds @ directions) ** 2 / gains).sum(axis=-1)
        # About a quarter of the unknowns are set by the data, the rest by their priors.
        values = 2 * (self.shapes.shape[1] - _FREE) - count // 4
        variances = np.maximum(rest[:, 0, :1] - taken, 1e-9 * gram[:, -1, -1:] + 1e-300) / values
        freedom = np.log(gains).sum(axis=-1)
        much = _MUCH_FREEDOM_IF_STIFF if stiff else _MUCH_FREEDOM
        best = np.argmin(values * np.log(variances) + freedom + freedom**2 / much, axis=1)
        return _STRENGTHS[best], np.sqrt(variances[np.arange(len(best)), best])

    @cached_property
    def _real_shapes(self) -> Array:
        pairs = np.stack([self.shapes, 1j * self.shapes], axis=1)
        return real_rows(pairs.reshape(1, -1, pairs.shape[-1]))


def baseline_for(ppm: Array) -> Baseline:
    """The baseline model of an evenly spaced, falling axis."""
    return _baseline(round(float(ppm[0]), 2), round(float(ppm[-1]), 2), len(ppm))


@lru_cache(maxsize=32)
def _baseline(high_ppm: float, low_ppm: float, points: int) -> Baseline:
    ppm = np.linspace(high_ppm, low_ppm, points)
    free, _ = np.linalg.qr(np.stack([np.ones(points), 1 / (WATER_PPM - ppm)], axis=1))
    times = np.arange(0, _LAST_TIME, 0.125)
    sd = (_FIRST_TIME**2 + times**2) ** -1 * np.cos(np.pi / 2 * times / _LAST_TIME)
    waves = np.exp(2j * np.pi * np.outer(ppm, times)) * sd / np.sqrt(points)
    shapes, sizes, _ = np.linalg.svd(waves - free @ (free.T @ waves), full_matrices=False)
    kept = sizes > 1e-5 * sizes[0]
    variances = np.concatenate([[np.inf] * _FREE, sizes[kept] ** 2])
    return Baseline(np.concatenate([free.T, shapes.T[kept]]), variances)
