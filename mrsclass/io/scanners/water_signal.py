"""Telling unsuppressed water from a metabolite scan by the signal alone."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.core.axis import hz_to_ppm

# Steps of `water_dominance`. Real suppressed scans reach 110, and water scans start at 290.
SURELY_WATER = 400.0
LIKELY_WATER = 80.0  # Enough with a name that says water, or beside a far weaker scan.
POSSIBLY_WATER = 2.0  # Enough with a name that says water, beside a namesake.

_WINDOW_S = 0.25
_FRAME_GAP = 8.0


def water_dominance(data: Array, dwell_s: float, frequency_mhz: float) -> float:
    """The height of the water peak over that of the tallest peak at 0.5–3.4 ppm.

    `data` is (..., points). Magnitudes are averaged, so coils and transients need no phasing.
    """
    rows = data.reshape(-1, data.shape[-1])
    window, bins, in_water = _bands(rows.shape[1], dwell_s, round(frequency_mhz, 1))
    if not 0 < in_water < len(bins):
        return 0.0
    if len(rows) > 8:
        rows = rows[np.argsort(level(rows))[-8:]]
    spectra = np.abs(np.fft.fft(rows[:, : len(window)] * window))
    spectrum = spectra[0] if len(rows) == 1 else spectra.sum(axis=0)
    height, tallest = np.maximum.reduceat(spectrum[bins], (0, in_water)).tolist()
    return float(height / tallest) if tallest > 0 else 0.0


@lru_cache(maxsize=64)
def _bands(points: int, dwell_s: float, frequency_mhz: float) -> tuple[Array, Array, int]:
    """A window, the FFT bins of water and then of metabolites, and how many are of water.

    The window starts at zero: it is the step at the start of a FID that spreads the tails of
    water under the metabolites.
    """
    points = min(points, max(64, 2 ** round(np.log2(_WINDOW_S / dwell_s))))
    ppm = hz_to_ppm(np.fft.fftfreq(points, dwell_s), frequency_mhz)
    rise = np.minimum(np.arange(points) * dwell_s * frequency_mhz / 2.5, 1)
    window = np.sin(rise * np.pi / 2) ** 2 * np.cos(np.arange(points) / points * np.pi / 2) ** 2
    water = np.flatnonzero(abs(ppm - 4.7) < 0.6)
    bins = np.append(water, np.flatnonzero((ppm > 0.5) & (ppm < 3.4)))
    return window.astype(complex), bins, len(water)


def level(data: Array) -> Array:
    """The strength of each FID in (..., points)."""
    start = np.abs(data[..., :64])
    return start.sum(axis=-1) / start.shape[-1]


def separate_frames(
    data: Array, dwell_s: float, frequency_mhz: float
) -> tuple[Array, Array | None]:
    """Split (..., transients, points) into metabolite and water frames, wherever those lie.

    Blank frames, with which converters pad, are dropped. The water is None if there is none.
    """
    levels = level(data).reshape(-1, data.shape[-2]).mean(axis=0)
    if not (np.isfinite(levels).all() and levels.any() and dwell_s > 0 and frequency_mhz >= 1):
        return data, None
    if not levels.all():
        data, levels = data[..., levels > 0, :], levels[levels > 0]
    strong = water_frames(
        levels, lambda chosen: water_dominance(data[..., chosen, :], dwell_s, frequency_mhz)
    )
    return (data[..., ~strong, :], data[..., strong, :]) if strong.any() else (data, None)


def water_frames(levels: Array, dominance_of: Callable[[Array], float]) -> Array:
    """Which of a scan's frames, by their positive `levels`, are water among metabolite frames."""
    ranked = np.sort(levels)
    gaps = ranked[1:] / ranked[:-1]
    if gaps.size and gaps.max() > _FRAME_GAP:
        strong = levels > ranked[gaps.argmax()]
        # If most frames are strong, they may as well be a poorly suppressed scan with a dropout.
        if dominance_of(strong) > (LIKELY_WATER if strong.mean() <= 0.5 else SURELY_WATER):
            return strong
    return np.zeros(len(levels), bool)
