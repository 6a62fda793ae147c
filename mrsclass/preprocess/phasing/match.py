"""The phase, shift and line width at which brain and tumour signals best explain a scan."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from mrsclass.signal_model.line_shapes import voigt_width

LIPIDS_BELOW_PPM = 1.8

_KINDS = (*PEAKS, "macromolecules", "alanine", "acetate", "inositol")
_MAY_BE_LARGEST = np.array([kind not in ("lipid", "lactate") for kind in _KINDS])
_PEAK_NAMES = np.array(PEAKS)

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
    dictionary, data = dictionary_of(fids[0], full=full), np.array([fid.data for fid in fids])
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
    figures = {"rival": rival, **_figures(fit, dictionary, noise)}
    rows = zip(*(column.tolist() for column in figures.values()), strict=True)
    return [TissueMatch(**dict(zip(figures, row, strict=True))) for row in rows]


def _handicap(energies: Array, dictionary: Dictionary) -> Array:
    """How much better an unlikely reading of the peaks must fit, (scans, candidates)."""
    creatine, choline, _, naa, lactate = (_members(dictionary)[:5] @ energies.mT).swapaxes(0, 1)
    lone_creatine = np.maximum(creatine - 4 * (choline + naa), 0)
    lactate = lactate + energies @ dictionary.among("compound")
    return _LACTATE_HANDICAP * lactate + _LONE_CREATINE_HANDICAP * lone_creatine


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _members(dictionary: Dictionary) -> Array:
    """Which signals are of each of `_KINDS`, (kinds, signals)."""
    members = np.array([dictionary.among(kind) for kind in _KINDS])
    members[-1] |= dictionary.among("glycine")  # The two share their tallest line.
    return members.astype(np.float32)


@lru_cache(maxsize=64)
def _regions(band: Band) -> tuple[Array, Array]:
    """All bins, the shown ones, those of creatine and choline, and of lipids, (bins, 4).

    With them comes the energy that noise of unit variance may have in the middle two.
    """
    ppm = band.ppm
    shown, near = ppm >= 0.5, (ppm >= 2.7) & (ppm <= 3.6)
    regions = np.array([np.ones(len(ppm)), shown, near, ppm < LIPIDS_BELOW_PPM]).T
    return regions, np.array([[2 * (fade(ppm[shown]) ** 2).sum()], [2 * near.sum() + _VISIBLE]])


def _figures(fit: Refined, dictionary: Dictionary, noise: Array) -> dict[str, Array]:
    values, band = fit.values, dictionary.band
    back = np.exp(-1j * (values[:, PHASE, None] + 2 * np.pi * values[:, SHIFT, None] * band.time))
    back = (back * fit.blur).astype(np.complex64)
    parts = (_members(dictionary) @ fit.parts.view(np.float32)).view(np.complex64) * back[:, None]
    energies = np.vecdot(parts, parts).real.T.astype(float) + 1e-30
    regions, of_noise = _regions(band)
    tissue = fit.parts.sum(axis=1)
    spectra = fft(np.array([tissue, fit.whole, fit.residual]) * back, norm="ortho")
    (total, _, _, low), (whole, _, near, _), left = (np.abs(spectra) ** 2 @ regions).mT
    phase_sd = fit.phase_sd(np.sqrt(noise)[:, None] * band.gain)
    lorentzian, gaussian_squared = values[:, WIDTHS].T[:2]
    total, whole = total + 1e-30, whole + 1e-30
    shares = dict(zip(map(str.lower, _KINDS), energies / total, strict=True))
    noise = noise * (fit.blur**2 @ band.gain**2) / len(band.gain)

    peaks = energies[: len(PEAKS)]
    visible = peaks > _VISIBLE * noise + _FAINTEST * whole
    reference = np.where(visible.any(axis=0), visible.argmax(axis=0), peaks.argmax(axis=0))
    singlets = shares["creatine"] + shares["choline"] + shares["naa"]
    measurable = singlets > _VISIBLE * noise / total + _FAINTEST_FOR_WIDTH

    compound = np.maximum(1 - total / whole, 0).round(3)
    # Other signals bring some choline along, which is part of its line.
    choline = 2 * np.vecdot(parts[:, 1], tissue * back).real - energies[1]
    left, left_near = np.maximum(left[1:3] - of_noise * noise, 0)
    return {
        "phase_deg": -np.angle(np.exp(1j * values[:, PHASE]), deg=True),
        "shift_ppm": values[:, SHIFT] + values[np.arange(len(total)), OFFSETS.start + reference],
        "peak": _PEAK_NAMES[reference],
        "phase_sd_deg": np.rad2deg(phase_sd),
        "linewidth_ppm": np.where(
            measurable, voigt_width(lorentzian, gaussian_squared**0.5), np.nan
        ),
        "unexplained": left / (left + whole),
        "unforeseen": np.where(visible.any(axis=0), compound, compound > 0.5),
        "unexplained_singlets": left_near / (left_near + near + 1e-4 * total),
        "low_ppm": low / total,
        "doublets": shares["lactate"] + shares["alanine"],
        "largest": np.maximum(energies[_MAY_BE_LARGEST].max(axis=0), choline) / total,
        **{kind.lower(): shares[kind.lower()] for kind in _KINDS[: len(PEAKS) + 1]},
    }


def rival_of(phase: Array, shift_ppm: Array, score: Array, fit: Refined) -> Array:
    """The probability of the candidates that are another answer than `fit`."""
    odds = np.exp((score - score.max(axis=1, keepdims=True)) / 2)
    other = np.abs(shift_ppm + fit.values[:, SHIFT, None]) > _RIVAL_SHIFT_PPM
    other |= np.cos(phase - fit.values[:, PHASE, None]) < np.cos(_RIVAL_PHASE)
    return (odds * other).sum(axis=1) / odds.sum(axis=1)
