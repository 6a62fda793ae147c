"""Zero-order phasing and referencing against a model of brain and tumour signals."""

from dataclasses import replace

import numpy as np

from mrsclass.core import Fid, Step
from mrsclass.preprocess.adjustment import turned
from mrsclass.preprocess.dictionary import dictionary_of, sequence_of
from mrsclass.preprocess.match import match
from mrsclass.preprocess.stacking import Fids, stacked

# With this share unexplained, a scan is also tried without its eddy-current correction.
_SUSPICIOUS, _CLEARLY_LESS = 0.05, 0.8


def phase_and_reference(fid: Fids) -> Fids:
    """Turn one scan or a list upright and onto the right ppm, after water removal.

    Finds the phase, the shift (up to 0.3 ppm) and the line width at which a non-negative mixture
    of metabolite and lipid signals fits best, and then puts creatine, else choline, else lipid
    in its place. The history records the corrections, that peak and how sure they are.

    Some scanners correct eddy currents without saying so. If the scan fits clearly better
    without the correction that a step made, that correction is undone.
    """
    return stacked(_phase, fid, alike=dictionary_of, most=16)


def _phase(fids: list[Fid]) -> list[Fid]:
    phased = []
    for fid, best in zip(fids, match(fids), strict=True):
        found = vars(best).copy()
        if fid.eddy_phase is not None and best.unexplained > _SUSPICIOUS:
            undone = replace(fid, data=fid.data * np.exp(1j * fid.eddy_phase), eddy_phase=None)
            (other,) = match([undone])
            if other.unexplained < _CLEARLY_LESS * best.unexplained:
                fid, best, found = undone, other, {**vars(other), "eddy_correction": "undone"}
        if fid.te_ms is None:
            found["assumed_te"] = "short or long"
        if (sequence := sequence_of(fid)).casefold() != (fid.sequence or "").casefold():
            found["assumed_sequence"] = sequence
        data = turned(fid, best.phase_deg, best.shift_ppm)
        phased.append(fid.after(Step("phase_and_reference", found=found), data=data))
    return phased
