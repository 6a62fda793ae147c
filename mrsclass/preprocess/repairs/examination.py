"""What is wrong with each scan of a stack, and what can be done about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrsclass.core import Fid, Reason
from mrsclass.preprocess.findings import EmptyStart, WithWater
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM
from mrsclass.preprocess.phasing.match import Matched, TissueMatch, match
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.removal import (
    removable_fat,
    resembles_brain,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.screen import screen
from mrsclass.preprocess.repairs.artefacts.vibration import steadied
from mrsclass.preprocess.repairs.diagnosis import LEAST_CHANGE, diagnose, is_sound
from mrsclass.preprocess.repairs.double_correction import corrected_twice, uncorrected
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.repairs.phased import Phased
from mrsclass.preprocess.repairs.symptoms import GRAVE, LEAST_NOISE_SD, worst_symptoms
from mrsclass.preprocess.repairs.unusual_tissue import line_left, unusual_tissue
from mrsclass.preprocess.repairs.vector import distance

# A lone line could be any singlet, so the water or the transmitter must confirm its shift.
_LONE_SHARE, _NO_CHOLINE = 0.85, 0.004
# After a far shift the same holds from this share, since a repair may have made up the rest.
# NAA with this share of creatine beside it is no lone line.
_MOSTLY_ONE, _BESIDE_NAA = 0.6, 0.1
# Beside a FID this much larger than its band of metabolites, that band is rounding error.
_LARGEST = 1e4
# A scan that leaves this much unexplained, or is moved this far, may be of unusual tissue.
_ODD_FROM, _DRAWN_PPM = 0.04, 0.2
# The share of the energy that a compound leaves as a line. Many sound scans leave a faint one.
_FAINT_LINE, _PLAIN_LINE = 0.002, 0.004
# From this share of the fitted energy among the lipids, brain plainly has fat on it.
_PLAIN_FAT, _FAT = 0.2, Reason("quality.outside_fat")
# Undoing a correction of eddy currents is considered from this misfit.
_UNDOING_FROM = 0.05
# Vibration is sought from this symptom, since its sidebands can pass for tissue.
_SEEKING_FROM = 0.5


def examine(fids: Sequence[Fid]) -> list[Examination]:
    """Examine scans that share a dictionary. Only those with symptoms take long."""
    matched = match(fids)
    poor = [row for row, one in enumerate(matched.matches) if one.unexplained > _UNDOING_FROM]
    twice, found = [row for row in poor if corrected_twice(fids[row])], {}
    if undone := [uncorrected(fids[row]) for row in twice]:
        again = _of_rows(undone, match(undone), range(len(twice)))
        found = {twice[row]: replace(one, eddy_undone=True) for row, one in again.items()}
    found |= _of_rows(fids, matched, [row for row in range(len(fids)) if row not in found])
    return [found[row] for row in range(len(fids))]


def _of_rows(fids: Sequence[Fid], matched: Matched, rows: Sequence[int]) -> dict[int, Examination]:
    if not rows:
        return {}
    symptoms, foreign, found = worst_symptoms(matched, fids), screen(matched), {}
    for row in rows:
        scan = Phased(fids[row], (fids[row].finding(WithWater) or fids[row]).data, matched, row)
        signs = symptoms[row], foreign[row]
        found[row] = _without_vibration(scan, *signs) or _examined(scan, *signs)
    return found


def _without_vibration(scan: Phased, symptom: float, foreign: bool) -> Examination | None:
    """It comes first, since its sidebands pass for any other fault."""
    sought = symptom > _SEEKING_FROM or foreign
    if not (sought and (found := steadied(scan, suspect=symptom > 1 or foreign))):
        return None
    steady, rad = found
    rest = _examined_anew(steady)
    if rest.doubts or rest.uncertain or rest.disputed:
        doubts = dict.fromkeys([Reason("quality.eddy"), *rest.doubts])
        return Examination(rest.match, doubts=(*doubts,))
    repair = rest.repair or steady.as_repair(rest.match, {})
    sizes = {**repair.sizes, "eddy_rad": rad + repair.sizes.get("eddy_rad", 0)}
    return replace(rest, repair=replace(repair, sizes=sizes))


def _examined_anew(scan: Phased, *, lean: bool = False) -> Examination:
    (symptom,), (foreign,) = worst_symptoms(scan.matched, [scan.fid]), screen(scan.matched)
    return _examined(scan, symptom, foreign, lean=lean)


def _examined(scan: Phased, symptom: float, foreign: bool, *, lean: bool = False) -> Examination:
    """A plain sign of a compound is followed up first, and a faint one if a fault is found."""
    drawn = abs(scan.match.shift_ppm) > _DRAWN_PPM
    odd = drawn or symptom > 1 or foreign or scan.match.unexplained > _ODD_FROM
    line = line_left(scan) if odd else 0.0
    # Brain has more signals than any dictionary.
    brain = min(scan.match.naa, 3 * scan.match.creatine)
    early = line > (_FAINT_LINE if drawn else _PLAIN_LINE * (1 + 3 * brain))
    if early and (second := unusual_tissue(scan)):
        return second
    found = _with_removal(scan, symptom, foreign, lean=lean)
    spoiled = found.doubts or found.repair or found.uncertain or found.disputed
    second = unusual_tissue(scan) if spoiled and line > _FAINT_LINE and not early else None
    return second if second and not second.doubts else found


def _with_removal(scan: Phased, symptom: float, foreign: bool, *, lean: bool) -> Examination:
    """Fat over normal brain is removed if it can be, unless that has left the scan `lean`."""
    if lean:
        return _judged(scan, symptom, foreign)
    plain = foreign and scan.match.low_ppm > _PLAIN_FAT and _resembles_brain(scan)
    if plain and scan.evidence.doubt() == _FAT and (found := _without_fat(scan)):
        return found
    found = _judged(scan, symptom, foreign)
    if not plain and found.doubts == (_FAT,) and _resembles_brain(scan):
        return _without_fat(scan) or found
    # A repair that leaves only lipid of a brain has taken its metabolites for the fault.
    if plain and found.repair and found.match.lipid > _LONE_SHARE:
        return replace(found, repair=None, doubts=(_FAT,))
    return found


def _resembles_brain(scan: Phased) -> bool:
    return resembles_brain(scan.suspect(), scan.fid.data)


def _judged(scan: Phased, symptom: float, foreign: bool) -> Examination:
    suspect = symptom > 1 and np.abs(scan.wet).max() < _LARGEST * scan.scale
    if suspect and symptom <= GRAVE:
        suspect = not ((foreign and scan.evidence.explains) or is_sound(scan))
    if suspect and scan.fid.finding(EmptyStart):
        return Examination(scan.match, doubts=(Reason("quality.lost_start"),))
    if suspect:
        found, evidence = diagnose(scan, foreign=foreign)
    else:
        found, evidence = Examination(scan.match), scan.evidence if foreign else None
    if evidence and (doubt := evidence.doubt()):
        return replace(found, match=evidence.placed(found.match), repair=None, doubts=(doubt,))
    if not found.doubts and _unconfirmed(found.match, scan):
        return replace(found, doubts=(Reason("quality.unconfirmed_peak"),))
    return found


def _without_fat(scan: Phased) -> Examination | None:
    """Fat is removed if it is known well enough, and if what is left has no fault of its own."""
    suspect = scan.suspect(LEAST_NOISE_SD / 100)
    removal = removable_fat(suspect, scan.fid.data / scan.scale)
    if removal is None:
        return None
    lean = scan.anew(scan.wet - scan.scale * removal.fat, scan.scale * removal.water)
    rest = _examined_anew(lean, lean=True)
    if rest.doubts or rest.repair or rest.uncertain or rest.disputed:
        return None
    if distance(lean.upright(), scan.upright(), suspect.step_time) < LEAST_CHANGE:
        return Examination(scan.match)
    return replace(rest, repair=lean.as_repair(rest.match, {"fat": removal.height}))


def _unconfirmed(found: TissueMatch, scan: Phased) -> bool:
    """Whether the scan is one line, which would have to be moved against the water."""
    # Fat that is moved far enough passes for acetate or NAA, but brings no choline along.
    passes = found.choline < _NO_CHOLINE and found.unexplained < 1 - _LONE_SHARE
    mostly_one = found.largest > _MOSTLY_ONE and min(found.creatine, found.naa) < _BESIDE_NAA
    unmarked = passes or found.lipid > _LONE_SHARE or mostly_one
    far = unmarked and abs(found.shift_ppm) > SHIFTS_PPM[-1]
    return (far or found.largest > _LONE_SHARE) and not scan.confirms(found.shift_ppm)
