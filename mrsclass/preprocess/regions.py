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
