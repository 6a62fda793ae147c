"""Quick signs that a scan may be spoiled. Only a scan that shows one is examined further."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, Fid, hz_to_ppm
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.match import Matched, TissueMatch
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, synthesise
from mrsclass.preprocess.repairs.cells import OVERLAP, power_of, smoothed, to_cells
from mrsclass.preprocess.repairs.close.glance import Glance, glance
from mrsclass.preprocess.repairs.vector import SMOOTH_TIME, sag
from mrsclass.preprocess.stack import stacked
from mrsclass.signal_model import solve

# In 1/ppm: where the line shape is probed, and the blocks in which a late echo is looked for.
_KNOTS = np.array([1.5, 3.5, 6.0, 9.0, 13.0, 18.0])
_BLOCK_TIME, _LATE_BLOCK = 4.0, 5
# Of a scan of unit energy. No model is more exact than this.
LEAST_NOISE_SD = 1e-4
# Over the variance of the noise.
_LEAST_ENERGY = 150.0
_MOST_SAG = 0.036

# A symptom is a multiple of its limit. Up to this one, the fit of phasing is still near the truth.
GRAVE = 1.5

# One probe is for a late or early start, and the others together for a drift.
_MEMBERS = np.eye(2).repeat([1, len(_KNOTS)], axis=0)
_TOGETHER, _PRIOR = _MEMBERS @ _MEMBERS.T, np.eye(len(_MEMBERS))


class _Figures(NamedTuple):
    shift_ppm: float
    sag: float
    early_echo: float
    late_echo: float
    tilt_gain: float
    drift_gain: float
    energy: float
    chance: float


def worst_symptoms(matched: Matched, fids: Sequence[Fid]) -> list[float]:
    """Of each scan. Those that hold nothing but noise show none."""
    least = 2 * len(matched.dictionary.band.time) + _LEAST_ENERGY
    each = zip(_each(matched, fids), matched.noise.tolist(), strict=True)
    return [max(shown.values()) * (noise * least < 1) for shown, noise in each]


def symptoms(matched: Matched, fids: Sequence[Fid]) -> dict[str, Array]:
    """Each symptom of each scan."""
    each = _each(matched, fids)
    return {name: np.array([shown[name] for shown in each]) for name in each[0]}


def _each(matched: Matched, fids: Sequence[Fid]) -> list[dict[str, float]]:
    glances, sags = _first_points(matched, fids)
    columns = matched.fit.values[:, SHIFT], sags, _early_echo(matched), _late_echo(matched)
    rows = np.array([*columns, *_probes(matched)]).T.tolist()
    return [
        _of_scan(found, fid.eddy_corrected, seen, _Figures._make(row))
        for found, fid, seen, row in zip(matched.matches, fids, glances, rows, strict=True)
    ]


def _of_scan(
    found: TissueMatch, eddy_corrected: bool, seen: Glance, its: _Figures
) -> dict[str, float]:
    """A symptom that only a wide search can settle is grave at once."""
    singlets, broad = found.creatine + found.choline, found.macromolecules
    poor_singlets = found.unexplained_singlets > 0.17
    grave = {
        "misfit": found.unexplained > 0.1 or (poor_singlets and found.lipid < 0.8),
        "far": abs(its.shift_ppm) > 0.27,
        "no metabolites": broad > 0.25 and singlets < 0.12 * broad and found.lipid < 0.3,
        "NAA alone": found.naa > max(0.12, 12 * singlets),
    }
    # A probe must gain a share of the energy and a multiple of the noise.
    tilt = its.tilt_gain / (0.005 * its.energy + 3.2 * its.chance + 1e-30)
    share = 0.024 if eddy_corrected else 0.008
    drift = its.drift_gain / (share * its.energy + 10 * its.chance + 1e-30)
    fast = 0 if eddy_corrected else min(seen.drift_gain / 7, seen.drift / 0.14)
    # A wrong phase of any kind makes the spectrum sag, so faint signs of one add up.
    sagging = its.sag / _MOST_SAG + max(seen.weak_gain, 0) / 9
    return {
        **{name: 2 * GRAVE * shown for name, shown in grave.items()},
        "misfit beside lipid": GRAVE * poor_singlets,
        "echo": max(its.early_echo / 0.0015, its.late_echo / 0.002),
        "bad points": min(seen.bad_points_gain / 14, seen.bad_points / 0.05),
        "baseline": seen.baseline / 0.55,
        "broad water": seen.broad_water / 0.6,
        "start": tilt + sagging,
        "drift": fast + drift + sagging,
    }


def _probes(matched: Matched) -> tuple[Array, ...]:
    """What a first-order phase and a drifting one gain, the fit's energy, and a gain by chance."""
    fit, whole = matched.fit, matched.fit.whole[:, None]
    tilt, bumps = _tables(matched.dictionary.band)
    tilted = ifft(fft(whole, norm="ortho") * tilt, norm="ortho")
    slope, curvature = fit.probed(np.concatenate([tilted, whole * bumps], axis=1))
    gains = (solve(curvature * _TOGETHER + _PRIOR, slope) * slope).dot(_MEMBERS)
    weighted = (fit.whole * fit.weights).view(np.float32)
    return *gains.T, np.vecdot(weighted, weighted), matched.noise / matched.variance


