"""How basis signals become a spectrum: the parameters of a fit, and their priors."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft

from mrsclass.basis.names import CREATINE_CORRECTION, LESION_METABOLITES
from mrsclass.core import Array, InputError, Reason, ppm_axis
from mrsclass.fitting.signals import Setup, Signals
from mrsclass.fitting.solving.baseline import baseline_for
from mrsclass.fitting.solving.constraints import Constraints
from mrsclass.signal_model import Parameter, Prior, SignalModel
from mrsclass.signal_model.line_shapes import courses
from mrsclass.signal_model.model import complex_of, parts_of, polar
from mrsclass.signal_model.shaping import LOG_REACH

RANGE_PPM = (0.2, 4.2)

_FEWEST_POINTS = 32
_CACHED_POINTS = 2048
# A variant that changes a signal by less than this share of it changes only its rounding.
_UNCHANGED = 1e-6
_EDDY_DECAYS_S = (0.03, 0.1)
_PIVOT_PPM = 2.5
_SINGLETS = ("NAA", "Cr", "PCr", "GPC", "PCh", "Cho")
# Signals too faint, or too spread out, to show a shift of their own.
_FAINT = (*LESION_METABOLITES, CREATINE_CORRECTION, "Asc", "Asp", "GABA", "Glc", "GSH", "PEth")

# Places in the vector of parameters. Those of some of the signals follow these shared ones,
# and the variants come last.
FIRST_ORDER, PHASE, SHIFT, LORENTZIAN, GAUSSIAN = range(5)
SHARED = 5 + len(_EDDY_DECAYS_S)
BROAD_WIDTHS = slice(SHARED, SHARED + 2)


class SpectralModel(SignalModel):
    """The signal model of a fit, seen as a spectrum within `RANGE_PPM`.

    All signals share a multiple of each of `Signals.variants`, a zero- and first-order phase
    (radians, and per ppm), a shift (Hz), a Voigt shape (Lorentzian Hz, Gaussian Hz²) and a phase
    drift that makes lines asymmetric. The broad signals share a further Voigt shape, which may
    narrow them. Most signals have a shift of their own, and singlets and broad ones a width too.
    """

    def __init__(self, signals: Signals, setup: Setup) -> None:
        ppm = ppm_axis(setup.points, setup.dwell_s, setup.frequency_mhz)
        inside = (ppm >= RANGE_PPM[0]) & (ppm <= RANGE_PPM[1])
        if (points := int(inside.sum())) < _FEWEST_POINTS:
            raise InputError(Reason("fitting.few_points", points=points, needed=_FEWEST_POINTS))
        self.names, self.own_width_hz, self.ppm = signals.names, signals.own_width_hz, ppm[inside]
        self.on_evidence = np.array([signals.on_evidence.get(name, 0) for name in signals.names])
        self.measured_macromolecules = signals.measured_macromolecules
        self.broad = signals.broad
        self.baseline, self.constraints = baseline_for(self.ppm), Constraints(self.names)
        self._bins = np.fft.fftshift(np.arange(setup.points))[inside]
        forms = [signals.fids, *(variant.change for variant in signals.variants)]
        fids = np.array([form[:, : setup.points] for form in forms], np.complex64)
        time_s = setup.time_s
        drifts = {f"drift {s}": -1j * np.expm1(-time_s / s) for s in _EDDY_DECAYS_S}
        super().__init__(
            fids[0], courses(time_s) | drifts, _parameters(signals, setup.frequency_mhz)
        )
        self._forms = parts_of(fids[None])
        self._members[FIRST_ORDER] = True
        sizes = np.abs(fids).max(axis=2)
        self._members[len(self.mean) + 1 - len(fids) :] = sizes[1:] > _UNCHANGED * sizes[0]
        self._first_order_ppm = (self.ppm - _PIVOT_PPM).astype(np.float32)
        self.heights = np.abs(self.transform(self.fids(self.mean[None])[0])).max(axis=1)

    def chunks(self, scans: int) -> list[slice]:
        """A stack in parts whose FIDs stay in the processor's cache."""
        size = max(_CACHED_POINTS // self.signals.shape[1], 1)
        return [slice(start, start + size) for start in range(0, scans, size)]

    def transform(self, fids: Array) -> Array:
        """The fitted stretch of the spectra of `fids`, which are overwritten."""
        # NumPy transforms in single precision only when it also scales.
        return fft(fids, norm="ortho", out=fids).take(self._bins, axis=-1)

    def shared_line_shape(self, values: Array) -> Array:
        """The line shape of every signal before its own strays, (scans, points)."""
        shared = values[:, PHASE:SHARED].astype(np.float32)
        log_size, angle = shared @ self._courses[PHASE:SHARED].swapaxes(0, 1)
        return complex_of(*polar(log_size.clip(-LOG_REACH, LOG_REACH), angle))

    def shaped(self, fids: Array, shapes: Array) -> Array:
        """The spectra of `fids` under each of the line `shapes`, (shapes, signals, points)."""
        parts = [self.transform(fids * shapes[some, None]) for some in self.chunks(len(shapes))]
        return np.concatenate(parts)

    def first_order(self, values: Array) -> Array:
        """The factor of the first-order phase, (scans, fitted points)."""
        angle = values[:, FIRST_ORDER, None].astype(np.float32) * self._first_order_ppm
        return complex_of(*polar(np.zeros_like(angle), angle))

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """As for any signal model, but on the fitted points of the spectrum."""
        count = len(self.names)
        rows = self.transform(super().jacobian(values, amplitudes))
        rows[:, count + FIRST_ORDER] *= self._first_order_ppm
        rows *= self.first_order(values)[:, None]
        return rows


@lru_cache(maxsize=96)
def model_for(signals: Signals, setup: Setup) -> SpectralModel:
    """The model that the scans of one scanner share. `setup` may be shorter than `signals`."""
    return SpectralModel(signals, setup)


def _parameters(signals: Signals, mhz: float) -> list[Parameter]:
    """Multiples of `mhz` are ppm."""
    names, own_hz, broad = signals.names, signals.own_width_hz, signals.broad
    parameters = [
        # FIRST_ORDER and the variants are no part of a line shape, so no signal is their member.
        Parameter("phase", False, Prior(0, np.radians(4), -1, 1)),
        Parameter("phase", True, Prior(0, 1)),
        Parameter("shift", True, Prior(0, 0.02 * mhz, -0.1 * mhz, 0.1 * mhz)),
        Parameter("lorentzian", True, Prior(2 - own_hz, 0.04 * mhz, -own_hz, 0.3 * mhz)),
        Parameter("gaussian", True, Prior(0, (0.1 * mhz) ** 2, 0, (0.3 * mhz) ** 2)),
        *(Parameter(f"drift {s}", True, Prior(0, 0.15, -3, 3)) for s in _EDDY_DECAYS_S),
        Parameter("lorentzian", broad, Prior(0, 0.03 * mhz, -0.08 * mhz, 0.3 * mhz)),
        Parameter("gaussian", broad, Prior(0, 0.008 * mhz**2, -0.0025 * mhz**2, 0.1 * mhz**2)),
    ]
    # Singlets stray in their decay as in LCModel, by 0.4 per second.
    field = np.sqrt(mhz / 64)
    strays = [
        (~broad & ~np.isin(names, _FAINT), "shift", Prior(0, 0.002 * mhz, -0.03 * mhz, 0.03 * mhz)),
        (np.isin(names, _SINGLETS), "lorentzian", Prior(0, 0.4 / np.pi * field, -1.5 * field, 10)),
        # Acetate's place depends on the pH, which is low in an abscess.
        (np.isin(names, ["Ace"]), "shift", Prior(0, 0.01 * mhz, -0.04 * mhz, 0.02 * mhz)),
        (broad, "shift", Prior(0, 0.008 * mhz, -0.06 * mhz, 0.06 * mhz)),
        (broad, "gaussian", Prior(0, 0.002 * mhz**2, -0.005 * mhz**2, 0.05 * mhz**2)),
    ]
    for which, course, prior in strays:
        parameters += [
            Parameter(course, one, prior) for one in np.eye(len(names), dtype=bool)[which]
        ]
    return parameters + [Parameter("phase", False, variant.prior) for variant in signals.variants]
