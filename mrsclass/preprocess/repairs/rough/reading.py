"""The likeliest reading of a suspect scan: its phase and shift, and which faults it has."""

from typing import NamedTuple

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array
from mrsclass.preprocess.phasing.match import Matched
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, SHIFT
from mrsclass.preprocess.repairs.artefacts.timing import water_in
from mrsclass.preprocess.repairs.rough.faults import (
    EDDY,
    FAT,
    FAT_PHASE,
    FAT_SHIFT,
    HYPOTHESES,
    LATE,
    START,
    FaultFit,
    fault_model,
)
from mrsclass.preprocess.repairs.rough.rivals import Rival, rivals_of
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.signal_model import Estimate

# The first points, which may be bad, are cut off at this share of the largest of the next.
_MOST_FIRST = 0.7
# In 1/ppm: HLSVD passes over this much of the start, which may be bad.
_SKIPPED = 0.7
_FAR_PPM, _OFF_PPM = 0.6, 0.2
# The prior of the shift is normal near the transmitter or the water, and flat further out.
_SHIFT_SD_PPM, _FAR_PRICE = 0.15, 16.0
# Only beside singlets of this many times the noise can lipid be said to have a phase of its own.
_VISIBLE = 15.0
# Lipid with no singlets beside it, or with a phase of its own, passes for a wrong start.
_LIPID_START_PRICE = 20.0
# Readings further apart than these are different answers.
_OTHER_START, _OTHER_SHIFT_PPM = 0.07, 0.06


class Reading(NamedTuple):
    """The fit that wins.

    Attributes
    ----------
    dry
        The FID without water.
    shift_ppm
        By which it was moved down before `unknowns` were fitted to it.
    hypothesis
        A row of `HYPOTHESES`.
    margin
        How much more the best different answer costs.
    """

    dry: Array
    shift_ppm: float
    unknowns: Array
    hypothesis: Array
    margin: float


def plain_reading(scan: Suspect, matched: Matched, row: int) -> Reading:
    """That of a sound scan, from its `row` in the match of its stack."""
    names, fit = scan.dictionary.names, matched.fit
    unknowns = np.zeros(len(names) + len(fault_model(scan.dictionary).mean))
    unknowns[[*map(names.index, matched.dictionary.names)]] = fit.amplitudes[row]
    unknowns[len(names) :][:PARAMETERS] = fit.values[row]
    dry = matched.data[row] / matched.scales[row]
    return Reading(dry, 0.0, unknowns, HYPOTHESES[0], margin=np.inf)


def likeliest_reading(scan: Suspect) -> Reading:
    """Fit a few rival readings, and weigh each under every hypothesis."""
    off_ppm, skip = _water_place(scan), round(_SKIPPED / scan.step_time)
    dry = scan.wet - water_in(scan.wet, scan.step_time, skip=skip, also_ppm=off_ppm)
    most = np.abs(dry[skip : 4 * skip]).max(initial=1e-30)
    dry[:skip] *= _MOST_FIRST * most / np.abs(dry[:skip]).clip(_MOST_FIRST * most)
    # Tissue only decays. A huge echo would set the scale of the whole fit.
    cut = dry * most / np.abs(dry).clip(most)
    centres_ppm = np.array([off_ppm, 0] if off_ppm else [0, _FAR_PPM, -_FAR_PPM])
    views = ifft(scan.banded(cut, centres_ppm), norm="ortho")
    rivals = rivals_of(views, scan.dictionary, scan.noise)
    moves_ppm = np.array([centres_ppm[rival.view] + rival.shift_ppm for rival in rivals])
    fit = scan.fit(cut, moves_ppm, onset=1.0)
    own = np.zeros((len(rivals), HYPOTHESES.shape[1]), bool)
    own[:-1, LATE] = own[-1, FAT] = True
    estimate = fit.descend(fit.started(_values_of(rivals, fit)), own, 2)
    own[:, [LATE, EDDY]] = True
    estimate = fit.descend(estimate, own, 2)

    values = estimate.unknowns[:, fit.count :]
    shifts_ppm = moves_ppm - values[:, SHIFT]
    strays = np.minimum(shifts_ppm**2, (shifts_ppm - off_ppm) ** 2) / _SHIFT_SD_PPM**2
    with_fat = HYPOTHESES[:, FAT]
    costs = fit.costs(estimate, own) + np.minimum(strays, _FAR_PRICE)[:, None]
    lipid_only = ~_singlets_seen(fit, estimate)[:, None]
    costs[lipid_only & with_fat] = np.inf
    costs += _LIPID_START_PRICE * ((lipid_only | with_fat) & HYPOTHESES[:, LATE])

    best, hypothesis = np.unravel_index(costs.argmin(), costs.shape)
    starts = values[:, START, None] * HYPOTHESES[:, LATE]
    other = np.abs(starts - starts[best, hypothesis]) > _OTHER_START
    other |= np.abs(shifts_ppm - shifts_ppm[best])[:, None] > _OTHER_SHIFT_PPM
    return Reading(
        dry,
        float(moves_ppm[best]),
        estimate.unknowns[best],
        HYPOTHESES[hypothesis],
        margin=float(costs[other].min(initial=np.inf) - costs.min()),
    )


def _singlets_seen(fit: FaultFit, estimate: Estimate) -> Array:
    """Whether each rival's creatine and choline stand clear of the noise and of its misfit."""
    members = fit.dictionary.among("creatine") | fit.dictionary.among("choline")
    amplitudes = (estimate.unknowns[:, : fit.count] * members)[:, None]
    singlets = (amplitudes @ estimate.jacobian[:, : fit.count])[:, 0]
    cells = fit.power_in_cells(np.array([singlets, estimate.residual]))
    energy, left = cells[:, :, 3:10, fit.cells_within(2.8, 3.4)].sum(axis=(2, 3))
    return energy > _VISIBLE * fit.noise + left


def _water_place(scan: Suspect) -> float:
    """How far the water is off its place, if a peak near there dwarfs the metabolites."""
    # Neither bad first points nor a later echo are to pass for water.
    heights = np.abs(fft(scan.wet * -np.expm1(-(scan.time**2)) * np.exp(-scan.time / 3)))
    off_ppm = -fftfreq(len(heights), scan.step_time)
    top = (heights * (np.abs(off_ppm) < 1)).argmax()
    others = heights[(off_ppm < -1.1) & (off_ppm > -2.8)].max(initial=0)
    return float(off_ppm[top]) if abs(off_ppm[top]) > _OFF_PPM and heights[top] > others else 0.0


def _values_of(rivals: list[Rival], fit: FaultFit) -> Array:
    """Where each rival starts. The last gives the lipids the phase and shift that they show."""
    values = fit.priors(HYPOTHESES[[0] * len(rivals)])[0][:, fit.count :]
    values[:, [START, PHASE]] = [(rival.start, rival.phase) for rival in rivals]
    index, offsets_ppm = fit.dictionary.names.index("lipid"), np.linspace(-0.3, 0.3, 21)
    lipid = fit.model.signals[index] * fit.model.line_shapes(values[-1:])[0, index]
    waves = np.exp(-2j * np.pi * offsets_ppm[:, None] * fit.model.time)
    overlaps = waves @ (lipid.conj() * fit.data[-1])
    best = np.abs(overlaps).argmax()
    values[-1, [FAT_PHASE, FAT_SHIFT]] = np.angle(overlaps[best]), offsets_ppm[best]
    return values
