"""Errors that reach far into the first points, but have few unknowns.

A receiver may ring down, its gain and phase may settle, or a spark may hit it. Taken point by
point from the start, such an error could not be told from the broadest signals of the tissue.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.close.average import Average
from mrsclass.preprocess.repairs.close.prior import BAD
from mrsclass.preprocess.repairs.close.rows import Rows
from mrsclass.preprocess.repairs.close.terms import of_any_phase

# In points. A transient that lasts longer than this, in 1/ppm, is as narrow as a signal of tissue.
_LIFETIMES, _LONGEST = np.array([0.8, 1.5, 2.7, 5.0, 9.0]), 0.36
# Its lifetime and frequency are known only roughly. These are the SDs of the powers of its age.
_POWER_SDS = np.array([0.5, 0.2, 0.04, 0.005])
# A filter with real parts rings at a pair of mirrored frequencies, so as a cosine. It is tried at
# these phases, and the sine beside it has this share of its SD.
_TURNS, _SINE_SD = np.exp(1j * np.pi * np.arange(4) / 4)[:, None, None], 0.7
# The best shape gains this much by chance. One between those tried keeps this share of its gain.
_CHANCE, _AS_MUCH = 16.0, 0.6
# In 1/ppm, where a spike is too early for `remove_spikes` to be sure of it. The SD of an impulse
# falls by this factor with each half point from the likeliest.
_SPARK_TIMES, _BESIDE = np.array([0.2, 1.4]), 0.6


class _Waves(NamedTuple):
    """Damped waves, the sine of each that is a cosine, and each point's age in their lifetimes."""

    shapes: Array
    sines: Array
    ages: Array


def likely_transient(average: Average, rows: Rows, step_time: float) -> Array | None:
    """Rows of unit SD for the one that may explain as much as the bad points of `average` do."""
    added, real = _waves(rows.points, rows.first, step_time)
    of_gain = _Waves(rows.wet * real.shapes, rows.wet * real.sines, real.ages)
    shapes, sines, ages = map(np.vstack, zip(added, of_gain, strict=True))
    sparks = _sparks(rows.points, step_time)
    sizes, gains, of_points = average.in_place_of(BAD, rows.seen(np.vstack([shapes, sparks])))
    if gains[best := gains.argmax()] < max(_CHANCE, _AS_MUCH * of_points):
        return None
    if (spark := best - len(shapes)) >= 0:
        shares = _BESIDE ** np.abs(np.arange(len(sparks)) - spark)
        return of_any_phase((sizes[best] * sparks * shares[:, None])[shares > 0.01])
    powers = sizes[best] * _POWER_SDS[:, None] * ages[best] ** np.arange(len(_POWER_SDS))[:, None]
    return of_any_phase(np.vstack([shapes[best] * powers, _SINE_SD * sines[best] * powers]))


@lru_cache(maxsize=64)
def _sparks(points: int, step_time: float) -> Array:
    """Impulses at every half point, among the first points but not at their start."""
    first, last = _SPARK_TIMES // step_time
    since = np.arange(points) - np.arange(max(first, 2), last, 0.5)[:, None]
    return np.sinc(since) * np.exp(-((since / 5) ** 2)) + 0j


@lru_cache(maxsize=64)
def _waves(points: int, first: int, step_time: float) -> tuple[_Waves, _Waves]:
    """All that may be added to a FID, and the real ones, which may also be errors in its gain."""
    lifetimes = _LIFETIMES[_LIFETIMES * step_time < max(_LONGEST, step_time)]
    counts = np.ceil(9 * lifetimes).astype(int)
    cycles = np.concatenate([np.arange(count) / count for count in counts])
    index = np.arange(points) - first + 1
    ages = index.clip(0) / lifetimes.repeat(counts)[:, None]
    waves = np.exp(2j * np.pi * np.outer(cycles, index) - ages) * (index > 0)
    swing, still = (cycles > 0) & (cycles < 0.5), cycles == 0
    turned = np.vstack([waves[still], *(waves[swing] * _TURNS)])
    real = _Waves(turned.real, turned.imag, np.vstack([ages[still], *[ages[swing]] * len(_TURNS)]))
    one_sided = _Waves(waves[~still], 0 * waves[~still], ages[~still])
    return _Waves(*map(np.vstack, zip(one_sided, real, strict=True))), real
