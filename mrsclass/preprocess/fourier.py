"""Lengths for Fourier transforms, and the factors that turn a phase."""

import numpy as np

from mrsclass.core import Array


def fast_length(points: int) -> int:
    """A length of at least `points`, and at most a third more, that transforms quickly."""
    return min(factor << ((points - 1) // factor).bit_length() for factor in (2, 3, 5))


def phasor(angle: Array) -> Array:
    """exp(i·angle), by the half angle's tangent, which NumPy computes in a fraction of the time."""
    half = 1 + 1j * np.tan(angle / 2)
    return half / half.conj()
