"""The FID that a suspect scan would be without its faults."""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, hz_to_ppm
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, synthesise, tissue_courses
from mrsclass.preprocess.repairs.artefacts.echoes import Echo, covered_share, echoes_in
from mrsclass.preprocess.repairs.artefacts.timing import retimed, water_in
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.fit import CloseFit, close_fit
from mrsclass.preprocess.repairs.close.rows import SPAN, Undone
from mrsclass.preprocess.repairs.correction import Correction
from mrsclass.preprocess.repairs.rough.faults import (
    DRIFTS,
    EDDY,
    FAT_PHASE,
    LATE,
    START,
    USUAL_START,
    drift_courses,
)
from mrsclass.preprocess.repairs.rough.reading import Reading
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.unforeseen import missing_line
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.signal_model import Estimate

# In 1/ppm: HLSVD passes over this much of the start.
_SKIPPED = 0.35
# A look that changes the start and the drift by less is the last.
_SAME_START, _SAME_DRIFT_RAD = 0.011, 0.3
# An echo over less of any of these metabolites has not misled their fit, and is no beat of theirs.
# They have faded by this time, in 1/ppm.
LEAST_COVERED, _LIFETIME = 0.005, 40.0
_MAIN = ("NAA", "choline", "creatine", "inositol", "glutamate", "lactate")
# An echo is fitted, which spares the signal under it, unless it comes later or fits worse.
_LATEST, _MOST_MISFIT = 24.0, 0.2
# Bad points are named if they moved the unit vector this far.
_LEAST_MOVED = 0.04
# A drift stays unless it moves it this far, or this far once a water scan has corrected the scan.
_LEAST_BENT, _LEAST_BENT_STILL = 0.045, 0.2


