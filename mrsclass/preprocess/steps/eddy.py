"""Eddy-current correction with the phase of the water scan."""

from functools import lru_cache

import numpy as np

from mrsclass.core import WATER_PPM, Array, Fid, Step
from mrsclass.io.scanners.water_signal import water_dominance
from mrsclass.machine_code import machine_code
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.noise import point_sds
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM
from mrsclass.preprocess.registry import Changes, require_combined, step
from mrsclass.preprocess.stack import Change, FidStack
from mrsclass.signal_model.elimination import eliminate, room_for, substitute
from mrsclass.signal_model.products import dot

# Eddy currents decay with time constants in this range and turn the phase by about a radian.
_DECAYS_S = 0.004 * 2.0 ** np.arange(7)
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
        for place, water, noise in zip(places, waters.scans, point_sds(waters), strict=True):
            trusted, fid = _trusted_points(water, float(noise)), wanted.scans[place]
            if trusted >= _FEWEST_POINTS and _holds_water(water):
                phase = _smooth_phase(water, trusted, noise)
                changes[fid] = _trusted_correction(fid, water, phase, trusted)
    return [changes.get(fid) or _skipped(fid) for fid in stack.scans]


def _holds_water(water: Fid) -> bool:
    dominance = water_dominance(water.data, water.dwell_s, water.frequency_mhz)
    return not 0 < dominance < _LEAST_DOMINANCE


def _trusted_correction(fid: Fid, water: Fid, phase: Array, trusted: int) -> Change:
    steady = _steady(phase, water)
    shift_ppm = steady / (2 * np.pi * water.dwell_s * water.frequency_mhz)
    if abs(shift_ppm) > _SAME_FREQUENCY_PPM and not _has_water_at(fid, WATER_PPM - shift_ppm):
        phase, shift_ppm = phase - steady * np.arange(water.points), 0.0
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


def _steady(phase: Array, fid: Fid) -> float:
    """The constant frequency in a phase, in radians per point."""
    span = min(max(round(_STEADY_S / fid.dwell_s), 1), fid.points - 1)
    return float(phase[span] - phase[0]) / span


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
        eddy_phase=phase - phase[0] - _steady(phase, fid) * np.arange(0.0, fid.points),
    )


def _trusted_points(water: Fid, noise: float) -> int:
    """How many points come before the water sinks into the noise or nears a null."""
    block = min(max(1, round(0.004 / water.dwell_s)), water.points)
    whole = water.points // block * block
    level = np.abs(water.data[:whole]).reshape(-1, block).dot([1 / block] * block)
    top = int(level.argmax())
    level = level[top:]
    (faded,) = (level <= max(_LOWEST_SNR * noise, 1e-4 * level[0])).nonzero()
    level = level[: faded[0]] if len(faded) else level
    if len(level) < 2:
        return 0
    fall, age = np.log(level[0] / level[1:]), np.arange(1.0, len(level))
    # Discounted by its noise, so that a chance dip does not set the course.
    rate = (fall - 3 * noise / block**0.5 / level[1:] - 0.02) / age
    recovered = np.maximum.accumulate(rate) * age - fall > _RECOVERY
    if not np.count_nonzero(recovered):
        return block * (top + len(level))
    null = age[rate[: recovered.argmax()].argmax()]
    lifetime = age[(fall > 1).argmax()]
    return int(block * (top + _BEFORE_NULL * max(null, lifetime)))


def _smooth_phase(water: Fid, trusted: int, noise: float) -> Array:
    """The phase at every point, from the `trusted` first ones."""
    data, curves = water.data[:trusted], _curves(water.points, water.dwell_s)
    turns, magnitude = data.copy(), np.abs(data)
    turns[1:] *= data[:-1].conj()
    magnitude += 1e-9 * magnitude[magnitude.argmax()]
    measured = np.array([np.arctan2(turns.imag, turns.real).cumsum(), np.log(magnitude)])
    phase, work = np.empty(water.points), np.empty((2, trusted))
    _smooth(measured, (noise / magnitude) ** 2, curves, room_for(len(curves) + 1), work, phase)
    steps = np.arange(1.0, water.points - trusted + 1)
    phase[trusted:] = phase[trusted - 1] + _last_slope(phase[:trusted]) * steps
    return phase


@machine_code
def _smooth(
    measured: Array, variance: Array, curves: Array, gram: Array, work: Array, phase: Array
) -> None:
    """Fit `curves` to the `measured` phase and log magnitude, which then become their ripples."""
    count, points = len(curves), len(variance)
    weights, weighted = work[0], work[1]
    for i in range(points):
        weights[i], phase[i] = 1 / (variance[i] + _ROUGHNESS_RAD**2), measured[0, i]
    for j in range(count):
        for i in range(points):
            weighted[i] = weights[i] * curves[j, i]
        for k in range(gram.shape[1]):
            other = curves[k] if k < count else measured[min(k - count, 1)]
            gram[j, k] = dot(weighted, other) + (k == j > 1) if j <= k < count + 2 else 0
    eliminate(gram, count, count, count + 1)
    in_phase = in_magnitude = total = 0.0
    for row in range(2):
        substitute(gram, count, count + row, gram[-2])
        for j in range(count):
            for i in range(points):
                measured[row, i] -= gram[-2, j] * curves[j, i]
    for i in range(points):
        in_phase += weights[i] * measured[0, i] ** 2
        in_magnitude += weights[i] * measured[1, i] ** 2
        total += weights[i]

    # Vibration leaves ripples in the phase alone. Noise and other lines ripple the magnitude
    # as much, so only the excess is kept.
    power = max(in_phase - 1.3 * in_magnitude, 0) / total
    for i in range(points):
        fade = min((points - i) * 5 / points, 1)
        gain = fade * power / (power + max(3 * variance[i], in_magnitude / total) + 1e-300)
        phase[i] -= (1 - gain) * measured[0, i]


def _continued(phase: Array, points: Array) -> Array:
    """The phase at fractional `points`; past its end, at the frequency of its last part."""
    past = np.maximum(points - (len(phase) - 1), 0)
    return np.interp(points, np.arange(len(phase)), phase) + _last_slope(phase) * past


def _last_slope(phase: Array) -> float:
    part = len(phase) // 3
    return (phase[-1] - phase[-1 - part]) / part


@lru_cache(maxsize=16)
def _curves(points: int, dwell_s: float) -> Array:
    """Any phase and frequency, then the decays, whose sizes have a prior SD of 1."""
    time_s = np.arange(points) * dwell_s
    return np.vstack([np.ones(points), time_s, np.exp(-time_s / _DECAYS_S[:, None])])
