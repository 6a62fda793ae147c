"""The series in which a nearly upright FID can differ from its model.

Each is a complex row with a real size. Unless its docstring says otherwise, that size has unit SD.
`size` is the largest magnitude of the model, and `water` that of the water that was taken away.
"""

from functools import lru_cache

import numpy as np

from mrsclass.basis.names import OTHER_MACROMOLECULES
from mrsclass.basis.water import macromolecules_left
from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary
from mrsclass.preprocess.phasing.tissue import fid_model, tissue_courses, tissue_parameters
from mrsclass.preprocess.repairs.rough.faults import PIVOT_PPM
from mrsclass.signal_model import Parameter, Prior, SignalModel

# In 1/ppm: the decays of eddy currents, and the times and width of bumps that let them swing.
DECAYS, BUMPS, _BUMP_WIDTH = np.array([0.5, 1.0, 2.0, 4.0, 9.0]), np.arange(0.5, 9), 0.7
DRIFTS = len(DECAYS) + len(BUMPS)

# The broadest macromolecules are taken as this share of their fit, and this much per area of NAA
# as in real brain.
_TRUSTED, _PER_NAA = 0.3, 0.085

# A receiver that recovers slowly has a gain that is off by this share, for about so many points.
_GAIN_SD, _RECOVERY_POINTS = 0.4, np.array([[1.0], [2.5]])
# A receiver's filter disturbs the second point by this share of the size, and each later one less.
_FILTER_SD, _FILTER_POINTS = 0.1, 0.7
# It also rings and ripples for longer, by these shares of the size and the water.
_RINGING_SD, _RIPPLE_SD, _RIPPLE_POINTS = 0.025, 0.01, 8.0
# Lines around the water that HLSVD may take or leave wrongly: their distances and widths in ppm.
_SKIRTS_PPM = np.array([[-0.15, 0, 0.15, -0.2, 0.2], [0.2, 0.2, 0.2, 0.6, 0.6]])
_SKIRTS_OF_SIZE, _SKIRTS_OF_WATER = 0.08, 0.04


@lru_cache(maxsize=DICTIONARIES_KEPT)
def tissue_model(dictionary: Dictionary, points: int) -> SignalModel:
    """The model of phasing as the scanner samples it, then a phase and a shift of the lipids."""
    lipids, time = dictionary.among("lipid"), np.arange(points) * dictionary.step_time
    fat = [Parameter("phase", lipids, Prior(0, 1)), Parameter("shift", lipids, Prior(0, 1))]
    signals = fid_model(dictionary, points).signals / np.float32(len(dictionary.band.time) ** 0.5)
    return SignalModel(signals, tissue_courses(time), [*tissue_parameters(dictionary), *fat])


def with_usual_broadest(dictionary: Dictionary, unknowns: Array) -> Array:
    """The broadest macromolecules show only in the first points, so their fit is hardly trusted."""
    unknowns, count = unknowns.copy(), len(dictionary.names)
    broadest = [dictionary.names.index(f"macromolecules: {name}") for name in OTHER_MACROMOLECULES]
    naa = max(dictionary.singlet_areas[2] @ unknowns[:count], 0)
    fading = macromolecules_left(dictionary.acquisition.te_ms)
    unknowns[broadest] = fading * (_TRUSTED * unknowns[broadest] + _PER_NAA * naa)
    return unknowns


def later(model: Array, time: Array) -> Array:
    """The change per unit of time by which the start is late."""
    carrier = np.exp(2j * np.pi * ppm_to_hz(PIVOT_PPM, 1.0) * time)
    return np.gradient(model / carrier, time[1], edge_order=2) * carrier


def drifts(time: Array) -> Array:
    """The real phase that one radian adds with each of `DECAYS`, then at each of `BUMPS`."""
    bumps = np.exp(-0.5 * ((time - BUMPS[:, None]) / _BUMP_WIDTH) ** 2)
    return np.vstack([np.exp(-time / DECAYS[:, None]), bumps])


def recovery(signal: Array, first: int) -> Array:
    """What a wrong gain that dies away from the point `first` on does to the whole `signal`."""
    age = np.arange(signal.shape[-1]) - first
    return _GAIN_SD * signal * np.exp(-np.abs(age) / _RECOVERY_POINTS) * (age >= 0)


def filtered(points: int, first: int, size: float) -> Array:
    """What a receiver's filter does to a few points, from `first` on."""
    sds = _FILTER_SD * size * np.exp(-np.arange(4) / _FILTER_POINTS)
    return of_any_phase(np.eye(len(sds), points, first) * sds[:, None])


def ringing(points: int, first: int, last: int, size: float, water: float) -> Array:
    """What it does to the later ones, up to `last`."""
    index = np.maximum(np.arange(points) - first + 1, 0)
    waves = (
        _RINGING_SD
        * (index > 0)
        * (-1.0) ** index
        / np.maximum(index + np.array([[0], [2], [10]]), 1)
    )
    ripples = _RIPPLE_SD * np.eye(last, points)[first:] * np.exp(-index / _RIPPLE_POINTS)
    return of_any_phase(np.vstack([waves, ripples]) * (size + water))


def skirts(time: Array, size: float, water: float) -> Array:
    """The error in the water that HLSVD found."""
    off_ppm, widths_ppm = _SKIRTS_PPM
    lines = np.exp(np.outer(np.pi * (2j * off_ppm - widths_ppm), time))
    return of_any_phase(lines * np.hypot(_SKIRTS_OF_SIZE * size, _SKIRTS_OF_WATER * water))


def of_any_phase(rows: Array) -> Array:
    """Each row, and then the same turned by 90°."""
    return np.stack([rows, 1j * rows], axis=1).reshape(-1, rows.shape[1])
