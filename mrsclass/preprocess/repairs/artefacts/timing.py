"""Water removal that distrusts the ends of a FID, and moving a FID in time."""

import numpy as np

from mrsclass.core import WATER_PPM, Array
from mrsclass.preprocess.hlsvd import hlsvd
from mrsclass.preprocess.repairs.rough.faults import PIVOT_PPM

_COMPONENTS, _WATER_REACH_PPM = 10, 0.37
# A wider component is as likely the tissue's, and would grow wildly on its way back to the start.
_WIDEST_PPM = 0.6
_REACH = 3


def water_in(data: Array, step_time: float, *, skip: int = 0, also_ppm: float = 0.0) -> Array:
    """The water that HLSVD finds without `skip` points at each end, continued over those.

    `also_ppm` is a second place for it, as a distance from its usual one.
    """
    skip = min(skip, len(data) // 8)
    poles, amplitudes, signals = hlsvd(data[skip : len(data) - skip], _COMPONENTS)
    off_ppm = -np.angle(poles) / (2 * np.pi * step_time)
    inside = np.minimum(np.abs(off_ppm), np.abs(off_ppm - also_ppm)) < _WATER_REACH_PPM
    inside &= np.abs(poles) > np.exp(-np.pi * _WIDEST_PPM * step_time)
    poles, signals = poles[inside, None], amplitudes[inside, None] * signals[inside]
    first = signals[:, :1] * poles ** np.arange(-skip, 0)
    last = signals[:, -1:] * (poles / np.abs(poles)) ** np.arange(1, skip + 1)
    return np.hstack([first, signals, last]).sum(axis=0)


def retimed(data: Array, start: float, step_time: float) -> Array:
    """The FID as if it had begun `start` earlier. The points that it lacks are rough."""
    if not start:
        return data
    whole, part = divmod(start / step_time, 1)
    # A short kernel, so that a bad point spoils few others.
    taps = np.arange(1 - _REACH, _REACH + 1) - part
    kernel = np.sinc(taps) * np.sinc(taps / _REACH)
    # About the pivot the metabolites change slowly, so the first point can be held.
    carrier = np.exp(2j * np.pi * (WATER_PPM - PIVOT_PPM) * step_time * np.arange(len(data)))
    places = np.arange(-_REACH, len(data) + _REACH - 1) - int(whole)
    # A program that turns the spectrum instead leaves the first points at the end.
    last = len(data) - 3 - max(int(whole), 0)
    # What came before the echo is not to leak in.
    first = max(round(-start / step_time), 0)
    slow = (data / carrier)[places.clip(first, last)] * (places <= last)
    return np.convolve(slow, kernel / kernel.sum(), "valid") * carrier
