"""Quick signs that a scan may be spoiled. Only a scan that shows one is examined further."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, Fid, hz_to_ppm
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.match import Matched
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, synthesise
from mrsclass.preprocess.repairs.cells import OVERLAP, power_of, smoothed, to_cells
from mrsclass.preprocess.repairs.close.glance import glance
from mrsclass.preprocess.repairs.vector import SMOOTH_TIME, sag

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

# How many probes each has, and the share of the energy and the multiple of the noise to exceed.
_PROBES = {"start": (1, 0.005, 3.2), "drift": (len(_KNOTS), 0.008, 10.0)}
_MEMBERS = np.eye(len(_PROBES)).repeat([count for count, *_ in _PROBES.values()], axis=0)
_TOGETHER, _PRIOR = _MEMBERS @ _MEMBERS.T, np.eye(len(_MEMBERS))
_, _SHARES, _CHANCE = np.transpose([*_PROBES.values()])
_SHARES_IF_CORRECTED = _SHARES * [3 if name == "drift" else 1 for name in _PROBES]


def worst_symptoms(matched: Matched, fids: Sequence[Fid]) -> list[float]:
    """Of each scan. Those that hold nothing but noise show none."""
    enough = 1 / matched.noise.clip(1e-30) > 2 * len(matched.dictionary.band.time) + _LEAST_ENERGY
    return (np.max([*symptoms(matched, fids).values()], axis=0) * enough).tolist()


def symptoms(matched: Matched, fids: Sequence[Fid]) -> dict[str, Array]:
    """Each symptom of each scan. One that only a wide search can settle is grave at once."""
    left, left_of_singlets, singlets, naa, lipid, broad = np.transpose(
        [
            (
                m.unexplained,
                m.unexplained_singlets,
                m.creatine + m.choline,
                m.naa,
                m.lipid,
                m.macromolecules,
            )
            for m in matched.matches
        ]
    )
    values, corrected = matched.fit.values, np.array([fid.eddy_corrected for fid in fids])
    grave = {
        "misfit": (left > 0.1) | (left_of_singlets > 0.17) & (lipid < 0.8),
        "far": np.abs(values[:, SHIFT]) > 0.27,
        "no metabolites": (broad > 0.25) & (singlets < 0.12 * broad) & (lipid < 0.3),
        "NAA alone": (naa > 0.12) & (naa > 12 * singlets),
    }
    first, (tilt, drift) = _first_points(matched, fids, corrected), _probes(matched, corrected)
    # A wrong phase of any kind makes the spectrum sag, so faint signs of one add up.
    sagging, fast = first.pop("sag"), first.pop("fast drift")
    return {
        **{name: 2 * GRAVE * shown for name, shown in grave.items()},
        "misfit beside lipid": GRAVE * (left_of_singlets > 0.17),
        "echo": np.maximum(_early_echo(matched) / 0.0015, _late_echo(matched) / 0.002),
        **first,
        "start": tilt + sagging,
        "drift": fast + drift + sagging,
    }


def _probes(matched: Matched, eddy_corrected: Array) -> Array:
    """How much better a first-order phase or a drifting one would fit."""
    fit, band = matched.fit, matched.dictionary.band
    whole = fit.whole
    tilt, bumps = _tables(band)
    tilted = ifft(fft(whole, norm="ortho") * tilt, norm="ortho")
    slope, curvature = fit.probed(1j * np.concatenate([tilted[:, None], whole[:, None] * bumps], 1))
    curvature = curvature * _TOGETHER + _PRIOR
    gains = (np.linalg.solve(curvature, slope[:, :, None])[:, :, 0] * slope) @ _MEMBERS
    energy = power_of(whole * fit.weights).sum(axis=1, keepdims=True)
    shares = np.where(eddy_corrected[:, None], _SHARES_IF_CORRECTED, _SHARES)
    limits = shares * energy + _CHANCE * (matched.noise / matched.variance)[:, None]
    return (gains / limits.clip(1e-30)).T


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
    before = power[:, _LATE_BLOCK - 3 : _LATE_BLOCK].max(axis=1, keepdims=True)
    late = np.maximum(power[:, _LATE_BLOCK:] - 2 * before - 12 * noise, 0)
    return late.sum(axis=(1, 2)) / (power[:, :_LATE_BLOCK].sum(axis=(1, 2)) + 1e-300)


def _first_points(matched: Matched, fids: Sequence[Fid], eddy_corrected: Array) -> dict[str, Array]:
    """How bad the first points look, and how far the spectrum sags below zero."""
    dictionary, fit, points = matched.dictionary, matched.fit, matched.data.shape[1]
    step_time, values = dictionary.step_time, fit.values.copy()
    time = np.arange(min(round(SMOOTH_TIME / step_time), points)) * step_time
    back = np.exp(-1j * (values[:, PHASE, None] + 2 * np.pi * values[:, SHIFT, None] * time))
    values[:, [PHASE, SHIFT]] = 0
    models = synthesise(dictionary, np.hstack([fit.amplitudes, values]), len(time))
    wet = np.array([(fid.finding(WithWater) or fid).data[: len(time)] for fid in fids])
    starts, wet = [matched.data[:, : len(time)], wet] * (back / matched.scales[:, None])
    sds = np.maximum(matched.noise_sds / matched.scales, LEAST_NOISE_SD) / np.sqrt(points)
    seen = glance(starts, models, step_time, sds, wet - starts)
    return {
        "bad points": np.minimum(seen.bad_points_gain / 14, seen.bad_points / 0.05),
        "fast drift": np.minimum(seen.drift_gain / 7, seen.drift / 0.14) * ~eddy_corrected,
        "baseline": seen.baseline / 0.55,
        "sag": sag(starts, models, step_time, sds) / _MOST_SAG + seen.weak_gain.clip(0) / 9,
    }


@lru_cache(maxsize=48)
def _block_transform(block: int, step_time: float) -> Array:
    """The Fourier transform of so many points, at those bins that hold the metabolites."""
    ppm = hz_to_ppm(fftfreq(block, step_time), 1.0)
    bins = np.flatnonzero((ppm > 0.3) & (ppm < 4.2))
    return np.exp(-2j * np.pi / block * np.outer(np.arange(block), bins)) / np.sqrt(block)


@lru_cache(maxsize=48)
def _tables(band: Band) -> tuple[Array, Array]:
    bumps = np.exp(-0.5 * ((band.time - _KNOTS[:, None]) / (1 + 0.1 * _KNOTS[:, None])) ** 2)
    return (band.ppm - band.ppm.mean()).astype(np.float32), bumps.astype(np.float32)
