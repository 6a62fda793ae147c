"""What is still wrong with a nearly upright FID, and how well that is known.

So near the answer each fault is a few known series with unknown sizes, and all else is Gaussian.
The odds of each hypothesis then have a closed form, and so has the error that a repair leaves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.artefacts.echoes import LEAST_ECHO, Echo
from mrsclass.preprocess.repairs.close.echo_fit import early_echo, seen_later
from mrsclass.preprocess.repairs.close.evidence import Weighed
from mrsclass.preprocess.repairs.close.floor import lift
from mrsclass.preprocess.repairs.close.prior import BAD, EDDY, FAT, START, Belief
from mrsclass.preprocess.repairs.close.rows import Rows, Undone
from mrsclass.preprocess.repairs.close.transients import likely_transient
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.vector import effects_on

# Twice the log odds against one more echo and against a transient, given where they were sought.
_ECHO_PRICE, _TRANSIENT_PRICE = 14.0, 8.0
# In 1/ppm. A smaller start may be the scanner's own, which a sound scan keeps.
_LEAST_START = 0.042


class CloseFit(NamedTuple):
    """What should be undone in all, as the mean over all hypotheses. Unlikely faults are left.

    Attributes
    ----------
    baseline, echo
        The error in the FID's first points and in its water, and the sum of the fitted echoes.
    bad_points
        How many of the first points are likeliest to be missing or bad.
    moved, error
        How far `baseline` moves the unit vector, and a function for how far that may then be off.
    """

    undone: Undone
    baseline: Array
    echo: Array
    bad_points: int
    moved: float
    error: Callable[[], float]


def close_fit(scan: Suspect, dry: Array, undone: Undone, *, water: Array) -> CloseFit:
    """Look at a FID without this `water`, and without what was `undone` but its echoes.

    Its first point is never trusted.
    """
    rows = Rows(scan, dry, undone, water)
    seen, points = rows.seen, rows.points
    (average, scales, _), echoes, echo, unsure, transient = _best_trial(scan, dry, undone, rows)
    late, eddy, gap = Belief.of(average.odds)
    has_gap = bool(gap or len(transient))
    # What a filter does to every scan stays, unless those points are mended anyway.
    filtered = rows.filtered * bool(undone.start or has_gap)
    junk = np.vstack([rows.junk * scales[-len(rows.junk) :], filtered, transient])
    sizes, baseline = average.sizes, np.zeros(len(dry), complex)
    baseline[:points] = seen(junk) @ average.pulled @ junk + sizes[BAD] @ rows.faults[BAD]
    echo += seen(unsure) @ average.pulled @ unsure
    moves = seen(rows.own) @ average.pulled
    if has_gap or rows.lost:
        tissue = rows.without(sizes[: BAD.start]) - (baseline + echo)[:points]
        free = np.vstack([(rows.faults * average.sds[:, None])[BAD], junk])
        model, doubt = rows.model + moves @ rows.own, average.covariance(seen(free))
        baseline[:points] -= lift(tissue, model, free, doubt, scan.step_time, scan.point_sd)
    unknowns = np.append(undone.unknowns[:-2] + moves * rows.own_sds, sizes[FAT])
    start = sizes[START] * (late and abs(sizes[START]) > _LEAST_START)
    effects = effects_on(dry - baseline - echo, points, scan.step_time)

    def error() -> float:
        of_faults = rows.faults.view(float) @ effects
        of_faults[FAT] = 0  # It is allowed for, and not undone.
        taken = np.vstack([junk, unsure[:, :points]])
        return average.error(of_faults, seen(taken), taken.view(float) @ effects)

    return CloseFit(
        Undone(start, sizes[EDDY] * eddy, echoes, np.maximum(unknowns, rows.lowest)),
        baseline,
        echo,
        bad_points=rows.first + gap if has_gap else rows.lost,
        moved=float(np.linalg.norm(baseline[:points].view(float) @ effects)),
        error=error,
    )


class _Trial(NamedTuple):
    """The faults beside some `echoes`, whose sum is `echo`, and beside rows of unit SD."""

    weighed: Weighed
    echoes: tuple[Echo, ...]
    echo: Array
    unsure_of_echo: Array
    transient: Array


def _best_trial(scan: Suspect, dry: Array, undone: Undone, rows: Rows) -> _Trial:
    """With a transient and with one more echo, if each is worth its price."""

    def beside(echoes: tuple[Echo, ...], transient: Array) -> _Trial:
        echo, unsure = seen_later(echoes, scan, dry, undone.unknowns, rows.points)
        fixed = np.vstack([rows.usual, rows.seen(unsure), rows.seen(transient)])
        return _Trial(rows.evidence(echo).weighed(fixed), echoes, echo, unsure, transient)

    def better(old: _Trial, new: _Trial, price: float) -> _Trial:
        return new if new.weighed.average.cost + price < old.weighed.average.cost else old

    # Both are sought beside the usual humps. Those that suit the scan have grown to hide them.
    best = beside(undone.echoes, np.zeros((0, rows.points), complex))
    if (transient := likely_transient(best.weighed.usual, rows, scan.step_time)) is not None:
        best = better(best, beside(best.echoes, transient), _TRANSIENT_PRICE)
    least = LEAST_ECHO * np.linalg.norm(rows.model) / rows.noise_sd
    if new := early_echo(best.weighed.usual, rows.points, scan.step_time, least):
        more = (*best.echoes, new._replace(size=new.size * rows.noise_sd))
        best = better(best, beside(more, best.transient), _ECHO_PRICE)
    return best
