"""Whether a scan that fits badly is sound, and holds an abscess, a drug or an unforeseen compound.

The second match can imitate an echo, fat or a copy of a line too, so it has to beat each of those.
"""

from dataclasses import replace

import numpy as np
from numpy.fft import fft

from mrsclass.core import Reason
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.compounds import SecondMatch, second_match
from mrsclass.preprocess.phasing.match import match
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.screen import screen
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import outweighs
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.repairs.phased import Phased
from mrsclass.preprocess.repairs.symptoms import GRAVE, symptoms, worst_symptoms
from mrsclass.preprocess.repairs.unforeseen import FAT_PPM, is_imitated
from mrsclass.preprocess.repairs.vector import SMOOTH_TIME, distance
from mrsclass.preprocess.steps.adjustment import turned
from mrsclass.signal_model.line_shapes import voigt

# A line shows from this multiple of the noise's variance.
_VISIBLE = 20.0
# The share of its energy that a good fit leaves at most: of tissue, and of a compound.
_GOOD_FIT = 0.07, 0.03
# Brain with fat left on it would pass for a tumour. So where NAA is this share of all but lipid,
# a line among the lipids must be sharper than fat, and keep this share beyond this time in 1/ppm.
_NAA_OF_BRAIN, _SHARP, _LATE = 0.1, 0.1, 5.0
# Of the fitted energy.
_NO_SINGLETS, _NEARLY_ALL = 0.04, 0.92
_ACETATE_PPM = 1.91
_OTHER_TES_MS = (97.0, 270.0)
# These kinds of compound have lines in several places, as no fault has.
_KNOWN = ("drug", "mixture")
# The first match stands if the second would move the unit vector by less than this.
_LEAST_CHANGE = 0.15


def unusual_tissue(scan: Phased) -> Examination | None:
    """The outcome by another match, unless a fault is likelier or is there as well."""
    if not (found := _at_another_echo_time(scan) or _with_compound(scan)):
        return None
    first, upright = scan.match, turned(scan.fid, found.match.phase_deg, found.match.shift_ppm)
    if distance(upright, scan.upright(), scan.matched.dictionary.step_time) > _LEAST_CHANGE:
        return found
    as_it_was = replace(found.match, phase_deg=first.phase_deg, shift_ppm=first.shift_ppm)
    return replace(found, match=as_it_was)


def _at_another_echo_time(scan: Phased) -> Examination | None:
    """Where the echo time is unknown, multiplets may beat as they do at neither usual one."""
    for te_ms in _OTHER_TES_MS if scan.fid.te_ms is None else ():
        matched = match(fids := [replace(scan.fid, te_ms=te_ms)])
        better = matched.variance[0] < scan.matched.variance[scan.row]
        if better and worst_symptoms(matched, fids)[0] < GRAVE and not screen(matched)[0]:
            return Examination(matched.matches[0])
    return None


def _with_compound(scan: Phased) -> Examination | None:
    if not (second := second_match(scan.fid, scan.matched, scan.row)):
        return None
    (found,) = second.matched.matches
    poor = found.unexplained > np.interp(found.unforeseen, (0, 1), _GOOD_FIT)
    bare = found.creatine + found.choline + found.naa < _NO_SINGLETS
    # With hardly any tissue beside it, a compound could lie anywhere, and either way up.
    if poor or found.unforeseen == 1 or (bare and found.unforeseen > _NEARLY_ALL):
        return None
    # So could tissue that has neither of its two landmarks. It may be a tumour that is far off.
    if found.creatine + found.choline < _NO_SINGLETS and not scan.confirms(found.shift_ppm):
        return None
    # No fault makes acetate, beside lactate and without the singlets of brain.
    if bare and abs(second.ppm - _ACETATE_PPM) < 0.04 and found.doublets > _NO_SINGLETS:
        return None if _worst_symptom(scan, second) > 3 * GRAVE else Examination(found)
    if _worst_symptom(scan, second) > GRAVE:
        return None
    if found.naa > _NAA_OF_BRAIN * (1 - found.lipid) and _could_be_fat(second):
        return Examination(found, doubts=(Reason("quality.outside_fat"),))
    if is_imitated(second):
        return None
    upright, compound = (
        turned(fid, found.phase_deg, found.shift_ppm)
        for fid in (scan.fid, replace(scan.fid, data=second.compound))
    )
    return None if outweighs(scan.fid, upright, compound, second.price) else Examination(found)


def line_left(scan: Phased) -> float:
    """The energy of the first match's tallest misfit that outlasts the humps; 0 if it is noise."""
    time, residual = scan.matched.dictionary.band.time, scan.matched.fit.residual[scan.row]
    shape = -np.expm1(-((time / 2) ** 2)) * voigt(time, lorentzian=0.04)
    line = np.abs(fft(residual * shape, 2 * len(time))).max() ** 2 / (shape @ shape)
    return float(line * (line > _VISIBLE * scan.matched.noise[scan.row]))


def _could_be_fat(second: SecondMatch) -> bool:
    fit, time = second.matched.fit, second.matched.dictionary.band.time
    power = power_of(fit.whole - fit.parts.sum(axis=1))[0]
    sharp = second.kind in _KNOWN or power[time > _LATE].sum() > _SHARP * power.sum()
    return FAT_PPM[0] < second.ppm < FAT_PPM[1] and not sharp


def _worst_symptom(scan: Phased, second: SecondMatch) -> float:
    """Those of the tissue count by its share of the scan, and by a quarter at least."""
    # An error in the compound's tail would pass for a late echo.
    early = second.compound * (scan.fid.time_s * scan.fid.frequency_mhz < SMOOTH_TIME)
    lean = replace(scan.fid, data=scan.fid.data - early, findings=(WithWater(scan.wet - early),))
    fit, shown = second.matched.fit, symptoms(second.matched._replace(data=lean.data[None]), [lean])
    share = (np.linalg.norm(fit.parts.sum(axis=1)) / np.linalg.norm(fit.whole)) ** 2
    # Tall fat dwarfs the singlets too, but leaves them ill fitted.
    misfit = shown["misfit"] * (second.kind not in _KNOWN)
    return max(max(shown.values()) * np.clip(share, 0.25, 1), misfit).item()
