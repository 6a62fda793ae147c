"""Hankel-Lanczos singular value decomposition: a FID as a sum of damped sinusoids.

The square Hankel matrix H of a FID is complex symmetric, so the Lanczos recurrence
H conj(Q) = Q T needs one product per step, and that product is a convolution. H is never formed.
"""

from collections.abc import Iterator
from math import isqrt, sqrt

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.fourier import fast_length, fft_for

# Singular values this far below the first are rounding error: the FID has a lower rank.
_RANK_TOLERANCE = 1e-11
# A new vector this much shorter than H is orthogonalised twice, or holds only rounding error.
_CANCELLATION = 1e-5
_EXHAUSTED = 1e-13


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
    fft = fft_for(len(data))
    kernel = np.fft.ifft(data[:, : 2 * size - 1], fast_length(2 * size - 1))
    vectors = np.empty((len(data), steps + 1, size), complex)
    tridiagonal = np.zeros((len(data), steps + 1, steps + 1), complex)
    recurrences = [_recurrence(*arrays) for arrays in zip(vectors, tridiagonal, strict=True)]
    padded = np.zeros_like(kernel)
    head = padded[:, :size]

    # The first column of H leans towards the signals, which makes it a good start.
    products = data
    for step, newest in enumerate(vectors.swapaxes(0, 1)):
        np.conjugate(products[:, :size], out=newest)
        for recurrence in recurrences:
            next(recurrence)
        if step < steps:
            head[...] = newest
            products = fft(padded)
            products *= kernel
            products = fft(products)
    return vectors[:, :steps], tridiagonal[:, :steps, :steps]


def _recurrence(vectors: Array, tridiagonal: Array) -> Iterator[None]:
    """Make each new row of one scan's `vectors` orthonormal to those before it, and fill in T."""
    norm = largest = 0.0
    for step, vector in enumerate(vectors):
        known, reals = vectors[:step], vector.view(float)
        if step > 1:
            vector -= norm * known[-2]
        if step:
            # Water can be thousands of times the rest, so the three terms alone would drift.
            overlaps = np.vecdot(known, vector)
            vector -= overlaps @ known
            alpha = tridiagonal[step - 1, step - 1] = overlaps.item(-1).conjugate()
            largest = max(largest, abs(alpha))
        norm = sqrt(reals.dot(reals))
        if norm < _CANCELLATION * largest:
            vector -= np.vecdot(known, vector) @ known
        reals *= 1 / norm if norm > _EXHAUSTED * largest else 0.0
        if step:
            tridiagonal[step, step - 1] = tridiagonal[step - 1, step] = norm
        yield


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
