"""Zero-order phasing and referencing against a model of brain and tumour signals."""

from mrsclass.core import Fid, Step
from mrsclass.preprocess.adjustment import turned
from mrsclass.preprocess.dictionary import dictionary_of, sequence_of
from mrsclass.preprocess.match import match
from mrsclass.preprocess.stacking import Fids, stacked


def phase_and_reference(fid: Fids) -> Fids:
    """Turn one scan or a list upright and onto the right ppm, after water removal.

    Finds the phase, the shift (up to 0.3 ppm) and the line width at which a non-negative mixture
    of metabolite and lipid signals fits best, and then puts creatine, else choline, else lipid
    in its place. The history records the corrections, that peak and how sure they are.
    """
    return stacked(_phase, fid, alike=dictionary_of, most=16)


def _phase(fids: list[Fid]) -> list[Fid]:
    phased = []
    for fid, best in zip(fids, match(fids), strict=True):
        found = vars(best).copy()
        if fid.te_ms is None:
            found["assumed_te"] = "short or long"
        if (sequence := sequence_of(fid)).casefold() != (fid.sequence or "").casefold():
            found["assumed_sequence"] = sequence
        data = turned(fid, best.phase_deg, best.shift_ppm)
        phased.append(fid.after(Step("phase_and_reference", found=found), data=data))
    return phased
