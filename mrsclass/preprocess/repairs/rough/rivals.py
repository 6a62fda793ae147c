"""Where to start fitting a spoiled scan: a search over wide ranges of shift and of start."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import WIDTHS_PPM, Dictionary
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.cells import from_cells, power_of, smoothed, to_cells
from mrsclass.preprocess.repairs.rough.faults import WIDTH_PPM, at_starts, fault_model
from mrsclass.signal_model import nonnegative

_WIDTH = int(np.abs(WIDTHS_PPM - WIDTH_PPM).argmin())
# In 1/ppm, which is 360° per ppm.
_STARTS = np.linspace(-0.45, 0.45, 15)
_SHIFTS_PPM = np.linspace(-0.3, 0.3, 25)
_SHIFTS_FITTED = 14
_ABOVE_FAT_PPM = (1.6, 1.95)


class Rival(NamedTuple):
    """One reading of a scan. The shift is that which `view` still has, towards higher ppm."""

    view: int
    shift_ppm: float
    start: float
    phase: float


def rivals_of(views: Array, dictionary: Dictionary, noise: float) -> list[Rival]:
    """Three unlike readings of band-limited FIDs, (views, bins), that show one scan.

    The last leaves the lipids out, and is of the first view.
    """
    unshift, whitened, above_fat = _tables(dictionary)
    views = _compressed(views[:, : len(whitened)], noise)
    lean = ifft(fft(views[0]) * above_fat)
    views = (np.vstack([views, lean]) / (np.linalg.norm(views) + 1e-30)).astype(np.complex64)
    overlaps = (views[:, None] * unshift).reshape(-1, len(whitened)) @ whitened
    overlaps = overlaps.reshape(len(overlaps), len(_STARTS), -1)
    flat = overlaps.view(np.float32)
    bounds = np.vecdot(flat, flat) + np.abs(np.einsum("...k,...k", overlaps, overlaps))

    on_time, shifts = len(_STARTS) // 2, len(_SHIFTS_PPM)
    kept = bounds[:-shifts].max(axis=1).argsort()[-_SHIFTS_FITTED:]
    places = np.append(kept.repeat(len(_STARTS)), np.arange(len(bounds) - shifts, len(bounds)))
    starts = np.append(np.tile(np.arange(len(_STARTS)), len(kept)), [on_time] * shifts)
    chosen = overlaps[places, starts] @ dictionary.root[_WIDTH].T.astype(np.complex64)
    turn = np.exp(1j * np.angle((chosen * np.abs(chosen) ** 2).sum(axis=1)))
    _, (turn,), (explained,) = nonnegative(
        dictionary.gram[_WIDTH][None], chosen.T[None], turn[None], rounds=8
    )

    view, shift_ppm, start = places // shifts, _SHIFTS_PPM[places % shifts], _STARTS[starts]
    is_lean = view == len(views) - 1
    first = np.where(is_lean, -np.inf, explained).argmax()
    alike = (view == view[first]) & (np.abs(shift_ppm - shift_ppm[first]) < 0.08)
    other = ~is_lean & ~(alike & (np.abs(start - start[first]) < 0.15))
    best = [first, *(np.where(among, explained, -np.inf).argmax() for among in (other, is_lean))]
    view[is_lean] = 0
    return [Rival(view[n], shift_ppm[n], start[n], float(np.angle(turn[n]))) for n in best]


def _compressed(views: Array, noise: float) -> Array:
    """With the strongest cells weakened, so that no fat or echo outvotes the metabolites."""
    cells = to_cells(views)
    power = smoothed(power_of(cells))
    early = np.sort(power[0, :14], axis=None)
    knee = early[round(0.65 * (len(early) - 1))] + 4 * noise + 1e-20
    return from_cells(cells / np.sqrt(1 + power / knee), views.shape[-1])


@lru_cache(maxsize=32)
def _tables(dictionary: Dictionary) -> tuple[Array, Array, Array]:
    """Factors that undo each shift, the whitened signals at each start, and the bins above fat."""
    band, count = dictionary.band, len(dictionary.names)
    signals = dictionary.whitened.T[_WIDTH * count : (_WIDTH + 1) * count].conj()
    time = fault_model(dictionary).time
    whitened = at_starts(signals, band.ppm, _STARTS)[..., : len(time)].conj().reshape(-1, len(time))
    unshift = np.exp(2j * np.pi * _SHIFTS_PPM[:, None] * time).astype(np.complex64)
    ppm = np.linspace(band.ppm[0], band.ppm[-1], len(time), endpoint=False)
    return unshift, whitened.T.copy(), ramp(ppm, *_ABOVE_FAT_PPM)
