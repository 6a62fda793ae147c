"""Water removal that distrusts the ends of a FID, and moving a FID in time."""

import numpy as np

from mrsclass.core import WATER_PPM, Array
from mrsclass.preprocess.hlsvd import hlsvd
from mrsclass.preprocess.repairs.rough.faults import PIVOT_PPM

_COMPONENTS, _WATER_REACH_PPM = 10, 0.37
# A wider component is as likely the tissue's, and would grow wildly on its way back to the start.
_WIDEST_PPM = 0.6
_REACH = 3


class Water:
    """The water that HLSVD finds in a FID without `skip` points at each end.

    `also_ppm` is a second place for it, as a distance from its usual one.
    """

    def __init__(self, data: Array, step_time: float, *, skip: int = 0, also_ppm: float = 0.0):
        self._skip = skip = min(skip, len(data) // 8)
        poles, amplitudes, signals = hlsvd(data[skip : len(data) - skip], _COMPONENTS)
        off_ppm = -np.angle(poles) / (2 * np.pi * step_time)
        inside = np.minimum(np.abs(off_ppm), np.abs(off_ppm - also_ppm)) < _WATER_REACH_PPM
        inside &= np.abs(poles) > np.exp(-np.pi * _WIDEST_PPM * step_time)
        self._poles = poles[inside, None]
        self._signals = amplitudes[inside, None] * signals[inside]

    def fid(self, earlier: float = 0.0) -> Array:
        """Continued over the skipped points, and as if it had been sampled so many `earlier`."""
        whole, part = divmod(earlier, 1)
        signals, before = self._signals * self._poles**-part, self._skip + int(whole)
        points = signals.shape[1] + 2 * self._skip
        turn = np.exp(1j * np.angle(self._poles))
        first = signals[:, :1] * self._poles ** np.arange(-before, 0)
        last = signals[:, -1:] * turn ** np.arange(1, 2 * self._skip - before + 1)
        return np.hstack([first, signals, last]).sum(axis=0)[max(-before, 0) :][:points]


def water_in(data: Array, step_time: float, *, skip: int = 0, also_ppm: float = 0.0) -> Array:
    return Water(data, step_time, skip=skip, also_ppm=also_ppm).fid()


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
