"""Whether a scan that fits badly is sound, and holds an abscess, a drug or an unforeseen compound.

The second match can imitate an echo, fat or a copy of a line too, so each of those is ruled out.
"""

from dataclasses import replace

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.compounds import SecondMatch, second_match
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.screen import screen
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import verdict
from mrsclass.preprocess.repairs.diagnosis import Phased
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.repairs.symptoms import GRAVE, symptoms
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.preprocess.steps.adjustment import turned
from mrsclass.signal_model.line_shapes import voigt

# Shares of the energy: what the first match leaves if there is something to find, what sound scans
# leave, and the least that counts as a signal.
_ODD, _GOOD_FIT, _LEAST = 0.015, 0.055, 0.04
# A line is looked for at this width, after the humps have decayed by this time in 1/ppm.
_WIDTH_PPM, _ONSET, _DRAWN_PPM = 0.04, 2.0, 0.1
# The second match leaves at most this share of what the first did.
_MOST_LEFT = 0.6
# What is left of a compound of this share can pass for a symptom. No fault is so like a drug.
_LARGE = 0.25
# A copy of the tissue has no more of the energy than this, and a compound no more than that.
_MOST_OF_COPY, _TOWERING = 0.45, 0.88
# After this time in 1/ppm, fat has under this share of its energy, and a compound over that.
_LATE, _SHARP, _BROAD = 5.0, 0.17, 0.05
# A compound is an echo if the fit is better by this cost without what it has by this time.
_BETTER, _EARLY_S = 3.0, 0.04
_METHYLENE_PPM, _FAT_REACH_PPM, _NAA_OF_BRAIN = 1.31, 0.33, 0.15
# The first match stands if the second would move the unit vector by less than this.
_LEAST_CHANGE = 0.15


def unusual_tissue(scan: Phased) -> Examination | None:
    """The outcome by the second match, unless that fails to explain the scan or leaves symptoms."""
    if not _worth_trying(scan) or not (second := second_match(scan.fid, scan.matched, scan.row)):
        return None
    first, matched, (found,) = scan.match, second.matched, second.matched.matches
    if found.unexplained > min(_MOST_LEFT * first.unexplained, _GOOD_FIT):
        return None
    # The new signals must be what makes the fit better.
    gain = first.unexplained - found.unexplained
    if second.new < max(1.5 * _LEAST, gain / 2):
        return None
    lean = replace(
        scan.fid, data=matched.data[0], findings=(WithWater(scan.wet - second.compound),)
    )
    shown, large = symptoms(matched, [lean]), second.new > _LARGE and gain > _GOOD_FIT
    # A tall compound sets the phase, and the tissue sags by the scanner's own delay.
    limits = {name: GRAVE * (1 + large * (1 + (name in ("start", "drift")))) for name in shown}
    if any(shown[name] >= limit for name, limit in limits.items()):
        return None

    abscess = second.acids > _LEAST and found.creatine + found.choline + found.naa < _LEAST
    # A drug's multiplets are unlike any fault only if the echo time fixes their form.
    if not (abscess or (second.drugs > _LARGE and scan.fid.te_ms)):
        if _is_echo(second, scan.fid.frequency_mhz):
            return None
        if doubt := _fat_or_copy(second, scan, lean):
            return Examination(found, doubts=(doubt,))
    upright = turned(scan.fid, found.phase_deg, found.shift_ppm)
    if distance(upright, scan.upright(), matched.dictionary.step_time) < _LEAST_CHANGE:
        found = replace(found, phase_deg=first.phase_deg, shift_ppm=first.shift_ppm)
    return Examination(found)


def _worth_trying(scan: Phased) -> bool:
    """A compound leaves a line in the residual, or has drawn the ppm scale away."""
    time, residual = scan.matched.dictionary.band.time, scan.matched.fit.residual[scan.row]
    shape = -np.expm1(-((time / _ONSET) ** 2)) * voigt(time, lorentzian=_WIDTH_PPM)
    line = np.abs(fft(residual * shape, 2 * len(time))).max() ** 2 / (shape @ shape)
    drawn = abs(scan.match.shift_ppm) > _DRAWN_PPM
    return scan.match.unexplained > _ODD and (drawn or line > _ODD / 2)


def _is_echo(second: SecondMatch, frequency_mhz: float) -> bool:
    """The lines of a multiplet cancel each other, and then swell as an echo does."""
    if _energy(second.banded) < _LEAST or _late_share(second) < _SHARP:
        return False
    early = second.banded * (second.matched.dictionary.band.time < _EARLY_S * frequency_mhz)
    slope, curvature = second.matched.fit.probed(early[None, None])
    return -(curvature + 2 * slope).item() > _BETTER


def _fat_or_copy(second: SecondMatch, scan: Phased, lean: Fid) -> Reason | None:
    """The compound is weighed against whichever of the two it resembles; else it is left out."""
    matched, band = second.matched, second.matched.dictionary.band
    spectrum, (found,) = fft(second.banded, norm="ortho"), matched.matches
    ppm, late = band.ppm[np.abs(spectrum).argmax()] + found.shift_ppm, _late_share(second)
    off = abs(ppm - _METHYLENE_PPM) / _FAT_REACH_PPM
    in_reach = off < 1 and second.drugs < _energy(second.banded) / 2
    towering = second.new > _TOWERING
    brain = found.naa > _NAA_OF_BRAIN
    if in_reach and brain and (towering or late < _BROAD):
        return Reason("quality.outside_fat")
    # Brain with fat left on it would pass for a tumour, so there no line near the lipids is spared.
    fat = bool(in_reach and (towering or late < _SHARP or off < 0.5)) or (brain and off < 1.5)
    copy = second.new < _MOST_OF_COPY or scan.match.unexplained < _GOOD_FIT
    place = found.phase_deg, found.shift_ppm
    if (fat or copy) and (doubt := verdict(scan.fid, turned(scan.fid, *place), fat=fat)):
        return doubt
    suspect = off >= 1 and screen(matched)[0]
    return verdict(lean, turned(lean, *place)) if suspect else None


def _late_share(second: SecondMatch) -> float:
    late = second.banded[second.matched.dictionary.band.time > _LATE]
    return _energy(late) / (_energy(second.banded) + 1e-30)


def _energy(signal: Array) -> float:
    return float(np.vdot(signal, signal).real)
