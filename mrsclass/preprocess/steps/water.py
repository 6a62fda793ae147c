"""Removal of the residual water signal."""

import numpy as np

from mrsclass.core import Fid, hz_to_ppm
from mrsclass.preprocess.findings import RemovedWater, WithWater
from mrsclass.preprocess.hlsvd import hlsvd
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.stack import Change, FidStack

MAX_COMPONENTS = 100


@step(combined=True, limits={"components": (1, MAX_COMPONENTS)})
def remove_water(
    stack: FidStack, *, components: int = 10, window_ppm: tuple[float, float] = (4.33, 5.07)
) -> Changes:
    """Subtract the HLSVD components that lie in `window_ppm`, as the INTERPRET protocol does."""
    waters, counts = np.empty((len(stack.scans), stack.points), complex), []
    for water, fid in zip(waters, stack.scans, strict=True):
        poles, amplitudes, signals = hlsvd(fid.data, components)
        ppm = hz_to_ppm(np.angle(poles) / (2 * np.pi * fid.dwell_s), fid.frequency_mhz)
        inside = (min(window_ppm) <= ppm) & (ppm <= max(window_ppm))
        np.dot(amplitudes * inside, signals, water)
        counts.append(int(np.count_nonzero(inside)))
    heights = np.abs(np.fft.fft(waters)).max(axis=1).tolist()
    return [
        Change(
            data=fid.data - water,
            found={"removed": count, "height": height},
            findings=[RemovedWater(max(height, _removed_before(fid))), WithWater(fid.data)],
        )
        for fid, water, count, height in zip(stack.scans, waters, counts, heights, strict=True)
    ]


def _removed_before(fid: Fid) -> float:
    removed = fid.finding(RemovedWater)
    return removed.height if removed else 0.0
