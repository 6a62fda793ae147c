"""Echoes that are fitted together with the tissue's own signals, and the search for early ones."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.phasing.tissue import synthesise
from mrsclass.preprocess.repairs.artefacts.echoes import Echo
from mrsclass.preprocess.repairs.close.average import Average
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.close.terms import of_any_phase
from mrsclass.preprocess.repairs.suspect import Suspect

# In 1/ppm.
_WIDTHS, _EARLIEST = (0.25, 0.5, 0.9, 1.5, 2.4), 1.3
# The best of all these echoes lowers the cost by about this much by chance.
_CHANCE = 25.0
# Their rivals are lines that the dictionary lacks, which have their top at the start.
_LINE_TIME = 7.0
# `Echo.rows` describe an echo to this share of its amplitude.
_MISFIT = 0.04


def early_echo(average: Average, points: int, step_time: float, least: float) -> Echo | None:
    """The likeliest echo in what `average` leaves of so many `points`, if there is one.

    Its size is over the noise's SD, as is the `least` length that matters.
    """
    places, seen = _echoes(points, step_time)
    overlaps = np.abs(seen.view(np.complex64).conj() @ average.pulled.view(complex))
    energies = average.curvatures(seen).clip(1e-30)
    best = (overlaps**2 / energies).argmax()
    size = overlaps[best] / energies[best]
    if size * overlaps[best] < _CHANCE or size * np.linalg.norm(seen[best]) < least:
        return None
    at, width, ppm = places[best]
    return Echo(at, width, ppm, size) if at else None


def seen_later(
    echoes: tuple[Echo, ...], scan: Suspect, dry: Array, unknowns: Array, first: int
) -> tuple[Array, Array]:
    """The sum of the echoes as the points from `first` on show it, and rows for the doubt left."""
    if not echoes:
        return np.zeros(len(dry), complex), np.zeros((0, len(dry)), complex)
    rows = np.vstack([echo.rows(scan.time) for echo in echoes])
    left = (dry - synthesise(scan.dictionary, unknowns[None], len(dry))[0])[first:]
    noise_sd = max(scan.point_sd, _MISFIT * max(echo.size for echo in echoes))
    later = rows[:, first:].conj() / noise_sd
    root = np.linalg.inv(np.linalg.cholesky(later @ later.conj().T + np.eye(len(rows))))
    rows = root.conj() @ rows
    return root @ (later @ left) / noise_sd @ rows, of_any_phase(rows)


def _gaussian(time: Array, at: Array, width: Array, ppm: Array) -> Array:
    return np.exp(-0.5 * ((time - at) / width) ** 2 + 2j * np.pi * ppm_to_hz(ppm, 1.0) * time)


@lru_cache(maxsize=32)
def _echoes(points: int, step_time: float) -> tuple[Array, Array]:
    """The time, width and ppm of each echo that is tried, and the echo as `Leftovers` see it."""
    time = np.arange(points) * step_time
    places = np.array(
        [
            (at, width, ppm)
            for width in _WIDTHS
            for at in np.arange(max(2.5 * width, _EARLIEST), time[-1] + 0.6 * width, 1.3 * width)
            for ppm in np.arange(0.6, 4.3, 0.2 / width)
        ]
        + [(0, _LINE_TIME, ppm) for ppm in np.arange(0.6, 4.3, 0.06)]
    )
    echoes = _gaussian(time, *places.T[:, :, None])
    return places, leftovers_of(points, step_time).in_view(echoes).astype(np.float32)
