"""Non-negative least squares for many spectra at once, each with a phase of its own."""

import numpy as np

from mrsclass.core import Array

_PENALTY = 0.25


def nonnegative(
    gram: Array, overlaps: Array, turn: Array, *, rounds: int = 12
) -> tuple[Array, Array, Array]:
    """Maximise 2 a·Re(c / turn) − a·G a over amplitudes a ≥ 0 and |turn| = 1.

    The method of alternating directions takes the same steps for every candidate, which an
    active-set method does not. With real `overlaps` and a `turn` of 1 the phase stays at zero.

    Parameters
    ----------
    gram : (scans, signals, signals)
        G, of signals of about unit energy.
    overlaps : (scans, signals, candidates)
        c, whose precision is used throughout.
    turn : (scans, candidates)
        Where the phase starts.

    Returns
    -------
    amplitudes : (scans, signals, candidates)
    turn, explained : (scans, candidates)
        The phase factor, and the energy that the fit accounts for.
    """
    # Real and imaginary parts, and the phase's cosine and sine, lie along a first axis.
    parts = np.array([overlaps.real, overlaps.imag], order="C")
    inverse = np.linalg.inv(gram / _PENALTY + np.eye(gram.shape[-1])).astype(parts.dtype)
    pulls, phase = inverse @ parts / _PENALTY, np.array([turn.real, turn.imag], parts.dtype)
    cosine, sine = phase
    state, size, push, pull, zero = np.zeros((5, *overlaps.shape), parts.dtype)
    for _ in range(rounds):
        np.einsum("pskc,psc->skc", pulls, phase, out=pull)
        for _ in range(2):
            np.matmul(inverse, np.abs(state, size), push)
            np.minimum(state, zero, out=state)
            state += push
            state += pull
        amplitudes = np.maximum(state, zero)
        np.einsum("skc,pskc->psc", amplitudes, parts, out=phase)
        cosine += 1e-20
        length = np.hypot(cosine, sine)
        phase /= length
    energy = (amplitudes * (gram.astype(parts.dtype) @ amplitudes)).sum(axis=1)
    scale = length / (energy + 1e-20)
    return amplitudes * scale[:, None], cosine + 1j * sine, length * scale
