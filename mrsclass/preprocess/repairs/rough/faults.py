"""The signal model with a wrong start, eddy currents and outside fat, and their likelihood.

Its noise is independent between the cells of the short-time spectrum, with heavy tails, so that
an echo, a rolling baseline or a signal that the dictionary lacks does not mislead it. Each fault
is a group of parameters with two priors: that of a sound scan and a wide one. A hypothesis says
which are wide, and all hypotheses are scored by their marginal likelihood.
"""

from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary
from mrsclass.preprocess.phasing.tissue import (
    PARAMETERS,
    SKEW,
    tissue_courses,
    tissue_parameters,
    width_priors,
)
from mrsclass.preprocess.repairs.cells import FRAME, OVERLAP, power_of, smoothed, to_cells
from mrsclass.signal_model import (
    Estimate,
    Parameter,
    Prior,
    Problem,
    SignalModel,
    descend,
    inverse,
    nonnegative,
)
from mrsclass.signal_model.model import complex_of, parts_of

# A wrong start leaves the phase at this chemical shift as it is.
PIVOT_PPM = 2.5
WIDTH_PPM = 0.06
# In 1/ppm. Sound scans from real scanners read this late, give or take 6° per ppm.
USUAL_START = 0.011

# In 1/ppm: the decays of eddy currents, and the times of bumps that bend them to any course.
_DECAYS, _BUMPS = np.array([0.8, 1.8, 4.0, 9.0, 20.0]), np.arange(2, 16, 2.5)
_LAST_TIME = 17.0
# Between these starts the signals are interpolated.
_STARTS = np.linspace(-0.55, 0.55, 56)

START, FAT_PHASE, FAT_SHIFT = PARAMETERS, PARAMETERS + 1, PARAMETERS + 2
DRIFTS = slice(PARAMETERS + 3, PARAMETERS + 3 + len(_DECAYS) + len(_BUMPS))


class Fault(NamedTuple):
    """Parameters with their SD in a sound scan and in a spoiled one, and the fault's price."""

    place: slice
    sound: Array
    spoiled: Array
    price: float


_DRIFT_SD = np.array([0.4, 0.7, 1.0, 1.0, 1.0, *[0.1] * len(_BUMPS)])
LATE, FAT, EDDY = range(3)
FAULTS = (
    Fault(slice(START, FAT_PHASE), np.array([0.01]), np.array([0.25]), 0.0),
    Fault(slice(FAT_PHASE, DRIFTS.start), np.array([0.08, 0.005]), np.array([2, 0.1]), 7.0),
    Fault(DRIFTS, 0.08 * _DRIFT_SD, _DRIFT_SD, 3.0),
)
HYPOTHESES = np.array([*product([False, True], repeat=len(FAULTS))])
_PLACE_VALUES = 2 ** np.arange(len(FAULTS))[::-1]

# A sound scan leaves this share of a cell's power, and of that of the strongest narrow lines.
_MISFIT, _FLOOR = 0.02, 2e-3
# This share of a frame's strongest cell leaks into all of its others.
_LEAK = 5e-4
_DEGREES_OF_FREEDOM = 3.0
_SAME_VIEW = 0.75
# Frames overlap so far that every second one is enough for a fit.
_EVERY = 2
# Faults and line shapes imitate each other, so the first step is a wary one.
_DAMPING = 3e-3
# Each takes a megabyte.
_MODELS_KEPT = 32