def _early_echo(matched: Matched) -> Array:
    """The share of the energy that is left late in the FID, beyond noise and a usual misfit."""
    fit = matched.fit
    left, fitted = smoothed(power_of(to_cells(np.array([fit.residual, fit.whole]))))
    noise = 2 * (matched.noise * matched.dictionary.band.gain.max() ** 2)[:, None, None] / OVERLAP
    before = left[:, 2:4].min(axis=1, keepdims=True)
    return np.maximum(left - 1.5 * before - 4 * noise - 0.1 * fitted, 0).sum(axis=(1, 2))


def _late_echo(matched: Matched) -> Array:
    """The same for what rises after the fit has faded out."""
    step_time, data = matched.dictionary.step_time, matched.data
    block = max(round(_BLOCK_TIME / step_time / 4), 1) * 4
    blocks = min(data.shape[1] // block, 32)
    if blocks <= _LATE_BLOCK:
        return np.zeros(len(data))
    cut = data[:, : blocks * block].reshape(len(data), blocks, block)
    power = power_of(cut @ _block_transform(block, step_time))
    noise = 2 * matched.noise_sds[:, None, None] ** 2 / data.shape[1]
    # A multiplet comes back within three blocks.
    before = power[:, _LATE_BLOCK - 3 : _LATE_BLOCK].max(axis=1, keepdims=True)
    late = np.maximum(power[:, _LATE_BLOCK:] - 2 * before - 12 * noise, 0)
    return late.sum(axis=(1, 2)) / (power[:, :_LATE_BLOCK].sum(axis=(1, 2)) + 1e-300)


def _first_points(matched: Matched, fids: Sequence[Fid]) -> tuple[list[Glance], Array]:
    """How bad the first points look, and how far the spectrum sags below zero."""
    dictionary, fit, points = matched.dictionary, matched.fit, matched.data.shape[1]
    step_time, count = dictionary.step_time, len(dictionary.names)
    first = min(round(SMOOTH_TIME / step_time), points)
    turns = np.arange(first) * (-2j * np.pi * step_time)
    back = np.exp(fit.values[:, SHIFT, None] * turns - 1j * fit.values[:, PHASE, None])
    back /= matched.scales[:, None]
    unknowns = np.concatenate([fit.amplitudes, fit.values], axis=1)
    unknowns[:, count + PHASE] = unknowns[:, count + SHIFT] = 0
    models, starts = synthesise(dictionary, unknowns, first), matched.data[:, :first] * back
    wet = stacked([(fid.finding(WithWater) or fid).data[:first] for fid in fids])
    sds = np.maximum(matched.noise_sds / matched.scales, LEAST_NOISE_SD) / points**0.5
    seen = glance(starts, models, step_time, sds, wet * back - starts)
    return seen, sag(starts, models, step_time, sds)


@lru_cache(maxsize=48)
def _block_transform(block: int, step_time: float) -> Array:
    """The Fourier transform of so many points, at those bins that hold the metabolites."""
    ppm = hz_to_ppm(fftfreq(block, step_time), 1.0)
    bins = np.flatnonzero((ppm > 0.3) & (ppm < 4.2))
    return np.exp(-2j * np.pi / block * np.outer(np.arange(block), bins)) / np.sqrt(block)


@lru_cache(maxsize=48)
def _tables(band: Band) -> tuple[Array, Array]:
    bumps = np.exp(-0.5 * ((band.time - _KNOTS[:, None]) / (1 + 0.1 * _KNOTS[:, None])) ** 2)
    return (1j * (band.ppm - band.ppm.mean())).astype(np.complex64), (1j * bumps).astype(
        np.complex64
    )
