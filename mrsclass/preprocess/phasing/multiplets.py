"""The signal model of phasing with one more compound: a drug, or a multiplet at any place."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.phasing.dictionary import (
    DICTIONARIES_KEPT,
    VOIGT_SHARE,
    WIDTHS_PPM,
    Dictionary,
    echo_times_ms,
)
from mrsclass.preprocess.phasing.refinement import Start
from mrsclass.preprocess.phasing.tissue import (
    OFFSETS,
    PARAMETERS,
    PHASE,
    SHIFT,
    WIDTHS,
    tissue_courses,
    tissue_parameters,
    width_priors,
)
from mrsclass.signal_model import Parameter, Prior, SignalModel, nonnegative

# The kinds of compound. The last is a drug that is not quite as the dictionary has it.
KINDS = ("drug", "singlet", "doublet", "triplet", "mixture")
# Where the parameters stand by which its shape differs from that of the singlets.
OWN_SHAPE = slice(PARAMETERS, PARAMETERS + 3)
# How far a multiplet's lines reach.
REACH_PPM = 0.11

# A mixture of these two stands in for any coupling between them.
_COUPLINGS_HZ, _MADE_AT_PPM, _FINER = (6.2, 7.4), 2.2, 4
_WIDEST = (VOIGT_SHARE * 0.06) ** np.array([1, 2])
# The SDs of that difference, and of its place. A scanner's own delay turns a line a little.
_RAD, _WIDTH_HZ, _SQUARED_PPM, _DRUG_PPM, _PLACE_PPM = 0.1, 2.0, 1e-3, 0.01, 0.03


class MultipletModel(SignalModel):
    """The dictionary's signals, then a multiplet's forms, whose place is the last parameter.

    It is the model of what the band passes, unless it is to be as the scanner `sampled` it.

    Attributes
    ----------
    compound : (signals,)
        Which are drugs or forms.
    excluded : (kinds, signals)
        Which of those each of `KINDS` lacks.
    """

    def __init__(self, dictionary: Dictionary, *, sampled: bool = False) -> None:
        band, scanner = dictionary.band, dictionary.acquisition
        time, mhz = np.arange(len(band.window)) * band.step_time, scanner.frequency_mhz or 1
        # Real pulses refocus part of the coupling, as if the echo time were shorter.
        since_s = np.add.outer(np.array([0, *echo_times_ms(scanner)]) / 1000, time / mhz)
        doublets = np.vstack([np.cos(np.pi * hz * since_s) for hz in _COUPLINGS_HZ])
        forms = np.vstack([np.ones(len(time)), doublets, doublets**2])
        forms = forms * np.exp(2j * np.pi * ppm_to_hz(_MADE_AT_PPM, 1.0) * time)
        if not sampled:
            time, forms = band.time, ifft(band.spectrum(forms))
        signals = np.vstack([dictionary.fids(len(time)) if sampled else dictionary.sharp, forms])
        kinds = np.repeat([1, 2, 3], [1, len(doublets), len(doublets)])
        self._dictionary = dictionary
        self.names = (*dictionary.names, *(KINDS[kind] for kind in kinds))
        kinds = np.append(np.where(dictionary.among("compound"), 0, -1), kinds)
        self.compound, self._offsets = kinds >= 0, fftfreq(_FINER * len(time), time[1])
        self.excluded = np.array([*(self.compound & (kinds != k) for k in range(4)), kinds > 3])

        parameters, singlet = [], dictionary.names.index("NAA: singlet")
        for index, parameter in enumerate(tissue_parameters(dictionary)):
            members = np.resize(parameter.members, len(signals))
            members[self.compound] = members[singlet] and index < OFFSETS.start
            parameters.append(parameter._replace(members=members))
        parameters += [
            Parameter("phase", self.compound, Prior(0, _RAD)),
            Parameter("lorentzian", self.compound, Prior(0, _WIDTH_HZ / mhz)),
            Parameter("gaussian", self.compound, Prior(0, _SQUARED_PPM)),
            Parameter("shift", kinds == 0, Prior(0, _DRUG_PPM)),
            Parameter("shift", kinds > 0, Prior(0, _PLACE_PPM)),
        ]
        super().__init__(signals.astype(np.complex64), tissue_courses(time), parameters)

    def started(
        self, start: Start, data: Array, weights: Array, near_ppm: Array
    ) -> tuple[Array, Array, Array]:
        """The unknowns at each start, with a multiplet near its place, and their priors."""
        count, known = len(self.signals), len(self._dictionary.names)
        amplitudes = (start.amplitudes * self._dictionary.scales[start.width])[:, None]
        values, sds = width_priors(self, WIDTHS_PPM[start.width])
        values[:, PHASE], values[:, SHIFT], data = start.phase, -start.shift_ppm, data * weights
        # The width that a search finds may be that of lipid.
        values[:, WIDTHS][:, :2] = values[:, WIDTHS][:, :2].clip(0, _WIDEST)
        signals = self.fids(values) * weights
        left = data[:, None] - amplitudes.astype(np.complex64) @ signals[:, :known]
        forms, ppm = signals[:, known:], _MADE_AT_PPM - self._offsets
        forms /= np.linalg.norm(forms, axis=2, keepdims=True) + 1e-20
        overlaps = fft(left * forms.conj(), len(ppm), norm="ortho").real.max(axis=1)
        near = np.abs(ppm - (near_ppm + values[:, SHIFT])[:, None]) < REACH_PPM
        values[:, -1] = self._offsets[(overlaps * near).argmax(axis=1)]

        signals = self.fids(values) * weights
        signals /= (sizes := np.linalg.norm(signals, axis=2, keepdims=True) + 1e-20)
        gram = signals.view(np.float32) @ signals.view(np.float32).mT + 1e-3 * np.eye(count)
        found, turns, _ = nonnegative(gram, signals.conj() @ data[..., None], values[:, :1] ** 0)
        values[:, PHASE] += np.angle(turns[:, 0])
        found, loose = (found / sizes)[..., 0], 3 * np.abs(weights).max() / sizes[..., 0]
        return np.hstack([found, values]), np.hstack([0 * found, values]), np.hstack([loose, sds])


multiplet_model = lru_cache(maxsize=DICTIONARIES_KEPT)(MultipletModel)
