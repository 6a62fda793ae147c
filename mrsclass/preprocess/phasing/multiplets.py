"""The signal model of phasing with one more multiplet, of any kind and at any place."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.phasing.dictionary import (
    DICTIONARIES_KEPT,
    Dictionary,
    echo_times_ms,
)
from mrsclass.preprocess.phasing.tissue import (
    OFFSETS,
    tissue_courses,
    tissue_parameters,
)
from mrsclass.signal_model import Parameter, Prior, SignalModel

_COUPLING_HZ, _MADE_AT_PPM = 6.9, 2.2
_RANGE_PPM, _FINER = (0.5, 4.05), 4
_PLACE, _WIDTH = Prior(0, 0.02), Prior(0, 0.012, -0.03, 0.04)


class MultipletModel(SignalModel):
    """The dictionary's signals, then the multiplet's forms: singlet, doublets and triplets.

    The multiplet is shaped as the singlets are, and its place and a width are the last parameters.
    Without `points` it is the model of what the band passes.
    """

    def __init__(self, dictionary: Dictionary, points: int | None = None) -> None:
        band, scanner, known = dictionary.band, dictionary.acquisition, len(dictionary.names)
        time, mhz = np.arange(points or len(band.window)) * band.step_time, scanner.frequency_mhz
        # Real pulses refocus part of the coupling, as if the echo time were shorter.
        echoes_s = np.array([0, *echo_times_ms(scanner)])[:, None] / 1000
        doublets = np.cos(np.pi * _COUPLING_HZ * (time / (mhz or 0) + echoes_s))
        forms = np.vstack([np.ones(len(time)), doublets, doublets**2])
        forms = forms * np.exp(2j * np.pi * ppm_to_hz(_MADE_AT_PPM, 1.0) * time)
        if points is None:
            time, forms = band.time, ifft(band.spectrum(forms))
        tissue = dictionary.fids(points) if points else dictionary.sharp
        self.forms = slice(known, known + len(forms))
        self._offsets = fftfreq(_FINER * len(time), time[1])

        parameters, self._singlet = [], dictionary.names.index("NAA: singlet")
        for index, parameter in enumerate(tissue_parameters(dictionary)):
            members = np.broadcast_to(parameter.members, known)
            shared = [members[self._singlet] and index < OFFSETS.start] * len(forms)
            parameters.append(parameter._replace(members=np.append(members, shared)))
        own = np.arange(self.forms.stop) >= known
        parameters += Parameter("shift", own, _PLACE), Parameter("lorentzian", own, _WIDTH)
        signals = np.vstack([tissue, forms]).astype(np.complex64)
        super().__init__(signals, tissue_courses(time), parameters)

    def with_multiplet(
        self, mean: Array, sd: Array, data: Array, weights: Array
    ) -> tuple[Array, Array]:
        """The tissue's priors, and those of a multiplet where it explains most of `data`."""
        known, count = self.forms.start, len(self.signals)
        new = [known] * (count - known) + [mean.shape[1]] * 2
        mean = np.insert(mean, new, 0, axis=1)
        sd = np.insert(sd, new, [0] * (count - known) + [_PLACE.sd, _WIDTH.sd], axis=1)
        signals = self.signals * self.line_shapes(mean[:, count:]) * weights
        left = data * weights - (mean[:, None, :count].astype(np.complex64) @ signals)[:, 0]
        forms, ppm = signals[:, known:], _MADE_AT_PPM - self._offsets
        lengths = np.linalg.norm(forms, axis=2, keepdims=True) + 1e-30
        overlaps = fft(left[:, None] * forms.conj(), len(ppm), norm="ortho").real * len(ppm) ** 0.5
        overlaps *= ((_RANGE_PPM[0] < ppm) & (ppm < _RANGE_PPM[1])) / lengths
        each = np.arange(len(data))
        form, place = np.divmod(overlaps.reshape(len(each), -1).argmax(axis=1), len(ppm))
        mean[each, known + form] = overlaps[each, form, place] / lengths[each, form, 0]
        mean[:, -2], sd[:, self.forms] = self._offsets[place], 3 * sd[:, [self._singlet]]
        return mean, sd


multiplet_model = lru_cache(maxsize=DICTIONARIES_KEPT)(MultipletModel)
