"""What is still wrong with a nearly upright FID, and how well that is known.

So near the answer each fault is a few known series with unknown sizes, and all else is Gaussian.
The odds of each hypothesis then have a closed form, and so has the error that a repair leaves.
"""

from collections.abc import Callable
from functools import partial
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


def close_fit(scan: Suspect, dry: Array, undone: Undone, *, water: Array, known: int) -> CloseFit:
    """Look at a FID without this `water`, and without what was `undone` but its echoes.

    It had so many `known` faults that are not looked for here. Its first point is never trusted.
    """
    rows, echoes = Rows(scan, dry, undone, water), undone.echoes
    seen, points = rows.seen, rows.points

    def beside(echoes: tuple[Echo, ...], transient: Array) -> tuple[Weighed, Array, Array]:
        echo, unsure = seen_later(echoes, scan, dry, undone.unknowns, points)
        evidence = rows.evidence(echo, known + bool(echoes) + bool(len(transient)))
        fixed = np.vstack([rows.usual, seen(unsure), seen(transient)])
        return evidence.weighed(fixed), echo, unsure

    transient = np.zeros((0, points), complex)
    (average, scales, usual), echo, unsure = beside(echoes, transient)
    if (rival := likely_transient(usual, rows, scan.step_time)) is not None:
        trial = beside(echoes, rival)
        if trial[0].average.cost + _TRANSIENT_PRICE < average.cost:
            (average, scales, usual), transient = trial[0], rival
    # Humps that suit the scan would have grown to hide an echo.
    least = LEAST_ECHO * np.linalg.norm(rows.model) / rows.noise_sd
    if new := early_echo(usual, points, scan.step_time, least):
        more = (*echoes, new._replace(size=new.size * rows.noise_sd))
        if (trial := beside(more, transient))[0].average.cost + _ECHO_PRICE < average.cost:
            ((average, scales, _), echo, unsure), echoes = trial, more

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
    of_faults = rows.faults.view(float) @ effects
    of_faults[FAT] = 0  # It is allowed for, and not undone.
    taken = np.vstack([junk, unsure[:, :points]])
    return CloseFit(
        Undone(start, sizes[EDDY] * eddy, echoes, np.maximum(unknowns, rows.lowest)),
        baseline,
        echo,
        bad_points=rows.first + gap if has_gap else rows.lost,
        moved=float(np.linalg.norm(baseline[:points].view(float) @ effects)),
        error=partial(average.error, of_faults, seen(taken), taken.view(float) @ effects),
    )
