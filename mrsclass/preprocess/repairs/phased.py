"""One scan as phasing has left it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.fft import fft

from mrsclass.core import WATER_PPM, Array, Fid
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.dictionary import dictionary_of
from mrsclass.preprocess.phasing.match import Matched, TissueMatch, match
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import Evidence, evidence
from mrsclass.preprocess.repairs.outcome import Repair
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.symptoms import LEAST_NOISE_SD
from mrsclass.preprocess.steps.adjustment import turned

# Water is the tallest peak so far around its place, and has this share of the tallest anywhere.
_NEAR_PPM, _AROUND_PPM, _LEAST_WATER = 0.11, 0.7, 0.2


@dataclass(frozen=True, eq=False)
class Phased:
    """A scan without its water, the same data with it, and its row in the match of its stack."""

    fid: Fid
    wet: Array
    matched: Matched
    row: int

    @property
    def match(self) -> TissueMatch:
        """Its own."""
        return self.matched.matches[self.row]

    @property
    def scale(self) -> float:
        """That of a `Suspect`."""
        return self.matched.scales[self.row]

    @cached_property
    def evidence(self) -> Evidence:
        """Of fat and of movement in the scan as it is."""
        return evidence(self.fid, self.upright(), mended=False)

    def upright(self) -> Array:
        """The FID as it is delivered without a repair."""
        return turned(self.fid, self.match.phase_deg, self.match.shift_ppm)

    def suspect(self, least_noise_sd: float = LEAST_NOISE_SD) -> Suspect:
        """The scan for a closer look."""
        noise_sd = max(self.matched.noise_sds[self.row] / self.scale, least_noise_sd)
        dictionary, corrected = dictionary_of(self.fid, full=True), self.fid.eddy_phase is not None
        return Suspect(self.wet / self.scale, dictionary, noise_sd, corrected)

    def confirms(self, shift_ppm: float) -> bool:
        """Whether the transmitter or the residual water lies where this shift needs it."""
        if abs(shift_ppm) <= _NEAR_PPM:
            return True
        heights = np.abs(np.fft.fftshift(fft(self.wet)))
        off_ppm = np.abs(self.fid.ppm + shift_ppm - WATER_PPM)
        near, around = (heights[off_ppm < ppm].max(initial=0) for ppm in (_NEAR_PPM, _AROUND_PPM))
        return bool(near >= max(around, _LEAST_WATER * heights.max()))

    def anew(self, wet: Array, water: Array) -> "Phased":
        """Other data for the same scan, matched without their `water`."""
        fid = replace(self.fid, data=wet - water, findings=(WithWater(wet),))
        return Phased(fid, wet, match([fid]), 0)

    def as_repair(self, placed: TissueMatch, sizes: Mapping[str, float]) -> Repair:
        """This FID, as it is `placed`, in the stead of one that had these faults."""
        data = turned(self.fid, placed.phase_deg, placed.shift_ppm)
        return Repair(data, sizes, float(np.abs(fft(self.wet - self.fid.data)).max()))
