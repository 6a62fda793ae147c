"""Hankel-Lanczos singular value decomposition: a FID as a sum of damped sinusoids.

The square Hankel matrix H of a FID is complex symmetric, so the Lanczos recurrence
H conj(Q) = Q T needs one product per step, and that product is a convolution. H is never formed.
"""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned
from mrsclass.preprocess.hlsvd import loops
from mrsclass.signal_model.model import parts_of

# Singular values this far below the first are rounding error: the FID has a lower rank.
_RANK_TOLERANCE, _SQUARED_TOLERANCE = 1e-11, 3e-5
# A longer FFT leaves the processor's first cache, so it is folded, up to so many times.
_CACHED_POINTS, _MOST_FOLDS = 1024, 4


def hlsvd(data: Array, components: int) -> tuple[Array, Array, Array]:
    """Decompose a FID, (points,), into at most `components` damped sinusoids.

    Returns
    -------
    poles : (found,)
        The factor by which a component changes from one point to the next.
    amplitudes : (found,)
    signals : (found, points)
        ``amplitudes @ signals`` is the model of the FID. A signal has modulus 1 at its largest,
        which for a growing pole is its end.
    """
    data = np.array(data, complex)
    size = (len(data) + 1) // 2
    vectors, tridiagonal = _lanczos(data, size, steps=min(2 * components + 6, size))
    squares, rotation = np.linalg.eigh(-tridiagonal @ tridiagonal.conj())
    singular = np.sqrt(np.abs(squares))
    # Squaring halves the time, and the digits too, which a FID with little noise cannot spare.
    if not singular[: components + 1].min() > _SQUARED_TOLERANCE * singular[0]:
        rotation, singular, _ = np.linalg.svd(tridiagonal)
    found = min(
        components, size - 1, int(np.count_nonzero(singular > _RANK_TOLERANCE * singular[0]))
    )
    poles = _poles(vectors, rotation, found)

    signals, products = np.empty((found, len(data)), complex), np.empty((found, found + 1), complex)
    loops.normal_equations(poles, data, aligned(found + 1, 2, len(data)), signals, products)
    return poles, np.linalg.solve(products[:, :-1], products[:, -1]), signals


def _lanczos(data: Array, size: int, *, steps: int) -> tuple[Array, Array]:
    """The rows conj(Q), (steps + 1, real and imaginary, size), and T without the last of them."""
    length = 1 << (size - 1).bit_length()
    length = max(min(length, _CACHED_POINTS), length // _MOST_FOLDS)
    combs = -(-(2 * size - 1) // length)
    vectors, tridiagonal = aligned(steps + 1, 2, size), np.zeros((steps + 1, steps), complex)
    work = aligned(2 + combs, 2, length), np.empty((2, 2 * size - 1))
    loops.lanczos(data, *_fourier_tables(combs, length), *work, vectors, tridiagonal)
    return vectors, tridiagonal[:-1]


def _poles(vectors: Array, rotation: Array, found: int) -> Array:
    """The poles of the space of the first `found` singular vectors."""
    shift = np.empty((found, found), complex)
    weights = np.conjugate(rotation[:, :found].T, order="C")
    loops.shift_matrix(vectors, weights, aligned(found, 2, vectors.shape[-1]), shift)
    return np.linalg.eigvals(shift)


@lru_cache(maxsize=16)
def _fourier_tables(combs: int, length: int) -> tuple[Array, Array, Array]:
    """For a padded FFT whose bins are dealt out in turn to `combs`, each of this `length`.

    Returns
    -------
    turns, corners : (combs, real and imaginary, length) and (combs, combs)
        The factors that move a comb to the first: within a part of a vector, and on each part.
    twiddles : (passes, real and imaginary, length / 2)
    """
    passes, index = np.arange(length.bit_length() - 1)[:, None], np.arange(length)
    cycles = np.outer(np.arange(combs) / combs, index / length)
    turns, twiddles = (
        parts_of(np.exp(-2j * np.pi * part))
        for part in (cycles, (index[: length // 2] >> passes << passes) / length)
    )
    return turns, np.fft.fft(np.eye(combs)), twiddles
