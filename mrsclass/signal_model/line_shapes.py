"""The Voigt line. Widths are at half height, in the reciprocal of the unit of time."""

import math
from typing import TypeVar

import numpy as np

from mrsclass.core import Array

_Width = TypeVar("_Width", float, Array)

_LORENTZIAN, _GAUSSIAN = -math.pi, -(math.pi**2) / (4 * math.log(2))


def courses(time: Array) -> dict[str, Array]:
    """The logarithm of a line's FID per unit of each thing that shapes it.

    The units are radians, frequency, width and, for the Gaussian, squared width.
    """
    return {
        "phase": 1j * np.ones_like(time),
        "shift": 2j * np.pi * time,
        "lorentzian": _LORENTZIAN * time,
        "gaussian": _GAUSSIAN * time**2,
    }


def voigt(time: Array, *, lorentzian: Array | float = 0.0, gaussian: Array | float = 0.0) -> Array:
    """The decay of a line with these two widths."""
    return np.exp(time * (_LORENTZIAN * lorentzian + _GAUSSIAN * gaussian**2 * time))


def voigt_width(lorentzian: _Width, gaussian: _Width) -> _Width:
    """The whole width of such a line (Olivero and Longbothum 1977)."""
    return 0.5346 * lorentzian + (0.2166 * lorentzian**2 + gaussian**2) ** 0.5


def fit_decay(time_s: Array, magnitude: Array) -> tuple[float, float]:
    """The amplitude at time zero and the Lorentzian width in Hz of a Voigt line's magnitude."""
    weights, last_s = magnitude / magnitude.max() + 1e-12, time_s[-1]
    design = np.vander(time_s / last_s, 3) * weights[:, None]
    _, rate, start = np.linalg.lstsq(design, weights * np.log(weights))[0]
    return float(magnitude.max() * np.exp(start)), float(-rate / last_s / np.pi)
