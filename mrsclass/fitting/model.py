"""How basis signals become a spectrum: phase, shifts and line shapes, with their derivatives."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, InputError, ppm_axis
from mrsclass.fitting.signals import Setup, Signals

RANGE_PPM = (0.2, 4.2)

_FEWEST_POINTS = 32
_GAUSSIAN = np.pi**2 / (4 * np.log(2))
_EDDY_DECAYS_S = (0.03, 0.1)
_PIVOT_PPM = 2.5

# Places in the vector of parameters. Those of single signals follow these shared ones.
TIMING, PHASE, FIRST_ORDER, SHIFT, LORENTZIAN, GAUSSIAN = range(6)
SHARED = 6 + len(_EDDY_DECAYS_S)


class Prior(NamedTuple):
    """A normal distribution, cut off at `low` and `high`."""

    mean: float
    sd: float
    low: float
    high: float


class Model:
    """The spectra of `signals` within `RANGE_PPM`, as a function of non-linear parameters.

    All signals share a multiple of `Signals.timing`, a zero- and first-order phase (radians, and
    per ppm), a shift (Hz), a Voigt shape (Lorentzian Hz, Gaussian Hz²) and a phase drift that
    makes lines asymmetric. Each has its own further shift and Lorentzian width, and a broad one
    its own Gaussian width too.
    """

    def __init__(self, signals: Signals, setup: Setup) -> None:
        ppm = ppm_axis(setup.points, setup.dwell_s, setup.frequency_mhz)
        inside = (ppm >= RANGE_PPM[0]) & (ppm <= RANGE_PPM[1])
        if inside.sum() < _FEWEST_POINTS:
            raise InputError(
                f"the spectrum has {inside.sum()} points in {RANGE_PPM[0]}–{RANGE_PPM[1]} ppm and "
                f"a fit needs {_FEWEST_POINTS}: the FID is too short, or its width is wrong"
            )
        self.signals, self.ppm, self._broad = signals, ppm[inside], signals.broad
        self._bins = np.fft.fftshift(np.arange(setup.points))[inside]
        self._time_s = time_s = setup.time_s
        # The logarithm of the line shape is linear in the shared parameters from SHIFT on.
        drifts = [1j * (1 - np.exp(-time_s / decay_s)) for decay_s in _EDDY_DECAYS_S]
        self._shape_terms = np.array(
            [2j * np.pi * time_s, -np.pi * time_s, -_GAUSSIAN * time_s**2, *drifts]
        )
        priors = _priors(signals, setup.frequency_mhz)
        self.mean, self.sd, self.low, self.high = np.array(priors).T

    def transform(self, fids: Array) -> Array:
        """The fitted stretch of the spectra of `fids`."""
        return np.fft.fft(fids)[..., self._bins]

    def visible(self) -> Array:
        """Which signals lie within the scan's spectral window."""
        return np.abs(self.signals.fids).max(axis=1) > 0

    def line_shape(self, parameters: Array) -> Array:
        """The decay that all signals share."""
        return np.exp(parameters[SHIFT:SHARED] @ self._shape_terms)

    def decays(self, parameters: Array) -> Array:
        """The shift and line shape of each signal, (signals, points)."""
        count = len(self.signals.names)
        shifts_hz, widths_hz, squares_hz2 = np.split(parameters[SHARED:], [count, 2 * count])
        steps = np.exp(np.pi * (2j * shifts_hz - widths_hz) * self._time_s[1])
        decays = np.vander(steps, len(self._time_s), increasing=True)
        decays *= self.line_shape(parameters)
        squares = np.outer(squares_hz2, self._shape_terms[GAUSSIAN - SHIFT].real)
        # Narrowing grows without limit, long after the signal itself has underflowed to zero.
        decays[self._broad] *= np.exp(np.clip(squares, -100, 100))
        return decays

    def fids(self, parameters: Array, decays: Array) -> Array:
        """Each signal as the scan holds it, not yet phased."""
        return (self.signals.fids + parameters[TIMING] * self.signals.timing) * decays

    def phase(self, parameters: Array) -> Array:
        """The phase factor at each fitted point."""
        return np.exp(1j * (parameters[PHASE] + parameters[FIRST_ORDER] * (self.ppm - _PIVOT_PPM)))

    def spectra(self, parameters: Array, fids: Array) -> Array:
        """The phased spectra (signals, fitted points) of `fids`."""
        return self.transform(fids) * self.phase(parameters)

    def derivatives(self, parameters: Array, decays: Array, amplitudes: Array) -> Array:
        """The change of the fitted spectrum with each parameter, (parameters, fitted points)."""
        fids = self.fids(parameters, decays)
        total = amplitudes @ fids
        retimed = self.spectra(parameters, amplitudes @ (self.signals.timing * decays))
        whole = self.spectra(parameters, total)
        timed = self.spectra(parameters, fids * self._time_s) * amplitudes[:, None]
        broad = self._broad
        squared = fids[broad] * self._shape_terms[GAUSSIAN - SHIFT]
        return np.concatenate(
            [
                [retimed, 1j * whole, 1j * (self.ppm - _PIVOT_PPM) * whole],
                self.spectra(parameters, total * self._shape_terms),
                2j * np.pi * timed,
                -np.pi * timed,
                self.spectra(parameters, squared) * amplitudes[broad, None],
            ]
        )


def _priors(signals: Signals, mhz: float) -> list[Prior]:
    """One for each parameter, in order. Multiples of `mhz` are ppm."""
    shared = [
        Prior(0, 0.3, -1.5, 1.5),  # TIMING
        Prior(0, 1, -np.inf, np.inf),  # PHASE
        Prior(0, np.radians(7), -1, 1),  # FIRST_ORDER
        Prior(0, 0.02 * mhz, -0.1 * mhz, 0.1 * mhz),  # SHIFT
        Prior(2 - signals.own_width_hz, 0.04 * mhz, -signals.own_width_hz, 0.3 * mhz),  # LORENTZIAN
        Prior(0, (0.1 * mhz) ** 2, 0, (0.3 * mhz) ** 2),  # GAUSSIAN
        *[Prior(0, 0.15, -3, 3)] * len(_EDDY_DECAYS_S),
    ]
    # Metabolites stray as in LCModel: by 0.004 ppm, and by 0.4 per second in their decay.
    field = np.sqrt(mhz / 64)
    narrow_shift = Prior(0, 0.004 * mhz, -0.03 * mhz, 0.03 * mhz)
    narrow_width = Prior(0, 0.4 / np.pi * field, -1.5 * field, 10)
    broad_shift = Prior(0, 0.008 * mhz, -0.06 * mhz, 0.06 * mhz)
    broad_width = Prior(0, 0.004 * mhz, -0.02 * mhz, 0.1 * mhz)
    broad_square = Prior(0, 0.003 * mhz**2, -0.005 * mhz**2, 0.05 * mhz**2)
    return [
        *shared,
        *(broad_shift if broad else narrow_shift for broad in signals.broad),
        *(broad_width if broad else narrow_width for broad in signals.broad),
        *(broad_square for broad in signals.broad if broad),
    ]
