"""The part of a FID that holds the metabolites, without water and without a baseline."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, InputError, hz_to_ppm
from mrsclass.preprocess.fourier import fast_length
from mrsclass.preprocess.regions import ramp

BAND_PPM = (0.15, 4.3)

# Time is counted in 1/ppm (seconds × MHz), in which a line looks the same at every field.
# By this time every line in tissue has decayed.
_DURATION = 32.0
# Fading out blurs what no dictionary can match, such as the exact place of a very sharp line.
_FADE = 18.0
# What decays faster than this is baseline: features about 1 ppm wide and the skirts of water.
_ONSET = 0.5
# The edge of a narrow spectral window is often distorted.
_EDGE_PPM = 0.4
_FEWEST_BINS = 8


@dataclass(frozen=True, eq=False)
class Band:
    """A filter that keeps `BAND_PPM` and treats every shift within it alike.

    Attributes
    ----------
    ppm : (bins,)
        The axis of `spectrum`.
    time : (bins,)
        The axis, in 1/ppm, of the inverse FFT of `spectrum`.
    gain : (bins,)
        The noise at each of those times, relative to that of `spectrum`.
    """

    ppm: Array
    time: Array
    gain: Array
    window: Array
    length: int
    bins: Array
    taper: Array
    step_time: float

    def transform(self, data: Array) -> Array:
        """The whole FFT of weighted FIDs, of which `bins` are the band."""
        return fft(data[..., : len(self.window)] * self.window, self.length)

    def spectrum(self, data: Array) -> Array:
        """FIDs, (..., points), as complex spectra, (..., bins)."""
        return self.transform(data).take(self.bins, axis=-1) * self.taper

    def noise_variance(self, noise_sd: Array, points: int) -> Array:
        """The variance of one real value of `spectrum`, from that of a FID's plain FFT."""
        return noise_sd**2 * (self.window.dot(self.window) / points)


def band_of(fid: Fid) -> Band:
    """The filter for a scan, shared by all of its length, width and nominal field."""
    return _band(fid.points, fid.dwell_s, round(fid.frequency_mhz, 1))


@lru_cache(maxsize=64)
def _band(points: int, dwell_s: float, frequency_mhz: float) -> Band:
    time = np.arange(points) * dwell_s * frequency_mhz
    time = time[time <= _DURATION]
    window = -np.expm1(-((time / _ONSET) ** 2)) * np.exp(-((time / _FADE) ** 2))
    length = fast_length(len(window) * 9 // 8)
    order = np.fft.fftshift(np.arange(length))
    ppm = hz_to_ppm(np.fft.fftfreq(length, dwell_s)[order], frequency_mhz)
    inside = (BAND_PPM[0] <= ppm) & (ppm <= BAND_PPM[1])
    if inside.sum() < _FEWEST_BINS:
        raise InputError(
            f"{points} points over {1 / dwell_s:.0f} Hz at {frequency_mhz:g} MHz leave almost "
            "none on the metabolites (0.5 to 4.1 ppm); check the spectral width and frequency"
        )
    span_ppm = inside.sum() / (length * dwell_s * frequency_mhz)
    signal_time = np.arange(inside.sum()) / span_ppm
    gain = np.interp(signal_time, time, window, right=0)
    gain /= np.sqrt(np.mean(gain**2))
    taper = ramp(ppm[inside], ppm[-1], ppm[-1] + _EDGE_PPM)
    step_time = dwell_s * frequency_mhz
    return Band(ppm[inside], signal_time, gain, window, length, order[inside], taper, step_time)
