"""Stretches of the ppm axis."""

from typing import TypeAlias

import numpy as np

from mrsclass.core import Array

Regions: TypeAlias = tuple[tuple[float, float], ...]


def within(ppm: Array, regions_ppm: Regions) -> Array:
    """Which points lie in any of the regions."""
    inside = np.zeros(len(ppm), bool)
    for region in regions_ppm:
        inside |= (min(region) <= ppm) & (ppm <= max(region))
    return inside


def ramp(ppm: Array, start_ppm: float, end_ppm: float) -> Array:
    """A smooth rise from 0 at `start_ppm` to 1 at `end_ppm`."""
    share = (ppm - start_ppm) / (end_ppm - start_ppm)
    return np.sin(np.pi / 2 * np.minimum(np.maximum(share, 0), 1)) ** 2
