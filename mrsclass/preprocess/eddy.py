"""Eddy-current correction with the phase of the water scan."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array, Fid, Step
from mrsclass.preprocess.band import band_of
from mrsclass.preprocess.noise import noise_sd
from mrsclass.preprocess.stacking import require_single

# Eddy currents decay with time constants in this range and turn the phase by about a radian.
_DECAYS_S = 0.004 * 2.0 ** np.arange(7)
_ROUGHNESS_RAD = 0.02

_LOWEST_SNR = 4.0
_FEWEST_POINTS = 8
# A dip in the logarithm of the magnitude this deep is two components beating.
_NULL_DEPTH = 0.3
_BEFORE_NULL = 0.7
# A correction that blunts the peaks by more than this belongs to another scan, or was made.
_BLUNTING = 0.985


def klose(fid: Fid) -> Fid:
    """Subtract the water scan's phase point by point (Klose 1990), as INTERPRET does.

    This trusts every point of the water scan. `correct_eddy_currents` is the safe form.
    """
    if fid.water is None or fid.eddy_corrected:
        return _skipped(fid, "klose")
    require_single(fid.water)
    return _corrected(fid, fid.water, np.unwrap(np.angle(fid.water.data)), Step("klose"))


def correct_eddy_currents(fid: Fid) -> Fid:
    """Subtract as much of the water scan's phase as can be trusted.

    The phase is smoothed as far as the noise demands, and continued from the point where the
    water fades or passes through a null. Where it would blunt the metabolite peaks, as when a
    scanner has corrected without saying so, only the water's frequency is taken out.
    """
    name, water = "correct_eddy_currents", fid.water
    if water is None or fid.eddy_corrected:
        return _skipped(fid, name)
    require_single(fid)
    require_single(water)
    noise = noise_sd(water) / np.sqrt(water.points)
    trusted = _trusted_points(water, noise)
    if trusted < _FEWEST_POINTS:
        return fid.after(Step(name, found={"skipped": "the water scan is too noisy"}))
    phase, steady = _smooth_phase(water, trusted, noise)
    found = {"trusted_ms": 1e3 * trusted * water.dwell_s}
    corrected = _corrected(fid, water, phase, Step(name, found=found))
    if _sharpness(corrected) >= _BLUNTING * _sharpness(fid):
        return corrected
    step = Step(name, found={"skipped": "it would blunt the peaks; only the frequency was set"})
    return fid.after(step, data=fid.data * _undo(steady, water, fid), water=corrected.water)


def _skipped(fid: Fid, name: str) -> Fid:
    why = "already corrected" if fid.eddy_corrected else "no water scan"
    return fid.after(Step(name, found={"skipped": why}))


def _corrected(fid: Fid, water: Fid, phase: Array, step: Step) -> Fid:
    undo = np.exp(-1j * phase)
    alike = (water.points, water.dwell_s) == (fid.points, fid.dwell_s)
    return fid.after(
        step,
        data=fid.data * (undo if alike else _undo(phase, water, fid)),
        water=water.after(step, data=water.data * undo, eddy_corrected=True),
        eddy_corrected=True,
    )


def _undo(phase: Array, water: Fid, fid: Fid) -> Array:
    """Factors for `fid` that remove a phase given at the times of `water`, or continued."""
    quarter = water.points // 4
    slope = (phase[-1] - phase[-1 - quarter]) / (quarter * water.dwell_s)
    beyond_s = np.maximum(fid.time_s - water.time_s[-1], 0)
    return np.exp(-1j * (np.interp(fid.time_s, water.time_s, phase) + slope * beyond_s))


def _trusted_points(water: Fid, noise: float) -> int:
    """How many points come before the water sinks into the noise or nears a null."""
    block = max(1, round(0.004 / water.dwell_s))
    whole = water.points // block * block
    level = np.abs(water.data[:whole]).reshape(-1, block).sum(axis=1) / block
    if not level.any():
        return 0
    floor = max(_LOWEST_SNR * noise, 1e-4 * level.max())
    strong = np.flatnonzero(level > floor)
    if len(strong) < 2:
        return len(strong) * block
    decay = np.log(np.maximum(level[: strong[-1] + 1], floor / _LOWEST_SNR))
    decay -= np.linspace(decay[0], decay[-1], len(decay))
    rim = np.minimum(np.maximum.accumulate(decay), np.maximum.accumulate(decay[::-1])[::-1])
    dips = np.flatnonzero(rim - decay > _NULL_DEPTH)
    return int(block * (_BEFORE_NULL * dips[0] if len(dips) else len(decay)))


def _smooth_phase(water: Fid, trusted: int, noise: float) -> tuple[Array, Array]:
    """The water's phase at every point, and its straight part alone."""
    data = water.data[:trusted]
    turns = np.angle(data[1:] * data[:-1].conj())
    measured = np.concatenate([np.angle(data[:1]), turns]).cumsum()
    variance = noise**2 / (np.abs(data) ** 2 + 1e-12 * noise**2 + np.finfo(float).tiny)
    weights = 1 / (variance + _ROUGHNESS_RAD**2)

    curves = _curves(water.points, water.dwell_s)
    weighted = curves[:, :trusted] * weights
    prior = np.diag([0.0, 0.0, *np.ones(len(_DECAYS_S))])
    shares = np.linalg.solve(weighted @ curves[:, :trusted].T + prior, weighted @ measured)
    phase = shares @ curves

    # Vibration leaves ripples that no decay describes: keep them as far as they exceed the noise.
    ripple = measured - phase[:trusted]
    power = max(weights @ (ripple**2 - 1.3 * variance) / weights.sum(), 0.0)
    fade = np.minimum(np.arange(trusted, 0, -1) * (5 / trusted), 1)
    phase[:trusted] += ripple * fade * power / (power + 3 * variance + np.finfo(float).tiny)
    return phase, shares[:2] @ curves[:2]


@lru_cache(maxsize=16)
def _curves(points: int, dwell_s: float) -> Array:
    time_s = np.arange(points) * dwell_s
    return np.vstack([np.ones(points), time_s, np.exp(-time_s / _DECAYS_S[:, None])])


def _sharpness(fid: Fid) -> float:
    """How concentrated the metabolites' power is, whatever their phase and shift."""
    band = band_of(fid)
    # The ramp silences the skirts of the residual water; the decay, the late noise.
    signal = band.signal(fid.data) * band.time * np.exp(-band.time / 5)
    power = np.abs(np.fft.fft(signal)) ** 2
    return float(power @ power / (power.sum() ** 2 + np.finfo(float).tiny))
