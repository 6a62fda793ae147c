"""Following the decay of one line back to its start."""

import numpy as np

from mrsclass.core.arrays import Array


def fit_decay(time_s: Array, magnitude: Array) -> tuple[float, float]:
    """The amplitude at time zero and the Lorentzian width in Hz of a Voigt line's magnitude."""
    floor = 1e-12 * magnitude.max()
    start, rate, _ = np.polynomial.polynomial.polyfit(
        time_s, np.log(magnitude + floor), 2, w=magnitude + floor
    )
    return float(np.exp(start)), float(-rate / np.pi)
