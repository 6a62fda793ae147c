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
from mrsclass.preprocess.repairs.symptoms import GRAVE, worst_symptoms
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.preprocess.steps.adjustment import turned

# Shares of the energy: what the first match leaves if there is something to find, what sound scans
# leave, the least that counts as a compound, and the most that a copy of the tissue can be.
_ODD, _GOOD_FIT, _LEAST, _MOST_OF_COPY = 0.015, 0.08, 0.04, 0.45
# The second match leaves at most this share of what the first did.
_MOST_LEFT = 0.6
# What is left of a compound of this share can pass for a symptom. No fault is so like a drug.
_LARGE = 0.25
# A sharp signal has this share of its energy after this time, in 1/ppm. Fat has less.
_SHARP, _LATE = 0.17, 5.0
# An echo has less than this share of its energy by this time, or the fit is better without it.
_EARLY, _EARLY_S, _BETTER = 0.19, 0.04, 3.0
_METHYLENE_PPM = (1.2, 1.45)
# The first match stands if the second would move the unit vector by less than this.
_LEAST_CHANGE = 0.15


def unusual_tissue(scan: Phased) -> TissueMatch | None:
    """The second match of a scan, if that explains it and leaves no fault."""
    left = scan.match.unexplained
    if left < _ODD or (second := second_match(scan.fid, scan.matched, scan.row)) is None:
        return None
    matched, (found,) = second.matched, second.matched.matches
    if found.unexplained > min(_MOST_LEFT * left, _GOOD_FIT):
        return None
    # The new signals must be what makes the fit better.
    if second.new < max(1.5 * _LEAST, (left - found.unexplained) / 2):
        return None
    wet = WithWater(scan.wet - second.compound)
    lean = replace(scan.fid, data=matched.data[0], findings=(wet,))
    if worst_symptoms(matched, [lean])[0] >= GRAVE * (2 if second.new > _LARGE else 1):
        return None
    if second.drugs < _LARGE and (
        _is_echo(second, scan.fid.frequency_mhz) or _is_fat_or_copy(second, scan, lean)
    ):
        return None
    upright = turned(scan.fid, found.phase_deg, found.shift_ppm)
    if distance(upright, scan.upright(), matched.dictionary.step_time) < _LEAST_CHANGE:
        return replace(found, phase_deg=scan.match.phase_deg, shift_ppm=scan.match.shift_ppm)
    return found


def _is_echo(second: SecondMatch, frequency_mhz: float) -> bool:
    """The lines of a multiplet cancel each other, and then swell as an echo does."""
    if _energy(second.banded) < _LEAST or not _is_sharp(second):
        return False
    early = second.banded * (second.matched.dictionary.band.time < _EARLY_S * frequency_mhz)
    slope, curvature = second.matched.fit.probed(early[None, None])
    gain = -(curvature + 2 * slope).item()
    return gain > _BETTER or _energy(early) < _EARLY * _energy(second.banded)


def _is_fat_or_copy(second: SecondMatch, scan: Phased, lean: Fid) -> bool:
    """The compound is weighed against whichever of the two it resembles; else it is left out."""
    matched, band = second.matched, second.matched.dictionary.band
    spectrum, (found,) = fft(second.banded, norm="ortho"), matched.matches
    among_lipids = _energy(spectrum[band.ppm < LIPIDS_BELOW_PPM]) > _LEAST
    ppm = band.ppm[np.abs(spectrum).argmax()] + found.shift_ppm
    like_fat = not _is_sharp(second) or _METHYLENE_PPM[0] < ppm < _METHYLENE_PPM[1]
    fat = among_lipids and like_fat and second.drugs < _LEAST
    if fat or second.new < _MOST_OF_COPY:
        whole = evidence(scan.fid, turned(scan.fid, found.phase_deg, found.shift_ppm))
        if (fat and whole.fat > 0) or (second.new < _MOST_OF_COPY and whole.motion > 0):
            return True
    if among_lipids or not screen(matched, [lean])[0]:
        return False
    return verdict(lean, turned(lean, found.phase_deg, found.shift_ppm)) is not None


def _is_sharp(second: SecondMatch) -> bool:
    late = second.banded[second.matched.dictionary.band.time > _LATE]
    return _energy(late) > _SHARP * _energy(second.banded)


def _energy(signal: Array) -> float:
    return float(np.vdot(signal, signal).real)
