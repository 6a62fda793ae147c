"""Whether a scan that fits badly is sound, and holds an abscess, a drug or an unforeseen compound.

The second match can imitate an echo, fat or a copy of a line too, so each of those is ruled out.
"""

from dataclasses import replace

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.compounds import SecondMatch, second_match
from mrsclass.preprocess.phasing.match import LIPIDS_BELOW_PPM, TissueMatch
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.screen import screen
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import evidence, verdict
from mrsclass.preprocess.repairs.diagnosis import Phased
from mrsclass.preprocess.repairs.symptoms import GRAVE, symptoms
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.preprocess.steps.adjustment import turned
from mrsclass.signal_model.line_shapes import voigt

# Shares of the energy: what the first match leaves if there is something to find, what sound scans
# leave, the least that counts as a compound, and the most that a copy of the tissue can be.
_ODD, _GOOD_FIT, _LEAST, _MOST_OF_COPY = 0.015, 0.055, 0.04, 0.45
# A line is looked for at this width, after the humps have decayed by this time in 1/ppm.
_WIDTH_PPM, _ONSET, _DRAWN_PPM = 0.04, 2.0, 0.1
# The second match leaves at most this share of what the first did.
_MOST_LEFT = 0.6
# What is left of a compound of this share can pass for a symptom. No fault is so like a drug.
_LARGE = 0.25
# A sharp signal has this share of its energy after this time, in 1/ppm. Fat has less.
_SHARP, _LATE = 0.17, 5.0
# A compound is an echo if the fit is better by this cost without what it has by this time.
_BETTER, _EARLY_S = 3.0, 0.04
_METHYLENE_PPM = (1.2, 1.45)
# Fat can have more of the energy than any compound, and brain has this share of NAA.
_TOWERING, _BRAIN = 0.88, 0.15
# The first match stands if the second would move the unit vector by less than this.
_LEAST_CHANGE = 0.15


def unusual_tissue(scan: Phased) -> TissueMatch | None:
    """The second match of a scan, if that explains it and leaves no fault."""
    left = scan.match.unexplained
    if not _worth_trying(scan) or not (second := second_match(scan.fid, scan.matched, scan.row)):
        return None
    matched, (found,) = second.matched, second.matched.matches
    if found.unexplained > min(_MOST_LEFT * left, _GOOD_FIT):
        return None
    # The new signals must be what makes the fit better.
    if second.new < max(1.5 * _LEAST, (left - found.unexplained) / 2):
        return None
    wet = WithWater(scan.wet - second.compound)
    lean = replace(scan.fid, data=matched.data[0], findings=(wet,))
    shown, large = symptoms(matched, [lean]), second.new > _LARGE and left > 2 * _GOOD_FIT
    # A tall compound sets the phase, and the tissue sags by the scanner's own delay.
    worst = max(size for name, size in shown.items() if not (large and name == "sag"))
    if worst >= GRAVE * (2 if large else 1):
        return None
    abscess = second.acids > _LEAST and found.creatine + found.choline + found.naa < _LEAST
    if not (abscess or second.drugs > _LARGE) and (
        _is_echo(second, scan.fid.frequency_mhz) or _is_fat_or_copy(second, scan, lean)
    ):
        return None
    upright = turned(scan.fid, found.phase_deg, found.shift_ppm)
    if distance(upright, scan.upright(), matched.dictionary.step_time) < _LEAST_CHANGE:
        return replace(found, phase_deg=scan.match.phase_deg, shift_ppm=scan.match.shift_ppm)
    return found


def _worth_trying(scan: Phased) -> bool:
    """A compound leaves a line in the residual, or has drawn the ppm scale away."""
    time, residual = scan.matched.dictionary.band.time, scan.matched.fit.residual[scan.row]
    shape = -np.expm1(-((time / _ONSET) ** 2)) * voigt(time, lorentzian=_WIDTH_PPM)
    line = np.abs(fft(residual * shape, 2 * len(time))).max() ** 2 / (shape @ shape)
    drawn = abs(scan.match.shift_ppm) > _DRAWN_PPM
    return scan.match.unexplained > _ODD and (drawn or line > _ODD / 2)


def _is_echo(second: SecondMatch, frequency_mhz: float) -> bool:
    """The lines of a multiplet cancel each other, and then swell as an echo does."""
    if _energy(second.banded) < _LEAST or not _is_sharp(second):
        return False
    early = second.banded * (second.matched.dictionary.band.time < _EARLY_S * frequency_mhz)
    slope, curvature = second.matched.fit.probed(early[None, None])
    return -(curvature + 2 * slope).item() > _BETTER


def _is_fat_or_copy(second: SecondMatch, scan: Phased, lean: Fid) -> bool:
    """The compound is weighed against whichever of the two it resembles; else it is left out."""
    matched, band = second.matched, second.matched.dictionary.band
    spectrum, (found,) = fft(second.banded, norm="ortho"), matched.matches
    among_lipids = _energy(spectrum[band.ppm < LIPIDS_BELOW_PPM]) > _LEAST
    ppm = band.ppm[np.abs(spectrum).argmax()] + found.shift_ppm
    among_others = among_lipids and second.drugs < _energy(second.banded) / 2
    broad = not _is_sharp(second) or second.new > _TOWERING
    if among_others and broad and found.naa > _BRAIN:
        return True
    fat = among_others and (broad or _METHYLENE_PPM[0] < ppm < _METHYLENE_PPM[1])
    copy = second.new < _MOST_OF_COPY or scan.match.unexplained < _GOOD_FIT
    if fat or copy:
        whole = evidence(scan.fid, turned(scan.fid, found.phase_deg, found.shift_ppm))
        if (fat and whole.fat > 0) or (copy and whole.motion > 0):
            return True
    if among_lipids or not screen(matched, [lean])[0]:
        return False
    return verdict(lean, turned(lean, found.phase_deg, found.shift_ppm)) is not None


def _is_sharp(second: SecondMatch) -> bool:
    late = second.banded[second.matched.dictionary.band.time > _LATE]
    return _energy(late) > _SHARP * _energy(second.banded)


def _energy(signal: Array) -> float:
    return float(np.vdot(signal, signal).real)
