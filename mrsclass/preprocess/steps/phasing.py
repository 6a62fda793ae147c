"""Zero-order phasing and referencing against a model of brain and tumour signals."""

from operator import attrgetter

from mrsclass.preprocess.phasing.dictionary import sequence_of
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.repairs.double_correction import uncorrected
from mrsclass.preprocess.repairs.examination import examine
from mrsclass.preprocess.stack import Change, FidStack
from mrsclass.preprocess.steps.adjustment import turned


@step(combined=True, shared=attrgetter("te_ms", "sequence"))
def phase_and_reference(stack: FidStack) -> Changes:
    """Turn a scan upright and onto the right ppm, after water removal.

    Finds the phase, the shift and the line width at which a non-negative mixture of metabolite
    and lipid signals fits best, and then puts creatine, else choline, else lipid in its place.
    The history records the corrections, that peak and how sure they are. Artefacts are allowed
    for, and are left for `repair` to take out.

    Some scanners correct eddy currents without saying so. If the scan fits clearly better
    without the correction that a step made, that correction is undone.
    """
    phased = []
    for fid, examined in zip(stack.scans, examine(stack.scans), strict=True):
        best = examined.match
        found = {**vars(best), "eddy_undone": examined.eddy_undone}
        if fid.te_ms is None:
            found["assumed_te"] = "short or long"
        if (sequence := sequence_of(fid)).casefold() != (fid.sequence or "").casefold():
            found["assumed_sequence"] = sequence
        data = turned(
            uncorrected(fid) if examined.eddy_undone else fid, best.phase_deg, best.shift_ppm
        )
        phased.append(
            Change(data=data, eddy_phase=None, found=found, moved=True, findings=[examined])
        )
    return phased
