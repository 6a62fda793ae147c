"""A second match, for a scan that the signals of brain and tumour do not explain.

It allows for an abscess, and for a drug or a compound that is in no dictionary. Such a compound
is upright, and shaped much as the tissue's singlets are. Costs are twice a negative log posterior.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import (
    DICTIONARIES_KEPT,
    VOIGT_SHARE,
    Dictionary,
    dictionary_of,
)
from mrsclass.preprocess.phasing.match import (
    SHIFT_SD_PPM,
    Matched,
    faded,
    matches_of,
    rival_of,
    scores_of,
    variance_with,
)
from mrsclass.preprocess.phasing.multiplets import KINDS, OWN_SHAPE, REACH_PPM, multiplet_model
from mrsclass.preprocess.phasing.refinement import (
    Refined,
    Start,
    priors_at,
    problem_of,
    refined,
    weights_at,
)
from mrsclass.preprocess.phasing.search import search
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, SHIFT, WIDTHS
from mrsclass.signal_model import Estimate, descend
from mrsclass.signal_model.line_shapes import voigt

# The prior odds against each of `KINDS`, with the chance gain of its place and form, as a cost.
PRICES = np.array([15.0, 20.0, 32.0, 32.0, 47.0])
# No tissue is quite the dictionary's, so any further signal gains this much, and twice its due.
_ANYWAY = 40.0
# The search must leave at most this share of what the first one left, and of the whole.
_PROMISING, _MOST_LEFT = 0.7, 0.14
# A start is fitted unless it leaves this many times as much as the best. A fit leaves a third.
_HOPELESS, _LEFT_BY_FIT = 4.0, 1 / 3
# Peaks that are far off pass for other tissue and a compound. That reading must be this much worse.
_FAR_PPM, _FAR_LEAVES = np.array([[-0.6], [0.6]]), 1.2
# The width that a search finds may be that of lipid, so the singlets start from at most this one.
_WIDEST = (VOIGT_SHARE * 0.06) ** np.array([1, 2])


class SecondMatch(NamedTuple):
    """The match of one scan, whose figures leave out its compound.

    Attributes
    ----------
    compound
        Its FID as it was recorded, while the band lasts.
    price
        The prior odds against a compound of its kind and shape, as a cost.
    ppm, kind
        Where it is tallest, and which of `KINDS` it is.
    """

    matched: Matched
    compound: Array
    price: float
    ppm: float
    kind: str


def second_match(fid: Fid, first: Matched, row: int) -> SecondMatch | None:
    """Of the scan in this `row` of the `first` match; None unless it is worth its price."""
    dictionary, tissue = dictionary_of(fid, rare=True), dictionary_of(fid, full=True)
    band, scale, noise = dictionary.band, first.scales[[row]], first.noise[[row]]
    spectrum, to_beat = band.spectrum(fid.data) / scale, first.fit.residual[row]
    views, near_ppm = _views(ifft(spectrum, norm="ortho"), to_beat, band)
    candidates = search(views, dictionary)
    lefts = np.vecdot(views, views).real - candidates.explained.max(axis=1)
    misfits = variance_with(lefts, noise, band) - noise
    most = variance_with(_MOST_LEFT + 2 * len(band.time) * noise, noise, band) - noise
    if misfits.min() > min(_PROMISING * (first.variance[row] - noise), most):
        return None
    seen = misfits.argsort()[: np.sum(misfits < _HOPELESS * misfits.min())]
    start = candidates.start(
        seen, scores_of(candidates, dictionary, noise + misfits).argmax(1)[seen]
    )
    # The multiplet's model does not fade towards the water, so nor may the data that it is to fit.
    data = faded(fft(views[seen], norm="ortho"), start, band) + views[0] - views[seen]
    fits = _Fits(dictionary, start, noise, noise + _LEFT_BY_FIT * misfits.min())

    # A few steps with every kind of compound choose the start. From there each is fitted alone.
    model = fits.model
    costs = fits.descend(data, *fits.begun(data, near_ppm[seen]), steps=3)
    if (
        fits.cost_of(to_beat) < costs.min() + 2 * PRICES.min() + _ANYWAY
        or fits.variance - noise > most / 7
    ):
        return None
    if (
        _left_far_off(fid.data / scale, dictionary)
        < _FAR_LEAVES * lefts.min() - (_FAR_LEAVES - 1) * 2 * len(band.time) * noise
    ):
        return None
    best, placed = [costs.argmin()] * len(KINDS), fits.values[None]
    data = np.vstack([faded(spectrum, start, band)[best[0]], data[best[1:]]])
    priced = fits.descend(data, *fits.without(best, model.excluded), steps=4) + 2 * PRICES + _ANYWAY
    if fits.cost_of(to_beat) < priced[kind := int(priced.argmin())]:
        return None

    fit, sampled = fits.refined(kind), multiplet_model(dictionary, sampled=True)
    new = ~np.isin(model.names, first.dictionary.names)
    compound = fit.amplitudes[0] * new @ sampled.fids(fit.values)[0]
    compound = np.pad(compound * scale / np.sqrt(len(band.time)), (0, fid.points - len(compound)))
    price = PRICES[kind] + np.sum((fit.values[0] / model.sd)[OWN_SHAPE] ** 2)
    fit = fit._replace(values=fit.values[:, :PARAMETERS], residual=fit.residual * (band.gain > 0))
    rival = rival_of(placed[..., PHASE], -placed[..., SHIFT], -costs[None], fit)
    # In the figures, an abscess counts as tissue.
    matches = matches_of(_part(fit, model.names, tissue), tissue, noise, rival)
    fit, data, sds = (
        _part(fit, model.names, first.dictionary),
        first.data[[row]],
        first.noise_sds[[row]],
    )
    matched = Matched(matches, first.dictionary, data, fit, scale, noise, fits.variance, sds)
    left = (fit.whole + fit.residual - fit.parts.sum(axis=1))[0]
    ppm = _tallest(left, band) + fit.values[0, SHIFT]
    return SecondMatch(matched, compound, float(price), float(ppm), KINDS[kind])


def _part(fit: Refined, names: tuple[str, ...], dictionary: Dictionary) -> Refined:
    """With the amplitudes and parts of another dictionary's signals alone."""
    same = np.equal.outer(dictionary.names, names).astype(np.float32)
    return fit._replace(amplitudes=fit.amplitudes @ same.T, parts=same @ fit.parts)


