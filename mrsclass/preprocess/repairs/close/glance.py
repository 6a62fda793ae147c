"""A cheap stand-in for the close fit, by which the first points of every scan are screened.

It takes the tissue's signals as evenly spread, so that scans can share one Gaussian.
"""

from functools import lru_cache
from math import copysign, hypot, log2, sqrt
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.evidence import USUAL_SCALE
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.close.prior import POINT_PRICE
from mrsclass.preprocess.repairs.close.rows import LEAST_NOISE
from mrsclass.preprocess.repairs.vector import to_vector
from mrsclass.signal_model import solve

# In 1/ppm: how much of the FID is looked at, and how much of it may be bad.
_SPAN, _LONGEST_GAP = 2.6, 0.7
# Of a bad point over the model's size, and of the fastest `terms.drifts` in radians.
_BAD_SD, _DRIFT_SDS = 0.3, np.array([[0.3], [0.5], [0.5]])
# What the fit adds to the first points of a scan, over the SD of their noise.
_OF_NOISE = 2.0
# Over this time, in 1/ppm, sound water bends by up to this share of its size.
_BEND_TIME, _OWN_BEND = 0.25, 0.08


class Glance(NamedTuple):
    """By how much each fault lowers the cost, and how far it moves the unit vector.

    `baseline` is what ringing and an error in the water do. Every scan has a little of those.
    `weak_gain` is for a receiver that recovers slowly. It is negative if the first points are too
    strong, as the broadest signals of sound tissue make them. `broad_water`, over the size of the
    model, is an error of the first points that was removed with the water.
    """

    bad_points_gain: float
    bad_points: float
    drift_gain: float
    drift: float
    weak_gain: float
    baseline: float
    broad_water: float


def glance(
    data: Array, models: Array, step_time: float, noise_sds: Array, waters: Array
) -> list[Glance]:
    """At upright FIDs, (scans, points), from which these `waters` were taken."""
    points = min(round(_SPAN / step_time), data.shape[1])
    sizes = np.abs(models).max(axis=1)[:, None, None] + 1e-30
    data, models, waters = (some[:, None, :points] / sizes for some in (data, models, waters))
    phases, recoveries, together, prior = _faults(points, step_time)
    drifts, count = models * phases, len(phases)
    series = np.concatenate([drifts, (models + waters) * recoveries, data - models], axis=1)
    seen = leftovers_of(points, step_time).in_view(series)

    levels = (noise_sds / sizes[:, 0, 0]).tolist(), np.abs(waters[:, 0]).max(axis=1).tolist()
    gram, firsts = np.empty((len(seen), len(prior), len(prior) + 1)), []
    for rows, products, noise, water in zip(seen, gram, *levels, strict=True):
        level = round(log2(noise + LEAST_NOISE)), round(log2(water + 1))
        shared = _shared(points, step_time, *level)
        rows[:-1].dot(shared.precision).dot(rows.T, products)
        firsts.append(_first_points(rows[-1], shared))
    found = solve(gram[:, :, :-1] * together + prior, gram[:, :, -1])
    moved = np.concatenate([found[:, None, :count] @ drifts, models], axis=1)
    moved = moved.view(float) @ to_vector(points, step_time)
    lengths, gains = np.sqrt(np.vecdot(moved, moved)) + 1e-30, found * gram[:, :, -1]
    return [
        Glance(
            gap_gain,
            bad / whole,
            sum(gain[:count]),
            drift / whole,
            copysign(sum(gain[count:]), -sum(size[count:])),
            baseline / whole,
            _broad(water, step_time),
        )
        for (gap_gain, bad, baseline), (drift, whole), size, gain, water in zip(
            firsts, lengths.tolist(), found.tolist(), gains.tolist(), waters[:, 0], strict=True
        )
    ]


def _broad(water: Array, step_time: float) -> float:
    """How sharply the removed water bends at its start, beyond what a water's own width does."""
    apart = round(_BEND_TIME / step_time)
    first, second, third = water.take([1, 1 + apart, 1 + 2 * apart], mode="clip").tolist()
    return abs(first - 2 * second + third) / hypot(1, _OWN_BEND * abs(second))


@lru_cache(maxsize=32)
def _faults(points: int, step_time: float) -> tuple[Array, ...]:
    """The factors of the drifts and of the recoveries, which are fitted together, their prior."""
    phases = terms.drifts(np.arange(points) * step_time)[: len(_DRIFT_SDS)] * _DRIFT_SDS
    recoveries = terms.recovery(np.ones(points, complex), 1)
    of_drift = np.arange(len(phases) + len(recoveries)) < len(phases)
    return 1j * phases, recoveries, 1.0 * (of_drift == of_drift[:, None]), np.eye(len(of_drift))


class _Shared(NamedTuple):
    """The Gaussian, the scores of ever longer gaps with their prices, and maps to the vector."""

    precision: Array
    scorer: Array
    prices: Array
    of_scores: Array
    of_baseline: Array


@lru_cache(maxsize=128)
def _shared(points: int, step_time: float, noise_level: int, water_level: int) -> _Shared:
    leftovers, shown = leftovers_of(points, step_time), to_vector(points, step_time)
    time, water = np.arange(points) * step_time, 2**water_level - 1
    even = np.exp(2j * np.pi * np.outer(ppm_to_hz(np.linspace(0.8, 4, 40), 1.0), time)).mean(axis=0)
    ringing = terms.ringing(points, 1, leftovers.whole, 1, water)
    junk = USUAL_SCALE * np.vstack([ringing, terms.skirts(time, 1, water)])
    first = terms.of_any_phase(10 * np.eye(1, points))
    # The fit takes some of the noise for broad signals, which weigh most in the first points.
    fitted = 1j * even, _OF_NOISE * 2**noise_level * even
    rows = leftovers.in_view(np.vstack([first, terms.filtered(points, 1, 1), *fitted, junk]))
    rows = np.vstack([rows, USUAL_SCALE * leftovers.seen * leftovers.sds(even)[:, None]])
    precision = np.linalg.inv(rows.T @ rows + 4**noise_level * np.eye(rows.shape[1]))
    of_baseline = precision @ leftovers.in_view(junk).T @ (junk.view(float) @ shown)

    last = min(1 + max(round(_LONGEST_GAP / step_time), 3), leftovers.whole)
    gaps = _BAD_SD * terms.of_any_phase(np.eye(last, points)[1:])
    seen = leftovers.in_view(gaps)
    root = np.linalg.cholesky(seen @ precision @ seen.T + np.eye(len(gaps)))
    prices = np.cumsum(2 * np.log(root.diagonal()) + POINT_PRICE / 2)
    prices[::2] = np.inf
    of_scores = np.linalg.solve(root, gaps.view(float) @ shown - seen @ of_baseline)
    return _Shared(
        precision, np.linalg.solve(root, seen @ precision).T, prices, of_scores, of_baseline
    )


def _first_points(left: Array, shared: _Shared) -> tuple[float, float, float]:
    """The gain of the likeliest gap, and how far the baseline moves with that gap and without."""
    scores, bent = left.dot(shared.scorer), left.dot(shared.of_baseline)
    gains = np.square(scores).cumsum() - shared.prices
    gap = int(gains.argmax()) + 1
    bad = bent + scores[:gap].dot(shared.of_scores[:gap])
    return gains[gap - 1], sqrt(bad.dot(bad)), sqrt(bent.dot(bent))
