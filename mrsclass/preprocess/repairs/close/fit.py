"""What is still wrong with a nearly upright FID, and how well that is known.

So near the answer each fault is a few known series with unknown sizes, and all else is Gaussian.
The odds of each hypothesis then have a closed form, and so has the error that a repair leaves.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.tissue import PARAMETERS, width_priors
from mrsclass.preprocess.repairs.artefacts.echoes import LEAST_ECHO
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.early_echo import early_echo
from mrsclass.preprocess.repairs.close.evidence import Evidence
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.rough.faults import USUAL_START, WIDTH_PPM
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.vector import effects_on

# In 1/ppm: how much of the FID is looked at, and how much of its start may be bad.
SPAN, _LONGEST_GAP = 8.0, 0.8

# The faults: a start in 1/ppm, the lipids' own phase and shift, eddy currents, and bad points.
_START, _FAT, _EDDY = 0, slice(1, 3), slice(3, 3 + len(terms.DECAYS))
_BAD = slice(_EDDY.stop, None)
_SOUND_SDS = np.array([0.0125, 0.05, 0.004, *[0.03] * len(terms.DECAYS)])
_SPOILED_SDS = np.array([0.15, 1.0, 0.08, 0.15, 0.4, 0.4, 0.4, 0.4])
_PRICES = np.array([-1.5, 6.0, 3.0])
_HYPOTHESES = np.array([*product([False, True], repeat=len(_PRICES))])
# Prices are twice the log odds against a fault.
_GAP_PRICE, POINT_PRICE = 2.0, 2.0

# The SD of an amplitude over the model's length, and the least noise over its size.
_AMPLITUDE_SD, LEAST_NOISE = 0.05, 1e-3
# A bad point's SD is this share of the worst one, and at least this share of the model's size.
_BAD_OF_WORST, _BAD_OF_SIZE = 0.7, 0.2


class Undone(NamedTuple):
    """What has been undone so far, and the model of what is left.

    Attributes
    ----------
    start
        In 1/ppm; positive if late.
    drifts
        The sizes of `terms.drifts`.
    unknowns
        Those of `terms.tissue_model`.
    """

    start: float
    drifts: Array
    unknowns: Array


class CloseFit(NamedTuple):
    """What should be undone in all, as the mean over all hypotheses.

    Attributes
    ----------
    late, eddy
        The probabilities of a wrong start and of eddy currents.
    baseline, echo
        The error in the FID's first points and in its water, and an early echo.
    bad_points
        How many of the first points are likeliest to be missing or bad.
    moved, error
        How far `baseline` moves the unit vector, and a function for how far that may then be off.
    """

    undone: Undone
    late: float
    eddy: float
    baseline: Array
    echo: Array
    bad_points: int
    moved: float
    error: Callable[[], float]


def close_fit(scan: Suspect, dry: Array, undone: Undone, *, water: float, lost: int) -> CloseFit:
    """Look at a FID from which `undone` and water of this size have been taken.

    Its first `lost` points are known to be bad. The very first is never trusted.
    """
    rows = _Rows(scan, dry, undone, water, lost)
    evidence, usual, seen, points = rows.evidence(), rows.usual(), rows.seen, rows.points
    average, scales = evidence.weighed(usual)
    least = LEAST_ECHO * np.linalg.norm(rows.model) / rows.noise_sd
    if len(echoes := early_echo(average, scan.time, points, least) * rows.noise_sd):
        average, scales = evidence.weighed(np.vstack([usual, seen(echoes)]))

    # What a filter does to every scan stays, unless those points are mended anyway.
    gap = int(average.odds.sum(axis=0)[_BAD.start - 1 :: 2].argmax())
    junk = np.vstack(
        [rows.junk * scales[-len(rows.junk) :], rows.filtered * bool(undone.start or gap)]
    )
    sizes, baseline, seen_junk = average.sizes, np.zeros(len(dry), complex), seen(junk)
    baseline[:points] = seen_junk @ average.pulled @ junk + sizes[_BAD] @ rows.faults[_BAD]
    echo = seen(echoes) @ average.pulled @ echoes
    moves = seen(rows.own) @ average.pulled * rows.own_sds
    unknowns = np.maximum(np.append(undone.unknowns[:-2] + moves, sizes[_FAT]), rows.lowest)

    effects = effects_on(dry - baseline - echo, points, scan.step_time)
    of_faults = rows.faults.view(float) @ effects
    of_faults[_FAT] = 0  # It is allowed for, and not undone.
    late, _, eddy = average.odds.sum(axis=1) @ _HYPOTHESES
    return CloseFit(
        Undone(sizes[_START], sizes[_EDDY], unknowns),
        late,
        eddy,
        baseline,
        echo,
        bad_points=rows.first + gap if gap else lost,
        moved=float(np.linalg.norm(baseline[:points].view(float) @ effects)),
        error=partial(average.error, of_faults, seen_junk, junk.view(float) @ effects),
    )


class _Rows:
    """The `terms` of one scan, each (rows, points).

    Attributes
    ----------
    own
        The changes of the tissue's own amplitudes and parameters, by `own_sds`.
    filtered, junk
        What a filter does to the first points; ringing and the error in the water.
    faults
        The smooth faults, then each point from `first` on that may be bad.
    """

    def __init__(self, scan: Suspect, dry: Array, undone: Undone, water: float, lost: int) -> None:
        step_time, count = scan.step_time, len(scan.dictionary.names)
        self.points = points = min(round(SPAN / step_time), len(dry))
        time, self._leftovers = scan.time[:points], leftovers_of(points, step_time)
        tissue = terms.tissue_model(scan.dictionary, points)
        amplitudes, values = np.split(undone.unknowns, [count])
        rows = tissue.jacobian(values[None], amplitudes[None])[0].astype(complex)
        self.model = model = amplitudes @ rows[:count]
        self.lowest = np.append(np.zeros(count), tissue.low)
        size, residual = np.abs(model).max() + 1e-30, dry[:points] - model
        self.noise_sd = max(scan.point_sd, LEAST_NOISE * size)

        shares = np.linalg.norm(model) / (np.linalg.norm(rows[:count], axis=1) + 1e-30)
        widths = width_priors(tissue, np.array([WIDTH_PPM]))[1][0, :PARAMETERS]
        self.own_sds = np.append(_AMPLITUDE_SD * shares, widths)
        self.own = rows[:-2] * self.own_sds[:, None]

        whole = self._leftovers.whole
        self.first = first = min(max(lost, 1), whole)
        unknown = terms.of_any_phase(np.eye(first, points) * (size + np.abs(residual)))
        self.filtered = np.vstack([unknown, terms.filtered(points, first, size)])
        junk = terms.ringing(points, first, whole, size, water), terms.skirts(time, size, water)
        self.junk, self._junk_kinds = np.vstack(junk), np.repeat([2, 3], [*map(len, junk)])

        last = min(first + max(round(_LONGEST_GAP / step_time), 3), whole)
        smooth = np.vstack([terms.later(model, time), rows[-2:], 1j * model * terms.drifts(time)])
        self.faults = np.vstack([smooth, terms.of_any_phase(np.eye(last, points)[first:])])
        worst = np.abs(residual[first:last]).max(initial=0)
        self._bad_sd = max(_BAD_OF_WORST * worst, _BAD_OF_SIZE * size)
        # The priors are of the whole faults, so what was undone is put back.
        made = np.concatenate([[undone.start - USUAL_START], values[-2:], undone.drifts])
        self._left = residual + made @ smooth

    def seen(self, series: Array) -> Array:
        """As real values with noise of unit SD."""
        return self._leftovers.in_view(series[..., : self.points]) / self.noise_sd

    def usual(self) -> Array:
        """What any scan may hold besides the humps, as it is seen."""
        slight = self.faults[: _BAD.start] * _SOUND_SDS[:, None]
        return self.seen(np.vstack([self.own, self.filtered, slight]))

    def evidence(self) -> Evidence:
        """With the hypotheses: each smooth fault or not, and then ever more bad points."""
        leftovers, points = self._leftovers, np.arange((len(self.faults) - _BAD.start) // 2 + 1)
        sds = np.full((len(_HYPOTHESES), len(self.faults)), self._bad_sd)
        sds[:, : _BAD.start] = _HYPOTHESES.repeat([1, 2, len(terms.DECAYS)], axis=1) * _SPOILED_SDS
        prices, of_gaps = (
            np.full(sds.shape, np.inf),
            _GAP_PRICE * (points > 0) + POINT_PRICE * points,
        )
        prices[:, _BAD.start - 1 :: 2] = np.add.outer(_HYPOTHESES @ _PRICES, of_gaps)
        humps = leftovers.seen * (leftovers.sds(self.model) / self.noise_sd)[:, None]
        return Evidence(
            self.seen(self._left),
            self.seen(self.faults),
            sds,
            prices,
            np.vstack([humps, self.seen(self.junk)]),
            np.append(leftovers.on_tissue, self._junk_kinds),
        )