class _Fits:
    """Rival fits of one scan in one likelihood, whose `variance` follows the best of them."""

    def __init__(self, dictionary: Dictionary, start: Start, noise: Array, variance: Array) -> None:
        self.model, self.variance = multiplet_model(dictionary), variance
        self._dictionary, self._start, self._guess, self._noise = dictionary, start, variance, noise
        weights, blur = weights_at(start, dictionary, noise, variance)
        # Fading wraps the onset of a line near the water round to the end.
        self._weights, self._blur = weights[:1] * (dictionary.band.gain > 0), blur[:1]
        self._count = len(self.model.signals)

    def begun(self, data: Array, near_ppm: Array) -> tuple[Array, Array, Array]:
        """The unknowns at each start, and the means and SDs of their priors."""
        model, start, count = self.model, self._start, self._count
        tissue, of_tissue = priors_at(start, self._dictionary, self._guess)
        shim = tissue[:, -PARAMETERS:][:, WIDTHS][:, :2]
        shim[:] = np.minimum(shim, _WIDEST)
        unknowns = model.started(tissue, data.astype(np.complex64), self._weights, near_ppm)
        sizes = np.linalg.norm(model.signals * self._blur, axis=1).clip(1e-9)
        sd = np.tile(np.append(3 / sizes, model.sd), (len(data), 1))
        sd[:, count:][:, :PARAMETERS] = of_tissue[:, -PARAMETERS:]
        return unknowns, unknowns * (np.arange(sd.shape[1]) >= count), sd

    def without(self, rows: list, excluded: Array) -> tuple[Array, Array, Array]:
        """The same from where some fits have ended, each without the `excluded` signals."""
        unknowns, sd = self._found[0].unknowns[rows], self._sd[rows]
        unknowns[:, : self._count][excluded], sd[:, : self._count][excluded] = 0, 1e-9
        return unknowns, self._problem.mean[rows], sd

    def descend(self, data: Array, unknowns: Array, mean: Array, sd: Array, *, steps: int) -> Array:
        """Fit anew, and give the cost of each fit."""
        weights, band = self._weights.repeat(len(data), 0), self._dictionary.band
        self._problem, self._sd = problem_of(self.model, data, weights, mean, sd), sd
        first = Estimate.at(unknowns, self.model, self._problem.data)
        self._found = descend(self._problem, first, steps=steps, settled=1)
        unknowns, _, residual = self._found[0]
        passed = self._noise * self._guess * np.mean(np.abs(weights[0] * band.gain) ** 2)
        left = self.cost_of(residual).min() * self.variance
        self.variance = variance_with(left, passed, band) + self._noise - passed
        self.values, strays = unknowns[:, self._count :], ((unknowns - mean) / sd)[:, self._count :]
        shifted = (self.values[:, SHIFT] / SHIFT_SD_PPM) ** 2
        return self.cost_of(residual) + np.vecdot(strays, strays) + shifted

    def cost_of(self, residual: Array) -> Array:
        """Without any prior."""
        return np.linalg.norm(residual * self._weights, axis=1) ** 2 * self._guess / self.variance

    def refined(self, row: int) -> Refined:
        """One of the fits."""
        (fit, curvature), one = self._found, np.array([row])
        problem = problem_of(
            self.model,
            self._problem.data[one],
            self._weights,
            self._problem.mean[one],
            self._sd[one],
        )
        return refined(problem, fit.of(one), curvature[one], self._weights, self._blur)


