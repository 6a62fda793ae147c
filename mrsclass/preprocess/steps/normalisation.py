"""Scaling to unit length."""

import numpy as np

from mrsclass.core import Reason
from mrsclass.core.axis import GRID_STEP_PPM
from mrsclass.preprocess.findings import Resampled
from mrsclass.preprocess.regions import Regions, within
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.stack import Change, SpectrumStack


@step(Stage.SPECTRUM)
def normalise(
    stack: SpectrumStack, *, regions_ppm: Regions = ((-2.7, 4.33), (5.07, 7.1))
) -> Changes:
    """Divide by the L2 norm of the real part in `regions_ppm`, which leave water out.

    Points count in proportion to their spacing, so the result does not depend on zero-filling.
    After `resample` the points have a norm of exactly 1.
    """
    ppm = stack.ppm
    spacing = (ppm[0] - ppm[-1]) / (len(ppm) - 1) / GRID_STEP_PPM
    inside = stack.values.real.compress(within(ppm, regions_ppm), axis=1)
    weights = [1 if spectrum.finding(Resampled) else spacing for spectrum in stack.scans]
    norms = np.sqrt(np.vecdot(inside, inside) * weights)
    return [
        Change(values=row / norm) if norm > 0 else Reason("steps.no_signal")
        for row, norm in zip(stack.values, norms, strict=True)
    ]
