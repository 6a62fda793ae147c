"""What the water scan says of a scan's size and shim."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid
from mrsclass.preprocess.findings import WaterOfOtherCoils
from mrsclass.signal_model.line_shapes import courses

# One shim broadens both, but water relaxes faster than singlets: by this, give or take as much.
_BROADER_HZ, _WIDTH_SD_PPM = 1.0, 0.006


class Water(NamedTuple):
    """The water scan's amplitude, and the time in 1/ppm in which it falls by a factor of e.

    Each is NaN if it is unknown, or no measure of the scan's.
    """

    amplitude: float = np.nan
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
            np.nan if fid.finding(WaterOfOtherCoils) else float(magnitude[top]) or np.nan,
            points * water.dwell_s * water.frequency_mhz or np.nan,
        )

    def shim(self, frequency_mhz: float) -> tuple[Array, Array] | None:
        """The mean and precision of the singlets' Lorentzian and squared Gaussian width."""
        if not self.lifetime > 0:
            return None
        course = courses(np.array(self.lifetime))
        decay = -np.array([course["lorentzian"], course["gaussian"]])
        sharper = _BROADER_HZ / frequency_mhz * decay[0]
        mean, spread = (
            max(1 - sharper, 0.3) / 2 / decay,
            np.hypot(_WIDTH_SD_PPM * decay[0], sharper),
        )
        return mean, np.outer(decay, decay) / spread**2 + np.diag(mean**-2)
