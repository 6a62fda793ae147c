"""What the water scan says of a scan's size and shim."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid
from mrsclass.preprocess.findings import WaterOfOtherCoils
from mrsclass.signal_model.line_shapes import courses


class Water(NamedTuple):
    """The water scan's amplitude, and the time in 1/ppm in which it falls by a factor of e.

    The amplitude is infinite if it is no measure of the scan's, and the lifetime NaN if unknown.
    """

    amplitude: float = np.inf
    lifetime: float = np.nan

    @classmethod
    def of(cls, fid: Fid) -> "Water":
        """That of a scan. One that was too poor to correct eddy currents says nothing."""
        water = fid.water
        if water is None or not fid.eddy_corrected:
            return cls()
        magnitude = np.abs(water.data.reshape(-1, water.points)[0])
        top = int(magnitude.argmax())
        points = int((magnitude[top:] < magnitude[top] / np.e).argmax())
        return cls(
            np.inf if fid.finding(WaterOfOtherCoils) else float(magnitude[top]) or np.inf,
            points * water.dwell_s * water.frequency_mhz or np.nan,
        )


def decay_per_width(time: Array) -> Array:
    """The logarithm of a line's fall by `time`, per Lorentzian and squared Gaussian width."""
    course = courses(time)
    return -np.stack([course["lorentzian"], course["gaussian"]], axis=-1)
