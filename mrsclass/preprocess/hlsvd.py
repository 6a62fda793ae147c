"""Hankel-Lanczos singular value decomposition: a FID as a sum of damped sinusoids.

The square Hankel matrix H of a FID is complex symmetric, so the Lanczos recurrence
H conj(Q) = Q T needs one product per step, and that product is a convolution. H is never formed.
"""

from collections.abc import Callable
from functools import lru_cache
from math import isqrt, sqrt

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array
from mrsclass.preprocess.fourier import fast_length

# Singular values this far below the first are rounding error: the FID has a lower rank.
_RANK_TOLERANCE = 1e-11
# A new vector this much shorter than H is orthogonalised twice, or holds only rounding error.
_CANCELLATION = 1e-5
_EXHAUSTED = 1e-13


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
    size = (len(data) + 1) // 2
    scaled = data * (1 / (np.abs(data.view(float)).max() + 1e-300))
    vectors, tridiagonal = _lanczos(scaled, size, steps=min(2 * components + 6, size))
    rotation, singular, _ = np.linalg.svd(tridiagonal)
    found = min(components, size - 1, int((singular > _RANK_TOLERANCE * singular[0]).sum()))
    poles = _poles(rotation[:, :found].T.conj() @ vectors)

    signals = _powers(poles, len(data))
    conjugates = signals.conj()
    gram = conjugates @ signals.T
    # Equal poles would make it singular.
    gram.flat[:: found + 1] *= 1 + 1e-15
    return poles, np.linalg.solve(gram, conjugates @ data), signals


def _lanczos(data: Array, size: int, *, steps: int) -> tuple[Array, Array]:
    """conj(Q) as rows, (steps, size), and T. The loop works in place, to spare NumPy calls."""
    multiply = _hankel_product(data, size)
    vectors = np.zeros((steps + 1, size), complex)
    diagonal, norms = np.zeros(steps + 1, complex), np.zeros(steps + 1)

    # The first column of H leans towards the signals, which makes it a good start.
    product, largest = data[:size], 0.0
    for step, (vector, reals) in enumerate(zip(vectors, vectors.view(float), strict=True)):
        np.conjugate(product, out=vector)
        known = vectors[:step]
        if step:
            # Water can be thousands of times the rest, so three terms alone would drift.
            overlaps = np.vecdot(known, vector)
            vector -= overlaps.dot(known)
            diagonal[step] = alpha = overlaps.item(-1)
            largest = max(largest, abs(alpha))
        norms[step] = norm = sqrt(reals.dot(reals))
        if norm < _CANCELLATION * largest:
            vector -= np.vecdot(known, vector).dot(known)
        if step == steps or norm <= _EXHAUSTED * largest:
            break
        reals *= 1 / norm
        product = multiply(vector)

    tridiagonal = np.diag(diagonal[1:].conj())
    tridiagonal.flat[1 :: steps + 1] = tridiagonal.flat[steps :: steps + 1] = norms[1:-1]
    return vectors[:steps], tridiagonal


def _hankel_product(data: Array, size: int) -> Callable[[Array], Array]:
    """The map from v to H v. Each result overwrites the last.

    The zero-padded FFT is split into its even and odd bins: two transforms of half the length,
    which NumPy runs side by side.
    """
    half = fast_length(size)
    twiddle = _twiddle(half)[:size]
    kernel = ifft(data[: 2 * size - 1], 2 * half).reshape(half, 2).T.copy()
    padded, bins = np.zeros((2, 2, half), complex)
    (even_in, odd_in), (even, odd) = padded[:, :size], bins[:, :size]

    def multiply(vector: Array) -> Array:
        even_in[:] = vector
        np.multiply(vector, twiddle, out=odd_in)
        np.multiply(fft(padded, out=bins), kernel, out=bins)
        fft(bins, out=bins)
        return np.add(even, np.multiply(odd, twiddle, out=odd), out=even)

    return multiply


@lru_cache(maxsize=16)
def _twiddle(half: int) -> Array:
    return np.exp(-1j * np.pi * np.arange(half) / half)


def _poles(conjugates: Array) -> Array:
    """Solve U[:-1] Z = U[1:] for orthonormal U, given as the rows conj(U); Z has the poles."""
    space = conjugates.conj()
    shift = conjugates[:, :-1] @ space[:, 1:].T
    last = space[:, -1]
    shift += conjugates[:, -1:] * (last @ shift) / max(1 - np.vdot(last, last).real, 1e-14)
    return np.linalg.eigvals(shift)


def _powers(poles: Array, points: int) -> Array:
    """poles ** n, (poles, points), as the outer product of two short tables."""
    growing = np.abs(poles) > 1
    block = isqrt(points - 1) + 1
    fine = np.vander(np.divide(1, poles, out=poles.copy(), where=growing), block + 1, True)
    coarse = np.vander(fine[:, -1], block, True)
    coarse[np.abs(coarse) < 1e-100] = 0  # Subnormal numbers are slow.
    powers = (coarse[:, :, None] * fine[:, None, :-1]).reshape(len(poles), block**2)[:, :points]
    if growing.any():
        powers[growing] = powers[growing, ::-1]
    return powers
