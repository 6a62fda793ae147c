"""Non-negative least squares for many spectra at once, each with a phase of its own."""

from math import sqrt

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import machine_code, subroutine
from mrsclass.signal_model.elimination import inverse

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
    mixing = inverse(gram / _PENALTY + np.eye(gram.shape[-1])).astype(parts.dtype)
    phase = np.array([turn.real, turn.imag], parts.dtype, order="C")
    states, sizes = np.zeros(overlaps.shape, parts.dtype), np.empty_like(parts[0, 0])
    _alternate(mixing, mixing @ parts / _PENALTY, parts, rounds, sizes, states, phase)
    amplitudes, length = np.maximum(states, 0), np.hypot(*phase)
    energy = (amplitudes * (gram.astype(parts.dtype) @ amplitudes)).sum(axis=1)
    scale = length / (energy + 1e-20)
    return amplitudes * scale[:, None], (phase[0] + 1j * phase[1]) / length, length * scale


@machine_code
def _alternate(
    mixing: Array,
    pulls: Array,
    parts: Array,
    rounds: int,
    sizes: Array,
    states: Array,
    phase: Array,
) -> None:
    """The positive `states` become the amplitudes, and `phase` their overlap with the data."""
    zero, (signals, candidates) = np.float32(0), sizes.shape
    for scan in range(len(states)):
        state, cosine, sine = states[scan], phase[0, scan], phase[1, scan]
        for _ in range(rounds):
            for c in range(candidates):
                length = sqrt(np.float64(cosine[c]) ** 2 + np.float64(sine[c]) ** 2)
                cosine[c], sine[c] = cosine[c] / length, sine[c] / length
            for _ in range(2):
                for k in range(signals):
                    for c in range(candidates):
                        pull = pulls[0, scan, k, c] * cosine[c] + pulls[1, scan, k, c] * sine[c]
                        sizes[k, c], state[k, c] = abs(state[k, c]), min(state[k, c], zero) + pull
                for k in range(signals):
                    _add_mixture(state[k], mixing[scan, k], sizes)
            for c in range(candidates):
                cosine[c], sine[c] = 1e-20, 0
            for k in range(signals):
                for c in range(candidates):
                    amplitude = max(state[k, c], zero)
                    cosine[c] += amplitude * parts[0, scan, k, c]
                    sine[c] += amplitude * parts[1, scan, k, c]


@subroutine
def _add_mixture(total: Array, weights: Array, rows: Array) -> None:
    """Four rows at a time, which spares writing."""
    for k in range(0, len(rows) - 3, 4):
        p, q, r, s = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for c in range(len(total)):
            total[c] += (
                p * rows[k, c] + q * rows[k + 1, c] + r * rows[k + 2, c] + s * rows[k + 3, c]
            )
    for k in range(len(rows) - len(rows) % 4, len(rows)):
        p = weights[k]
        for c in range(len(total)):
            total[c] += p * rows[k, c]
