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
    if (quiet := reached(ppm, regions_ppm)).any():
        offsets, source = values[:, quiet].mean(axis=1), "the given regions"
    elif (quiet := ~within(ppm, SIGNAL_PPM)).any():
        offsets, source = medians(values.real[:, quiet]), "other noise"
    else:
        offsets, source = np.zeros(len(values)), "nothing"
    return [Change(values=row, found={"measured_on": source}) for row in values - offsets[:, None]]


def reached(ppm: Array, regions_ppm: Regions) -> Array:
    """The points in the regions and off the window's edges; none if they are too few."""
    margin = EDGE_SHARE * (ppm[0] - ppm[-1])
    quiet = within(ppm, regions_ppm) & (ppm < ppm[0] - margin) & (ppm > ppm[-1] + margin)
    return quiet & (quiet.sum() * (ppm[0] - ppm[1]) >= LEAST_PPM)