def _left_far_off(data: Array, dictionary: Dictionary) -> Array:
    """The energy that the best search further up or down leaves, or has lost from the band."""
    band = dictionary.band
    moves = phasor(2 * np.pi * _FAR_PPM * np.arange(len(band.window)) * band.step_time)
    views = ifft(band.spectrum(data[: len(band.window)] * moves), norm="ortho")
    energies = np.maximum(np.vecdot(views, views).real, 1)
    return (energies - search(views, dictionary).explained.max(axis=1)).min()


def _views(signal: Array, residual: Array, band: Band) -> tuple[Array, Array]:
    """A band-limited FID, then the same without one multiplet, and the place of each in ppm.

    That is its tallest, the one where a fit's `residual` is tallest besides, or the residual's own.
    """

    def near(ppm: float, series: Array) -> Array:
        lines = _notch(band) * phasor(2 * np.pi * (band.ppm[0] - ppm) * band.time)
        return lines.conj() @ series @ lines

    first, own = _tallest(signal, band), _tallest(residual, band)
    other = _tallest(residual - near(first, residual), band)
    parts = [0 * signal, near(first, signal), near(other, signal), near(own, residual)]
    return signal - parts, np.array([first, first, other, own])


def _tallest(series: Array, band: Band) -> float:
    heights = np.abs(fft(series * voigt(band.time, lorentzian=0.03), 4 * len(series)))
    return band.ppm[0] - heights.argmax() / (len(heights) * band.time[1])


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _notch(band: Band) -> Array:
    """Orthonormal FIDs that make up any multiplet about the band's first bin."""
    waves = np.exp(2j * np.pi * np.outer(np.linspace(-REACH_PPM, REACH_PPM, 9), band.time))
    lines = waves * band.gain * voigt(band.time, lorentzian=0.04)
    return np.linalg.svd(lines, full_matrices=False)[2][:5]