class FaultModel(SignalModel):
    """The signal model of phasing, with the parameters of `FAULTS`."""

    def __init__(self, dictionary: Dictionary) -> None:
        band, lipids = dictionary.band, dictionary.among("lipid")
        self.time = band.time[band.time < _LAST_TIME]
        drifts = {f"drift {n}": 1j * course for n, course in enumerate(drift_courses(self.time))}
        parameters = [
            *tissue_parameters(dictionary),
            Parameter("phase", False, Prior(0, 1, _STARTS[0], _STARTS[-1])),
            Parameter("phase", lipids, Prior(0, 1)),
            Parameter("shift", lipids, Prior(0, 1, -0.4, 0.4)),
            *(Parameter(name, True, Prior(0, 1)) for name in drifts),
        ]
        signals = dictionary.sharp[:, : len(self.time)].astype(np.complex64)
        super().__init__(signals, tissue_courses(self.time) | drifts, parameters)
        self._in_group = self._group_of == np.arange(self._group_of.max() + 1)[:, None]
        moved = at_starts(dictionary.sharp, band.ppm, _STARTS)[..., : len(self.time)]
        self._moved = parts_of(moved[:, None])

    @cached_property
    def priors(self) -> tuple[Array, Array]:
        """The means and SDs of the unknowns under each of `HYPOTHESES`; 0 for the amplitudes."""
        mean, sd = width_priors(self, np.full(len(HYPOTHESES), WIDTH_PPM))
        for fault, is_wide in zip(FAULTS, HYPOTHESES.T, strict=True):
            sd[:, fault.place] = np.where(is_wide[:, None], fault.spoiled, fault.sound)
        sd[:, SKEW], mean[:, START] = 0.15, USUAL_START
        before = (0, 0), (len(self.signals), 0)
        return np.pad(mean, before), np.pad(sd, before)

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """As for any signal model, with the signals moved in time by the start."""
        places = (values[:, START] - _STARTS[0]) / (step := _STARTS[1] - _STARTS[0])
        before = places.astype(int).clip(0, len(_STARTS) - 2)
        change = self._moved[before + 1] - (moved := self._moved[before])
        moved += change * (places - before).astype(np.float32)[:, None, None, None, None]
        rows = self._rows(moved, values, amplitudes)
        # Signals that share a line shape are summed first.
        sizes = (amplitudes[:, None] * self._in_group / step).astype(np.float32)
        parts = sizes[:, None] @ change[:, 0].swapaxes(1, 2)
        changes = (parts[:, 0] + 1j * parts[:, 1]) * complex_of(*self._group_shapes(values))
        rows[:, len(self.signals) + START] = changes.sum(axis=1)
        return rows


fault_model = lru_cache(maxsize=_MODELS_KEPT)(FaultModel)


def at_starts(signals: Array, ppm: Array, starts: Array) -> Array:
    """Band-limited FIDs as they are after each late start, (starts, signals, bins)."""
    turns = np.exp(2j * np.pi * starts[:, None, None] * (PIVOT_PPM - ppm)).astype(np.complex64)
    return ifft(fft(signals.astype(np.complex64)) * turns)


def drift_courses(time: Array) -> Array:
    """The phase that each parameter of `DRIFTS` adds at these times, (drifts, points)."""
    bumps = np.exp(-0.5 * ((time - _BUMPS[:, None]) / 1.6) ** 2)
    return np.vstack([-np.expm1(-time / _DECAYS[:, None]), bumps])


