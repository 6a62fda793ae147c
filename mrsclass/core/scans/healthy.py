"""How much a spectrum looks like healthy brain, where NAA outweighs choline and lipids."""

from functools import lru_cache

import numpy as np

from mrsclass.core.arrays import Array

# Nearly all tumours lie below this, and healthy brains above, at short and long echo times.
HEALTHY = 1.1
# The divisor is at least this share of the spectrum's root mean square.
FLOOR = 0.6

_WINDOW_PPM = 0.12
_CENTRES_PPM = np.array([2.02, 1.85, 2.20, 3.21, 2.85, 1.30, 1.75])


def peak_weights(ppm: Array) -> Array | None:
    """Weights (points, 3) for NAA, choline and the 1.3 ppm lipids, each above its surroundings.

    None if the axis lacks one of them.
    """
    windows = np.abs(ppm - _CENTRES_PPM[:, None]) < _WINDOW_PPM / 2
    if not windows.any(axis=1).all():
        return None
    naa, below, above, choline, by_choline, lipid, by_lipid = windows / windows.sum(axis=1)[:, None]
    return np.column_stack([naa - (below + above) / 2, choline - by_choline, lipid - by_lipid])


def naa_dominance(ppm: Array, values: Array) -> float:
    """NAA over choline and lipids together; NaN if the spectrum does not show them."""
    if (weights := _weights_on(np.asarray(ppm, float).tobytes())) is None or not values.any():
        return np.nan
    naa, *others = values.real @ weights
    least = FLOOR * np.sqrt(np.mean(values.real**2))
    return float(naa / max(least, sum(max(peak, 0) for peak in others)))


@lru_cache(maxsize=4)
def _weights_on(ppm: bytes) -> Array | None:
    return peak_weights(np.frombuffer(ppm))
