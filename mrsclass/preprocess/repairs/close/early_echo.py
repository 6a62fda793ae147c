"""An echo so early that the tissue's signals still hide it from a look at the short-time FFT."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.repairs.close.average import Average
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.close.terms import of_any_phase

# In 1/ppm.
_WIDTHS, _EARLIEST = (0.4, 0.8, 1.5, 2.4), 2.0
# How much the best of all these echoes must lower the cost.
_PRICE = 25.0


def early_echo(average: Average, time: Array, points: int, least: float) -> Array:
    """Rows that span the likeliest echo in what `average` leaves; none if there is no echo.

    They are as long as `time`, of which `points` were looked at. They are over the noise's SD, as
    is the `least` length that matters.
    """
    places, seen = _echoes(points, time[1])
    overlaps = np.abs(seen.view(np.complex64).conj() @ average.pulled.view(complex))
    energies = average.curvatures(seen).clip(1e-30)
    best = (overlaps**2 / energies).argmax()
    size = overlaps[best] / energies[best]
    if size * overlaps[best] < _PRICE or size * np.linalg.norm(seen[best]) < least:
        return np.zeros((0, len(time)), complex)
    at, width, ppm = places[best]
    age = (time - at) / width
    # Hermite's polynomials let it be a little earlier, wider or lopsided, and sweep in frequency.
    shapes = np.polynomial.hermite_e.hermevander(age, 3).T * [[1], [0.5], [0.3], [0.1]]
    return of_any_phase(shapes * _gaussian(time, at, width, ppm)) * size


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
    )
    echoes = _gaussian(time, *places.T[:, :, None])
    return places, leftovers_of(points, step_time).in_view(echoes).astype(np.float32)