class FaultFit:
    """Rival explanations of one scan, as a stack: each has its own view of it, and its start.

    Parameters
    ----------
    data : (rivals, bins)
        Band-limited FIDs.
    noise
        The variance of one real value of `data`.
    onset
        The time up to which the data are discounted.
    """

    def __init__(self, dictionary: Dictionary, data: Array, noise: float, onset: float) -> None:
        self.model = model = fault_model(dictionary)
        self.count, points = len(model.signals), len(model.time)
        self.dictionary, self.noise = dictionary, noise
        self.data = data[:, :points].astype(np.complex64)
        self._sizes = (
            10 * np.abs(self.data).max() / (np.abs(model.signals).max(axis=1) + 1e-9) + 1e-9
        )
        self.window, gains = _window(dictionary, onset)
        self.power = self.power_in_cells(self.data)
        floor = _FLOOR * self.power[:, 5:, 2:10].max(axis=(1, 2), keepdims=True, initial=0)
        floor = floor + _LEAK * self.power.max(axis=2, keepdims=True)
        self.variance = 2 * noise * gains + _MISFIT * self.power + floor + 1e-20

    def power_in_cells(self, series: Array) -> Array:
        """Smoothed, (rivals, frames, cells)."""
        return smoothed(power_of(to_cells(series * self.window)))

    def cells_within(self, low_ppm: float, high_ppm: float) -> Array:
        """Which cells of a frame lie between these."""
        band_ppm = self.dictionary.band.ppm
        ppm = np.linspace(band_ppm[0], band_ppm[-1], FRAME, endpoint=False)
        return (low_ppm < ppm) & (ppm < high_ppm)

    def problem(self, estimate: Estimate, wide: Array) -> Problem:
        """The least-squares problem that stands for the likelihood near `estimate`."""
        left = self.power_in_cells(estimate.residual)
        variance = (_DEGREES_OF_FREEDOM * self.variance + left) / (_DEGREES_OF_FREEDOM + 1)
        weights = np.sqrt(2 * _EVERY / OVERLAP / variance).astype(np.float32)[:, None, ::_EVERY]

        def whiten(rows: Array, rivals: Array) -> Array:
            cells = to_cells(rows * self.window, every=_EVERY)
            cells *= weights[rivals]
            return cells.reshape(*rows.shape[:2], -1)

        mean, sd = self.priors(wide)
        values = estimate.unknowns[:, self.count :]
        mean[:, self.count : self.count + SKEW] = values[:, :SKEW]
        return Problem(self.model, self.data, whiten, mean, np.eye(sd.shape[1]) / sd[:, None] ** 2)

    def priors(self, hypotheses: Array) -> tuple[Array, Array]:
        """The means and SDs of the unknowns under each of `hypotheses`."""
        mean, sd = (table[hypotheses @ _PLACE_VALUES] for table in self.model.priors)
        sd[:, : self.count] = self._sizes
        return mean, sd

    def started(self, values: Array) -> Estimate:
        """The best amplitudes for these parameters, (rivals, parameters)."""
        count, rivals = self.count, np.arange(len(values))
        blank = Estimate.at(
            np.hstack([np.zeros((len(values), count)), values]), self.model, self.data
        )
        rows = np.concatenate([blank.jacobian[:, :count], self.data[:, None]], axis=1)
        problem = self.problem(blank, HYPOTHESES[0 * rivals])
        flat = problem.whiten(rows, rivals).view(np.float32)
        gram = flat[:, :count] @ flat.mT
        sizes = np.sqrt(np.einsum("sii->si", gram[:, :, :count]))[:, :, None] + 1e-10
        gram, overlaps = gram[:, :, :count] / sizes / sizes.mT, gram[:, :, count:] / sizes
        amplitudes = nonnegative(gram, overlaps, np.ones((len(values), 1)), rounds=6)[0] / sizes
        return Estimate.at(np.hstack([amplitudes[:, :, 0], values]), self.model, self.data)

    def descend(self, estimate: Estimate, hypotheses: Array, steps: int) -> Estimate:
        """Weigh the cells, then fit each rival under its hypothesis, or all under one."""
        problem = self.problem(estimate, np.broadcast_to(hypotheses, (len(self.data), len(FAULTS))))
        return descend(problem, estimate, steps=steps, damping=_DAMPING)[0]

    def cost(self, estimate: Estimate, wide: Array) -> Array:
        """Of each rival under one hypothesis, without its price."""
        scale, left = _DEGREES_OF_FREEDOM * self.variance, self.power_in_cells(estimate.residual)
        misfit, blank = np.log1p(np.array([left, self.power]) / scale).sum(axis=(2, 3))
        # A rival that has moved the signals out of the band has not explained them.
        misfit += np.maximum(_SAME_VIEW * blank.max() - blank, 0)
        mean, sd = self.priors(np.atleast_2d(wide))
        strays = ((estimate.unknowns - mean) / sd)[:, self.count + SKEW :]
        return misfit * 2 * (_DEGREES_OF_FREEDOM + 1) / OVERLAP + np.vecdot(strays, strays)

    def costs(self, estimate: Estimate, own: Array) -> Array:
        """Of each rival under each of `HYPOTHESES`, given its fit under its `own`.

        The likelihood is taken as normal around `estimate`.
        """
        wide = HYPOTHESES
        rivals = np.arange(len(self.data))
        problem = self.problem(estimate, wide[[-1] * len(rivals)])
        _, slope, curvature = problem.quadratic(estimate, rivals)
        low = np.append(np.zeros(self.count), self.model.low)
        stray, widest = estimate.unknowns - problem.mean, np.einsum("sii->si", problem.precision)
        held = (estimate.unknowns <= low) & (slope < 0)
        # Narrower priors act on the faults' parameters alone, so the rest are integrated out.
        part = slice(self.count + START, self.count + DRIFTS.stop)
        covariance = inverse(curvature * (1 + 1e9 * held[:, None] * np.eye(len(low))))
        found = (stray + np.vecdot(covariance, slope[:, None]))[:, None, part]
        roots = np.sqrt(self.priors(wide)[1][:, part] ** -2 - widest[0, part] + 1e-9)
        spread = covariance[:, None, part, part] * roots[:, None] * roots[:, :, None]
        spread += np.eye(roots.shape[1])
        pulled = found * roots
        narrowing = np.vecdot(pulled, np.linalg.solve(spread, pulled[..., None])[..., 0])
        narrowing -= narrowing[(wide == own[:, None]).all(axis=2), None]
        narrowing += np.linalg.slogdet(spread)[1] - np.log1p(roots**2 / widest[0, part]).sum(axis=1)
        return self.cost(estimate, own)[:, None] + narrowing + wide @ [f.price for f in FAULTS]


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _window(dictionary: Dictionary, onset: float) -> tuple[Array, Array]:
    """Weights that discount the first times, and the noise that they leave in each cell."""
    time = fault_model(dictionary).time
    window = -np.expm1(-((time / onset) ** 2)).astype(np.float32)
    impulses = np.diag(dictionary.band.gain[: len(time)] * window)
    return window, power_of(to_cells(impulses)).sum(axis=0)
