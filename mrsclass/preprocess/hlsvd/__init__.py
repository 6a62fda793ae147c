"""Hankel-Lanczos singular value decomposition: a FID as a sum of damped sinusoids.

The square Hankel matrix H of a FID is complex symmetric, so the Lanczos recurrence
H conj(Q) = Q T needs one product per step, and that product is a convolution. H is never formed.
"""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned
from mrsclass.preprocess.hlsvd import loops

# Singular values this far below the first are rounding error: the FID has a lower rank.
_RANK_TOLERANCE, _SQUARED_TOLERANCE = 1e-11, 3e-5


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
    half = 1 << (size - 1).bit_length()
    turns, twiddles = _fourier_tables(half)
    vectors, tridiagonal = aligned(steps + 1, 2, size), np.zeros((steps + 1, steps), complex)
    loops.lanczos(data, turns, twiddles, aligned(4, 2, half), vectors, tridiagonal)
    return vectors, tridiagonal[:-1]


def _poles(vectors: Array, rotation: Array, found: int) -> Array:
    """The poles of the space of the first `found` singular vectors."""
    shift = np.empty((found, found), complex)
    weights = np.conjugate(rotation[:, :found].T, order="C")
    loops.shift_matrix(vectors, weights, aligned(found, 2, vectors.shape[-1]), shift)
    return np.linalg.eigvals(shift)


@lru_cache(maxsize=16)
def _fourier_tables(half: int) -> list[Array]:
    """For a padded FFT that is split into its even and odd bins, each `half` as long.

    Returns
    -------
    turns : (even and odd, real and imaginary, half)
        The factors that move those bins to the even ones.
    twiddles : (passes, real and imaginary, half / 2)
    """
    passes, index = np.arange(half.bit_length() - 1)[:, None], np.arange(half)
    tables = []
    for halves in np.outer([0, 1], index), 2 * (index[: half // 2] >> passes << passes):
        table = aligned(len(halves), 2, halves.shape[1])
        table[:, 0], table[:, 1] = np.cos(np.pi / half * halves), -np.sin(np.pi / half * halves)
        tables.append(table)
    return tables
