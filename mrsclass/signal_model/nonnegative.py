"""Non-negative least squares for many spectra at once, each with a phase of its own."""

from math import sqrt

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import machine_code
from mrsclass.signal_model.elimination import inverse

_PENALTY = 0.25
# Signals are filled up with zeros to a multiple of this, as the processor's vectors are.
_LANES = 8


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
    (scans, signals, candidates), real = overlaps.shape, overlaps.real.dtype
    filled = -(-signals // _LANES) * _LANES
    mixing = np.zeros((scans, filled, filled), real)
    mixing[:, :signals, :signals] = inverse(gram / _PENALTY + np.eye(signals))
    # Real and imaginary parts, and the phase's cosine and sine, lie along a first axis.
    parts, phase = np.zeros((2, scans, candidates, filled), real), np.empty((2, scans, candidates))
    parts[0, ..., :signals], parts[1, ..., :signals] = overlaps.real.mT, overlaps.imag.mT
    phase[0], phase[1] = turn.real, turn.imag
    states, sizes = np.zeros_like(parts[0]), np.empty((candidates, filled), real)
    _alternate(mixing, parts @ (mixing / _PENALTY), parts, rounds, sizes, states, phase)
    amplitudes, phase = np.maximum(states[..., :signals], 0), phase.astype(real)
    length = np.hypot(*phase)
    scale = length / (np.vecdot(amplitudes, amplitudes @ gram.astype(real)) + 1e-20)
    return amplitudes.mT * scale[:, None], (phase[0] + 1j * phase[1]) / length, length * scale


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
    zero, (candidates, signals) = np.float32(0), sizes.shape
    for scan in range(len(states)):
        state, rows = states[scan], mixing[scan]
        for step in range(2 * rounds):
            for c in range(candidates):
                length = sqrt(phase[0, scan, c] ** 2 + phase[1, scan, c] ** 2)
                cosine, sine = (
                    np.float32(phase[0, scan, c] / length),
                    np.float32(phase[1, scan, c] / length),
                )
                for k in range(signals):
                    pull = pulls[0, scan, c, k] * cosine + pulls[1, scan, c, k] * sine
                    sizes[c, k], state[c, k] = abs(state[c, k]), min(state[c, k], zero) + pull
            for j in range(0, signals, 4):
                for c in range(candidates):
                    p, q, r, s = sizes[c, j], sizes[c, j + 1], sizes[c, j + 2], sizes[c, j + 3]
                    for k in range(signals):
                        state[c, k] += (
                            p * rows[j, k]
                            + q * rows[j + 1, k]
                            + r * rows[j + 2, k]
                            + s * rows[j + 3, k]
                        )
            for c in range(candidates if step % 2 else 0):
                cosine, sine = np.float32(1e-20), zero
                for k in range(signals):
                    cosine += max(state[c, k], zero) * parts[0, scan, c, k]
                    sine += max(state[c, k], zero) * parts[1, scan, c, k]
                phase[0, scan, c], phase[1, scan, c] = cosine, sine
