"""Choices that make Fourier transforms quick."""

from collections.abc import Callable

import numpy as np

from mrsclass.core import Array


def fast_length(points: int) -> int:
    """A length of at least `points`, and at most a third more, that transforms quickly."""
    return min(factor << ((points - 1) // factor).bit_length() for factor in (2, 3, 5))


def fft_for(scans: int) -> Callable[[Array], Array]:
    """The FFT for many transforms of a stack of scans.

    SciPy's is twice as fast as NumPy's on a stack, but importing it takes as long as processing
    a hundred scans, which the conversion of a single file should not wait for.
    """
    if scans == 1:
        return np.fft.fft
    from scipy.fft import fft

    return fft
