"""Removal of the residual water signal."""

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, InputError, Step, hz_to_ppm
from mrsclass.preprocess.hlsvd import hlsvd
from mrsclass.preprocess.stacking import Fids, stacked

MAX_COMPONENTS = 100

# More scans than this in one stack no longer fit the processor's cache.
_STACK = 8


def remove_water(
    fid: Fids, *, components: int = 10, window_ppm: tuple[float, float] = (4.33, 5.07)
) -> Fids:
    """Subtract the HLSVD components that lie in `window_ppm`, from one scan or a list.

    The defaults are those of the INTERPRET protocol.
    """
    if not 1 <= components <= MAX_COMPONENTS:
        raise InputError(f"components is {components}; 1 to {MAX_COMPONENTS} is allowed")
    low_ppm, high_ppm = sorted(window_ppm)

    def work(fids: list[Fid]) -> list[Fid]:
        poles, amplitudes, signals = hlsvd(np.array([fid.data for fid in fids]), components)
        dry = []
        for index, fid in enumerate(fids):
            ppm = _ppm(poles[index], fid)
            water = (low_ppm <= ppm) & (ppm <= high_ppm) & (amplitudes[index] != 0)
            signal = amplitudes[index] * water @ signals[index]
            found = {"removed": int(water.sum()), "height": float(np.abs(fft(signal)).max())}
            step = Step("remove_water", components=components, window_ppm=window_ppm, found=found)
            dry.append(fid.after(step, data=fid.data - signal))
        return dry

    return stacked(work, fid, alike=lambda fid: fid.points, most=_STACK)


def _ppm(poles: Array, fid: Fid) -> Array:
    return hz_to_ppm(np.angle(poles) / (2 * np.pi * fid.dwell_s), fid.frequency_mhz)
