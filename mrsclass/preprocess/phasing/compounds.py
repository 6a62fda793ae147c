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
from mrsclass.preprocess.phasing import match
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary, dictionary_of
from mrsclass.preprocess.phasing.multiplets import KINDS, OWN_SHAPE, REACH_PPM, multiplet_model
from mrsclass.preprocess.phasing.refinement import Refined, Start, problem_of, refined, weights_at
from mrsclass.preprocess.phasing.search import search
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, SHIFT
from mrsclass.signal_model import Estimate, descend
from mrsclass.signal_model.line_shapes import voigt

# The prior odds against each of `KINDS`, with the chance gain of its place and form, as a cost.
PRICES = np.array([15.0, 20.0, 32.0, 32.0, 47.0])
# No tissue is quite the dictionary's, so a fit of phasing must gain more than that.
_GAINS = 2 * PRICES + 40
# The search must leave at most this share of what the first one left, and of the whole; the first
# steps of the fit leave less.
_PROMISING, _MOST_LEFT, _LEFT_BY_FIT = 0.7, 0.14, 0.02
# So many starts are fitted, unless they leave this many times as much as the best.
_STARTS, _HOPELESS = 3, 4.0
# Peaks that are far off pass for other tissue and a compound. That reading must be this much worse.
_FAR_PPM, _FAR_LEAVES = np.array([[-0.6], [0.6]]), 1.2


class SecondMatch(NamedTuple):
    """The match of one scan. Its fit is of the usual signals; its figures count an abscess too.

    Attributes
    ----------
    compound
        The FID of all else, as it was recorded, while the band lasts.
    kind, ppm, price
        Which of `KINDS` it is, where it is tallest, and the cost of that kind and of its shape.
    """

    matched: match.Matched
    compound: Array
    kind: str
    ppm: float
    price: float


def second_match(fid: Fid, first: match.Matched, row: int) -> SecondMatch | None:
    """Of the scan in this `row` of the `first` match; None unless it is worth its price."""
    dictionary, usual = dictionary_of(fid, rare=True), first.dictionary
    band, scale, noise = dictionary.band, first.scales[[row]], first.noise[[row]]
    spectrum, to_beat = band.spectrum(fid.data) / scale, first.fit.residual[row]
    views, near_ppm = _views(ifft(spectrum, norm="ortho"), to_beat, band)
    found, of_noise = search(views, dictionary), 2 * len(band.time) * noise
    lefts = np.vecdot(views, views).real - found.explained.max(axis=1)
    variances, lefts = match.variance_with(lefts, noise, band), (lefts - of_noise).clip(1e-3)
    if (
        variances.min() - noise > _PROMISING * (first.variance[row] - noise)
        or lefts.min() > _MOST_LEFT
        or _left_far_off(fid.data / scale, dictionary) - of_noise < _FAR_LEAVES * lefts.min()
    ):
        return None
    seen = lefts.argsort()[: min(np.sum(lefts < _HOPELESS * lefts.min()), _STARTS)]
    start = found.start(seen, match.scores_of(found, dictionary, variances).argmax(axis=1)[seen])
    # The multiplet's model does not fade towards the water, so nor may the data that it is to fit.
    data = match.faded(fft(views[seen], norm="ortho"), start, band) + views[0] - views[seen]
    data = np.array([data, match.faded(spectrum, start, band)], np.complex64)
    guess = noise + (variances.min() - noise) / 3
    if not (best := _likeliest(data, dictionary, start, near_ppm[seen], to_beat, noise, guess)):
        return None

    (fit, kind, rival, variance), model = best, multiplet_model(dictionary, sampled=True)
    compound = fit.amplitudes[0] * ~np.isin(model.names, usual.names) @ model.fids(fit.values)[0]
    compound = np.pad(compound * scale / np.sqrt(len(band.time)), (0, fid.points - len(compound)))
    price = PRICES[kind] + np.sum((fit.values[0] / model.sd)[OWN_SHAPE] ** 2)
    fit = fit._replace(values=fit.values[:, :PARAMETERS], residual=fit.residual * (band.gain > 0))
    tissue = (fit.parts * ~model.compound[:, None])[:, : len(dictionary.names)]
    matches = match.matches_of(fit._replace(parts=tissue), dictionary, noise, rival)
    same, sds = np.equal.outer(usual.names, model.names).astype("f"), first.noise_sds[[row]]
    fit = fit._replace(amplitudes=fit.amplitudes @ same.T, parts=same @ fit.parts)
    ppm = _tallest((fit.whole + fit.residual - fit.parts.sum(1))[0], band) + fit.values[0, SHIFT]
    matched = match.Matched(matches, usual, first.data[[row]], fit, scale, noise, variance, sds)
    return SecondMatch(matched, compound, KINDS[kind], float(ppm), float(price))


