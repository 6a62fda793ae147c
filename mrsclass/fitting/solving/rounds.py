"""The rounds of a fit, on a stack of scans.

Between rounds, the noise and the baseline's strength are set to their likeliest values, with all
other unknowns integrated out, and the soft constraints are weighed again.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.fitting.solving.model import BROAD_WIDTHS, GAUSSIAN, LORENTZIAN, SpectralModel
from mrsclass.fitting.solving.posterior import Posterior, Products
from mrsclass.signal_model import descend, inverse, nonnegative
from mrsclass.signal_model.elimination import marginal

_STEPS = 20
# Flaws of the basis can mimic this share of the spectrum under a signal.
_FLAWS = 0.03
_EXCLUDING = 1e12
_CLEARLY, _NARROWED = 3.0, 0.2


class Solution(NamedTuple):
    """The fit of one scan.

    Attributes
    ----------
    covariance
        The Cramér–Rao bound of the regularised fit: the noise carried through to the amplitudes.
    unaided_variances
        Where a constraint sets an amplitude, noise hardly moves it, and that would claim a
        precision which the data lack. These are the data's own bounds for such signals.
    assumed_covariance
        What the priors add, by leaving the line shapes, the pulses and the baseline open.
    strength
        That of the baseline.
    cost
        Twice the negative log probability, to compare fits of one scan by.
    """

    parameters: Array
    amplitudes: Array
    covariance: Array
    unaided_variances: Array
    assumed_covariance: Array
    strength: float
    cost: float


def stacked(solutions: Sequence[Solution]) -> Any:
    """One `Solution` of which every field is an array, with the scans along its first axis."""
    return Solution._make(map(np.array, zip(*solutions, strict=True)))


def fit_spectra(model: SpectralModel, spectra: Array, widths_hz: Array) -> list[Solution]:
    """Fit roughly phased and referenced `spectra`, (scans, points), with lines about so wide."""
    scales = np.abs(spectra).max(axis=1, keepdims=True) + 1e-300
    fit = _Fit(model, spectra / scales)
    estimate = fit.start(widths_hz)
    fit.weigh_noise(estimate)
    estimate, curvature = fit.descend(estimate, settled=10)
    fit.narrow_broad_widths(estimate, curvature)
    fit.weigh_noise(estimate)
    estimate, curvature = fit.descend(estimate, settled=3)
    estimate, curvature = fit.descend(fit.without_the_unproven(estimate, curvature), settled=1)
    amplitudes, parameters = np.split(estimate.unknowns, [fit.count], axis=1)
    covariance, unaided_variances, whole = fit.uncertainty(estimate, curvature)
    columns = (
        parameters,
        np.where(fit.absent, 0, amplitudes) * scales,
        covariance * scales[:, None] ** 2,
        unaided_variances * scales**2,
        (whole - covariance) * scales[:, None] ** 2,
        fit.strength,
        fit.cost(estimate),
    )
    return [Solution(*row) for row in zip(*columns, strict=True)]


class _Fit(Posterior):
    """A posterior with its soft constraints, and the signals that are held at zero."""

    def __init__(self, model: SpectralModel, spectra: Array) -> None:
        super().__init__(model, spectra)
        self.count, self.scans = len(model.names), np.arange(len(spectra))
        self.absent = np.zeros((len(spectra), self.count), bool)
        self.ratios = np.zeros((len(spectra), 0, self.count))

    def start(self, widths_hz: Array) -> Products:
        """The best amplitudes for lines of these widths."""
        model, values = self.model, np.tile(self.model.mean, (len(widths_hz), 1))
        values[:, LORENTZIAN] = 0.5 * widths_hz - model.own_width_hz
        values[:, GAUSSIAN] = 0.5 * widths_hz**2
        signals = model.shaped(model.signals, model.shared_line_shape(values))
        gram = self.whitened(*model.baseline.products(signals, self.spectra[:, None]), self.scans)
        gram, overlaps = gram[:, :-1, :-1] + self.ridge, gram[:, :-1, -1:]
        sizes = np.sqrt(np.einsum("sii->si", gram))[:, :, None]
        upright = np.ones((len(values), 1))
        amplitudes = nonnegative(gram / sizes / sizes.mT, overlaps / sizes, upright)[0] / sizes
        return self.at(np.hstack([amplitudes[:, :, 0], values]), self.scans)

    def descend(self, estimate: Products, *, settled: float) -> tuple[Products, Array]:
        """One round: weigh the constraints, then step until the cost gains less than `settled`."""
        own = slice(self.count)
        ridge = self.ridge * (1 + _EXCLUDING * self.absent[:, None])
        gram = self.whitened(estimate.gram[:, own, own], estimate.overlaps[:, own], self.scans)
        errors = inverse(gram + ridge + self.ratios.mT @ self.ratios)
        self.ratios = self.model.constraints.weigh(estimate.unknowns[:, own], errors)
        self.precision[:, own, own] = ridge + self.ratios.mT @ self.ratios
        return descend(self, estimate, steps=_STEPS, settled=settled)

    def narrow_broad_widths(self, estimate: Products, curvature: Array) -> None:
        """Hold lipids near their usual widths, unless the data clearly want others."""
        places = np.arange(self.count, curvature.shape[1])[BROAD_WIDTHS]
        strays = estimate.unknowns[:, places, None]
        usual = (strays.mT @ marginal(curvature, places) @ strays)[:, 0] < _CLEARLY**2
        self.precision[:, places, places] *= np.where(usual, _NARROWED**-2, 1)

    def without_the_unproven(self, estimate: Products, curvature: Array) -> Products:
        """Hold at zero, from here on, each lesion metabolite that the data do not call for."""
        if not len(places := np.flatnonzero(self.model.on_evidence)):
            return estimate
        amplitudes, signals = estimate.unknowns[:, : self.count], estimate.jacobian[:, : self.count]
        whole = amplitudes[:, None].astype(signals.dtype) @ signals
        rows = np.concatenate([signals[:, places], whole, estimate.residual[:, None]], axis=1)
        rows = np.abs(self.model.baseline.whiten(rows, self.strength)).astype(float)
        signals, whole, left = rows[:, :-2], rows[:, -2:-1], rows[:, -1:] ** 2
        energies = np.vecdot(signals, signals) + 1e-30
        flaws = _FLAWS * np.vecdot(signals, whole) / energies
        # Where the fit leaves more than elsewhere, what it leaves is the measure of error.
        local = np.vecdot(signals**2, left) / (energies * left.mean(axis=2) + 1e-60)
        variances = np.einsum("sii->si", np.linalg.inv(marginal(curvature, places)))
        errors = np.sqrt(variances * np.maximum(local, 1) + flaws**2)
        self.absent[:, places] = amplitudes[:, places] < self.model.on_evidence[places] * errors
        changed = np.flatnonzero((amplitudes * self.absent).any(axis=1))
        amplitudes[self.absent] = 0
        if len(changed):
            for kept, new in zip(
                estimate, self.at(estimate.unknowns[changed], changed), strict=True
            ):
                kept[changed] = new
        return estimate

    def cost(self, estimate: Products) -> Array:
        """The `cost` of each `Solution`, with the noise and the baseline integrated out."""
        left = self.whitened(estimate.gram[:, -1:, -1:], estimate.overlaps[:, -1:], self.scans)
        stray = (estimate.unknowns - self.mean)[:, None]
        squares = (left + stray @ self.precision @ stray.mT)[:, 0, 0] * self.noise_sd**2
        values = 2 * self.spectra.shape[1]
        return values * np.log(squares) + self.model.baseline.freedom(self.strength)

    def uncertainty(self, estimate: Products, curvature: Array) -> tuple[Array, Array, Array]:
        """The `covariance` and `unaided_variances` of each `Solution`, and the whole covariance."""
        own, others = slice(self.count), slice(self.count, None)
        constraints, baseline = self.model.constraints, self.model.baseline
        amplitudes, diagonal = estimate.unknowns[:, own], np.arange(self.count)
        ratios = constraints.slackened(self.ratios, amplitudes)
        # How the parameters follow a change in each amplitude.
        following = -np.linalg.solve(curvature[:, others, others], curvature[:, others, own])
        precision = curvature[:, own, own] + curvature[:, own, others] @ following
        precision += ratios.mT @ ratios - self.ratios.mT @ self.ratios
        # Noise cannot push an amplitude below zero. This leaves one at zero a third of its
        # variance, as a clipped normal has, and fades as the amplitude clears the noise.
        errors = np.sqrt(np.linalg.inv(precision)[:, diagonal, diagonal])
        precision[:, diagonal, diagonal] += 0.7 * np.exp(-1.7 * amplitudes / errors) / errors**2
        whole = np.linalg.inv(precision)
        gain = np.concatenate([whole, whole @ following.mT], axis=2)
        # Noise is whitened twice on its way to the amplitudes: with the data and with the signals.
        covariance = baseline.discounted(
            gain @ estimate.gram[:, :-1, :-1] @ gain.mT,
            gain @ estimate.overlaps[:, :-1],
            1 - (1 - baseline.share(self.strength)) ** 2,
        )
        covariance /= self.noise_sd[:, None, None] ** 2
        return covariance, constraints.unaided_variances(ratios, whole), whole
