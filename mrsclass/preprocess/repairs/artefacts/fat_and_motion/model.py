"""The signal model of phasing, which a movement splits into copies of itself."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary, fade
from mrsclass.preprocess.phasing.tissue import PARAMETERS, PHASE, tissue_courses, tissue_parameters
from mrsclass.signal_model import Parameter, Prior, SignalModel
from mrsclass.signal_model.line_shapes import voigt

# Of two copies, the second one's share and how far it lies from the first; the share of a third,
# from the way between them; and how far the second is turned.
COPIES, APART = slice(PARAMETERS, PARAMETERS + 4), PARAMETERS + 1
_SPLIT = Prior(0.5, 0.2, 0, 1), Prior(0, 0.2, -0.4, 0.4), Prior(0, 0.2, 0, 0.45), Prior(0, 0.5)
_LAST_TIME = 10.0


class SplitModel(SignalModel):
    """The dictionary's signals, on the part of the band's time axis in which lipid lasts.

    Attributes
    ----------
    time, gain : (points,)
        `gain` is the band's.
    sharp, doublets : (signals,)
        Which are metabolites, and which of those lie among the lipids.
    sizes : (signals,)
        The `size` of each.
    singlet
        The index of one that is a bare line.
    """

    width_ppm = 0.06  # That of a usual shim.

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, band, among = dictionary, dictionary.band, dictionary.among
        self.time = time = band.time[band.time < _LAST_TIME]
        self._transform = fft(np.eye(len(time), dtype=np.complex64), 128)
        self.gain = band.gain[: len(time)]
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
        time = band.step_time * np.arange(len(band.window))
        wave = phasor(2 * np.pi * ppm_to_hz(ppm, 1.0) * time)
        return ifft(band.spectrum(wave) * fade(band.ppm))[: len(self.time)]

    def decay(self, width_ppm: float, lorentzian: float = 0.7) -> Array:
        """A Voigt line of about this width, of which the given share is Lorentzian."""
        gaussian = (1 - lorentzian**1.2) ** 0.5
        return voigt(self.time, lorentzian=lorentzian * width_ppm, gaussian=gaussian * width_ppm)

    def height(self, fids: Array) -> Array:
        """Of the tallest peak of each of these FIDs, (..., points)."""
        return np.abs(fids @ self._transform).max(axis=-1)

    def size(self, fids: Array) -> Array:
        """The height of each of these FIDs, (..., points), at a usual shim."""
        return self.height(fids * self.decay(self.width_ppm)) + 1e-30

    def unit(self, fids: Array) -> Array:
        """The same FIDs at a `size` of 1."""
        return fids / self.size(fids)[..., None]

    def waves(self, shifts_ppm: Array) -> Array:
        """The factors that move a signal down by each shift, (shifts, points)."""
        return phasor(2 * np.pi * np.outer(shifts_ppm, self.time)).astype(np.complex64)

    def beat(self, values: Array) -> Array:
        """The factor by which the copies differ from one in their middle, (scans, points)."""
        return self._beats(values)[:, 0]

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """As for any signal model, times the `beat`."""
        rows, count = super().jacobian(values, amplitudes), len(self.signals)
        beats = self._beats(values)
        by_copies = -1j * rows[:, count + PHASE, None] * beats[:, 1:]
        rows *= beats[:, :1]
        rows[:, count + COPIES.start :] = by_copies
        return rows

    def _beats(self, values: Array) -> Array:
        """The beat, then its derivatives by the parameters of the copies."""
        share, apart, between, turn = values[:, COPIES].T[:, :, None]
        angle = (apart * (rate := 2 * np.pi * self.time) + turn) / 2
        cosine, sine, lean, outer = np.cos(angle), np.sin(angle), 2j * share - 1j, 1 - between
        pair, turned = cosine + lean * sine, (lean * cosine - sine) * (outer / 2)
        rows = between + outer * pair, 2j * outer * sine, turned * rate, 1 - pair, turned
        return np.array(rows, np.complex64).swapaxes(0, 1)


split_model = lru_cache(maxsize=DICTIONARIES_KEPT)(SplitModel)
