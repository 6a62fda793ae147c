"""The complex spectrum of each scan, from which a page shows another phase or shift at once."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np

from mrsclass.core import Array, Fid, grouped, rebin
from mrsclass.core.axis import WATER_PPM
from mrsclass.preprocess import Prepared, Protocol
from mrsclass.preprocess.registry import STEPS, Stage
from mrsclass.preprocess.steps.adjustment import PIVOT_PPM

_MARGIN_PPM, _STEP_PPM = 0.4, 0.008
_START_POINTS = 28


def complex_ppm(grid: Array) -> Array:
    """The axis of `complex_spectra`: finer than a table's `grid`, with room for a shift."""
    high, low = grid[0] + _MARGIN_PPM, grid[-1] - _MARGIN_PPM
    return np.linspace(high, low, round((high - low) / _STEP_PPM))


def complex_spectra(
    prepared: Sequence[Prepared], protocol: Protocol
) -> list[tuple[Array, dict[str, Any]] | tuple[None, None]]:
    """Each scan's spectrum before its real part is taken, and its `fid_start`.

    Both include a person's override and are on the scale of the scan's values.
    """
    sound = [each for each in prepared if each.fid is not None]
    scans: list[Any] = [each.fid for each in sound]
    windowed = scans
    later = (step for step in protocol.steps if STEPS[step.name].stage > Stage.ASSESSMENT)
    for step in takewhile(lambda step: step.name != "resample", later):
        if step.name != "normalise":
            scans = STEPS[step.name].each(scans, step)
        if STEPS[step.name].stage < Stage.TRANSFORM:
            windowed = scans
    ppm, found = complex_ppm(protocol.ppm), {}
    rows: Any = zip(sound, windowed, scans, strict=True)
    for some in grouped(rows, lambda row: id(row[2].ppm)):
        values = np.array([whole.values for *_, whole in some])
        real, imaginary = rebin(some[0][2].ppm, np.stack([values.real, values.imag]), ppm)
        wanted = np.linalg.norm([each.spectrum.values for each, *_ in some], axis=1)
        scales = wanted / np.linalg.norm(rebin(ppm, real, protocol.ppm), axis=1).clip(1e-300)
        curves = (scales[:, None] * (real + 1j * imaginary)).astype(np.complex64)
        for (each, fid, whole), curve, scale in zip(some, curves, scales, strict=True):
            found[id(each)] = curve, fid_start(each.fid, fid, whole.ppm, scale)
    return [found.get(id(each), (None, None)) for each in prepared]


def fid_start(fid: Fid, windowed: Fid, ppm: Array, scale: float) -> dict[str, Any]:
    """The part of a scan whose spectrum a first-order phase does more than turn.

    That phase moves the FID in time, and what leaves its start comes back at its end, under the
    tail of the window. The baseline that results can be worked out from these entries.

    Returns
    -------
    points, first
        The FID about time zero, fading out, and the index of the first of them.
    length, last_weight
        The number of points in the FID, and the window's weight at its end.
    width_ppm, centre_ppm, pivot_ppm
        Where the spectrum and the pivot of a first-order phase lie on its final axis `ppm`.
    """
    reach = min(_START_POINTS, fid.points // 4)
    points = np.concatenate([fid.data[-reach:], windowed.data[: 2 * reach]])
    centre_ppm = float(ppm[len(ppm) // 2])
    return {
        "points": (points * _fading(reach) * scale).astype(np.complex64),
        "first": -reach,
        "length": fid.points,
        "last_weight": float(abs(windowed.data[-1]) / (abs(fid.data[-1]) or np.inf)),
        "width_ppm": fid.width_hz / fid.frequency_mhz,
        "centre_ppm": centre_ppm,
        "pivot_ppm": PIVOT_PPM + centre_ppm - WATER_PPM,
    }


@cache
def _fading(reach: int) -> Array:
    return np.concatenate([np.ones(2 * reach), np.hanning(2 * reach)[reach:]])
