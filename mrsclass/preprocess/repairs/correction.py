"""The way from a FID as it was recorded to the upright one, and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.repairs.artefacts.timing import retimed
from mrsclass.preprocess.repairs.rough.faults import PIVOT_PPM
from mrsclass.preprocess.steps import adjustment

# In 1/ppm: the times that decide how upright a spectrum looks.
_SEEN = np.linspace(1, 9, 9)


@dataclass(frozen=True, eq=False)
class Correction:
    """The phase, shift, late start and drifting phase that a FID has, on its `time` in 1/ppm."""

    time: Array
    drift: Array
    phase: float = 0.0
    shift_ppm: float = 0.0
    start: float = 0.0

    @cached_property
    def turn(self) -> Array:
        """The factors that undo all but the start."""
        return phasor(2 * np.pi * self.shift_ppm * self.time - self.phase - self.drift)

    def upright(self, recorded: Array) -> Array:
        """A FID with all of it undone."""
        return retimed(recorded * self.turn, self.start, self.time[1])

    def recorded(self, upright: Array) -> Array:
        """The inverse of `upright`."""
        return retimed(upright, -self.start, self.time[1]) / self.turn

    def further(self, phase: float, frequency_ppm: float) -> "Correction":
        """With a phase and a frequency that a fit of the upright FID still finds."""
        return replace(self, phase=self.phase + phase, shift_ppm=self.shift_ppm - frequency_ppm)

    def straight(self) -> "Correction":
        """With the phase and shift that stand in best for the drift."""
        slope, phase = np.polyfit(_SEEN, np.interp(_SEEN, self.time, self.drift), 1)
        return replace(self.further(phase, slope / (2 * np.pi)), drift=0 * self.drift)

    def bend(self) -> Array:
        """The factors that put back what `straight` leaves of the drift."""
        return self.straight().turn / self.turn

    def placement(self) -> tuple[float, float]:
        """The phase in degrees and the shift in ppm that do most for the FID as it is."""
        straight = self.straight()
        phase = straight.phase + 2 * np.pi * self.start * (PIVOT_PPM - adjustment.PIVOT_PPM)
        return -float(np.rad2deg(phase)), -float(straight.shift_ppm)

    def drift_rad(self) -> float:
        """How far the phase drifts while that matters."""
        return float(np.ptp(self.drift[self.time < _SEEN[-1]]))
