"""Removal of the baseline offset."""

import numpy as np

from mrsclass.core import Array
from mrsclass.core.arrays import medians
from mrsclass.preprocess.regions import Regions, within
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.stack import Change, SpectrumStack

EDGE_SHARE = 0.03
LEAST_PPM = 0.3
SIGNAL_PPM, QUIET_PPM = ((0.3, 5.6),), ((9.0, 11.0), (-2.0, -1.0))


@step(Stage.SPECTRUM)
def remove_offset(stack: SpectrumStack, *, regions_ppm: Regions = QUIET_PPM) -> Changes:
    """Subtract the mean of `regions_ppm`, which should hold only noise.

    Where the spectral window does not reach well into them, the median of whatever lies outside
    0.3–5.6 ppm is used, since the very edge of a window is seldom flat.
    """
    ppm, values = stack.ppm, stack.values
    if count := np.count_nonzero(quiet := reached(ppm, regions_ppm)):
        offsets, source = values.compress(quiet, axis=1).sum(axis=1) / count, "the given regions"
    elif (quiet := ~within(ppm, SIGNAL_PPM)).any():
        offsets, source = medians(values.real[:, quiet]), "other noise"
    else:
        offsets, source = np.zeros(len(values)), "nothing"
    return [Change(values=row, found={"measured_on": source}) for row in values - offsets[:, None]]


def reached(ppm: Array, regions_ppm: Regions) -> Array:
    """The points in the regions and off the window's edges; none if they are too few."""
    high, low = float(ppm[0]), float(ppm[-1])
    high, low = high - EDGE_SHARE * (high - low), low + EDGE_SHARE * (high - low)
    parts = [(max(min(region), low), min(max(region), high)) for region in regions_ppm]
    quiet = within(ppm, tuple(part for part in parts if part[0] <= part[1]))
    return quiet if np.count_nonzero(quiet) * (ppm[0] - ppm[1]) >= LEAST_PPM else within(ppm, ())
