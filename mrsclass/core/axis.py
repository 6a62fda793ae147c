"""The one sign, ppm axis and grid of mrsclass.

The sign is that of NIfTI-MRS: with NumPy's FFT, ppm = 4.70 − f / MHz.
"""

from typing import TypeVar

import numpy as np

from mrsclass.core.arrays import Array, frozen

_Scale = TypeVar("_Scale", float, Array)

WATER_PPM = 4.70
# The resonances that figures mark.
MAIN_PEAKS_PPM = {"mI": 3.56, "Cho": 3.21, "Cr": 3.03, "NAA": 2.01, "Lip/Lac": 1.30, "Lip": 0.90}

# INTERPRET has 512 points from 7.1 down to −2.7 ppm. These 190 cover 0.5–4.1 ppm.
GRID_STEP_PPM = 9.8 / 511
GRID_PPM = frozen(7.1 - np.arange(156, 346) * GRID_STEP_PPM, float, "the grid")


def ppm_to_hz(ppm: _Scale, frequency_mhz: float) -> _Scale:
    """Frequency in the FID of a line at `ppm`."""
    return (WATER_PPM - ppm) * frequency_mhz


def hz_to_ppm(hz: _Scale, frequency_mhz: float) -> _Scale:
    """Chemical shift of a line at `hz` in the FID."""
    return WATER_PPM - hz / frequency_mhz


def ppm_axis(points: int, dwell_s: float, frequency_mhz: float) -> Array:
    """The falling ppm axis of ``fftshift(fft(data, points))``."""
    bins = np.arange(-(points // 2), (points + 1) // 2, dtype=float)
    return hz_to_ppm(bins, frequency_mhz * points * dwell_s)


def rebin(ppm: Array, values: Array, grid_ppm: Array = GRID_PPM) -> Array:
    """Average real spectra over the cell around each point of `grid_ppm`.

    Unlike sampling, this keeps the area of a line that is narrower than a cell.

    Parameters
    ----------
    ppm : (points,), rising or falling
    values : (..., points), joined by straight lines and taken as zero outside `ppm`
    grid_ppm : (cells,), rising or falling

    Returns
    -------
    (..., cells)
    """
    if ppm[0] > ppm[-1]:
        ppm, values = ppm[::-1], values[..., ::-1]
    middles = (grid_ppm[1:] + grid_ppm[:-1]) / 2
    edges = np.concatenate(
        [2 * grid_ppm[:1] - middles[:1], middles, 2 * grid_ppm[-1:] - middles[-1:]]
    )
    inside = np.minimum(np.maximum(edges, ppm[0]), ppm[-1])
    left = np.minimum(ppm.searchsorted(inside, side="right") - 1, len(ppm) - 2)

    # Only the stretch under the grid is integrated.
    first, last = min(left[0], left[-1]), max(left[0], left[-1]) + 2
    ppm, values, left = ppm[first:last], values[..., first:last], left - first
    steps = ppm[1:] - ppm[:-1]
    trapezoids = (values[..., 1:] + values[..., :-1]) * (steps / 2)
    before = trapezoids.cumsum(axis=-1) - trapezoids
    part = inside - ppm[left]
    start = values.take(left, axis=-1)
    slope = (values.take(left + 1, axis=-1) - start) / steps[left]
    area = before.take(left, axis=-1) + part * (start + slope * part / 2)
    return (area[..., 1:] - area[..., :-1]) / (edges[1:] - edges[:-1])
