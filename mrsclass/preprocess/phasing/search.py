"""The coarse search: the best non-negative mixture of the dictionary at every shift."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM, WIDTHS_PPM, Dictionary
from mrsclass.signal_model import nonnegative

_SHIFTS_FITTED = 20


class Candidates(NamedTuple):
    """Two fits of opposite sign at each promising shift, for each scan.

    Attributes
    ----------
    width : (scans,)
        An index into `WIDTHS_PPM`.
    shift_ppm, phase, explained : (scans, candidates)
        The phase is in radians; `explained` is the energy that the fit accounts for.
    amplitudes : (scans, candidates, signals)
    """

    width: Array
    shift_ppm: Array
    phase: Array
    explained: Array
    amplitudes: Array


def search(signals: Array, dictionary: Dictionary) -> Candidates:
    """Fit band-limited FIDs of unit energy, (scans, bins), at every shift."""
    scans, shifts = len(signals), len(SHIFTS_PPM)
    # One product gives every shift and width. With amplitudes of either sign, the best phase and
    # the energy that it explains have a closed form; that picks the width and starts the phase.
    unshifted = signals.astype(np.complex64)[:, None] * dictionary.unshift
    overlaps = (unshifted @ dictionary.whitened).reshape(scans, shifts, len(WIDTHS_PPM), -1)
    squares = np.einsum("...k,...k", overlaps, overlaps)
    flat = overlaps.view(np.float32)
    bounds = np.einsum("...k,...k", flat, flat) + np.abs(squares)
    width = bounds.max(axis=1).argmax(axis=1)

    # No non-negative fit explains more, so only the shifts with the highest bounds are fitted.
    kept = bounds[np.arange(scans), :, width].argsort(axis=1)[:, -_SHIFTS_FITTED:]
    chosen = np.arange(scans)[:, None], kept, width[:, None]
    overlaps = overlaps[chosen] @ dictionary.root[width].mT.astype(np.complex64)
    turn = np.exp(0.5j * np.angle(squares[chosen]))
    amplitudes, turn, explained = nonnegative(
        dictionary.gram[width],
        np.concatenate([overlaps, overlaps], axis=1).mT,
        np.concatenate([turn, -turn], axis=1),
    )
    shifts_ppm = SHIFTS_PPM[np.concatenate([kept, kept], axis=1)]
    return Candidates(width, shifts_ppm, np.angle(turn), explained, amplitudes.mT)
