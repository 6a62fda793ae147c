"""The signal model in which any lesion is sound, and only fat or movement is left over.

A lesion's own lipid may have any width and any mixture of lines, but it is upright and in place.
"""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, ifft

from mrsclass import basis
from mrsclass.core import Array, ppm_to_hz
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, Dictionary, fade
from mrsclass.preprocess.phasing.tissue import tissue_courses
from mrsclass.signal_model import Parameter, Prior, SignalModel
from mrsclass.signal_model.line_shapes import voigt

PHASE, SHIFT, WIDTHS, LIPID_PHASE, LIPID_SHIFT, LINE, SHARE, APART, TURN = (
    *(0, 1, slice(2, 4)),
    *range(4, 10),
)
# Where a line that is in no basis stands before `LINE` moves it.
LINE_PPM = 2.5
_LAST_TIME, _DOUBLET_HZ = 16.0, 6.8
# An abscess has these without the choline that the dictionary adds to them.
_AMINO_ACIDS = ("Val", "Ala", "Gly", "Lac")
# Lactate can lie this high and be unresolved, and from this echo time on it can be inverted.
_LACTATE_PPM, _INVERTING_TE_MS = 1.335, 90.0
# So can the methyl groups of amino acids: their ppm and Lorentzian widths.
_METHYL = ((0.96, 0.09), (1.48, 0.04))
# Each is (ppm, Gaussian width in ppm).
_METHYLENE = ((1.29, 0.03), (1.278, 0.09), (1.302, 0.09), (1.278, 0.16), (1.302, 0.16))
_OTHER_LIPID = (
    *((0.9, 0.06), (0.9, 0.16), (1.6, 0.1), (2.03, 0.08)),
    *((2.1, 0.25), (2.25, 0.1), (2.78, 0.1), (2.8, 0.2)),
)
_MACROMOLECULE = (3.0, 0.2)
# Outside fat: the areas of its lines, its widths, and how far off it can lie.
_FAT = {1.3: 1.0, 0.9: 0.17, 1.6: 0.05, 2.04: 0.1, 2.25: 0.06}
_FAT_WIDTHS_PPM, _FAT_REACH_PPM = (0.07, 0.13, 0.26), 0.28


