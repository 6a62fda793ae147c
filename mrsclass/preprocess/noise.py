"""The noise of a FID, measured where its spectrum holds no signal."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, hz_to_ppm
from mrsclass.preprocess.fourier import fast_length
from mrsclass.preprocess.stack import FidStack

_BLOCK = 16
_ALL = np.ones(2 * (_BLOCK - 3))
_SIGNAL_PPM = (0.0, 5.6)
_FEWEST_BLOCKS = 4
# Receivers' filters dampen the noise towards the edges of the window.
_FLAT_SHARE = 0.85
_SIGNAL_TIME, _FEWEST_POINTS = 24.0, 512


def noise_sd(fid: Fid) -> float:
    """The SD of the real part of ``fft(fid.data)``, without its signals.

    It is the median over short, detrended stretches, so a stray peak or a slope does not count.
    """
    return float(noise_sds(fft(fid.data), fid.width_hz / fid.frequency_mhz))


def point_sds(stack: FidStack) -> Array:
    """The noise of one real value of each FID of a stack of one spectral width, (scans,)."""
    width_ppm = stack.scans[0].width_hz / stack.scans[0].frequency_mhz
    return noise_sds(fft(stack.data), width_ppm) / stack.points**0.5


def early_noise_sds(data: Array, step_time: float) -> Array:
    """The `noise_sd` of FIDs, (..., points), if all were as noisy as the part that has signals.

    An export may have been filled with zeros or faded out. `step_time` is in 1/ppm.
    """
    points = min(fast_length(max(round(_SIGNAL_TIME / step_time), _FEWEST_POINTS)), data.shape[-1])
    return noise_sds(fft(data[..., :points]), 1 / step_time) * (data.shape[-1] / points) ** 0.5


def noise_sds(spectra: Array, width_ppm: float) -> Array:
    """The same of each of the FFTs `spectra`, (..., points)."""
    blocks = spectra.take(_quiet_blocks(spectra.shape[-1], round(width_ppm, 2)), axis=-1)
    left = blocks.view(float).reshape(-1, 2 * _BLOCK).dot(_detrender())
    squares = np.square(left, left).dot(_ALL).reshape(blocks.shape[:-1])
    squares.sort()
    # The median of chi-squared lies 2/3 below its degrees of freedom.
    return np.sqrt(squares[..., (squares.shape[-1] - 1) // 2] / (len(_ALL) - 2 / 3))


@lru_cache(maxsize=64)
def _quiet_blocks(points: int, width_ppm: float) -> Array:
    """Indices into the FFT, (blocks, _BLOCK)."""
    bins = np.fft.fftshift(np.arange(points))[: points // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    cycles = np.fft.fftfreq(points)[bins]
    ppm = hz_to_ppm(cycles * width_ppm, 1.0)
    quiet = (ppm < _SIGNAL_PPM[0]) | (ppm > _SIGNAL_PPM[1])
    usable = (quiet & (np.abs(cycles) < _FLAT_SHARE / 2)).all(axis=1)
    return bins[usable] if usable.sum() >= _FEWEST_BLOCKS else bins


@lru_cache(maxsize=1)
def _detrender() -> Array:
    """Orthonormal series without a quadratic trend, for points as pairs of reals."""
    series, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, _BLOCK), 3), "complete")
    return np.kron(series[:, 3:], np.eye(2))
