"""The FID that a suspect scan would be without its faults."""

from functools import cached_property

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, hz_to_ppm
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, synthesise, tissue_courses
from mrsclass.preprocess.repairs.artefacts.echoes import covered_share, echoes_in
from mrsclass.preprocess.repairs.artefacts.timing import retimed, water_in
from mrsclass.preprocess.repairs.close import terms
from mrsclass.preprocess.repairs.close.fit import CloseFit, Undone, close_fit
from mrsclass.preprocess.repairs.rough.faults import (
    DRIFTS,
    EDDY,
    FAT_PHASE,
    LATE,
    PIVOT_PPM,
    START,
    USUAL_START,
    drift_courses,
)
from mrsclass.preprocess.repairs.rough.reading import Reading
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.unforeseen import missing_line
from mrsclass.preprocess.steps import adjustment
from mrsclass.signal_model import Estimate

# In 1/ppm: the times that decide how upright a spectrum looks, and those that HLSVD passes over.
_SEEN, _SKIPPED = (1.0, 9.0), 0.35
# A less probable fault is left, and so is a smaller start, in 1/ppm.
_LEAST_ODDS, _LEAST_START = 0.5, 0.025
# A look that changes the start and the drift by less is the last.
_SAME_START, _SAME_DRIFT_RAD = 0.011, 0.3
# An echo over less of the metabolites' signal has not misled their fit, and is no beat of theirs.
_LEAST_COVERED = 0.002
# Bad points are named if they moved the unit vector this far.
_LEAST_MOVED = 0.04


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
    """

    def __init__(self, scan: Suspect, reading: Reading, *, looks: int = 3) -> None:
        self._scan, self._count = scan, len(scan.dictionary.names)
        self._phase, self._shift_ppm, self._start = 0.0, reading.shift_ppm, 0.0
        self._adopt(reading.unknowns, reading.hypothesis)
        dry = self._upright(reading.dry)
        line = missing_line(scan, dry, self._unknowns)
        self._line, dry = self._recorded(line), dry - line
        self._find_echoes(dry)
        if line.any() or self.overlapped():
            self._refit(dry, reading.hypothesis)
        if self._echoes.any() and not line.any():  # An echo draws the search for one away.
            rest = self._upright(reading.dry - self._echoes)
            self._line = self._recorded(missing_line(scan, rest, self._unknowns))
        undone = Undone(self._start, 0 * terms.DECAYS, self._unknowns)
        for look in range(looks):
            undone, settled = self._look(undone, first=look == 0)
            if settled:
                break
        self.line = self._upright(self._line)
        self.data = self._tissue + self.line

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Of the faults that were undone, but for the shift."""
        ppm = hz_to_ppm(np.fft.fftfreq(len(self.data), self._scan.step_time), 1.0)
        tallest = np.abs(fft(self.data)[(ppm > 0.5) & (ppm < 4.1)]).max(initial=0) + 1e-300
        sizes = {
            "start_deg_per_ppm": 360 * self._start,
            "first_points": self.last.bad_points * (self.last.moved > _LEAST_MOVED),
            "eddy_rad": np.ptp(self._drift[self._scan.time < _SEEN[1]]),
            "echo": np.abs(fft(self._echoes)).max() / tallest,
        }
        return {name: float(size) for name, size in sizes.items() if size}

    def covered(self) -> float:
        """The share of the metabolites' signal that lay under echoes."""
        if not self._echoes.any():
            return 0.0
        dictionary, unknowns = self._scan.dictionary, self._unknowns.copy()
        unknowns[: self._count] *= ~(dictionary.among("lipid") | dictionary.among("macromolecules"))
        model = synthesise(dictionary, unknowns[None], len(self._echoes))[0]
        return covered_share(self._upright(self._echoes), model, self._scan.step_time)

    def overlapped(self) -> bool:
        """Whether any of it to speak of did."""
        return self.covered() > _LEAST_COVERED

    def with_echoes(self) -> Array:
        """`data` with the echoes left in, and all of the drift but a phase and a shift."""
        time = self._scan.time
        bend = self._drift - np.polyval(self._straight_drift(), time)
        return (self.data + self._upright(self._echoes)) * phasor(bend)

    def placement(self) -> tuple[float, float]:
        """The phase in degrees and the shift in ppm that do most for the scan as it is."""
        slope, phase = self._straight_drift()
        phase += 2 * np.pi * self._start * (PIVOT_PPM - adjustment.PIVOT_PPM)
        return -float(np.rad2deg(self._phase + phase)), float(slope / (2 * np.pi) - self._shift_ppm)

    def _straight_drift(self) -> Array:
        time = np.linspace(*_SEEN, 9)
        return np.polyfit(time, np.interp(time, self._scan.time, self._drift), 1)

    def _turn(self) -> Array:
        angle = 2 * np.pi * self._shift_ppm * self._scan.time - self._phase - self._drift
        return phasor(angle)

    def _upright(self, recorded: Array) -> Array:
        return retimed(recorded * self._turn(), self._start, self._scan.step_time)

    def _recorded(self, upright: Array) -> Array:
        return retimed(upright, -self._start, self._scan.step_time) / self._turn()

    def _adopt(self, unknowns: Array, hypothesis: Array) -> None:
        """Move the phase, shift, start and drift of a `FaultFit` from its model to the data."""
        time, self._rough = self._scan.time, unknowns.copy()
        values = self._rough[self._count :]
        start = (values[START] - USUAL_START) * hypothesis[LATE]
        self._move(values)
        self._start, values[START] = self._start + start, values[START] - start
        kept = self._count + START
        self._unknowns = np.append(self._rough[:kept], values[FAT_PHASE : DRIFTS.start])
        self._drift = np.zeros(len(time))
        if hypothesis[EDDY]:
            skew = values[SKEW] * tissue_courses(time)["skew"].imag
            self._drift = values[DRIFTS] @ drift_courses(time) + skew
            self._unknowns[self._count + SKEW] = 0

    def _move(self, values: Array) -> None:
        self._phase, self._shift_ppm = self._phase + values[PHASE], self._shift_ppm - values[SHIFT]
        values[[PHASE, SHIFT]] = 0

    def _find_echoes(self, dry: Array) -> None:
        """In an upright FID. They are kept as they were recorded."""
        scan = self._scan
        model = synthesise(scan.dictionary, self._unknowns[None], len(dry))[0]
        echoes = echoes_in(dry - model, model, scan.step_time, scan.point_sd)
        self._echoes = self._recorded(echoes)

    def _refit(self, dry: Array, hypothesis: Array) -> None:
        """Fit again without the echoes. What is left under them is mostly the model itself."""
        scan, here, echoes = self._scan, np.zeros(1), self._upright(self._echoes)
        fit = scan.fit((dry - echoes) * phasor(self._drift), here, onset=1.0)
        fit.variance = fit.variance + scan.fit(echoes, here, onset=1.0).power
        estimate = fit.descend(Estimate.at(self._rough[None], fit.model, fit.data), hypothesis, 4)
        self._adopt(estimate.unknowns[0], hypothesis)

    def _look(self, undone: Undone, *, first: bool) -> tuple[Undone, bool]:
        """Remove the water anew, and undo what a close fit finds. Say whether that was little."""
        scan, step_time, turn = self._scan, self._scan.step_time, self._turn()
        skip = round(max(_SKIPPED, _SKIPPED / 3 - undone.start) / step_time)
        self.water = water_in((scan.wet - self._echoes) * turn, step_time, skip=skip)
        dry = retimed((scan.wet - self._line) * turn - self.water, undone.start, step_time)
        if first and self._echoes.any():
            self._find_echoes(dry)
        dry = dry - self._upright(self._echoes)
        lost = int(np.ceil(max(undone.start, 0) / step_time)) if undone.start else 0
        fit = close_fit(scan, dry, undone, water=np.abs(self.water).max(), lost=lost)
        self.last: CloseFit = fit
        self._echoes = self._echoes + self._recorded(fit.echo)

        late = fit.late > _LEAST_ODDS and abs(fit.undone.start) > _LEAST_START
        start, drifts = fit.undone.start * late, fit.undone.drifts * (fit.eddy > _LEAST_ODDS)
        drift = (drifts - undone.drifts) @ terms.drifts(scan.time)
        self._move(fit.undone.unknowns[self._count :])
        self._start, self._drift = start, self._drift + drift
        dry = (dry - fit.echo - fit.baseline) * self._turn() / turn
        self._tissue = retimed(dry, start - undone.start, step_time)
        settled = abs(start - undone.start) < _SAME_START and np.ptp(drift) < _SAME_DRIFT_RAD
        return Undone(start, drifts, fit.undone.unknowns), bool(settled)
