"""The signals of brain and tumour that a spectrum is matched against."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.fft import ifft

from mrsclass import basis
from mrsclass.basis.lines import FIRST_ECHO_MS, MIXING_MS
from mrsclass.basis.names import OTHER_MACROMOLECULES
from mrsclass.basis.sequences import Timing, resonances
from mrsclass.core import Acquisition, Array, Fid, ppm_to_hz
from mrsclass.core.arrays import frozen
from mrsclass.preprocess.phasing.band import Band, band_of
from mrsclass.preprocess.regions import ramp
from mrsclass.signal_model.line_shapes import voigt

WIDTHS_PPM = np.array([0.015, 0.035, 0.06, 0.1, 0.18])
# A typical line's Lorentzian and Gaussian widths are each this share of the whole.
VOIGT_SHARE = 0.61
SHIFTS_PPM = np.linspace(-0.3, 0.3, 49)
# An archive of several centres has this many acquisitions, and each costs as much as ten scans.
DICTIONARIES_KEPT = 128

# A name is a kind of signal, then after a colon its form. Each entry is a mixture in mM.
# A lone line could be any singlet, so those that never stand
# alone in tissue bring some choline along: a lone line is then choline, NAA or lipid.
_METABOLITES = {
    "choline": {"PCh": 0.5, "GPC": 0.5},
    "creatine": {"Cr": 0.4, "PCr": 0.6, "PCh": 0.06},
    "NAA": {"NAA": 1.0, "NAAG": 0.08},
    "glycine": {"Gly": 1.0, "PCh": 0.05},
    "inositol": {"mI": 1.0, "PCh": 0.02},
    "glutamate": {"Glu": 1.0},
    "glutamine": {"Gln": 1.0},
    "taurine": {"Tau": 1.0, "PCh": 0.03},
    "glutathione": {"GSH": 1.0, "PCh": 0.05},
    "glucose and ethanolamine": {"Glc": 1.0, "PEth": 1.0, "PCh": 0.03},
    "lactate": {"Lac": 1.0},
    "alanine": {"Ala": 1.0, "PCh": 0.05},
}
# Added where the echo time is unknown, at one that inverts the doublets.
_INVERTED = ("lactate", "alanine", "glutamate")
# These hardly bear on the phase, but their beats would pass for echoes.
_ALSO_COUPLED = ("NAA", "inositol")
_SHORT_TE_MS, _INVERTING_TE_MS = 30.0, 140.0

_SINGLETS, _CHOLINE_WITH_CREATINE = ("creatine", "choline", "NAA"), 0.4
# Lines of (ppm, Gaussian width in ppm, area). The bare singlets are there because real pulses
# and relaxation weaken a molecule's other lines.
_LINES = {
    "choline: singlet": [(3.21, 0.0, 1.0)],
    "creatine: singlet": [(3.03, 0.0, 1.0), (3.21, 0.0, _CHOLINE_WITH_CREATINE)],
    "NAA: singlet": [(2.01, 0.0, 1.0)],
    "alanine: unresolved": [(1.47, 0.03, 1.0), (3.21, 0.0, 0.5)],
}
_ABSCESS = {"acetate": [(1.91, 0.0, 1.0)], "succinate": [(2.40, 0.0, 1.0), (1.91, 0.0, 0.4)]}
_AMINO_ACIDS = {
    "lactate: with valine": {"Val": 1.0, "Ala": 0.5, "Lac": 0.5, "Ace": 0.3},
    "alanine: abscess": {"Ala": 1.0, "Lac": 0.5},
}
_PUS = {"Val": 1.0, "Leu": 1.0, "Ace": 0.5, "Lac": 0.5}
# What patients are given or take, as spin systems.
_DRUGS = {
    "ethanol": {
        "ppm": [1.17, 1.17, 1.17, 3.65, 3.65],
        "couplings_hz": [[i, j, 7.1] for i in range(3) for j in (3, 4)],
    },
    "propylene glycol": {
        "ppm": [1.13, 1.13, 1.13, 3.87, 3.44, 3.54],
        "couplings_hz": [*([i, 3, 6.4] for i in range(3)), [3, 4, 6.8], [3, 5, 4], [4, 5, -11.5]],
    },
    # Half of the molecule, which is symmetrical.
    "mannitol": {
        "ppm": [3.86, 3.67, 3.75, 3.79],
        "couplings_hz": [[0, 1, -11.8], [0, 2, 2.8], [1, 2, 6.2], [2, 3, 8.7]],
    },
}
# The basis's lipids as {name: (amount, share of its width, offset in ppm)}. Mobile lipid can be
# much sharper, and INTERPRET puts its tallest line at 1.29 ppm. The others come with that one.
_LIPIDS = {
    "lipid": {"Lip13b": (1.0, 0.56, 0.01)},
    "lipid: broad": {"Lip13a": (1.0, 1.07, 0.01)},
    "lipid: methyl": {"Lip09": (1.0, 0.5, 0.005), "Lip13b": (1.2, 1.0, 0.01)},
    "lipid: broad methyl": {"Lip09": (1.0, 1.15, 0.005), "Lip13a": (1.2, 1.0, 0.01)},
    "lipid: unsaturated": {"Lip20": (1.0, 0.93, 0), "Lip13a": (1.0, 0.87, 0.01)},
}
# Methyl that lies a little off would pass for a wrong start. Phasing does without these, since
# they can imitate the macromolecules of a scan that nulls the metabolites.
_MOVED_METHYL = {
    f"lipid: methyl {ppm:+}": {"Lip09": (1.0, 0.5, ppm), "Lip13b": (2.5, 1.0, 0.01)}
    for ppm in (-0.03, 0.04)
}
_MACROMOLECULES = {"MM09": 1.0, "MM12": 0.3, "MM14": 0.75, "MM17": 0.375, "MM20": 1.5}
_BROADEST = {
    f"macromolecules: {name}": {name: 1.0} for name in np.atleast_1d(OTHER_MACROMOLECULES).tolist()
}

# Between these, signals fade out of the fit: what is left of the water may be there too.
_FADE_PPM = (3.75, 4.15)
_RIDGE, _WEAKEST_LINE = 1e-3, 5e-3


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Signals at each of `WIDTHS_PPM`, as `band` passes them.

    Attributes
    ----------
    sharp : (signals, bins)
        Before any broadening, after `fade`, on ``band.time``.
    scales : (widths, signals)
        The factors that give each unit energy once it is broadened.
    gram : (widths, signals, signals)
    root : (widths, signals, signals)
        The Cholesky factor of `gram`.
    whitened : (bins, widths × signals)
        The conjugate signals, made orthonormal for real amplitudes within each width.
    waves : (shifts, bins)
        The sine at the size of each negative one of `SHIFTS_PPM`, and the cosine at the others.
    """

    names: tuple[str, ...]
    band: Band
    acquisition: Acquisition
    full: bool
    sharp: Array
    scales: Array
    gram: Array
    root: Array
    whitened: Array
    waves: Array

    @property
    def step_time(self) -> float:
        """The time between the points of a FID, in 1/ppm."""
        return self.band.step_time

    def fids(self, points: int) -> Array:
        """The signals as the scanner samples them, (signals, points)."""
        time, rare = np.arange(points) * self.step_time, self.among("compound").any()
        signals = _signals(self.acquisition, time, self.full, bool(rare))
        return np.array([*signals.values()])

    @cached_property
    def singlet_areas(self) -> Array:
        """What each metabolite puts on the lines of creatine, choline and NAA, (3, signals)."""
        lines = np.array([self.sharp[self.names.index(f"{kind}: singlet")] for kind in _SINGLETS])
        lines[0] -= _CHOLINE_WITH_CREATINE * lines[1]
        late = self.band.time**2
        narrow = ~(self.among("lipid") | self.among("macromolecules"))
        areas = ((lines * late).conj() @ self.sharp.T).real * narrow
        return areas / np.vecdot(lines * late, lines).real[:, None].clip(1e-30)

    def among(self, kind: str) -> Array:
        """Which signals are of one kind, such as ``"lipid"``. The result is read-only."""
        return _among(self.names, kind)


