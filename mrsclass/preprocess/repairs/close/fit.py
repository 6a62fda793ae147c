"""What is still wrong with a nearly upright FID, and how well that is known.

So near the answer each fault is a few known series with unknown sizes, and all else is Gaussian.
The odds of each hypothesis then have a closed form, and so has the error that a repair leaves.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.tissue import PARAMETERS, fid_model, width_priors
from mrsclass.preprocess.repairs.artefacts.echoes import LEAST_ECHO
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.average import Average
from mrsclass.preprocess.repairs.close.early_echo import early_echo
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.rough.faults import USUAL_START, WIDTH_PPM
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.vector import effects_on

# In 1/ppm: how much of the FID is looked at, and how much of its start may be bad.
SPAN, LONGEST_GAP = 8.0, 0.8

# The smooth faults: the start in 1/ppm, the lipids' own phase and shift, and eddy currents.
_START, _FAT, _EDDY = 0, slice(1, 3), slice(3, 3 + len(terms.DECAYS))
_SOUND_SDS = np.array([0.0125, 0.05, 0.004, *[0.03] * len(terms.DECAYS)])
_SPOILED_SDS = np.array([0.15, 1.0, 0.08, 0.15, 0.4, 0.4, 0.4, 0.4])
_PRICES = np.array([-1.5, 6.0, 3.0])
_HYPOTHESES = np.array([*product([False, True], repeat=len(_PRICES))])
_GAP_PRICE, POINT_PRICE = 2.0, 2.0

# Over the model's length, and over its size: no model is more exact than the last.
_AMPLITUDE_SD, LEAST_NOISE = 0.05, 1e-3
# How often the Gaussian's variances are fitted to the scan, and how firm their priors are.
_ROUNDS, _KIND_WEIGHT, _HUMP_WEIGHT = 1, 2.0, 4.0
USUAL_SCALE = 0.65
_BAD, _BAD0 = 0.7, 0.2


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
        How far `baseline` moves the unit vector, and how far that may be off afterwards.
    """

    undone: Undone
    late: float
    eddy: float
    baseline: Array
    echo: Array
    bad_points: int
    moved: float
    error: float


def close_fit(scan: Suspect, dry: Array, undone: Undone, *, water: float, lost: int) -> CloseFit:
    """Look at a FID from which `undone` and water of this size have been taken.

    Its first `lost` points are known to be bad. The very first is never trusted.
    """
    step_time, count = scan.step_time, len(scan.dictionary.names)
    points = min(round(SPAN / step_time), len(dry))
    time, leftovers = scan.time[:points], leftovers_of(points, step_time)
    signals = terms.tissue_model(scan.dictionary, points)
    amplitudes, values = np.split(undone.unknowns, [count])
    rows = signals.jacobian(values[None], amplitudes[None])[0].astype(complex)
    model = amplitudes @ rows[:count]
    size, residual = np.abs(model).max() + 1e-30, dry[:points] - model
    noise_sd = max(scan.point_sd, LEAST_NOISE * size)

    def seen(series: Array) -> Array:
        return leftovers.in_view(series[..., :points]) / noise_sd

    first = min(max(lost, 1), leftovers.whole)
    last = min(first + max(round(LONGEST_GAP / step_time), 3), leftovers.whole)
    smooth = np.vstack([terms.later(model, time), rows[-2:], 1j * model * terms.drifts(time)])
    faults = np.vstack([smooth, terms.of_any_phase(np.eye(last, points)[first:])])
    bad_sd = max(_BAD * np.abs(residual[first:last]).max(initial=0), _BAD0 * size)
    made = np.concatenate([[undone.start - USUAL_START], values[-2:], undone.drifts])

    own_sds = _own_sds(scan, rows[:count], model)
    own = seen(rows[:-2] * own_sds[:, None])
    unseen = terms.of_any_phase(np.eye(first, points) * (size + np.abs(residual)))
    filtered = np.vstack([unseen, terms.filtered(points, first, size)])
    ringing = terms.ringing(points, first, leftovers.whole, size, water)
    skirts = terms.skirts(time, size, water)
    junk = np.vstack([ringing, skirts])
    evidence = _Evidence(
        left=seen(residual + made @ smooth),
        faults=seen(faults),
        priors=_priors(last - first, bad_sd),
        humps=np.vstack([leftovers.seen * (leftovers.sds(model) / noise_sd)[:, None], seen(junk)]),
        kinds=np.concatenate([leftovers.on_tissue, [2] * len(ringing), [3] * len(skirts)]),
    )
    usual = np.vstack([own, seen(filtered), evidence.faults[: len(smooth)] * _SOUND_SDS[:, None]])
    average, scales = evidence.weighed(usual)
    least_echo = LEAST_ECHO * np.linalg.norm(model) / noise_sd
    echoes = early_echo(average, scan.time, points, least_echo) * noise_sd
    if len(echoes):
        average, scales = evidence.weighed(np.vstack([usual, seen(echoes)]))

    # What a filter does to every scan stays, unless a wrong start has moved it.
    junk = np.vstack([junk * scales[-len(junk) :, None], filtered * bool(undone.start)])
    sizes, baseline = average.sizes, np.zeros(len(dry), complex)
    baseline[:points] = seen(junk) @ average.pulled @ junk
    baseline[:points] += sizes[len(smooth) :] @ faults[len(smooth) :]
    echo = seen(echoes) @ average.pulled @ echoes
    unknowns = np.append(undone.unknowns[:-2] + own @ average.pulled * own_sds, sizes[_FAT])
    unknowns = np.maximum(unknowns, np.append(np.zeros(count), signals.low))

    effects = effects_on(dry - baseline - echo, points, step_time)
    faults[_FAT] = 0
    late, _, eddy = average.odds.sum(axis=1) @ _HYPOTHESES
    gap = int(average.odds.sum(axis=0)[len(smooth) - 1 :: 2].argmax())
    return CloseFit(
        Undone(sizes[_START], sizes[_EDDY], unknowns),
        late,
        eddy,
        baseline,
        echo,
        bad_points=first + gap if gap else lost,
        moved=float(np.linalg.norm(baseline[:points].view(float) @ effects)),
        error=average.error(faults.view(float) @ effects, seen(junk), junk.view(float) @ effects),
    )


