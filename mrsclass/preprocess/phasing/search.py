"""The coarse search: the best non-negative mixture of the dictionary at every shift."""

from functools import lru_cache
from math import sqrt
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

# The twenty most promising shifts are fitted with either sign.
_FITTED, _SIGNS = np.tile(np.arange(-20, 0), 2), np.repeat([1, -1], 20).astype(np.float32)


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
    scans, shifts, count = len(signals), len(SHIFTS_PPM), roots.shape[1]
    overlaps = np.empty((scans, shifts, count), np.complex64)
    squares = np.empty((scans, len(WIDTHS_PPM), shifts), np.complex64)
    bounds, width = np.empty(squares.shape, np.float32), np.empty(scans, int)
    work = aligned(shifts + LANES, 2 * whitened.shape[2], dtype=np.float32)
    signals = signals.astype(np.complex64, "C")
    _overlap(signals, whitened, waves, work, squares, bounds, width, overlaps)

    # No non-negative fit explains more, so only the shifts with the highest bounds are fitted.
    each = np.arange(scans)[:, None]
    kept = bounds[each[:, 0], width].argsort()[:, _FITTED]
    amplitudes, turn, explained = nonnegative(
        dictionary.gram[width],
        (overlaps[each, kept] @ roots[width]).mT,
        np.sqrt(squares[each, width[:, None], kept] + 1e-30) * _SIGNS,
        mixing=mixing[width],
    )
    return Candidates(width, SHIFTS_PPM[kept], np.angle(turn), explained, amplitudes.mT)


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
def _overlap(
    signals: Array,
    whitened: Array,
    waves: Array,
    work: Array,
    squares: Array,
    bounds: Array,
    widths: Array,
    overlaps: Array,
) -> None:
    """Find each scan's width, and there its `overlaps` with the whitened dictionary.

    With amplitudes of either sign, the best phase is half that of the sum of the overlaps'
    `squares`, and the energy that it explains is half of `bounds`.
    """
    (bins, _, half), (_, shifts, count) = whitened.shape, overlaps.shape
    sums, products = work[:shifts], work[shifts:]
    for scan, signal in enumerate(signals):
        for shift in range(shifts):
            for i in range(2 * half):
                sums[shift, i] = 0
        for point in range(bins):
            value, real = signal[min(point, len(signal) - 1)], products[point % LANES]
            imaginary = real[half:]
            for i in range(half):
                product = value * complex(whitened[point, 0, i], whitened[point, 1, i])
                real[i], imaginary[i] = product.real, product.imag
            if point % LANES == LANES - 1:
                add_product(sums, waves[:, point + 1 - LANES :], products)
        best, widths[scan] = np.float32(0), 0
        for width in range(bounds.shape[1]):
            for shift in range(shifts):
                row, square, energy = overlaps[scan, shift], np.complex64(0), np.float32(0)
                _unfold(sums, shift, width * count, row)
                for k in range(count):
                    square += row[k] * row[k]
                    energy += row[k].real * row[k].real + row[k].imag * row[k].imag
                energy += sqrt(square.real * square.real + square.imag * square.imag)
                squares[scan, width, shift], bounds[scan, width, shift] = square, energy
                if energy > best:
                    best, widths[scan] = energy, width
        for shift in range(shifts):
            _unfold(sums, shift, widths[scan] * count, overlaps[scan, shift])


@subroutine
def _unfold(sums: Array, shift: int, first: int, row: Array) -> None:
    """Opposite shifts share their cosine and sine, which halves the work."""
    middle, half = len(sums) // 2, sums.shape[1] // 2
    cosines, sines = sums[middle + abs(shift - middle)], sums[middle - abs(shift - middle)]
    a, b, c, d = cosines[first:], cosines[half + first :], sines[first:], sines[half + first :]
    sign = np.float32(min(max(shift - middle, -1), 1))
    for k in range(len(row)):
        row[k] = complex(a[k] - sign * d[k], b[k] + sign * c[k])
