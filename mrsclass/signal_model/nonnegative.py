"""Non-negative least squares for many spectra at once, each with a phase of its own."""

from math import sqrt

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned, machine_code
from mrsclass.signal_model.elimination import inverse
from mrsclass.signal_model.products import add_product, filled

_PENALTY = 0.25


def nonnegative(
    gram: Array, overlaps: Array, turn: Array, *, rounds: int = 12, mixing: Array | None = None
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
    mixing
        The `mixing_of` the `gram`, if that is at hand.

    Returns
    -------
    amplitudes : (scans, signals, candidates)
    turn, explained : (scans, candidates)
        The phase factor, and the energy that the fit accounts for.
    """
    real, exact = overlaps.real.dtype.type, overlaps.real.dtype.char.upper()
    given = np.ascontiguousarray(overlaps.mT, exact)
    mixing = np.ascontiguousarray(mixing_of(gram) if mixing is None else mixing, real)
    amplitudes, phase = np.empty(given.shape, real), np.empty(given.shape[:2], exact)
    phase[:] = turn
    work = aligned(4, given.shape[1], mixing.shape[1], dtype=real)
    _alternate(mixing, given, rounds, work, amplitudes, phase)
    length = np.abs(phase)
    scale = length / (np.vecdot(amplitudes, amplitudes @ gram.astype(real)) + 1e-20)
    return amplitudes.mT * scale[:, None], phase / length, length * scale


def mixing_of(gram: Array) -> Array:
    """The matrices that each step of `nonnegative` applies."""
    scans, signals, _ = gram.shape
    mixing = np.zeros((scans, filled(signals), filled(signals)))
    mixing[:, :signals, :signals] = inverse(gram / _PENALTY + np.eye(signals))
    return mixing


@machine_code
def _alternate(
    mixing: Array, overlaps: Array, rounds: int, work: Array, amplitudes: Array, phase: Array
) -> None:
    """The positive states become the amplitudes, and `phase` their overlap with the data."""
    zero, (scans, candidates, signals) = np.float32(0), overlaps.shape
    real, imaginary, state, pull = work[0], work[1], work[2], work[3]
    for scan in range(scans):
        for c in range(candidates):
            for k in range(work.shape[2]):
                overlap = overlaps[scan, c, k] if k < signals else np.complex64(0)
                real[c, k], imaginary[c, k], state[c, k] = overlap.real, overlap.imag, 0
        for step in range(2 * rounds):
            for c, turn in enumerate(phase[scan]):
                x, y = np.float64(turn.real), np.float64(turn.imag)
                scale = 1 / (_PENALTY * sqrt(x * x + y * y))
                cosine, sine = np.float32(scale * x), np.float32(scale * y)
                for k in range(work.shape[2]):
                    pull[c, k] = abs(state[c, k]) + real[c, k] * cosine + imaginary[c, k] * sine
                    state[c, k] = min(state[c, k], zero)
            add_product(state, pull, mixing[scan])
            for c in range(candidates if step % 2 else 0):
                cosine, sine = np.float32(1e-20), zero
                for k in range(work.shape[2]):
                    cosine += max(state[c, k], zero) * real[c, k]
                    sine += max(state[c, k], zero) * imaginary[c, k]
                phase[scan, c] = complex(cosine, sine)
        for c in range(candidates):
            for k in range(signals):
                amplitudes[scan, c, k] = max(state[c, k], zero)
