"""Errors that last many of the first points, but have few unknowns.

A receiver may ring down, or its gain and phase may settle. Taken point by point, such an error
could not be told from the broadest signals of the tissue.
"""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.close.terms import of_any_phase

# In points. A transient that lasts longer than this, in 1/ppm, is as narrow as a signal of tissue.
_LIFETIMES, _LONGEST = np.array([0.8, 1.5, 2.7, 5.0, 9.0]), 0.36
# Its lifetime and frequency are known only roughly. These are the SDs of the powers of its age.
_POWER_SDS = np.array([1, 0.4, 0.08, 0.01])


def transients(signal: Array, first: int, step_time: float) -> tuple[Array, Array]:
    """Each shape that is tried, (shapes, points), in a FID that should be `signal`, and its age."""
    waves, ages, decays = _waves(len(signal), first, step_time)
    gains = signal / (np.abs(signal).max() + 1e-300) * waves[decays]
    return np.vstack([waves, gains]), np.vstack([ages, ages[decays]])


def near(shape: Array, age: Array) -> Array:
    """Rows with real sizes of unit SD, whose sum is a transient much like this one."""
    return of_any_phase(shape * age ** np.arange(len(_POWER_SDS))[:, None] * _POWER_SDS[:, None])


@lru_cache(maxsize=64)
def _waves(points: int, first: int, step_time: float) -> tuple[Array, Array, Array]:
    """Damped waves, the age of each point in their lifetimes, and which have no frequency."""
    lifetimes = _LIFETIMES[_LIFETIMES * step_time < max(_LONGEST, step_time)]
    counts = np.ceil(9 * lifetimes).astype(int)
    turns = np.concatenate([np.arange(count) / count for count in counts])[:, None]
    index = np.arange(points) - first + 1
    ages = index.clip(0) / lifetimes.repeat(counts)[:, None]
    return np.exp(2j * np.pi * turns * index - ages) * (index > 0), ages, turns[:, 0] == 0
