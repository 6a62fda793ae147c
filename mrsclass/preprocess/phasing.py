"""Zero-order phasing and referencing against a model of brain and tumour signals."""

from dataclasses import fields

from mrsclass.core import Fid, Step
from mrsclass.preprocess.adjustment import turned
from mrsclass.preprocess.dictionary import dictionary_of, sequence_of
from mrsclass.preprocess.match import Match
from mrsclass.preprocess.opinions import as_matched, considered_match
from mrsclass.preprocess.stacking import Fids, stacked

_NAME = "phase_and_reference"


def phase_and_reference(fid: Fids) -> Fids:
    """Turn one scan or a list upright and onto the right ppm, after water removal.

    Finds the phase, the shift and the line width at which a non-negative mixture of metabolite
    and lipid signals fits best, and then puts creatine, else choline, else lipid in its place.
    The history records the corrections, that peak and how sure they are.

    Some scanners correct eddy currents without saying so. If the scan fits clearly better
    without the correction that a step made, that correction is undone.
    """
    return stacked(_phase, fid, alike=dictionary_of, most=16)


def recorded_match(fid: Fid) -> Match | None:
    """What `phase_and_reference` found, unless the phase or shift was changed since."""
    for step in reversed(fid.history):
        if step.name == _NAME:
            return Match(**{field.name: step.found[field.name] for field in fields(Match)})
        if step.name in ("adjust", "klose", "correct_eddy_currents"):
            break
    return None


def _phase(fids: list[Fid]) -> list[Fid]:
    phased = []
    for fid, best in zip(fids, considered_match(fids), strict=True):
        found = vars(best).copy()
        if fid.te_ms is None:
            found["assumed_te"] = "short or long"
        if (sequence := sequence_of(fid)).casefold() != (fid.sequence or "").casefold():
            found["assumed_sequence"] = sequence
        data = turned(as_matched(fid, best), best.phase_deg, best.shift_ppm)
        phased.append(fid.after(Step(_NAME, found=found), data=data, eddy_phase=None))
    return phased
