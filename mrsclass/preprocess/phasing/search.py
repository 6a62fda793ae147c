"""The coarse search: the best non-negative mixture of the dictionary at every shift."""

from functools import lru_cache
from math import atan2, cos, sin, sqrt
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned, machine_code, subroutine
from mrsclass.preprocess.phasing.dictionary import (
    DICTIONARIES_KEPT,
    SHIFTS_PPM,
    WIDTHS_PPM,
    Dictionary,
)
from mrsclass.preprocess.phasing.refinement import Start
from mrsclass.signal_model import nonnegative
from mrsclass.signal_model.model import parts_of
from mrsclass.signal_model.nonnegative import mixing_of
from mrsclass.signal_model.products import LANES, add_product, filled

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
    whitened, waves, roots, mixing = _tables(dictionary)
    shape = len(signals), 2 * _SHIFTS_FITTED
    width, shifts_ppm, turn = np.empty(shape[0], int), np.empty(shape), np.empty(shape, complex)
    overlaps = np.empty((*shape, roots.shape[1]), np.complex64)
    work = aligned(len(SHIFTS_PPM) + LANES, 2 * whitened.shape[2], dtype=np.float32)
    signals, free = (
        signals.astype(np.complex64, "C"),
        np.empty((3, len(WIDTHS_PPM), len(SHIFTS_PPM))),
    )
    _shortlist(signals, whitened, waves, work, free, width, shifts_ppm, turn, overlaps)
    amplitudes, turn, explained = nonnegative(
        dictionary.gram.take(width, axis=0),
        (overlaps @ roots.take(width, axis=0)).mT,
        turn,
        mixing=mixing.take(width, axis=0),
    )
    return Candidates(width, shifts_ppm, np.angle(turn), explained, amplitudes.mT)


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(dictionary: Dictionary) -> tuple[Array, Array, Array, Array]:
    """The whitened signals, waves, roots and mixing, with bins and signals `filled` up."""
    bins, count = len(dictionary.band.time), len(dictionary.names)
    more_bins, more_signals = (0, filled(bins) - bins), (0, filled(count) - count)
    whitened = np.pad(
        dictionary.whitened.reshape(bins, -1, count), (more_bins, (0, 0), more_signals)
    )
    return (
        parts_of(whitened.reshape(len(whitened), -1)),
        np.pad(dictionary.waves, ((0, 0), more_bins)),
        np.pad(dictionary.root.mT, ((0, 0), more_signals, (0, 0))).astype(np.complex64, "C"),
        mixing_of(dictionary.gram).astype(np.float32),
    )


@machine_code
def _shortlist(
    signals: Array,
    whitened: Array,
    waves: Array,
    work: Array,
    free: Array,
    widths: Array,
    shifts_ppm: Array,
    turns: Array,
    overlaps: Array,
) -> None:
    """Each scan's width, and its candidates with their `overlaps` with the whitened dictionary.

    With amplitudes of either sign, the best phase is half that of the sum of the overlaps'
    squares, and the energy that it explains has a closed form too. No non-negative fit explains
    more, so only the shifts with the highest bounds are kept.
    """
    sums, count, bounds = work[: len(waves)], overlaps.shape[2], free[0]
    for scan, signal in enumerate(signals):
        _correlate(signal, whitened, waves, work[len(waves) :], sums)
        best, highest, row = 0, 0.0, overlaps[scan, 0]
        for width in range(len(bounds)):
            for shift in range(len(waves)):
                _unfold(sums, shift, width * count, row)
                square, energy = np.complex64(0), np.float32(0)
                for k in range(count):
                    square += row[k] * row[k]
                    energy += row[k].real * row[k].real + row[k].imag * row[k].imag
                free[1, width, shift], free[2, width, shift] = square.real, square.imag
                bounds[width, shift] = energy + sqrt(square.real**2 + square.imag**2)
                if bounds[width, shift] > highest:
                    best, highest = width, bounds[width, shift]
        widths[scan] = best
        for place in range(_SHIFTS_FITTED - 1, -1, -1):
            shift = 0
            for other in range(len(waves)):
                shift = other if bounds[best, other] >= bounds[best, shift] else shift
            bounds[best, shift], angle = -1, atan2(free[2, best, shift], free[1, best, shift]) / 2
            for at, sign in (place, 1), (place + _SHIFTS_FITTED, -1):
                shifts_ppm[scan, at] = SHIFTS_PPM[shift]
                turns[scan, at] = sign * complex(cos(angle), sin(angle))
                _unfold(sums, shift, best * count, overlaps[scan, at])


@subroutine
def _correlate(signal: Array, whitened: Array, waves: Array, products: Array, sums: Array) -> None:
    """``waves @ (signal[:, None] * whitened)``, with all real parts before the imaginary ones."""
    half = whitened.shape[2]
    for shift in range(len(sums)):
        for i in range(2 * half):
            sums[shift, i] = 0
    for point in range(len(whitened)):
        value, real = signal[min(point, len(signal) - 1)], products[point % LANES]
        imaginary = real[half:]
        for i in range(half):
            product = value * complex(whitened[point, 0, i], whitened[point, 1, i])
            real[i], imaginary[i] = product.real, product.imag
        if point % LANES == LANES - 1:
            add_product(sums, waves[:, point + 1 - LANES :], products)


@subroutine
def _unfold(sums: Array, shift: int, first: int, row: Array) -> None:
    """Opposite shifts share their cosine and sine, which halves the work."""
    middle, half = len(sums) // 2, sums.shape[1] // 2
    cosines, sines = sums[middle + abs(shift - middle)], sums[middle - abs(shift - middle)]
    a, b, c, d = cosines[first:], cosines[half + first :], sines[first:], sines[half + first :]
    sign = np.float32(min(max(shift - middle, -1), 1))
    for k in range(len(row)):
        row[k] = complex(a[k] - sign * d[k], b[k] + sign * c[k])
