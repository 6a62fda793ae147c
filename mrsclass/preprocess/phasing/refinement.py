"""The fit of the signal model from the best candidate of the coarse search."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, WIDTHS_PPM, Dictionary
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, band_model, width_priors
from mrsclass.signal_model import Estimate, Problem, SignalModel, descend, inverse
from mrsclass.signal_model.line_shapes import voigt
from mrsclass.signal_model.solver import diagonals

_STEPS = 3
# Under metabolites lie humps that no dictionary has: this share of their energy, until this time.
_HUMPS, _HUMP_TIME = 0.003, 1.2
# Sharper lines are blurred to this, because their tips follow the shim rather than the phase.
_BLUR_PPM = 0.07


class Start(NamedTuple):
    """One candidate per scan. `width` indexes `WIDTHS_PPM`."""

    phase: Array
    shift_ppm: Array
    width: Array
    amplitudes: Array


class Refined(NamedTuple):
    """The fit of each scan, and what it takes to ask whether more should have been fitted.

    Attributes
    ----------
    amplitudes : (scans, signals)
    values : (scans, parameters)
    parts : (scans, signals, bins)
        Each signal as fitted.
    whole, residual, blur, weights : (scans, bins)
        `whole` is all that was fitted, with any unforeseen compound.
        `blur` is the part of the `weights` that broadens sharp lines.
    jacobian : (scans, unknowns, 2 × bins)
        Weighted, as pairs of reals.
    covariance : (scans, unknowns, unknowns)
    with_phase : (scans, unknowns)
        Its row for the phase.
    """

    amplitudes: Array
    values: Array
    parts: Array
    whole: Array
    residual: Array
    blur: Array
    weights: Array
    jacobian: Array
    covariance: Array
    with_phase: Array

    def phase_sd(self, noise: Array) -> Array:
        """How far noise of this SD, (bins,), could have moved the phase."""
        row = self.with_phase[:, None].astype(np.float32)
        sensitivity = (row @ self.jacobian)[:, 0].view(np.complex64) * self.weights * noise
        return np.sqrt(np.vecdot(sensitivity, sensitivity).real)

    def probed(self, probes: Array) -> tuple[Array, Array]:
        """The cost's downhill slope and curvature along further derivatives, (scans, probes, bins).

        What the fitted unknowns can imitate of a probe does not count.
        """
        flat = (probes * self.weights[:, None]).view(np.float32)
        cross = flat @ self.jacobian.mT
        slope = np.vecdot(flat, (self.residual * self.weights).view(np.float32)[:, None])
        return slope, flat @ flat.mT - cross @ self.covariance @ cross.mT


def refine(
    data: Array, dictionary: Dictionary, start: Start, *, noise: Array, variance: Array
) -> Refined:
    """Fit FIDs of unit energy, (scans, bins). Priors are weighed against `variance`."""
    model, priors = band_model(dictionary), priors_at(start, dictionary, variance)
    weights, blur = weights_at(start, dictionary, noise, variance)
    problem = problem_of(model, data, weights, *priors)
    first = Estimate.at(problem.mean, model, problem.data)
    found = descend(problem, first, steps=_STEPS, settled=0.05, damping=0, wary=False)
    return refined(problem, *found, weights, blur)


def priors_at(start: Start, dictionary: Dictionary, variance: Array) -> tuple[Array, Array]:
    """The mean and SD of the unknowns, each (scans, unknowns)."""
    count = len(dictionary.names)
    mean, sd = _priors(dictionary).take(start.width, axis=1)
    mean[:, count + PHASE], mean[:, count + SHIFT] = start.phase, -start.shift_ppm
    mean[:, :count] *= start.amplitudes
    sd[:, :count] *= np.sqrt(1e3 * variance[:, None])
    return mean, sd


def problem_of(model: SignalModel, data: Array, weights: Array, mean: Array, sd: Array) -> Problem:
    """With a weight for each point, and priors that are independent."""
    pairs = weights.real.repeat(2, axis=1)[:, None]  # Real products take a third of the time.

    def whiten(rows: Array, scans: Array) -> Array:
        return (rows.view(np.float32) * pairs.take(scans, axis=0)).view(np.complex64)

    precision = np.zeros((*sd.shape, sd.shape[1]))
    np.divide(1.0, sd * sd, diagonals(precision))
    return Problem(model, data.astype(np.complex64), whiten, mean, precision)


def refined(
    problem: Problem, fit: Estimate, curvature: Array, weights: Array, blur: Array
) -> Refined:
    """What `descend` has found."""
    count, precision = len(problem.model.signals), problem.precision
    amplitudes, values = fit.unknowns[:, :count], fit.unknowns[:, count:]
    held = fit.unknowns <= problem.model.bounds[0]
    stiffened = curvature.copy()
    diagonals(stiffened)[held] *= 1 + 1e9
    covariance = inverse(stiffened)
    jacobian = problem.whiten(fit.jacobian, np.arange(len(held))).view(np.float32)
    slope = np.vecdot(jacobian, (fit.residual * weights).view(np.float32)[:, None])
    slope = slope - np.vecdot(precision, (fit.unknowns - problem.mean)[:, None])
    parts = fit.jacobian[:, :count] * amplitudes[:, :, None].astype(np.complex64)
    # One more step, on the linearised model alone, costs little and settles the residual.
    step = np.vecdot(covariance, slope[:, None]).astype(np.complex64)
    residual = fit.residual - (step[:, None] @ fit.jacobian)[:, 0]
    whole, phase_row = problem.data - fit.residual, covariance[:, count + PHASE]
    return Refined(
        amplitudes, values, parts, whole, residual, blur, weights, jacobian, covariance, phase_row
    )


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _priors(dictionary: Dictionary) -> Array:
    """The mean and SD of the unknowns at each of `WIDTHS_PPM`; for amplitudes, their scales."""
    mean, sd = width_priors(band_model(dictionary), WIDTHS_PPM)
    return np.array([np.hstack([dictionary.scales, part]) for part in (mean, sd)])


def weights_at(
    start: Start, dictionary: Dictionary, noise: Array, variance: Array
) -> tuple[Array, Array]:
    """Weights that discount the earliest times and the latest, and their factor for the latest."""
    (early, blurs), energies = _shapes(dictionary.band), np.square(start.amplitudes)
    metabolites = energies.dot(~dictionary.among("lipid")) / (energies.sum(axis=1) + 1e-30)
    humps, blur = (metabolites / (noise + 1e-4))[:, None] * early, blurs.take(start.width, axis=0)
    return (blur / np.sqrt((1 + humps) * variance[:, None])).astype(np.complex64), blur


@lru_cache(maxsize=64)
def _shapes(band: Band) -> tuple[Array, Array]:
    """The course of the humps, and the blur at each of `WIDTHS_PPM`."""
    blurs = voigt(band.time, lorentzian=np.maximum(_BLUR_PPM - WIDTHS_PPM[:, None], 0))
    return _HUMPS * np.exp(-band.time / _HUMP_TIME), blurs
