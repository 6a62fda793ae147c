"""One scan that is being examined closely."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.fft import ifft

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import Dictionary, fade
from mrsclass.preprocess.repairs.rough.faults import FaultFit


@dataclass(frozen=True, eq=False)
class Suspect:
    """A FID with its water, scaled to about unit energy without it, and the noise of its FFT.

    It is `eddy_corrected` if a step has subtracted the phase of its own water scan.
    """

    wet: Array
    dictionary: Dictionary
    noise_sd: float
    eddy_corrected: bool

    @property
    def step_time(self) -> float:
        """Between points. All times are in 1/ppm."""
        return self.dictionary.step_time

    @cached_property
    def time(self) -> Array:
        """Of each point."""
        return np.arange(len(self.wet)) * self.step_time

    @cached_property
    def noise(self) -> float:
        """The variance of one real value in the dictionary's band."""
        return float(self.dictionary.band.noise_variance(np.array(self.noise_sd), len(self.wet)))

    @property
    def point_sd(self) -> float:
        """The noise of one real value of the FID."""
        return self.noise_sd / len(self.wet) ** 0.5

    def banded(self, fid: Array, shifts_ppm: Array) -> Array:
        """The band's spectrum of `fid` moved down by each shift, (shifts, bins)."""
        band = self.dictionary.band
        used = len(band.window)
        return band.spectrum(
            fid[:used] * np.exp(2j * np.pi * shifts_ppm[:, None] * self.time[:used])
        )

    def fit(self, fid: Array, shifts_ppm: Array, *, onset: float) -> FaultFit:
        """The fit of a dry FID, moved by each shift."""
        spectra = self.banded(fid, shifts_ppm) * fade(self.dictionary.band.ppm)
        return FaultFit(self.dictionary, ifft(spectra, norm="ortho"), self.noise, onset)