@cache
def _among(names: tuple[str, ...], kind: str) -> Array:
    return frozen([name.split(":")[0] == kind for name in names], bool, kind)


def dictionary_of(fid: Fid, *, full: bool = False, rare: bool = False) -> Dictionary:
    """The dictionary for a scan's field, echo time and sampling.

    The `full` one, for suspect scans, adds the signals of an abscess, moved methyl and the broadest
    macromolecules, which hardly bear on the phase but do on the first points. The `rare` one
    adds those of an abscess and of drugs.
    """
    te_ms = None if fid.te_ms is None else float(round(fid.te_ms))
    nominal = Acquisition(
        frequency_mhz=round(fid.frequency_mhz, 1), te_ms=te_ms, sequence=sequence_of(fid)
    )
    return _dictionary(band_of(fid), nominal, full, rare)


def sequence_of(fid: Fid) -> str:
    """The scan's sequence if it can be simulated, else PRESS."""
    known = {name.casefold(): name for name in basis.SEQUENCES}
    return known.get((fid.sequence or "").casefold(), "PRESS")


def fade(ppm: Array) -> Array:
    """The weight that a fit gives each chemical shift."""
    return 1 - ramp(ppm, *_FADE_PPM)


def _lipid_lines(frequency_mhz: float, full: bool) -> dict[str, list[tuple[float, float, float]]]:
    return {
        label: [
            (line.ppm[0] + offset_ppm, share * line.fwhm_ppm, amount * line.amplitudes[0])
            for name, (amount, share, offset_ppm) in mixture.items()
            for line in basis.simulate(frequency_mhz, 0, names=[name]).lines[0]
        ]
        for label, mixture in (_LIPIDS | (_MOVED_METHYL if full else {})).items()
    }