class LesionModel(SignalModel):
    """Signals of about unit energy on the band's time axis, which `APART` splits in two.

    Attributes
    ----------
    time, gain, ppm : (points,)
        `gain` is the band's, and `ppm` the axis of an FFT of these points.
    lipid, methylene, line : (signals,)
        Which are the tissue's own lipid, its line at 1.3 ppm, and a singlet or doublet anywhere.
    areas : (signals,)
        A lone line's amplitude in the scanner's FID, per unit of its amplitude here.
    fats, fat_shifts : (fats, points), (fats,)
        Patches of outside fat, each with a spectrum of unit height, and their shifts.
    own_lipid : (points,)
        The one of them that is most like a lesion's lipid.
    """

    def __init__(self, dictionary: Dictionary) -> None:
        band, scanner = dictionary.band, dictionary.acquisition
        self.time = time = band.time[band.time < _LAST_TIME]
        self.gain = band.gain[: len(time)]
        self.ppm = np.linspace(band.ppm[0], band.ppm[-1], len(time), endpoint=False)
        sampled, mhz = np.arange(len(band.window)) * band.step_time, scanner.frequency_mhz or 0.0

        def line(ppm: float, width_ppm: float = 0.0) -> Array:
            wave = np.exp(2j * np.pi * ppm_to_hz(ppm, 1.0) * sampled)
            return wave * voigt(sampled, gaussian=width_ppm)

        def banded(*fids: Array) -> Array:
            return ifft(band.spectrum(np.array(fids)) * fade(band.ppm))[:, : len(time)]

        acids = basis.simulate(
            mhz,
            scanner.te_ms or 30,
            sequence=scanner.sequence or "PRESS",
            names=_AMINO_ACIDS,
            bandwidth_hz=basis.BANDWIDTH_HZ,
        )
        doublet = np.cos(np.pi * _DOUBLET_HZ * sampled / mhz)
        unresolved = [line(_LACTATE_PPM) * doublet]
        unresolved += [line(ppm) * voigt(sampled, lorentzian=width) for ppm, width in _METHYL]
        if not 0 < (scanner.te_ms or 0) < _INVERTING_TE_MS:
            unresolved += [-one for one in (*unresolved, line(_LACTATE_PPM), line(1.31))]
        known = ~dictionary.among("lipid")
        groups = {
            "known": dictionary.sharp[known, : len(time)],
            "other": banded(*acids.fids(sampled / mhz), line(*_MACROMOLECULE), *unresolved),
            "methylene": banded(*(line(*one) for one in _METHYLENE)),
            "lipid": banded(*(line(*one) for one in _OTHER_LIPID)),
            "line": banded(line(LINE_PPM), line(LINE_PPM) * doublet),
        }
        signals = np.vstack([*groups.values()])
        group = np.repeat([*groups], [*map(len, groups.values())])
        self.methylene, self.line = group == "methylene", group == "line"
        self.lipid = self.methylene | (group == "lipid")
        sizes = np.linalg.norm(signals * voigt(time, lorentzian=0.05), axis=1) + 1e-30
        self.areas = 1 / sizes / len(band.time) ** 0.5

        def among(kind: str) -> Array:
            return np.pad(dictionary.among(kind)[known], (0, len(signals) - known.sum()))

        singlets = among("creatine") | among("choline") | among("NAA")
        parameters = [
            Parameter("phase", True, Prior(0, 1.5)),
            Parameter("shift", True, Prior(0, 0.2)),
            Parameter("lorentzian", True, Prior(0.033, 0.025, 0)),
            Parameter("gaussian", True, Prior(0.0014, 0.002, 0)),
            # A scanner's own delay turns the lipid against the singlets by about this much.
            Parameter("phase", self.lipid, Prior(0, 0.12)),
            Parameter("shift", self.lipid, Prior(0, 0.012, -_FAT_REACH_PPM, _FAT_REACH_PPM)),
            Parameter("shift", self.line, Prior(0, 0.02)),
            Parameter("phase", False, Prior(0.5, 0.2, 0, 1)),
            Parameter("phase", False, Prior(0, 0.2, -0.4, 0.4)),
            Parameter("phase", False, Prior(0, 0.5)),
            Parameter("skew", True, Prior(0, 0.3)),
            Parameter("lorentzian", self.methylene, Prior(0.01, 0.04, -0.01)),
            Parameter("lorentzian", group == "lipid", Prior(0.01, 0.04, -0.01)),
            Parameter("shift", group == "lipid", Prior(0, 0.012)),
            Parameter("lorentzian", ~singlets & ~self.lipid, Prior(0, 0.012, -0.01)),
            *(
                Parameter("shift", among(kind), Prior(0, 0.007))
                for kind in ("choline", "NAA", "lactate")
            ),
        ]
        signals = (signals / sizes[:, None]).astype(np.complex64)
        super().__init__(signals, tissue_courses(time), parameters)

        self.fat_shifts, widths = np.transpose(
            [
                (shift, width)
                for width in _FAT_WIDTHS_PPM
                for shift in np.arange(0.01 - _FAT_REACH_PPM, _FAT_REACH_PPM, max(width / 3, 0.03))
            ]
        )
        fats = banded(np.sum([area * line(ppm) for ppm, area in _FAT.items()], axis=0))
        fats = fats * self.waves(self.fat_shifts)
        fats *= voigt(time, lorentzian=0.7 * widths[:, None], gaussian=0.5 * widths[:, None])
        self.fats = (fats / height(fats)[:, None].clip(1e-30)).astype(np.complex64)
        self.own_lipid = self.fats[np.hypot(self.fat_shifts, widths - _FAT_WIDTHS_PPM[1]).argmin()]

    def waves(self, shifts_ppm: Array) -> Array:
        """The factors that move a signal down by each shift, (shifts, points)."""
        return np.exp(2j * np.pi * np.outer(shifts_ppm, self.time)).astype(np.complex64)

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """As for any signal model, with two copies of it wherever `APART` is not zero."""
        rows, count = super().jacobian(values, amplitudes), len(self.signals)
        if len(split := np.flatnonzero(values[:, APART])):
            share, apart, turn = values[split][:, [SHARE, APART, TURN]].T[:, :, None]
            second = np.exp(1j * (np.pi * apart * self.time + turn / 2))
            first, whole = second.conj(), -1j * rows[split, count + PHASE]
            rows[split] *= ((1 - share) * first + share * second).astype(np.complex64)[:, None]
            by_turn = 0.5j * whole * (share * second - (1 - share) * first)
            rows[split, count + SHARE] = whole * (second - first)
            rows[split, count + APART] = by_turn * 2 * np.pi * self.time
            rows[split, count + TURN] = by_turn
        return rows


lesion_model = lru_cache(maxsize=DICTIONARIES_KEPT)(LesionModel)


def height(series: Array) -> Array:
    """Of the tallest peak of each of these FIDs, (..., points)."""
    return np.abs(fft(series, 2 * series.shape[-1])).max(axis=-1)
