"""The signal model of phasing, which a movement splits into two copies of itself."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary, fade
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, tissue_courses, tissue_parameters
from mrsclass.signal_model import Parameter, Prior, SignalModel
from mrsclass.signal_model.line_shapes import voigt

# The second copy's share, and how far it lies from the first in ppm and in radians.
SHARE, APART, TURN = range(PARAMETERS, PARAMETERS + 3)
_SPLIT = Prior(0.5, 0.2, 0, 1), Prior(0, 0.2, -0.4, 0.4), Prior(0, 0.5)
USUAL_WIDTH_PPM, _LAST_TIME = 0.06, 13.0


class SplitModel(SignalModel):
    """The dictionary's signals, on the part of the band's time axis in which lipid lasts.

    Attributes
    ----------
    time, gain, ppm : (points,)
        `gain` is the band's, and `ppm` the axis of an FFT of these points.
    sharp, doublets : (signals,)
        Which are metabolites, and which of those lie among the lipids.
    sizes : (signals,)
        The `size` of each.
    singlet
        The index of one that is a bare line.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, band, among = dictionary, dictionary.band, dictionary.among
        self.time = time = band.time[band.time < _LAST_TIME]
        self.gain = band.gain[: len(time)]
        self.ppm = np.linspace(band.ppm[0], band.ppm[-1], len(time), endpoint=False)
        self.sharp = ~among("lipid") & ~among("macromolecules")
        self.doublets = among("lactate") | among("alanine")
        self.singlet = dictionary.names.index("NAA: singlet")
        split = [Parameter("phase", False, prior) for prior in _SPLIT]
        signals = dictionary.sharp[:, : len(time)].astype(np.complex64)
        super().__init__(signals, tissue_courses(time), tissue_parameters(dictionary) + split)
        self.sizes = self.size(signals).astype(np.float32)

    def line(self, ppm: float) -> Array:
        """A line of no width, as the band passes it."""
        band = self.dictionary.band
        wave = phasor(
            2 * np.pi * ppm_to_hz(ppm, 1.0) * band.step_time * np.arange(len(band.window))
        )
        return ifft(band.spectrum(wave) * fade(band.ppm))[: len(self.time)]

    def decay(self, width_ppm: float, lorentzian: float = 0.7) -> Array:
        """A Voigt line of about this width, of which the given share is Lorentzian."""
        gaussian = (1 - lorentzian**1.2) ** 0.5
        return voigt(self.time, lorentzian=lorentzian * width_ppm, gaussian=gaussian * width_ppm)

    def size(self, fids: Array) -> Array:
        """The height of each of these FIDs, (..., points), at a usual shim."""
        return height(fids * self.decay(USUAL_WIDTH_PPM)) + 1e-30

    def unit(self, fids: Array) -> Array:
        """The same FIDs at a `size` of 1."""
        return fids / self.size(fids)[..., None]

    def waves(self, shifts_ppm: Array) -> Array:
        """The factors that move a signal down by each shift, (shifts, points)."""
        return phasor(2 * np.pi * np.outer(shifts_ppm, self.time)).astype(np.complex64)

    def beat(self, values: Array) -> Array:
        """The factor by which the two copies differ from one between them, (scans, points)."""
        share, second = self._second(values)
        return (1 - share) * second.conj() + share * second

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """As for any signal model, with two copies of it wherever `APART` is not zero."""
        rows, count = super().jacobian(values, amplitudes), len(self.signals)
        if len(split := np.flatnonzero(values[:, APART])):
            share, second = self._second(values[split])
            first, whole = second.conj(), -1j * rows[split, count + PHASE]
            rows[split] *= ((1 - share) * first + share * second).astype(np.complex64)[:, None]
            by_turn = 0.5j * whole * (share * second - (1 - share) * first)
            rows[split, count + SHARE] = whole * (second - first)
            rows[split, count + APART] = by_turn * 2 * np.pi * self.time
            rows[split, count + TURN] = by_turn
        return rows

    def _second(self, values: Array) -> tuple[Array, Array]:
        share, apart, turn = values[:, SHARE:].T[:, :, None]
        return share, phasor(np.pi * apart * self.time + turn / 2)


split_model = lru_cache(maxsize=DICTIONARIES_KEPT)(SplitModel)


def height(series: Array, bins: int = 128) -> Array:
    """Of the tallest peak of each of these FIDs, (..., points)."""
    return np.abs(fft(series, bins)).max(axis=-1)