def _signals(acquisition: Acquisition, time: Array, full: bool, rare: bool) -> dict[str, Array]:
    frequency_mhz, sequence = acquisition.frequency_mhz or 0.0, acquisition.sequence or "PRESS"

    def mixed(mixtures: dict[str, dict[str, float]], te_ms: float) -> dict[str, Array]:
        names = sorted({name for mixture in mixtures.values() for name in mixture})
        simulated = basis.simulate(frequency_mhz, te_ms, sequence=sequence, names=names)
        fids = simulated.fids(time / frequency_mhz)
        found = {
            label: np.array([mixture.get(name, 0.0) for name in names]) @ fids
            for label, mixture in mixtures.items()
        }
        # Water suppression and removal can take away lactate's line at 4.1 ppm.
        (lactate,) = simulated.lines[names.index("Lac")]
        methyl = lactate._replace(amplitudes=lactate.amplitudes * (lactate.ppm < 3))
        alone = replace(simulated, names=("Lac",), lines=((methyl,),))
        return found | {"lactate: methyl": alone.fids(time / frequency_mhz)[0]}

    te_ms = acquisition.te_ms
    mixtures = {**_METABOLITES, "macromolecules": _MACROMOLECULES}
    acids, abscess = (_AMINO_ACIDS, _ABSCESS) if full or rare else ({}, {})
    mixtures |= (_BROADEST if full else {}) | acids
    fids = mixed(mixtures, _SHORT_TE_MS if te_ms is None else te_ms)
    if te_ms is None:
        names = _INVERTED + _ALSO_COUPLED * full
        inverted = mixed({name: _METABOLITES[name] for name in names}, _INVERTING_TE_MS)
        fids |= {f"{name}: inverted": fid for name, fid in inverted.items()}
    for name, lines in (_LINES | abscess | _lipid_lines(frequency_mhz, full)).items():
        ppm, width_ppm, area = np.array(lines).T[:, :, None]
        waves = np.exp(2j * np.pi * ppm_to_hz(ppm, 1.0) * time)
        fids[name] = (area * waves * voigt(time, gaussian=width_ppm)).sum(axis=0)
    for echo_ms in echo_times_ms(acquisition) if rare else ():
        timing = Timing(sequence, echo_ms, FIRST_ECHO_MS, MIXING_MS)
        fids[f"compound: pus at {echo_ms}"] = mixed({"pus": _PUS}, echo_ms)["pus"]
        for name, spins in _DRUGS.items():
            hz, amplitudes = resonances(spins, frequency_mhz, timing)
            strong = np.abs(amplitudes) > _WEAKEST_LINE
            waves = np.exp(2j * np.pi / frequency_mhz * np.outer(hz[strong], time))
            fids[f"compound: {name} at {echo_ms}"] = amplitudes[strong] @ waves
    return fids


def echo_times_ms(acquisition: Acquisition) -> tuple[float, ...]:
    """Its own, or else a short and a long one."""
    te_ms = acquisition.te_ms
    return (_SHORT_TE_MS, _INVERTING_TE_MS) if te_ms is None else (te_ms,)


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _dictionary(band: Band, acquisition: Acquisition, full: bool, rare: bool) -> Dictionary:
    fids = _signals(acquisition, np.arange(len(band.window)) * band.step_time, full, rare)
    spectra = band.spectrum(np.array([*fids.values()]))
    sharp = ifft(spectra * fade(band.ppm))
    part = VOIGT_SHARE * WIDTHS_PPM[:, None, None]
    decays = voigt(band.time, lorentzian=part, gaussian=part)
    signals = ifft(spectra * (band.ppm < _FADE_PPM[1])) * decays
    scales = 1 / (np.linalg.norm(signals, axis=-1) + 1e-30)
    signals *= scales[:, :, None]
    gram = (signals.conj() @ signals.mT).real + _RIDGE * np.eye(len(fids))
    root = np.linalg.cholesky(gram)
    whitened = np.linalg.solve(root, signals.conj()).reshape(-1, len(band.time)).T
    angles = 2 * np.pi * SHIFTS_PPM[:, None] * band.time
    waves = np.vstack([np.sin(-angles[: len(angles) // 2]), np.cos(angles[len(angles) // 2 :])])
    single = whitened.astype(np.complex64, order="C"), waves.astype(np.float32)
    return Dictionary(tuple(fids), band, acquisition, full, sharp, scales, gram, root, *single)
