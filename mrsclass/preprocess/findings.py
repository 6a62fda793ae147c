"""What steps leave for later ones."""

from dataclasses import dataclass

from mrsclass.core import Array, Fid
from mrsclass.core.scans.finding import Finding, PhaseFinding

# Beyond this a shift that was set in another way counts as wrong.
SHIFT_ERROR_PPM = 0.05


@dataclass(frozen=True)
class RemovedWater(Finding):
    """The height of the tallest water that was removed, in the units of ``fft(data)``."""

    height: float


@dataclass(frozen=True, eq=False)
class WithWater(PhaseFinding):
    """The data before water removal. An artefact misleads that step, so a repair starts here."""

    data: Array


@dataclass(frozen=True)
class Unrepaired(Finding):
    """The scan as it was before its first repair."""

    fid: Fid


@dataclass(frozen=True)
class EmptyStart(Finding):
    """The FID began with more empty points than can be mended. It is sound only if it was late."""


@dataclass(frozen=True)
class WaterOfOtherCoils(Finding):
    """The water scan's coils were added with other weights, so its size says nothing."""


@dataclass(frozen=True)
class Resampled(Finding):
    """The spectrum's points are the features that a classifier sees."""


@dataclass(frozen=True)
class SetByHand(Finding):
    """A person has corrected the phase or the shift."""


@dataclass(frozen=True)
class ShiftedByHand(Finding):
    """A person's shift, which a later alignment must add to its own and not undo."""

    shift_ppm: float


@dataclass(frozen=True)
class MissingShift(PhaseFinding):
    """The shift that would put the peaks in their places, by which `align` checks itself."""

    shift_ppm: float
