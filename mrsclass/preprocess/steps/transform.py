"""From the time domain to the frequency domain."""

import math
from functools import lru_cache

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, ppm_axis
from mrsclass.core.arrays import frozen
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.stack import Change, FidStack


@step(Stage.TRANSFORM, combined=True, limits={"step_ppm": (1e-4, np.inf)})
def to_spectrum(stack: FidStack, *, step_ppm: float = 0.0077) -> Changes:
    """Zero-fill and Fourier transform. The values are complex.

    The FID is filled to a power of two that at least doubles it and puts the points no more than
    `step_ppm` apart. The default is the finest resolution of INTERPRET's scans, 0.49 Hz at 1.5 T.
    """
    widths_ppm = [fid.width_hz / fid.frequency_mhz for fid in stack.scans]
    needed = (max(2 * stack.points, width_ppm / step_ppm) for width_ppm in widths_ppm)
    lengths = [min(1 << math.ceil(math.log2(points)), 1 << 20) for points in needed]
    changes = {}
    for points in set(lengths):
        indices = [index for index, length in enumerate(lengths) if length == points]
        data = stack.data.take(indices, axis=0)
        # The first point stands for half an interval; in full it would lift the whole baseline.
        data[:, 0] /= 2
        # Alternating signs put the centre of the window in the middle.
        data[:, 1::2] *= -1
        for index, values in zip(indices, fft(data, points), strict=True):
            ppm = _axis(points, stack.dwell_s, stack.scans[index].frequency_mhz)
            changes[index] = Change(ppm=ppm, values=values, found={"points": points})
    return [changes[index] for index in range(len(lengths))]


@lru_cache(maxsize=16)
def _axis(points: int, dwell_s: float, frequency_mhz: float) -> Array:
    return frozen(ppm_axis(points, dwell_s, frequency_mhz), float, "ppm")
