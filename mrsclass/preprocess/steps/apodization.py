"""Line broadening."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.stack import Change, FidStack
from mrsclass.signal_model.line_shapes import voigt


@step(Stage.WINDOW, limits={"width_hz": (0, 1000), "gaussian_hz": (0, 1000)})
def apodize(stack: FidStack, *, width_hz: float = 1.0, gaussian_hz: float = 0.0) -> Changes:
    """Broaden every line by a Lorentzian of `width_hz` and a Gaussian of `gaussian_hz`.

    Both are widths at half height. For a Gaussian alone, give ``width_hz=0``.
    """
    window = _window(stack.points, stack.dwell_s, width_hz, gaussian_hz)
    return [Change(data=row) for row in stack.data * window]


@lru_cache(maxsize=16)
def _window(points: int, dwell_s: float, width_hz: float, gaussian_hz: float) -> Array:
    return voigt(np.arange(points) * dwell_s, lorentzian=width_hz, gaussian=gaussian_hz) + 0j
