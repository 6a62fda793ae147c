"""What a fit leaves of a sound scan early in its FID, as a Gaussian process.

It is a sum of humps of several widths. Where tissue has signals they grow with those signals, and
elsewhere they are small. That ties the first points to the later ones.
"""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array, ppm_to_hz
from mrsclass.signal_model.line_shapes import voigt

# In 1/ppm. Up to this time every point counts, and later only the band that has signals.
_EVERY_POINT = 1.4
_LATER_PPM, _TISSUE_PPM = (0.55, 5.6), (0.8, 4.2)

# The SDs are those under which real scans are likeliest.
# Width in ppm, and SD over the signal there, upright and out of phase, and over the mean signal.
_ON_TISSUE = ((0.07, 0.07, 0.1, 0.084), (0.18, 0.07, 0.11, 0.08), (0.5, 0.1, 0.06, 0.12))
# From and to in ppm, width, and SD over the whole signal. The first is upright, the rest complex.
_BROADEST = (2.0, 3.5, 1.8, 0.04)
_ELSEWHERE = (
    (5.5, 8.5, 0.4, 0.02),
    (4.1, 5.7, 0.2, 0.014),
    (4.1, 5.3, 0.08, 0.004),
    (4.4, 5.2, 0.9, 0.03),
)


class Leftovers:
    """The humps for one way of sampling. Each has a real amplitude.

    Attributes
    ----------
    humps : (humps, points)
    seen : (humps, values)
        The same `in_view`.
    on_tissue : (humps,)
    whole
        How many of the first points are seen one by one.
    """

    def __init__(self, points: int, step_time: float) -> None:
        time = np.arange(points) * step_time
        self.whole = whole = min(round(_EVERY_POINT / step_time), points)
        _, sizes, later = np.linalg.svd(_humps(time[whole:], *_LATER_PPM, 0.1, 0), False)
        self._later = later[sizes > 0.1 * sizes.max(initial=0)].conj().T

        tissue = [_humps(time, *_TISSUE_PPM, width, width) for width, *_ in _ON_TISSUE]
        self._areas = [
            (_humps(time, *_TISSUE_PPM, width, 0) * voigt(time, gaussian=width)).conj()
            * np.where(time > 0, 2, 1)
            * (step_time * width)
            for width, *_ in _ON_TISSUE
        ]
        fixed = [
            turn * sd * _humps(time, low, high, width, width)
            for (low, high, width, sd), turn in [
                (_BROADEST, 1),
                *((row, turn) for row in _ELSEWHERE for turn in (1, 1j)),
            ]
        ]
        self.humps = np.vstack([*(turn * some for some in tissue for turn in (1, 1j)), *fixed])
        self.on_tissue = np.arange(len(self.humps)) < len(self.humps) - sum(map(len, fixed[1:]))
        self.seen = self.in_view(self.humps)

    def in_view(self, series: Array) -> Array:
        """The first points whole, and of the later ones the band that has signals, as reals."""
        early, later = series[..., : self.whole], series[..., self.whole :] @ self._later
        return np.concatenate([early, later], axis=-1).view(float)

    def sds(self, model: Array) -> Array:
        """Of each hump, in a scan to which this FID was fitted."""
        sds = []
        for areas, (_, upright, turned, anywhere) in zip(self._areas, _ON_TISSUE, strict=True):
            under = (areas @ model).real ** 2
            sds += [upright**2 * under + anywhere**2 * under.mean(), turned**2 * under]
        first, whole = np.sqrt(np.concatenate(sds)), np.abs(model).max()
        return np.append(first, np.full(len(self.humps) - len(first), whole))


leftovers_of = lru_cache(maxsize=32)(Leftovers)


def _humps(time: Array, low_ppm: float, high_ppm: float, apart_ppm: float, width: float) -> Array:
    ppm = np.linspace(low_ppm, high_ppm, 2 + int(1.5 * (high_ppm - low_ppm) / apart_ppm))
    waves = np.exp(2j * np.pi * np.outer(ppm_to_hz(ppm, 1.0), time))
    return waves * voigt(time, lorentzian=0.4 * width, gaussian=0.75 * width)
