"""A cheap stand-in for the close fit, by which the first points of every scan are screened.

It takes the tissue's signals as evenly spread, so that scans can share one Gaussian.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.evidence import USUAL_SCALE
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.close.prior import POINT_PRICE
from mrsclass.preprocess.repairs.close.rows import LEAST_NOISE
from mrsclass.preprocess.repairs.vector import to_vector

# In 1/ppm: how much of the FID is looked at, and how much of it may be bad.
_SPAN, _LONGEST_GAP = 2.6, 0.7
# Of a bad point over the model's size, and of the fastest `terms.drifts` in radians.
_BAD_SD, _DRIFT_SDS = 0.3, np.array([[0.3], [0.5], [0.5]])
# What the fit adds to the first points of a scan, over the SD of their noise.
_OF_NOISE = 2.0


class Glance(NamedTuple):
    """Per scan, by how much each fault lowers the cost, and how far it moves the unit vector.

    `baseline` is what ringing and an error in the water do. Every scan has a little of those.
    `weak_gain` is for a receiver that recovers slowly. It is negative if the first points are too
    strong, as the broadest signals of sound tissue make them.
    """

    bad_points_gain: Array
    bad_points: Array
    drift_gain: Array
    drift: Array
    weak_gain: Array
    baseline: Array


def glance(data: Array, models: Array, step_time: float, noise_sds: Array, waters: Array) -> Glance:
    """At upright FIDs, (scans, points), from which these `waters` were taken."""
    points = min(round(_SPAN / step_time), data.shape[1])
    leftovers, shown = leftovers_of(points, step_time), to_vector(points, step_time)
    sizes = np.abs(models).max(axis=1, keepdims=True) + 1e-30
    models, waters = models[:, :points] / sizes, waters[:, :points] / sizes
    left = leftovers.in_view(data[:, :points] / sizes - models)
    phases = terms.drifts(np.arange(points) * step_time)[: len(_DRIFT_SDS)] * _DRIFT_SDS
    drifts = 1j * models[:, None] * phases
    seen = leftovers.in_view(np.hstack([drifts, terms.recovery((models + waters)[:, None], 1)]))

    levels = np.log2([noise_sds / sizes[:, 0] + LEAST_NOISE, np.abs(waters).max(axis=1) + 1])
    levels = levels.round().T
    gain, bad, baseline = np.empty((3, len(data)))
    through = np.empty_like(seen)
    for level in {*map(tuple, levels.tolist())}:
        these, shared = (levels == level).all(axis=1), _shared(points, step_time, *level)
        scores = left[these] @ shared.scorer
        gains = np.cumsum(scores**2, axis=1) - shared.prices
        scores *= np.arange(len(shared.prices)) <= gains.argmax(axis=1, keepdims=True)
        bent = left[these] @ shared.of_baseline
        gain[these], baseline[these] = gains.max(axis=1), _lengths(bent)
        bad[these] = _lengths(bent + scores @ shared.of_scores)
        through[these] = seen[these] @ shared.precision
    slope = np.vecdot(through, left[:, None])
    of_drift = np.arange(seen.shape[1]) < len(phases)
    curvature = through @ seen.mT * (of_drift == of_drift[:, None]) + np.eye(len(of_drift))
    found = np.linalg.solve(curvature, slope[:, :, None])
    drift = _lengths((found[:, of_drift] * drifts).sum(axis=1).view(float) @ shown)
    whole = _lengths(models.view(float) @ shown) + 1e-30
    gains = found[:, :, 0] * slope
    weak_gain = gains @ ~of_drift * -np.sign(found[:, :, 0] @ ~of_drift)
    return Glance(gain, bad / whole, gains @ of_drift, drift / whole, weak_gain, baseline / whole)


class _Shared(NamedTuple):
    """The Gaussian, the scores of ever longer gaps with their prices, and maps to the vector."""

    precision: Array
    scorer: Array
    prices: Array
    of_scores: Array
    of_baseline: Array


@lru_cache(maxsize=128)
def _shared(points: int, step_time: float, noise_level: float, water_level: float) -> _Shared:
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


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows))
