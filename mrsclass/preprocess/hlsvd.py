"""Hankel-Lanczos singular value decomposition: a FID as a sum of damped sinusoids.

The square Hankel matrix H of a FID is complex symmetric, so the Lanczos recurrence
H conj(Q) = Q T needs one product per step, and that product is a convolution. H is never formed.
"""

from collections.abc import Iterator
from math import isqrt, sqrt

import numpy as np
from scipy.fft import fft, ifft, next_fast_len
from scipy.linalg.blas import zaxpy, zdotc, zgemv, zscal

from mrsclass.core import Array

# Singular values this far below the first are rounding error: the FID has a lower rank.
_RANK_TOLERANCE = 1e-11
# A new vector this much shorter than H is orthogonalised twice, or holds only rounding error.
_CANCELLATION = 1e-5
_EXHAUSTED = 1e-13
_CONJUGATE_TRANSPOSE = 2


def hlsvd(data: Array, components: int) -> tuple[Array, Array, Array]:
    """Decompose each FID into its strongest damped sinusoids.

    Parameters
    ----------
    data : complex, (scans, points)

    Returns
    -------
    poles : (scans, components)
        The factor by which a component changes from one point to the next.
    amplitudes : (scans, components)
    signals : (scans, components, points)
        ``amplitudes[i] @ signals[i]`` is the model of ``data[i]``. A signal has modulus 1 at its
        largest, which for a growing pole is its end. Those beyond a FID's rank are zero.
    """
    size = (data.shape[-1] + 1) // 2
    components = min(components, size - 1)
    scale = np.abs(data).max(axis=-1, keepdims=True) + np.finfo(float).tiny
    vectors, tridiagonal = _lanczos(data * (1 / scale), size, steps=min(2 * components + 6, size))
    rotation, singular, _ = np.linalg.svd(tridiagonal)
    present = singular[:, :components] > _RANK_TOLERANCE * singular[:, :1]
    rotation = rotation[:, :, :components] * present[:, None, :]
    poles = _poles(rotation.conj().mT @ vectors)

    # The missing rank shows as poles at zero.
    absent = np.abs(poles).argsort().argsort() < (~present).sum(axis=-1, keepdims=True)
    signals = _powers(poles, data.shape[-1])
    signals[absent] = 0
    conjugates = signals.conj()
    gram = conjugates @ signals.mT
    diagonal = np.einsum("sii->si", gram)
    diagonal += absent + 1e-15 * diagonal
    return poles, np.linalg.solve(gram, conjugates @ data[:, :, None])[:, :, 0], signals


def _lanczos(data: Array, size: int, *, steps: int) -> tuple[Array, Array]:
    """conj(Q) as rows, (scans, steps, size), and T, (scans, steps, steps)."""
    kernel = ifft(data[:, : 2 * size - 1], next_fast_len(2 * size - 1))
    vectors = np.empty((len(data), steps + 1, size), complex)
    tridiagonal = np.zeros((len(data), steps + 1, steps + 1), complex)
    recurrences = [_recurrence(*arrays) for arrays in zip(vectors, tridiagonal, strict=True)]
    padded = np.zeros_like(kernel)

    # The first column of H leans towards the signals, which makes it a good start.
    products = data
    for step in range(steps + 1):
        if step:
            padded[:, :size] = vectors[:, step - 1]
            products = fft(padded)
            products *= kernel
            products = fft(products, overwrite_x=True)
        np.conjugate(products[:, :size], out=vectors[:, step])
        for recurrence in recurrences:
            next(recurrence)
    return vectors[:, :steps], tridiagonal[:, :steps, :steps]


def _recurrence(vectors: Array, tridiagonal: Array) -> Iterator[None]:
    """Make each new row of one scan's `vectors` orthonormal to those before it, and fill in T.

    BLAS is called in place and by position, since at this size the calls are most of the cost.
    """
    size, columns, norm, largest = vectors.shape[1], vectors.T, 0.0, 0.0
    for step, vector in enumerate(vectors):
        if step > 1:
            zaxpy(vectors[step - 2], vector, size, -norm)
        if step:
            alpha = _orthogonalise(vector, columns[:, :step])
            tridiagonal[step - 1, step - 1] = alpha.conjugate()
            largest = max(largest, abs(alpha))
        norm = sqrt(zdotc(vector, vector).real)
        if norm < _CANCELLATION * largest:
            _orthogonalise(vector, columns[:, :step])
        zscal(1 / norm if norm > _EXHAUSTED * largest else 0.0, vector)
        if step:
            tridiagonal[step, step - 1] = tridiagonal[step - 1, step] = norm
        yield


def _orthogonalise(vector: Array, known: Array) -> complex:
    """Take the `known` columns out of `vector`, in place; return its overlap with the last.

    Water can be thousands of times the rest, so the three-term recurrence alone would drift.
    """
    overlaps = zgemv(1.0, known, vector, 0.0, None, 0, 1, 0, 1, _CONJUGATE_TRANSPOSE)
    zgemv(-1.0, known, overlaps, 1.0, vector, 0, 1, 0, 1, 0, True)
    return overlaps.item(-1)


def _poles(conjugates: Array) -> Array:
    """Solve U[:-1] Z = U[1:] for orthonormal U, given as the rows conj(U); Z has the poles."""
    space = conjugates.conj()
    shift = conjugates[:, :, :-1] @ space[:, :, 1:].mT
    last, last_row = conjugates[:, :, -1:], space[:, None, :, -1]
    shift += last @ (last_row @ shift) / np.maximum(1 - (last_row @ last).real, 1e-14)
    return np.linalg.eigvals(shift)


def _powers(poles: Array, points: int) -> Array:
    """poles ** n, (scans, components, points), as the outer product of two short tables."""
    growing = np.abs(poles) > 1
    decaying = np.divide(1, poles, out=poles.copy(), where=growing)
    block = isqrt(points - 1) + 1
    fine = np.vander(decaying.ravel(), block + 1, increasing=True)
    coarse = np.vander(fine[:, -1], block, increasing=True)
    coarse[np.abs(coarse) < 1e-100] = 0  # Subnormal numbers are slow.
    powers = (coarse[:, :, None] * fine[:, None, :-1]).reshape(*poles.shape, -1)[..., :points]
    if growing.any():
        powers[growing] = powers[growing, ::-1]
    return powers
