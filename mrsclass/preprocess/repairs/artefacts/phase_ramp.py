"""Undoing a first-order phase that a program put on the spectrum, which loses no point."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.findings import EmptyStart, Unrepaired
from mrsclass.preprocess.hlsvd import hlsvd
from mrsclass.preprocess.phasing.match import match
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.repairs.artefacts.timing import water_in
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.close.rows import LONGEST_GAP
from mrsclass.preprocess.stack import Change, FidStack

# The onset is looked for within so many points, as digital filters delay it by up to about 80.
# It matters from this far off, in 1/ppm.
_REACH, _LEAST = 100, 0.025
# How many points before the onset must be empty, and how many earlier ones show what empty is.
_BEFORE, _QUIET = 8, 32
# Multiples of that power: the least at the end of a turned FID, and the most before an onset.
_WRAPPED, _EMPTY = 3.0, 4.0
# Shares of the largest early point: a low first point, and the least at which a FID has begun.
_LOW, _BEGUN = 0.35, 0.12
# So many places are tried per point, and between them a line is exact to this share.
_FINER, _EXACT = 16, 1e-3
# So many damped lines foretell the first point.
_COMPONENTS = 6
# Turning back must lower the cost of a good fit of the tissue by the first, since a filter or a bad
# first point can look like a ramp. It may raise it by the second if whole points have moved round.
_GOOD_FIT, _NEEDED, _ALLOWED = 0.15, 1.5, 10.0


@step(combined=True, spares_sound=True)
def remove_phase_ramp(stack: FidStack) -> Changes:
    """Undo a late or early start that came from a first-order phase, or from a digital filter.

    That moves the onset of the FID, and its first points or their ringing round to its end. The
    turn back that leaves nothing before the onset is exact. A ramp that helps the fit stays.
    """
    step_time = stack.dwell_s * stack.scans[0].frequency_mhz
    changes = [Change()] * len(stack.scans)
    for row, (onset, wrapped) in _onsets(stack.data).items():
        fid = stack.scans[row]
        if abs(onset) * step_time < _LEAST or (not wrapped and _merely_cancels(fid.data, onset)):
            continue
        empty = [EmptyStart()] * (onset * step_time > LONGEST_GAP)
        changes[row], data = Change(findings=empty), _turned_back(fid.data, onset)
        needed = -_ALLOWED if wrapped and abs(onset) > 1 else _NEEDED
        if _gain(replace(fid, data=data), onset) > needed:
            found = {"repaired_start_deg_per_ppm": -360 * onset * step_time}
            waters: dict[str, Any] = {
                name: _moved_too(water, onset * fid.dwell_s) for name, water in fid.waters.items()
            }
            quality, findings = {**fid.quality, **found}, [Unrepaired(fid), *empty]
            changes[row] = Change(
                data=data, found=found, quality=quality, findings=findings, **waters
            )
    return changes


def _merely_cancels(data: Array, onset: float) -> bool:
    """Whether the later points foretell a faint first one, as where lipid and water are opposed."""
    if round(onset) != 1:
        return False
    poles, amplitudes, signals = hlsvd(data[1 : 1 + _REACH], _COMPONENTS)
    foretold = amplitudes @ (signals[:, 0] / (poles + 1e-30))
    return bool(abs(foretold) < _LOW * np.abs(data[:_REACH]).max())


def _moved_too(water: Fid, onset_s: float) -> Fid:
    """A water scan has the same fault if it begins within a point of its scan."""
    onset, _ = _onsets(water.data.reshape(-1, water.points)[:1]).get(0, (0, False))
    if not onset or abs(onset - onset_s / water.dwell_s) > 1:
        return water
    return replace(water, data=_turned_back(water.data, onset))


def _turned_back(data: Array, onset: float) -> Array:
    return ifft(fft(data) * np.exp(2j * np.pi * onset * fftfreq(data.shape[-1])))


def _onsets(data: Array) -> dict[int, tuple[float, bool]]:
    """Of the FIDs that begin faintly or have signal at their end, and whether they have that."""
    reach = min(_REACH, data.shape[1] // 4 - _BEFORE - _QUIET)
    if reach < _BEFORE:
        return {}
    end, first = data[:, -reach - _BEFORE - _QUIET :], np.abs(data[:, :reach])
    quiet = np.vecdot(end[:, :_QUIET], end[:, :_QUIET]).real / _QUIET
    wrapped = np.vecdot(end[:, -_BEFORE:], end[:, -_BEFORE:]).real > _WRAPPED * _BEFORE * quiet
    (rows,) = (wrapped | (first[:, 0] < _LOW * first.max(axis=1))).nonzero()
    return {row: (_onset(data[row], reach, quiet[row]), wrapped[row]) for row in rows.tolist()}


def _onset(data: Array, reach: int, quiet: float) -> float:
    """The place, in points, that has signal and nothing before it; 0 if there is none."""
    sizes = np.abs(data.take(np.arange(-reach, reach)))
    largest, begun = sizes.max(), int((sizes > _LOW * sizes.max()).argmax()) - reach
    first = max(begun - _QUIET, -reach)
    fine = _interpolated(data, np.arange(first - _BEFORE - 1, begun + 4))
    # From one place to the next, the points before it change along a straight line.
    at, slope = fine[:-_FINER], np.diff(fine)[: 1 - _FINER]
    terms = np.array([power_of(at), (at * slope.conj()).real, power_of(slope)])
    sums = terms.reshape(3, -1, _FINER).cumsum(axis=1)[:, :-2]
    power, cross, change = (sums[:, _BEFORE:] - sums[:, :-_BEFORE]).reshape(3, -1)[:, :-1]
    parts = -cross / (change + 1e-300)
    most = _BEFORE * (_EMPTY * quiet + (_EXACT * largest) ** 2)
    (empty,) = ((power + parts * cross < most) & (np.abs(parts - 0.5) < 0.6)).nonzero()
    if not len(empty):
        return 0.0
    place, part = empty[-1], parts[empty[-1]]
    for faint in (0, 1):
        if abs(fine[place + _FINER * (_BEFORE + 1 + faint)]) > _BEGUN * largest:
            return float(first + (place + part) / _FINER + faint)
    return float(begun)  # A filter rings ahead of the onset, which is then known only to a point.


def _interpolated(data: Array, points: Array) -> Array:
    """At `_FINER` places from each of these points on."""
    scale = np.abs(data).max() + 1e-300
    moved = ifft(fft(data / scale).astype(np.complex64) * _fractions(len(data)))
    return moved.take(points, axis=1).T.ravel().astype(complex) * scale


@lru_cache(maxsize=8)
def _fractions(points: int) -> Array:
    """The factors on a spectrum that move its FID by each fraction of a point."""
    cycles = np.outer(np.arange(_FINER) / _FINER, fftfreq(points))
    return np.exp(2j * np.pi * cycles).astype(np.complex64)


def _gain(turned: Fid, onset: float) -> float:
    """How far turning a scan back has lowered the cost of its fit; not at all if that is poor."""
    dry = turned.data - water_in(turned.data, turned.dwell_s * turned.frequency_mhz, skip=3)
    matched = match([replace(turned, data=data) for data in (_turned_back(dry, -onset), dry)])
    residuals = matched.fit.residual * matched.fit.blur.min(axis=0)
    left = power_of(residuals).sum(axis=1) * matched.scales**2
    gain = float((left[0] - left[1]) / (matched.variance * matched.scales**2).min())
    return gain if matched.matches[1].unexplained < _GOOD_FIT else min(gain, 0)
