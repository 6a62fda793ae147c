"""The phase, shift and line width at which brain and tumour signals best explain a scan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.noise import early_noise_sds
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import (
    DICTIONARIES_KEPT,
    Dictionary,
    dictionary_of,
    fade,
)
from mrsclass.preprocess.phasing.refinement import Refined, Start, refine
from mrsclass.preprocess.phasing.search import Candidates, search
from mrsclass.preprocess.phasing.tissue import OFFSETS, PEAKS, PHASE, SHIFT, WIDTHS
from mrsclass.preprocess.stack import stacked
from mrsclass.signal_model.line_shapes import voigt_width

LIPIDS_BELOW_PPM = 1.8

_KINDS = (*PEAKS, "macromolecules", "alanine", "acetate", "inositol")

# A peak is visible if its energy is this many times the noise's variance, and this share of all.
_VISIBLE, _FAINTEST = 64.0, 1e-3
# Below this share of the energy, singlets say little about the line width.
_FAINTEST_FOR_WIDTH = 0.03

# What the dictionary misses acts like noise that sits in this few directions.
_MISFIT_DIRECTIONS = 60.0
SHIFT_SD_PPM = 0.15
# A lone line at 1.3 ppm is upright lipid, unless inverted lactate fits this much better.
_LACTATE_HANDICAP = 0.02
# A meningioma's choline and alanine lie as far apart as creatine and lipid do.
_LONE_CREATINE_HANDICAP = 0.15

# A fit this far from the best is another answer, not the same one blurred.
_RIVAL_SHIFT_PPM = 0.04
_RIVAL_PHASE = np.deg2rad(35)
_LIKELY_RIVAL, _UNSURE_PHASE_DEG = 0.05, 7.5


@dataclass(frozen=True)
class TissueMatch:
    """What the dictionary finds in one scan.

    Attributes
    ----------
    phase_deg, shift_ppm
        The corrections that put the scan upright and `peak` in its place.
    peak
        The first of creatine, choline, lipid, NAA and lactate that is visible.
    phase_sd_deg
        How far the noise could have moved the phase.
    rival
        The probability that a quite different phase or shift is the right one.
    linewidth_ppm
        Of the singlets, at half height; NaN if they are too faint.
    unexplained
        The share of the signal's energy, noise aside, that is left over.
    unforeseen
        The share of the fitted energy that is a compound which the dictionary lacks; all of it if
        none of the tissue's peaks is visible beside it.
    unexplained_singlets
        The share left over where creatine and choline lie; 0 if there is only noise.
    creatine, choline, lipid, naa, lactate, macromolecules
        The share of each in the fitted energy of the tissue.
    doublets, largest
        The share of lactate with alanine, and that of the strongest signal but lipid and lactate.
    low_ppm
        The share of all that lies below `LIPIDS_BELOW_PPM`, whichever signals it is taken for.
    """

    phase_deg: float
    shift_ppm: float
    peak: str
    phase_sd_deg: float
    rival: float
    linewidth_ppm: float
    unexplained: float
    unforeseen: float
    unexplained_singlets: float
    creatine: float
    choline: float
    lipid: float
    naa: float
    lactate: float
    macromolecules: float
    doublets: float
    largest: float
    low_ppm: float

    @property
    def ambiguous(self) -> bool:
        """Whether the phase or the shift could well be another."""
        return self.rival > _LIKELY_RIVAL or self.phase_sd_deg > _UNSURE_PHASE_DEG

    def further(self, phase_deg: float, shift_ppm: float) -> "TissueMatch":
        """With these corrections added to its own."""
        phase_deg = math.remainder(self.phase_deg + phase_deg, 360)
        return replace(self, phase_deg=phase_deg, shift_ppm=self.shift_ppm + shift_ppm)


class Matched(NamedTuple):
    """The matches of a stack, and the fit behind them.

    `fit` is of the band-limited FIDs over their `scales`, in which one real value has the
    variance `noise`, or `variance` with the misfit. `noise_sds` are those of the FFT of `data`.
    """

    matches: list[TissueMatch]
    dictionary: Dictionary
    data: Array
    fit: Refined
    scales: Array
    noise: Array
    variance: Array
    noise_sds: Array


def match(fids: Sequence[Fid], *, full: bool = False) -> Matched:
    """Match scans that share a dictionary; see `dictionary_of` for the `full` one."""
    dictionary, data = dictionary_of(fids[0], full=full), stacked([fid.data for fid in fids])
    band = dictionary.band
    spectra = band.spectrum(data)
    scale = np.sqrt(np.vecdot(spectra, spectra).real) + 1e-100
    spectra /= scale[:, None]
    sds = early_noise_sds(data, band.step_time)
    noise = band.noise_variance(sds / scale, fids[0].points)

    candidates = search(ifft(spectra, norm="ortho"), dictionary)
    variance = variance_with(1 - candidates.explained.max(axis=1), noise, band)
    score = scores_of(candidates, dictionary, variance)
    start = candidates.start(np.arange(len(fids)), score.argmax(axis=1))
    fit = refine(faded(spectra, start, band), dictionary, start, noise=noise, variance=variance)
    rival = rival_of(candidates.phase, candidates.shift_ppm, score, fit)
    matches = matches_of(fit, dictionary, noise, rival)
    return Matched(matches, dictionary, data, fit, scale, noise, variance, sds)


def variance_with(left: Array, noise: Array, band: Band) -> Array:
    """That of one real value, counting as noise what a fit that leaves this energy has missed."""
    return noise + np.maximum(left - 2 * len(band.time) * noise, 1e-3) / _MISFIT_DIRECTIONS


def scores_of(candidates: Candidates, dictionary: Dictionary, variance: Array) -> Array:
    """Twice the logarithm of each candidate's odds, (scans, candidates)."""
    merit = candidates.explained - _handicap(candidates.amplitudes**2, dictionary)
    return merit / variance[:, None] - (candidates.shift_ppm / SHIFT_SD_PPM) ** 2


