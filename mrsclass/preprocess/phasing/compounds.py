"""A second match, for a scan that the signals of brain and tumour do not explain.

It allows for an abscess, for drugs, and for a compound that is in no dictionary. Such a compound
is upright, and shaped as the tissue's singlets are.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary, dictionary_of
from mrsclass.preprocess.phasing.match import (
    SHIFT_SD_PPM,
    Matched,
    faded,
    matches_of,
    rival_of,
    scores_of,
    variance_with,
)
from mrsclass.preprocess.phasing.multiplets import multiplet_model
from mrsclass.preprocess.phasing.refinement import (
    Refined,
    Start,
    priors_at,
    problem_of,
    refined,
    weights_at,
)
from mrsclass.preprocess.phasing.search import search
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, SHIFT
from mrsclass.signal_model import Estimate, descend
from mrsclass.signal_model.line_shapes import voigt

# The prior odds against a multiplet, with the chance gain of its place and form, as a cost.
_PRICE, _STEPS = 25.0, 8
# The search must leave at most this share of what the first one left. A fit leaves a third of that.
_PROMISING, _LEFT_BY_FIT = 0.72, 1 / 3
# A start is fitted unless it leaves this many times as much as the best.
_HOPELESS = 4.0
# Peaks that are far off pass for other tissue and a compound. That reading must be this much worse.
_FAR_PPM, _FAR_LEAVES = np.array([[-0.6], [0.6]]), 1.2


class SecondMatch(NamedTuple):
    """The match of one scan without its compound, in the terms of the full dictionary.

    Attributes
    ----------
    compound
        Its FID, as it was recorded. An abscess is tissue, and no part of it.
    banded
        The same as it was fitted.
    new, drugs, acids
        The energy of what the first match could not have fitted, and among that of the dictionary's
        compounds, and of acetate with succinate.
    """

    matched: Matched
    compound: Array
    banded: Array
    new: float
    drugs: float
    acids: float


def second_match(fid: Fid, first: Matched, row: int) -> SecondMatch | None:
    """Of the scan in this `row` of the `first` match; None if there is little to gain."""
    dictionary, tissue = dictionary_of(fid, rare=True), dictionary_of(fid, full=True)
    band, scale, noise = dictionary.band, first.scales[[row]], first.noise[[row]]
    spectrum = band.spectrum(fid.data) / scale
    views = _views(ifft(spectrum, norm="ortho"), first.fit.residual[row], band)
    candidates = search(views, dictionary)
    lefts = np.vecdot(views, views).real - candidates.explained.max(axis=1)
    variances = variance_with(lefts, noise, band)
    misfits = variances - noise
    if misfits.min() > _PROMISING * (first.variance[row] - noise):
        return None
    far = variance_with(_left_far_off(fid.data / scale, dictionary), noise, band) - noise
    if far < _FAR_LEAVES * misfits.min():
        return None
    seen = np.flatnonzero((misfits < _HOPELESS * misfits.min()) | (np.arange(len(views)) == 0))
    start = candidates.start(seen, scores_of(candidates, dictionary, variances).argmax(1)[seen])
    # The multiplet's model does not fade towards the water, so nor may the data that it is to fit.
    data = faded(fft(views[seen], norm="ortho"), start, band) + views[0] - views[seen]
    data = data.astype(np.complex64)
    fit, rival, variance = _likeliest(data, dictionary, start, noise, misfits[seen])

    model, count = multiplet_model(dictionary, fid.points), len(dictionary.names)
    amplitudes = fit.amplitudes[0].copy()
    amplitudes[:count] *= dictionary.among("compound")
    compound = amplitudes @ (model.signals * model.line_shapes(fit.values)[0])
    compound = compound * scale / np.sqrt(len(band.time))
    usual = np.isin(dictionary.names, first.dictionary.names)
    acids = dictionary.among("acetate") | dictionary.among("succinate")
    known, *rare = np.array([usual, dictionary.among("compound"), acids]) @ fit.parts[0, :count]
    same = np.equal.outer(tissue.names, dictionary.names).astype(np.float32)
    fit = fit._replace(
        amplitudes=fit.amplitudes[:, :count] @ same.T,
        values=fit.values[:, :PARAMETERS],
        parts=same @ fit.parts[:, :count],
    )
    lean, sds = (fid.data - compound)[None], first.noise_sds[[row]]
    matches = matches_of(fit, tissue, noise, rival)
    matched = Matched(matches, tissue, lean, fit, scale, noise, variance, sds)
    energies = np.linalg.norm([fit.whole[0] - known, *rare], axis=1) ** 2
    return SecondMatch(matched, compound, fit.whole[0] - fit.parts[0].sum(0), *energies.tolist())


def _likeliest(
    data: Array, dictionary: Dictionary, start: Start, noise: Array, misfits: Array
) -> tuple[Refined, Array, Array]:
    """The best fit, with a multiplet unless it is from the first start.

    With it come the probability of another answer, and its variance.
    """
    model, band = multiplet_model(dictionary), dictionary.band
    count, guess = len(model.signals), noise + _LEFT_BY_FIT * misfits.min()
    best = Start(*(part[[misfits.argmin()]] for part in start))
    weights, blur = (
        part.repeat(len(data), 0) for part in weights_at(best, dictionary, noise, guess)
    )
    tissue = priors_at(start, dictionary, guess.repeat(len(data)))
    mean, sd = model.with_multiplet(*tissue, data, weights[0])
    mean[0, model.forms], sd[0, model.forms] = 0, 1e-9
    problem = problem_of(model, data, weights, mean, sd)
    found = descend(problem, Estimate.at(mean, model, data), steps=_STEPS, settled=1)

    fit = refined(problem, *found, weights, blur)
    lefts = np.linalg.norm(found[0].residual * weights, axis=1) ** 2 * guess
    passed = noise * guess * np.mean(np.abs(weights * band.gain) ** 2)
    variance = variance_with(lefts.min(), passed, band) + noise - passed
    strays, shifts_ppm = (fit.values - mean[:, count:]) / sd[:, count:], -fit.values[:, SHIFT]
    costs = lefts / variance + np.vecdot(strays, strays) + (shifts_ppm / SHIFT_SD_PPM) ** 2
    costs[1:] += _PRICE
    winner = Refined(*(part[[costs.argmin()]] for part in fit))
    rival = rival_of(fit.values[None, :, PHASE], shifts_ppm[None], -costs[None], winner)
    return winner, rival, variance


def _left_far_off(data: Array, dictionary: Dictionary) -> Array:
    """The energy that the best search further up or down leaves, or has lost from the band."""
    band = dictionary.band
    time = np.arange(len(band.window)) * band.step_time
    views = ifft(
        band.spectrum(data[: len(time)] * phasor(2 * np.pi * _FAR_PPM * time)), norm="ortho"
    )
    energies = np.maximum(np.vecdot(views, views).real, 1)
    return (energies - search(views, dictionary).explained.max(axis=1)).min(keepdims=True)


def _views(signal: Array, residual: Array, band: Band) -> Array:
    """A band-limited FID, and the same without one multiplet.

    That is its tallest, its next, or the one at the tallest of a fit's `residual`.
    """
    decay, turns = voigt(band.time, lorentzian=0.03), np.arange(len(signal)) / len(signal)

    def without_tallest_of(other: Array) -> Array:
        place = np.abs(fft(other * decay, 2 * len(signal))).argmax()
        lines = _notch(band) * np.exp(1j * np.pi * place * turns)
        return signal - lines.conj() @ signal @ lines

    rest = without_tallest_of(signal)
    return np.array([signal, rest, without_tallest_of(rest), without_tallest_of(residual)])


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _notch(band: Band) -> Array:
    """Orthonormal FIDs that make up any multiplet about the band's first bin."""
    waves = np.exp(2j * np.pi * np.outer(np.linspace(-0.1, 0.1, 9), band.time))
    lines = waves * band.gain * voigt(band.time, lorentzian=0.04)
    return np.linalg.svd(lines, full_matrices=False)[2][:5]
