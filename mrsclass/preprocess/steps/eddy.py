"""Eddy-current correction with the phase of the water scan."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from mrsclass.core import WATER_PPM, Array, Fid, Step
from mrsclass.io.scanners.water_signal import water_dominance
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.noise import point_sds
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM
from mrsclass.preprocess.registry import Changes, require_combined, step
from mrsclass.preprocess.stack import Change, FidStack

# Eddy currents decay with time constants in this range and turn the phase by about a radian.
_DECAYS_S = 0.004 * 2.0 ** np.arange(7)
_PRIOR = np.diag([0.0, 0.0, *np.ones(len(_DECAYS_S))])
_ROUGHNESS_RAD = 0.02

_LOWEST_SNR = 4.0
_FEWEST_POINTS = 8
_LEAST_DOMINANCE = 30.0
_STEADY_S = 0.1
_SAME_FREQUENCY_PPM = 0.08
# One line decays ever faster. A magnitude whose logarithm ends up this far above that course
# belongs to two components, and where they cancel the phase says nothing about the field.
_RECOVERY = 0.3
_BEFORE_NULL = 0.7


@step()
def klose(stack: FidStack) -> Changes:
    """Subtract the water scan's phase point by point (Klose 1990), as INTERPRET does.

    This trusts every point of the water scan. `correct_eddy_currents` is the safe form.
    """
    return [_klose(fid) for fid in stack.scans]


def _klose(fid: Fid) -> Change:
    if fid.water is None or fid.eddy_corrected:
        return _skipped(fid)
    require_combined(fid.water)
    return _corrected(fid, fid.water, np.unwrap(np.angle(fid.water.data)), Step("klose"))


@step()
def correct_eddy_currents(stack: FidStack) -> Changes:
    """Subtract as much of the water scan's phase as can be trusted.

    The phase is smoothed as far as the noise demands, and continued from the point where the
    water fades or passes through a null. A scan whose header says that it is corrected is left
    as it is; where the header is silent, `phase_and_reference` notices a second correction.
    """
    wanted = FidStack([fid for fid in stack.scans if not fid.eddy_corrected])
    changes = {}
    for places, waters in wanted.waters():
        require_combined(stack.scans[0])
        require_combined(waters.scans[0])
        noise = point_sds(waters)
        trusted = np.array([*map(_trusted_points, waters.scans, noise.tolist())])
        usable = np.flatnonzero((trusted >= _FEWEST_POINTS) & [*map(_holds_water, waters.scans)])
        if len(usable):
            data, trusted = waters.data[usable], trusted[usable]
            phases = _smooth_phases(data, waters.dwell_s, trusted, noise[usable])
            for row, phase, count in zip(usable.tolist(), phases, trusted.tolist(), strict=True):
                fid = wanted.scans[places[row]]
                changes[fid] = _trusted_correction(fid, waters.scans[row], phase, count)
    return [changes.get(fid) or _skipped(fid) for fid in stack.scans]


def _holds_water(water: Fid) -> bool:
    dominance = water_dominance(water.data, water.dwell_s, water.frequency_mhz)
    return not 0 < dominance < _LEAST_DOMINANCE


def _trusted_correction(fid: Fid, water: Fid, phase: Array, trusted: int) -> Change:
    steady = _steady(phase, water)
    shift_ppm = float(steady[1] / (2 * np.pi * water.dwell_s * water.frequency_mhz))
    if abs(shift_ppm) > _SAME_FREQUENCY_PPM and not _has_water_at(fid, WATER_PPM - shift_ppm):
        phase, shift_ppm = phase - steady, 0.0
    found = {"trusted_ms": 1e3 * trusted * water.dwell_s, "shift_ppm": shift_ppm}
    change = _corrected(fid, water, phase, Step("correct_eddy_currents", found=found))
    if abs(shift_ppm) > SHIFTS_PPM[-1]:
        change.fields["quality"] = {**fid.quality, "repaired_shift_ppm": shift_ppm}
    return change


def _has_water_at(fid: Fid, ppm: float) -> bool:
    """Whether the residual water confirms that both scans are off centre alike."""
    near = np.abs(fid.ppm - WATER_PPM) < 0.75
    heights = np.abs(np.fft.fftshift(np.fft.fft(fid.data)))
    return bool(abs(fid.ppm[(heights * near).argmax()] - ppm) < _SAME_FREQUENCY_PPM)


def _steady(phase: Array, fid: Fid) -> Array:
    """The part of a phase that is a constant frequency."""
    span = min(max(round(_STEADY_S / fid.dwell_s), 1), fid.points - 1)
    return np.arange(fid.points) * ((phase[span] - phase[0]) / span)


def _skipped(fid: Fid) -> Change:
    why = "no water scan" if fid.water is None else "the water scan holds too little water"
    return Change(found={"skipped": "already corrected" if fid.eddy_corrected else why})


def _corrected(fid: Fid, water: Fid, phase: Array, entry: Step) -> Change:
    undo = phasor(-phase)
    corrected_water = water.after(entry, data=water.data * undo, eddy_corrected=True)
    if (water.points, water.dwell_s) != (fid.points, fid.dwell_s):
        phase = _continued(phase, fid.time_s / water.dwell_s)
        undo = phasor(-phase)
    return Change(
        found=entry.found,
        moved=True,
        data=fid.data * undo,
        water=corrected_water,
        eddy_corrected=True,
        eddy_phase=phase - phase[0] - _steady(phase, fid),
    )


def _trusted_points(water: Fid, noise: float) -> int:
    """How many points come before the water sinks into the noise or nears a null."""
    block = min(max(1, round(0.004 / water.dwell_s)), water.points)
    whole = water.points // block * block
    level = np.abs(water.data[:whole]).reshape(-1, block).sum(axis=1) / block
    top = int(level.argmax())
    level = level[top:]
    faded = np.append(level <= max(_LOWEST_SNR * noise, 1e-4 * level[0]), True)
    level = level[: faded.argmax()]
    if len(level) < 2:
        return 0
    fall, age = np.log(level[0] / level[1:]), np.arange(1, len(level))
    # Discounted by its noise, so that a chance dip does not set the course.
    rate = (fall - 3 * noise / (level[1:] * np.sqrt(block)) - 0.02) / age
    recovered = np.maximum.accumulate(rate) * age - fall > _RECOVERY
    if not recovered.any():
        return block * (top + len(level))
    null = age[rate[: recovered.argmax()].argmax()]
    lifetime = age[(fall > 1).argmax()]
    return int(block * (top + _BEFORE_NULL * max(null, lifetime)))


def _smooth_phases(waters: Array, dwell_s: float, trusted: Array, noise: Array) -> Iterator[Array]:
    """The phase at every point of each of the FIDs `waters`, from its `trusted` first points."""
    data = waters[:, : trusted.max()]
    ahead = trusted[:, None] - np.arange(data.shape[1])
    turns = data.copy()
    turns[:, 1:] *= data[:, :-1].conj()
    magnitude = np.abs(data) * (ahead > 0)
    magnitude += 1e-9 * magnitude.max(axis=1, keepdims=True)
    measured = np.stack([np.angle(turns).cumsum(axis=1), np.log(magnitude)], axis=1)
    variance = (noise[:, None] / magnitude) ** 2
    weights = (ahead > 0) / (variance + _ROUGHNESS_RAD**2)

    curves = _curves(waters.shape[1], dwell_s)[:, : data.shape[1]]
    weighted = curves * weights[:, None]
    smooth = np.linalg.solve(weighted @ curves.T + _PRIOR, weighted @ measured.mT).mT @ curves

    # Vibration leaves ripples in the phase alone. Noise and other lines ripple the magnitude
    # as much, so only the excess is kept.
    ripples = measured - smooth
    in_phase, in_magnitude = np.vecdot(ripples**2, weights[:, None]).T / weights.sum(axis=1)
    power = np.maximum(in_phase - 1.3 * in_magnitude, 0)[:, None]
    fade = np.minimum(ahead * (5 / trusted[:, None]), 1)
    gain = fade * power / (power + np.maximum(3 * variance, in_magnitude[:, None]) + 1e-300)
    for phase, count in zip(smooth[:, 0] + gain * ripples[:, 0], trusted, strict=True):
        later = phase[count - 1] + _last_slope(phase[:count]) * np.arange(
            1, waters.shape[1] - count + 1
        )
        yield np.concatenate([phase[:count], later])


def _continued(phase: Array, points: Array) -> Array:
    """The phase at fractional `points`; past its end, at the frequency of its last part."""
    past = np.maximum(points - (len(phase) - 1), 0)
    return np.interp(points, np.arange(len(phase)), phase) + _last_slope(phase) * past


def _last_slope(phase: Array) -> float:
    part = len(phase) // 3
    return (phase[-1] - phase[-1 - part]) / part


@lru_cache(maxsize=16)
def _curves(points: int, dwell_s: float) -> Array:
    time_s = np.arange(points) * dwell_s
    return np.vstack([np.ones(points), time_s, np.exp(-time_s / _DECAYS_S[:, None])])