def faded(spectra: Array, start: Start, band: Band) -> Array:
    """The FIDs that are fitted from each start."""
    return ifft(spectra * fade(band.ppm - start.shift_ppm[:, None]), norm="ortho")


def matches_of(
    fit: Refined, dictionary: Dictionary, noise: Array, rival: Array
) -> list[TissueMatch]:
    """The figures of each fit."""
    band, blur = dictionary.band, fit.blur
    kinds = (_members(dictionary) @ fit.parts.view(np.float32)).view(np.complex64)
    series = np.concatenate([kinds, fit.whole[:, None], fit.residual[:, None]], axis=1)
    back = blur * np.exp(fit.values[:, SHIFT, None] * (-2j * np.pi * band.time))
    series *= back.astype(np.complex64)[:, None]
    flat = series.view(np.float32)
    regions, *noise_bins = _regions(band)
    columns = (
        fit.values,
        np.vecdot(flat, flat)[:, : len(_KINDS)],
        np.vecdot(flat[:, _KINDS.index("choline")], flat[:, len(_KINDS)]),
        np.square(np.abs(fft(series[:, len(_KINDS) :], norm="ortho"))) @ regions,
        noise * np.square(blur).dot(np.square(band.gain)) / len(band.gain),
        fit.phase_sd(band.gain) * np.sqrt(noise),
        rival,
    )
    rows = zip(*[column.tolist() for column in columns], strict=True)
    return [_figures(noise_bins, *row) for row in rows]


