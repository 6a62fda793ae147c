"""What is wrong with each scan of a stack, and what can be done about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.fft import fft

from mrsclass.core import WATER_PPM, Array, Fid, Reason
from mrsclass.core.scans.finding import PhaseFinding
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM, dictionary_of
from mrsclass.preprocess.phasing.match import Matched, TissueMatch, match
from mrsclass.preprocess.repairs.artefacts.fat import is_mostly_outside_fat, unsuppressed
from mrsclass.preprocess.repairs.artefacts.fat_removal import removable_fat
from mrsclass.preprocess.repairs.artefacts.motion import split_ppm_of_upright
from mrsclass.preprocess.repairs.mending import Mending
from mrsclass.preprocess.repairs.reading import likeliest_reading
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.symptoms import LEAST_NOISE_SD, suspects
from mrsclass.preprocess.repairs.unforeseen import sound_but_for_lines
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.preprocess.steps.adjustment import turned

# A scan is left alone if repairs would move its unit vector by less than this.
_LEAST_CHANGE = 0.14
# A repair is trusted up to this expected error, and if no other reading comes within this cost.
_MOST_ERROR, _LEAST_MARGIN = 0.35, 2.0
# Two fits agree within these.
_SAME_DEG, _SAME_PPM = 30.0, 0.06
# A lone line could be any singlet, so the water or the transmitter must confirm its shift.
_LONE_SHARE, _LONE_SHIFT_PPM = 0.85, 0.11
_MUCH_LIPID = 0.9
# Beside a FID this much larger than its band of metabolites, that band is rounding error.
_LARGEST = 1e4
# Undoing a correction of eddy currents is tried from this misfit, and must leave this share.
_UNDOING_FROM, _UNDOING_WINS = 0.05, 0.82


@dataclass(frozen=True, eq=False)
class Repair:
    """A mended FID, upright and without water, and the size of each fault that it had."""

    data: Array
    sizes: Mapping[str, float]
    water_height: float


@dataclass(frozen=True)
class Examination(PhaseFinding):
    """The outcome for one scan.

    Attributes
    ----------
    match
        The phase and shift that the scan needs as it is, and its figures once it is repaired.
    eddy_undone
        Whether these apply to the scan without the correction that a step made.
    repair
        One that is called for and has not been made yet.
    doubts
        What no repair mends.
    """

    match: TissueMatch
    eddy_undone: bool = False
    repair: Repair | None = field(default=None, repr=False)
    doubts: tuple[Reason, ...] = ()


def examine(fids: Sequence[Fid]) -> list[Examination]:
    """Examine scans that share a dictionary. Only those with symptoms take long."""
    fits = _fitted(fids)
    # Some scanners correct eddy currents without saying so; a second correction distorts.
    doubtful = [
        place
        for place, fit in enumerate(fits)
        if fit.fid.eddy_phase is not None and fit.match.unexplained > _UNDOING_FROM
    ]
    if undone := [uncorrected(fids[place]) for place in doubtful]:
        again = match(undone)
        wins = [
            found.unexplained < _UNDOING_WINS * fits[place].match.unexplained
            for place, found in zip(doubtful, again.matches, strict=True)
        ]
        for fit in compress(_fitted(undone, again), wins) if any(wins) else ():
            fits[doubtful[fit.row]] = fit
    return list(map(_examined, fids, fits))


class _Fitted(NamedTuple):
    """One scan, and its row in the match of its stack."""

    fid: Fid
    matched: Matched
    row: int
    suspect: bool

    @property
    def match(self) -> TissueMatch:
        return self.matched.matches[self.row]


def _fitted(fids: Sequence[Fid], matched: Matched | None = None) -> list[_Fitted]:
    matched = matched or match(fids)
    return [
        _Fitted(fids[row], matched, row, suspect)
        for row, suspect in enumerate(suspects(matched, fids))
    ]


def _examined(given: Fid, fit: _Fitted) -> Examination:
    found, before = Examination(fit.match, fit.fid is not given), given.finding(WithWater)
    wet = given.data if before is None else before.data
    if found.eddy_undone and given.eddy_phase is not None:
        wet = wet * np.exp(1j * given.eddy_phase)
    found = _judged(fit, found, wet)
    if [doubt.code for doubt in found.doubts] != ["quality.outside_fat"]:
        return found
    return _without_fat(fit, found, wet)


def _without_fat(fit: _Fitted, found: Examination, wet: Array) -> Examination:
    """Fat is removed if it is known well enough, and if what is left has no fault of its own."""
    fid, plain, scale = fit.fid, fit.match, fit.matched.scales[fit.row]
    noise_sd = max(fit.matched.noise_sds[fit.row] / scale, LEAST_NOISE_SD / 100)
    scan = Suspect(wet / scale, dictionary_of(fid, full=True), noise_sd)
    removal = removable_fat(scan, fid.data / scale)
    if removal is None:
        return found
    fat, water = scale * removal.fat, scale * removal.water
    lean = replace(fid, data=wet - fat - water)
    (fit,) = _fitted([lean])
    rest = _judged(fit, replace(found, match=fit.match, doubts=()), wet - fat)
    if rest.doubts or rest.repair:
        return found
    data = turned(lean, rest.match.phase_deg, rest.match.shift_ppm)
    if (
        distance(data, turned(fid, plain.phase_deg, plain.shift_ppm), scan.step_time)
        < _LEAST_CHANGE
    ):
        return replace(found, match=plain, doubts=())
    water_height = float(np.abs(fft(water)).max())
    return replace(rest, repair=Repair(data, {"fat": removal.height}, water_height))


def _judged(fit: _Fitted, found: Examination, wet: Array) -> Examination:
    fid, matched, index, suspect = fit
    plain, scale, noise_sd = found.match, matched.scales[index], matched.noise_sds[index]
    if suspect and np.abs(wet).max() < _LARGEST * scale:
        noise = max(noise_sd / scale, LEAST_NOISE_SD)
        water = unsuppressed(fid)[1:4].mean() / scale
        scan = Suspect(wet / scale, dictionary_of(fid, full=True), noise, water)
        if not sound_but_for_lines(fid, matched, index):
            found = _diagnosed(fid, found, scan, scale)
        elif apart_ppm := split_ppm_of_upright(  # Those lines may be copies of the others.
            replace(scan, wet=turned(fid, plain.phase_deg, plain.shift_ppm) / scale)
        ):
            return replace(found, doubts=(Reason("quality.motion", apart_ppm=apart_ppm),))
    if found.doubts:
        return found
    if found.match.low_ppm > _MUCH_LIPID:
        best, made = found.match, found.repair
        upright = made.data if made else turned(fid, best.phase_deg, best.shift_ppm)
        if is_mostly_outside_fat(fid, upright, matched.dictionary.band, noise_sd):
            return replace(found, repair=None, doubts=(Reason("quality.outside_fat"),))
    if _unconfirmed(found.match, fid, wet):
        return replace(found, doubts=(Reason("quality.unconfirmed_peak"),))
    return found


def uncorrected(fid: Fid) -> Fid:
    """Without the correction of eddy currents that a step made."""
    phase = 0 if fid.eddy_phase is None else fid.eddy_phase
    return replace(fid, data=fid.data * np.exp(1j * phase), eddy_phase=None)


def _diagnosed(fid: Fid, found: Examination, scan: Suspect, scale: float) -> Examination:
    """A repair stands if it matters, and if the mended scan then reads as a sound one does."""
    reading = likeliest_reading(scan)
    mending, plain = Mending(scan, reading), found.match
    phase_deg, shift_ppm = mending.placement()
    placed = replace(plain, phase_deg=_wrapped(phase_deg), shift_ppm=shift_ppm)
    if mending.doubts:
        return replace(found, match=placed, doubts=mending.doubts)
    sizes, unsure = mending.sizes(), (Reason("quality.ambiguous"),)
    if abs(shift_ppm) > SHIFTS_PPM[-1] - _SAME_PPM / 2:
        sizes["shift_ppm"] = shift_ppm
    if not sizes and _agree(plain, placed):
        return found

    mended = replace(fid, data=mending.data * scale)
    for full in (False, True):
        (final,) = match([mended], full=full).matches
        if _agree(final, replace(final, phase_deg=0, shift_ppm=0)):
            break
    else:
        return replace(found, match=placed, doubts=unsure)
    data = turned(mended, final.phase_deg, final.shift_ppm)
    change = distance(data, turned(fid, plain.phase_deg, plain.shift_ppm), scan.step_time)
    if change < _LEAST_CHANGE and abs(shift_ppm) < SHIFTS_PPM[-1] and "echo" not in sizes:
        return found
    doubts: tuple[Reason, ...] = unsure if reading.margin < _LEAST_MARGIN else ()
    if mending.first.error > _MOST_ERROR:
        doubts += (Reason("quality.lost_start", points=mending.first.points),)
    phase_deg = _wrapped(phase_deg + final.phase_deg)
    final = replace(final, phase_deg=phase_deg, shift_ppm=shift_ppm + final.shift_ppm)
    repair = Repair(data, sizes, float(np.abs(fft(mending.water)).max() * scale))
    return replace(found, match=final, repair=repair if sizes else None, doubts=doubts)


def _agree(first: TissueMatch, second: TissueMatch) -> bool:
    turn_deg = _wrapped(first.phase_deg - second.phase_deg)
    return abs(turn_deg) < _SAME_DEG and abs(first.shift_ppm - second.shift_ppm) < _SAME_PPM


def _wrapped(phase_deg: float) -> float:
    return (phase_deg + 180) % 360 - 180


def _unconfirmed(found: TissueMatch, fid: Fid, wet: Array) -> bool:
    """Whether the scan is one line, which would have to be moved against the water."""
    lone = found.largest > _LONE_SHARE and abs(found.shift_ppm) > _LONE_SHIFT_PPM
    if not (lone or (found.lipid > _LONE_SHARE and abs(found.shift_ppm) > SHIFTS_PPM[-1])):
        return False
    heights = np.abs(np.fft.fftshift(fft(wet)))
    near = heights * (np.abs(fid.ppm + found.shift_ppm - WATER_PPM) < _LONE_SHIFT_PPM)
    around = heights[np.abs(fid.ppm + found.shift_ppm - WATER_PPM) < 0.7]
    return bool(near.max() < max(around.max(initial=0), 0.2 * heights.max()))