class _Evidence(NamedTuple):
    """What the model leaves, the faults with their priors, and the humps by their kinds."""

    left: Array
    faults: Array
    priors: tuple[Array, Array]
    humps: Array
    kinds: Array

    def weighed(self, usual: Array) -> tuple[Average, Array]:
        """The faults beside these further rows, and the factors by which the humps' SDs change.

        Each kind's variance is fitted (MacKay 1992), and any one hump may then grow further, so
        that a signal that the dictionary lacks does not mislead.
        """
        fixed, scales = (
            usual.T @ usual + np.eye(len(self.left)),
            np.full(len(self.humps), USUAL_SCALE),
        )
        for round_ in range(_ROUNDS + 1):
            humps = self.humps * scales[:, None]
            precision = np.linalg.inv(humps.T @ humps + fixed)
            average = Average(self.left, precision, self.faults, *self.priors)
            if round_ < _ROUNDS:
                found = (humps @ average.pulled) ** 2
                known = np.vecdot(humps @ average.precision(), humps)
                levels = np.bincount(self.kinds, found) + _KIND_WEIGHT
                levels = (levels / (np.bincount(self.kinds, known) + _KIND_WEIGHT))[self.kinds]
                alone = (found / levels + _HUMP_WEIGHT) / (known + _HUMP_WEIGHT)
                scales = scales * np.sqrt(levels * np.maximum(alone, 1))
        return average, scales


def _priors(longest: int, bad_sd: float) -> tuple[Array, Array]:
    """Those of `Average`: each of the smooth faults or not, then up to `longest` bad points."""
    wide = _HYPOTHESES.repeat([1, 2, len(terms.DECAYS)], axis=1)
    sds = np.hstack([wide * _SPOILED_SDS, np.full((len(wide), 2 * longest), bad_sd)])
    prices, gaps = np.full(sds.shape, np.inf), np.arange(longest + 1)
    gaps = _GAP_PRICE * (gaps > 0) + POINT_PRICE * gaps
    prices[:, wide.shape[1] - 1 :: 2] = np.add.outer(_HYPOTHESES @ _PRICES, gaps)
    return sds, prices


def _own_sds(scan: Suspect, signals: Array, model: Array) -> Array:
    """How far the tissue's amplitudes and parameters may move."""
    tissue = fid_model(scan.dictionary, len(model))
    amplitudes = _AMPLITUDE_SD * np.linalg.norm(model) / (np.linalg.norm(signals, axis=1) + 1e-30)
    return np.append(amplitudes, width_priors(tissue, np.array([WIDTH_PPM]))[1][0, :PARAMETERS])