def _handicap(energies: Array, dictionary: Dictionary) -> Array:
    """How much better an unlikely reading of the peaks must fit, (scans, candidates)."""
    lone, doublets = _handicaps(dictionary)
    return np.maximum(energies.dot(lone), 0) + energies.dot(doublets)


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _handicaps(dictionary: Dictionary) -> tuple[Array, Array]:
    """What each signal's energy adds to that of a lone creatine, and to that of lactate."""
    creatine, choline, _, naa, lactate = _members(dictionary)[:5]
    lone = _LONE_CREATINE_HANDICAP * (creatine - 4 * (choline + naa))
    return lone, _LACTATE_HANDICAP * (lactate + dictionary.among("compound"))


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _members(dictionary: Dictionary) -> Array:
    """Which signals are of each of `_KINDS`, and then all of them, (kinds + 1, signals)."""
    members = np.array([dictionary.among(kind) for kind in _KINDS])
    members[-1] |= dictionary.among("glycine")  # The two share their tallest line.
    return np.vstack([members, np.ones(len(dictionary.names))]).astype(np.float32)


@lru_cache(maxsize=64)
def _regions(band: Band) -> tuple[Array, float, float]:
    """All bins, the shown ones, those of creatine and choline, and of lipids, (bins, 4).

    With them comes the energy that noise of unit variance may have in the middle two.
    """
    ppm = band.ppm
    shown, near = ppm >= 0.5, (ppm >= 2.7) & (ppm <= 3.6)
    regions = np.array([np.ones(len(ppm)), shown, near, ppm < LIPIDS_BELOW_PPM]).T
    return regions, 2 * float((fade(ppm[shown]) ** 2).sum()), 2 * int(near.sum()) + _VISIBLE


def _figures(
    noise_bins: list[float],
    values: list[float],
    energies: list[float],
    choline_with_all: float,
    in_regions: list[list[float]],
    noise: float,
    phase_sd: float,
    rival: float,
) -> TissueMatch:
    """Of one scan. `in_regions` has the energies of the tissue, the whole fit and the residual."""
    (total, _, _, low), (whole, _, near, _), (_, left, left_near, _) = in_regions
    total, whole = total + 1e-30, whole + 1e-30
    left, left_near = (
        max(left - noise_bins[0] * noise, 0),
        max(left_near - noise_bins[1] * noise, 0),
    )
    shares = [(energy + 1e-30) / total for energy in energies]
    creatine, choline, lipid, naa, lactate, macromolecules, alanine, *others = shares

    peaks = energies[: len(PEAKS)]
    visible = [n for n, peak in enumerate(peaks) if peak > _VISIBLE * noise + _FAINTEST * whole]
    reference = visible[0] if visible else peaks.index(max(peaks))
    measurable = creatine + choline + naa > _VISIBLE * noise / total + _FAINTEST_FOR_WIDTH
    lorentzian, gaussian_squared = values[WIDTHS][:2]
    compound = round(max(1 - total / whole, 0.0), 3)
    # Other signals bring some choline along, which is part of its line.
    all_choline = max(2 * choline_with_all / total - choline, choline)
    return TissueMatch(
        phase_deg=-math.degrees(math.remainder(values[PHASE], math.tau)),
        shift_ppm=values[SHIFT] + values[OFFSETS][reference],
        peak=PEAKS[reference],
        phase_sd_deg=math.degrees(phase_sd),
        rival=rival,
        linewidth_ppm=voigt_width(lorentzian, gaussian_squared**0.5) if measurable else math.nan,
        unexplained=left / (left + whole),
        unforeseen=compound if visible else float(compound > 0.5),
        unexplained_singlets=left_near / (left_near + near + 1e-4 * total),
        creatine=creatine,
        choline=choline,
        lipid=lipid,
        naa=naa,
        lactate=lactate,
        macromolecules=macromolecules,
        doublets=lactate + alanine,
        largest=max(creatine, all_choline, naa, macromolecules, alanine, *others),
        low_ppm=low / total,
    )


def rival_of(phase: Array, shift_ppm: Array, score: Array, fit: Refined) -> Array:
    """The probability of the candidates that are another answer than `fit`."""
    odds = np.exp((score - score.max(axis=1, keepdims=True)) / 2)
    other = np.abs(shift_ppm + fit.values[:, SHIFT, None]) > _RIVAL_SHIFT_PPM
    other |= np.cos(phase - fit.values[:, PHASE, None]) < math.cos(_RIVAL_PHASE)
    return np.vecdot(odds, other) / odds.sum(axis=1)