class Mending:
    """Takes the faults of a `Reading` out, and then what close looks still find.

    Attributes
    ----------
    data, water
        The mended FID, upright, and the water that was taken from it.
    line
        A singlet in `data` that the dictionary lacks, or zeros.
    last
        The last close look.
    covered
        The largest share of a main metabolite's signal that lay under echoes.
    """

    water: Array
    last: CloseFit
    # The model, as the rough fit and the close one have it, and the upright FID without `line`.
    _rough: Array
    _unknowns: Array
    _tissue: Array
    # As they were recorded: all echoes, and those of odd shapes. The plain ones are fitted.
    _echoes: Array
    _odd: Array
    _plain: tuple[Echo, ...]

    def __init__(self, scan: Suspect, reading: Reading, *, looks: int = 3) -> None:
        self._scan, self._count = scan, len(scan.dictionary.names)
        self.correction = Correction(scan.time, 0 * scan.time, shift_ppm=reading.shift_ppm)
        self._adopt(reading.unknowns, reading.hypothesis)
        dry = self.correction.upright(reading.dry)
        line = missing_line(scan, dry, self._unknowns)
        self._line, dry = self.correction.recorded(line), dry - line
        self._find_echoes(dry)
        if line.any() or self._covered() > LEAST_COVERED:
            self._refit(dry, reading.hypothesis)
        if self._echoes.any() and not line.any():  # An echo draws the search for one away.
            rest = self.correction.upright(reading.dry - self._echoes)
            self._line = self.correction.recorded(missing_line(scan, rest, self._unknowns))
        self._unknowns = terms.with_usual_broadest(scan.dictionary, self._unknowns)
        undone = Undone(self.correction.start, np.zeros(terms.DRIFTS), self._plain, self._unknowns)
        for look in range(looks):
            undone, settled = self._look(undone, first=look == 0)
            if settled:
                break
        self._leave_slight_drift()
        self.line, self.covered = self.correction.upright(self._line), self._covered()
        self.data = self._tissue + self.line

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Of the faults that were undone, but for the shift."""
        ppm = hz_to_ppm(np.fft.fftfreq(len(self.data), self._scan.step_time), 1.0)
        tallest = np.abs(fft(self.data)[(ppm > 0.5) & (ppm < 4.1)]).max(initial=0) + 1e-300
        sizes = {
            "start_deg_per_ppm": 360 * self.correction.start,
            "first_points": self.last.bad_points * (self.last.moved > _LEAST_MOVED),
            "eddy_rad": self.correction.drift_rad(),
            "echo": np.abs(fft(self._echoes)).max() / tallest,
        }
        return {name: float(size) for name, size in sizes.items() if size}

    def with_echoes(self) -> Array:
        """`data` with the echoes left in, and all of the drift but a phase and a shift."""
        return (self.data + self.correction.upright(self._echoes)) * self.correction.bend()

    def _covered(self) -> float:
        if not self._echoes.any():
            return 0.0
        dictionary, unknowns = self._scan.dictionary, np.tile(self._unknowns, (len(_MAIN), 1))
        unknowns[:, : self._count] *= [dictionary.among(kind) for kind in _MAIN]
        points = min(len(self._echoes), round(_LIFETIME / self._scan.step_time))
        echoes = self.correction.upright(self._echoes)[:points]
        return covered_share(echoes, synthesise(dictionary, unknowns, points), self._scan.step_time)

    def _adopt(self, unknowns: Array, hypothesis: Array) -> None:
        """Move the phase, shift, start and drift of a `FaultFit` from its model to the data."""
        time, self._rough = self._scan.time, unknowns.copy()
        values = self._rough[self._count :]
        start = (values[START] - USUAL_START) * hypothesis[LATE]
        values[START] -= start
        drift = np.zeros(len(time))
        if hypothesis[EDDY]:
            skew = values[SKEW] * tissue_courses(time)["skew"].imag
            drift = values[DRIFTS] @ drift_courses(time) + skew
        self._move(values, self.correction.start + start, drift)
        self._unknowns = np.append(
            self._rough[: self._count + START], values[FAT_PHASE : DRIFTS.start]
        )
        self._unknowns[self._count + SKEW] *= not hypothesis[EDDY]

    def _move(self, values: Array, start: float, drift: Array) -> None:
        """Take the phase and shift out of these parameters, and into the correction."""
        moved = self.correction.further(values[PHASE], values[SHIFT])
        self.correction, values[[PHASE, SHIFT]] = replace(moved, start=start, drift=drift), 0

    def _find_echoes(self, dry: Array) -> None:
        """In an upright FID."""
        scan, recorded = self._scan, self.correction.recorded
        model = synthesise(scan.dictionary, self._unknowns[None], len(dry))[0]
        echoes = echoes_in(dry - model, model, scan.step_time, scan.point_sd)
        found = [Echo.like(echo, scan.step_time) for echo in echoes]
        odd = np.array(
            [_is_odd(*pair, scan.time) for pair in zip(found, echoes, strict=True)], bool
        )
        self._plain, self._echoes = tuple(compress(found, ~odd)), recorded(echoes.sum(axis=0))
        self._odd = recorded(echoes[odd].sum(axis=0)) if self._plain else self._echoes

    def _refit(self, dry: Array, hypothesis: Array) -> None:
        """Fit again without the echoes. What is left under them is mostly the model itself."""
        scan, here, echoes = self._scan, np.zeros(1), self.correction.upright(self._echoes)
        fit = scan.fit((dry - echoes) * phasor(self.correction.drift), here, onset=1.0)
        fit.variance = fit.variance + scan.fit(echoes, here, onset=1.0).power
        estimate = fit.descend(Estimate.at(self._rough[None], fit.model, fit.data), hypothesis, 4)
        self._adopt(estimate.unknowns[0], hypothesis)

    def _look(self, undone: Undone, *, first: bool) -> tuple[Undone, bool]:
        """Remove the water anew, and undo what a close fit finds. Say whether that was little."""
        scan, step_time, before = self._scan, self._scan.step_time, self.correction
        skip = round(max(_SKIPPED, _SKIPPED / 3 - undone.start) / step_time)
        self.water = water_in((scan.wet - self._echoes) * before.turn, step_time, skip=skip)
        dry = retimed((scan.wet - self._line) * before.turn - self.water, undone.start, step_time)
        if first and self._echoes.any():
            self._find_echoes(dry)
            undone = undone._replace(echoes=self._plain)
        dry = dry - before.upright(self._odd)
        self.last = fit = close_fit(scan, dry, undone, water=self.water)
        self._echoes = self._odd + before.recorded(fit.echo)

        later = fit.undone.start - undone.start
        drift = (fit.undone.drifts - undone.drifts) @ terms.drifts(scan.time)
        self._move(fit.undone.unknowns[self._count :], fit.undone.start, before.drift + drift)
        dry = (dry - fit.echo - fit.baseline) * self.correction.turn / before.turn
        self._tissue = retimed(dry, later, step_time)
        if fit.undone.echoes and not undone.echoes:  # It has misled the removal of water.
            return fit.undone._replace(echoes=(Echo.like(fit.echo, step_time),)), False
        return fit.undone, bool(abs(later) < _SAME_START and np.ptp(drift) < _SAME_DRIFT_RAD)

    def _leave_slight_drift(self) -> None:
        """A sound scan would keep it, so one with another fault does too."""
        if self.correction.drift.any():
            scan, bent = self._scan, self._tissue * self.correction.bend()
            least = _LEAST_BENT_STILL if scan.eddy_corrected else _LEAST_BENT
            if distance(self._tissue, bent, scan.step_time) < least:
                self._tissue, self.correction = bent, self.correction.straight()


def _is_odd(echo: Echo, signal: Array, time: Array) -> bool:
    """One that reaches into the close look is always fitted, since it bears on the first points."""
    begins = echo.at - echo.width
    return begins > SPAN and (begins > _LATEST or echo.misfit(signal, time) > _MOST_MISFIT)
