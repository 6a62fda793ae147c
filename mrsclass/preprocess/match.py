"""The phase, shift and line width at which brain and tumour signals best explain a scan."""

from dataclasses import dataclass

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.dictionary import Dictionary, dictionary_of, fade
from mrsclass.preprocess.noise import noise_sd
from mrsclass.preprocess.refinement import PEAKS, Refined, Start, refine
from mrsclass.preprocess.search import Candidates, search

# A peak is visible if its energy is this many times the noise's variance, and this share of all.
_VISIBLE, _FAINTEST = 64.0, 1e-3
# Below this share of the energy, singlets say little about the line width.
_FAINTEST_FOR_WIDTH = 0.03

# What the dictionary misses acts like noise that sits in this few directions.
_MISFIT_DIRECTIONS = 60.0
_SHIFT_SD_PPM = 0.15
# A lone line at 1.3 ppm is upright lipid, unless inverted lactate fits this much better.
_LACTATE_HANDICAP = 0.02

# A fit this far from the best is another answer, not the same one blurred.
_RIVAL_SHIFT_PPM = 0.04
_RIVAL_PHASE = np.deg2rad(35)


@dataclass(frozen=True)
class Match:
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
    creatine, choline, lipid, naa, lactate, macromolecules
        The share of each in the fitted energy.
    """

    phase_deg: float
    shift_ppm: float
    peak: str
    phase_sd_deg: float
    rival: float
    linewidth_ppm: float
    unexplained: float
    creatine: float
    choline: float
    lipid: float
    naa: float
    lactate: float
    macromolecules: float


def match(fids: list[Fid]) -> list[Match]:
    """Match scans that share a dictionary."""
    dictionary = dictionary_of(fids[0])
    band = dictionary.band
    signals = band.signal(np.array([fid.data for fid in fids]))
    scale = np.linalg.norm(signals, axis=-1) + 1e-100
    signals /= scale[:, None]
    noise = band.noise_variance(np.array([noise_sd(fid) for fid in fids]) / scale, fids[0].points)

    candidates = search(signals, dictionary)
    misfit = np.maximum(1 - candidates.explained.max(axis=1) - 2 * len(band.time) * noise, 1e-3)
    variance = noise + misfit / _MISFIT_DIRECTIONS
    lactate = candidates.amplitudes**2 @ dictionary.among("lactate")
    merit = candidates.explained - _LACTATE_HANDICAP * lactate
    score = merit / variance[:, None] - (candidates.shift_ppm / _SHIFT_SD_PPM) ** 2
    each, best = np.arange(len(fids)), score.argmax(axis=1)
    start = Start(
        candidates.phase[each, best],
        candidates.shift_ppm[best],
        candidates.width,
        candidates.amplitudes[each, best].astype(float),
    )
    faded = ifft(fft(signals) * fade(band.ppm - start.shift_ppm[:, None]))
    fit = refine(faded, dictionary, start, noise=noise, variance=variance)

    groups = np.array([dictionary.among(name) for name in (*PEAKS, "macromolecules", "")])
    energies = _energy(groups @ fit.parts.view(float)).T + 1e-30
    peaks, total = energies[: len(PEAKS)], energies[-1]
    noise = noise * ((band.gain * fit.blur) ** 2).mean(axis=1)
    visible = peaks > _VISIBLE * noise + _FAINTEST * total
    reference = np.where(visible.any(axis=0), visible.argmax(axis=0), peaks.argmax(axis=0))
    singlets = peaks[[peak not in ("lipid", "lactate") for peak in PEAKS]].sum(axis=0)
    measurable = singlets > _VISIBLE * noise + _FAINTEST_FOR_WIDTH * total
    columns = (
        -np.angle(np.exp(1j * fit.phase), deg=True),
        -(fit.shift_ppm + fit.offsets_ppm[each, reference]),
        np.array(PEAKS)[reference],
        np.rad2deg(fit.phase_sd),
        _rival(candidates, score, fit),
        np.where(measurable, fit.linewidth_ppm, np.nan),
        _unexplained(fit, dictionary, total, noise),
        *(energies[:-1] / total),
    )
    return [Match(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _rival(candidates: Candidates, score: Array, fit: Refined) -> Array:
    odds = np.exp((score - score.max(axis=1, keepdims=True)) / 2)
    other = np.abs(candidates.shift_ppm - fit.shift_ppm[:, None]) > _RIVAL_SHIFT_PPM
    other |= np.cos(candidates.phase - fit.phase[:, None]) < np.cos(_RIVAL_PHASE)
    return (odds * other).sum(axis=1) / odds.sum(axis=1)


def _unexplained(fit: Refined, dictionary: Dictionary, explained: Array, noise: Array) -> Array:
    inside = dictionary.band.ppm >= 0.5
    bins = (fade(dictionary.band.ppm[inside]) ** 2).sum()
    left = _energy(fft(fit.residual, norm="ortho")[:, inside]) - 2 * bins * noise
    return np.maximum(left, 0) / (np.maximum(left, 0) + explained)


def _energy(signals: Array) -> Array:
    return np.vecdot(signals, signals).real