def _likeliest(
    data: Array,
    dictionary: Dictionary,
    start: Start,
    near_ppm: Array,
    to_beat: Array,
    noise: Array,
    guess: Array,
) -> tuple[Refined, int, Array, Array] | None:
    """The best fit and its kind, the probability of another answer, and the variance.

    A few steps with every kind of compound choose the start. From there each kind is fitted alone.
    `data`, (2, starts, bins), is for a multiplet and for a drug. `guess` is of the variance.
    """
    model, band = multiplet_model(dictionary), dictionary.band
    count, (weights, blur) = len(model.signals), weights_at(start, dictionary, noise, guess)
    # Fading wraps the onset of a line near the water round to the end.
    weights, blur = weights[:1] * (band.gain > 0), blur[:1]
    passed = noise * guess * np.mean(np.abs(weights * band.gain) ** 2)

    def fitted(data: Array, unknowns: Array, steps: int) -> tuple[Estimate, Array, Array, Array]:
        """With its curvature, what each fit gains over the first match, and the variance."""
        problem = problem_of(model, data, weights.repeat(len(data), 0), mean, sd)
        fit, curvature = descend(
            problem, Estimate.at(unknowns, model, data), steps=steps, settled=1
        )
        lefts = np.linalg.norm([to_beat, *fit.residual] * weights, axis=1) ** 2 * guess
        variance = match.variance_with(lefts[1:].min(), passed, band) + noise - passed
        strays, shifts = ((fit.unknowns - mean) / sd)[:, count:], fit.unknowns[:, count + SHIFT]
        prior = np.vecdot(strays, strays) + (shifts / match.SHIFT_SD_PPM) ** 2
        return fit, curvature, (lefts[0] - lefts[1:]) / variance - prior, variance

    unknowns, mean, sd = model.started(start, data[0], weights, near_ppm)
    tried, _, scores, variance = fitted(data[0], unknowns, 3)
    most = match.variance_with(_LEFT_BY_FIT + 2 * len(band.time) * noise, noise, band)
    if scores.max() < _GAINS.min() or variance > most:
        return None
    rows = [scores.argmax()] * len(KINDS)
    unknowns, mean, sd, data = (
        tried.unknowns[rows],
        mean[rows],
        sd[rows],
        data[[1, 0, 0, 0, 0], rows],
    )
    unknowns[:, :count][model.excluded], sd[:, :count][model.excluded] = 0, 1e-9
    fits, curvature, gains, variance = fitted(data, unknowns, 4)
    if (gains - _GAINS)[one := (gains - _GAINS).argmax(keepdims=True)] < 0:
        return None
    problem = problem_of(model, data[one], weights, mean[one], sd[one])
    fit, values = (
        refined(problem, fits.of(one), curvature[one], weights, blur),
        tried.unknowns[None, :, count:],
    )
    rival = match.rival_of(values[..., PHASE], -values[..., SHIFT], scores[None], fit)
    return fit, one.item(), rival, variance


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
