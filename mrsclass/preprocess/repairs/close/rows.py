"""One nearly upright FID as a linear model: what it leaves, and the series that may explain it."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.tissue import PARAMETERS, width_priors
from mrsclass.preprocess.repairs.artefacts.echoes import Echo
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.evidence import Evidence
from mrsclass.preprocess.repairs.close.leftovers import leftovers_of
from mrsclass.preprocess.repairs.close.prior import SOUND_SDS, START, hypotheses
from mrsclass.preprocess.repairs.rough.faults import USUAL_START, WIDTH_PPM
from mrsclass.preprocess.repairs.suspect import Suspect

# In 1/ppm: how much of the FID is looked at, and how much of its start may be bad.
SPAN, LONGEST_GAP = 8.0, 0.8
# The SD of a scanner's own delay. It is measured no better than the tissue fits, so it is a hump.
_DELAY_SD = 0.021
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
    echoes
        Those that are fitted anew at each look.
    unknowns
        Those of `terms.tissue_model`.
    """

    start: float
    drifts: Array
    echoes: tuple[Echo, ...]
    unknowns: Array


class Rows:
    """The `terms` of one scan, each (rows, points).

    Attributes
    ----------
    model, wet
        The fit of the tissue, and the same with the water.
    own
        The changes of the tissue's own amplitudes and parameters, by `own_sds`.
    filtered, junk
        What a filter does to the first points; ringing and the error in the water.
    usual
        What any scan may hold besides the humps, as it is `seen`.
    faults
        The smooth faults, a slow recovery, and then each point from `first` on that may be bad.
    """

    def __init__(self, scan: Suspect, dry: Array, undone: Undone, water: Array) -> None:
        step_time, count = scan.step_time, len(scan.dictionary.names)
        self.points = points = min(round(SPAN / step_time), len(dry))
        self._leftovers = leftovers = leftovers_of(points, step_time)
        time = scan.time[:points]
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

        whole = leftovers.whole
        self.lost = lost = int(np.ceil(max(undone.start, 0) / step_time))
        self.first = first = min(max(lost, 1), whole)
        unknown = terms.of_any_phase(np.eye(first, points) * (size + np.abs(residual)))
        self.filtered = np.vstack([unknown, terms.filtered(points, first, size)])
        most = np.abs(water).max()
        junk = terms.ringing(points, first, whole, size, most), terms.skirts(time, size, most)
        self.junk = np.vstack(junk)

        last = min(first + max(round(LONGEST_GAP / step_time), 3), whole)
        smooth = np.vstack([terms.later(model, time), rows[-2:], 1j * model * terms.drifts(time)])
        worst = np.abs(residual[first:last]).max(initial=0)
        bad_sds = np.full(last - first, max(_BAD_OF_WORST * worst, _BAD_OF_SIZE * size))
        self._prior = hypotheses(undone.start, step_time, bad_sds)
        self.wet = model + water[:points]
        gains = terms.recovery(self.wet, first)
        self.faults = np.vstack([smooth, gains, terms.of_any_phase(np.eye(last, points)[first:])])
        # The priors are of the whole faults, so what was undone is put back.
        made = np.concatenate([[undone.start - USUAL_START], values[-2:], undone.drifts])
        self._left = residual + made @ smooth
        self.usual = self.seen(np.vstack([self.own, self.filtered, smooth * SOUND_SDS[:, None]]))

        self._seen_faults = faults = self.seen(self.faults)
        humps = leftovers.seen * (leftovers.sds(model) / self.noise_sd)[:, None]
        self._humps = np.vstack([faults[START] * _DELAY_SD, humps, self.seen(self.junk)])
        self._kinds = np.r_[True, leftovers.on_tissue, np.repeat([2, 3], [*map(len, junk)])]

    def seen(self, series: Array) -> Array:
        """As real values with noise of unit SD."""
        return self._leftovers.in_view(series[..., : self.points]) / self.noise_sd

    def without(self, sizes: Array) -> Array:
        """The FID without so much of the first of the `faults`."""
        return self.model + self._left - sizes @ self.faults[: len(sizes)]

    def evidence(self, echo: Array) -> Evidence:
        """Without this `echo`."""
        left = self.seen(self._left - echo[: self.points])
        return Evidence(left, self._seen_faults, self._prior, self._humps, self._kinds)
