"""The coarse search: the best non-negative mixture of the dictionary at every shift."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM, WIDTHS_PPM, Dictionary
from mrsclass.preprocess.phasing.refinement import Start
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

    def start(self, scans: Array, chosen: Array) -> Start:
        """One candidate for each of `scans`."""
        at = scans, chosen
        amplitudes = self.amplitudes[at].astype(float)
        return Start(self.phase[at], self.shift_ppm[at], self.width[scans], amplitudes)


def search(signals: Array, dictionary: Dictionary) -> Candidates:
    """Fit band-limited FIDs of unit energy, (scans, bins), at every shift."""
    scans, overlaps = len(signals), _overlaps(signals, dictionary)
    # With amplitudes of either sign, the best phase and the energy that it explains have a closed
    # form; that picks the width and starts the phase.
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


def _overlaps(signals: Array, dictionary: Dictionary) -> Array:
    """With the whitened dictionary, (scans, shifts, widths, signals).

    Opposite shifts share their cosine and sine, which halves the work.
    """
    waves, whitened = dictionary.waves, dictionary.whitened
    sums = np.empty((len(signals), len(waves), whitened.shape[1]), np.complex64)
    for signal, out in zip(signals.astype(np.complex64), sums.view(np.float32), strict=True):
        np.matmul(waves, (signal[:, None] * whitened).view(np.float32), out=out)
    middle = len(waves) // 2
    cosines, sines = sums[:, middle + 1 :], 1j * sums[:, :middle][:, ::-1]
    sums[:, :middle] = (cosines - sines)[:, ::-1]
    cosines += sines
    return sums.reshape(len(signals), len(SHIFTS_PPM), len(WIDTHS_PPM), -1)
