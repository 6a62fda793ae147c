"""A smooth model of outside fat, fitted together with the signals of normal brain.

Fat is a pattern of lines times the spread of fields and phases over the scalp. What lies under
it cannot be measured, so this takes tissue whose macromolecules are known from its creatine, and
works out how much the fat is still in doubt.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.basis.water import macromolecules_left
from mrsclass.core import Array, hz_to_ppm, ppm_to_hz
from mrsclass.preprocess.fourier import fast_length, phasor
from mrsclass.preprocess.phasing.dictionary import Dictionary
from mrsclass.preprocess.regions import ramp, within
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.own_lipid import could_be_own
from mrsclass.preprocess.repairs.artefacts.timing import water_in
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.vector import vector
from mrsclass.signal_model import inverse

# The lesser lines of triglyceride, with their usual areas over that of methylene, and the SDs.
_LINE_PPM = np.array([0.9, 1.6, 2.03, 2.25, 2.78, 4.1, 5.3])
_AREAS = np.array([0.15, 0.07, 0.11, 0.07, 0.02, 0.015, 0.04])
_AREA_SDS = np.array([0.06, 0.05, 0.06, 0.05, 0.02, 0.02, 0.05])
_METHYLENE_PPM, _OWN_PPM = 1.3, 1.29
# The mean and SD of each row of `_pattern`: coupling turns a line, and its width and place vary.
_STRENGTHS = (
    np.outer([1, 0, 0, 0], _AREAS).ravel(),
    np.append(_AREA_SDS, np.outer([0.3, 0.08, 0.08], _AREAS)),
)
# The spread is made of lines at these offsets, and of broader ones. Decays are per 1/ppm.
_OFFSETS_PPM, _DECAYS = np.linspace(-0.44, 0.44, 23), np.array([0.4, 0.9])
_SHARPEST = 0.15
# Normal brain at an echo time of 30 ms: the mean and SD of each kind of signal over creatine.
_BRAIN = {
    "creatine": (1.0, 1.0),
    "choline": (0.15, 0.3),
    "NAA": (1.4, 1.0),
    "inositol": (0.7, 0.4),
    "glutamate": (1.2, 0.4),
    "glutamine": (0.35, 0.25),
    "lactate": (0.05, 0.18),
    "alanine": (0.02, 0.04),
    "acetate": (0.0, 0.05),
    "succinate": (0.0, 0.05),
    "lipid": (0.0, 0.03),
    "macromolecules": (0.8, 0.25),
}
_OTHER, _BROADEST = (0.1, 0.25), (0.15, 0.25)
_FITTED_PPM, _LAST_TIME = ((-0.6, 4.0), (5.1, 5.8)), 24.0
# By this time any fat has decayed.
_FAT_TIME = 48.0
_SHIFTS_PPM, _SHAPE_SD = np.linspace(-0.35, 0.35, 71), np.array([0.5, 0.03, 0.08, 0.01])
# What no dictionary has, over the amount of creatine: at all times, and at the start.
_MISFIT, _HUMPS, _HUMP_TIME = 1.2, 4.5, 0.5
_STEPS = 3
# The mean life of fat's power: at least in 1/ppm, and at most over that of the singlets.
_SHORTEST, _OF_SINGLETS = 0.58, 0.55
# To the expected error of the unit vector come these shares of the fat, which no model matches
# exactly, and of what is left unexplained beside it, since as much may lie under it.
_MOST_ERROR, _OF_FAT, _OF_MISFIT = 0.17, 0.015, 0.55
# Over creatine. More would be partly taken for fat.
_MOST_LACTATE = 0.3
# Few tumours correlate so well with normal brain.
_LIKE_BRAIN = 0.87


class Removal(NamedTuple):
    """The FIDs of the fat and the water, and the fat's height over the tallest peak beside it."""

    fat: Array
    water: Array
    height: float


def resembles_brain(scan: Suspect, dry: Array) -> bool:
    """A quick look at the sharp lines that lie clear of fat."""
    brain = _brain(scan.dictionary, len(dry))
    return _placed(dry[: len(brain.time)], brain)[2] > _LIKE_BRAIN


def removable_fat(scan: Suspect, dry: Array) -> Removal | None:
    """The fat over normal brain, if it cannot be the tissue's own and is known well enough."""
    fit = _FatFit(scan, dry)
    # Fat misleads the removal of water, so that is done again without it.
    for _ in range(2):
        fit.improve(dry)
        if not fit.is_brain():
            return None
        fat = fit.fat()
        water = water_in(scan.wet - fat, scan.step_time)
        dry = scan.wet - water
    if not fit.lasts_as_fat_does() or fit.could_be_own():
        return None
    if not fit.error(fat, dry - fat) < _MOST_ERROR:
        return None
    shown = within(hz_to_ppm(fftfreq(len(dry), scan.step_time), 1.0), ((0.5, 4.1),))
    of_fat, of_tissue = np.abs(fft([fat, dry - fat])[:, shown]).max(axis=1)
    return Removal(fat, water, float(of_fat / of_tissue))


class _FatFit:
    """Alternates between a linearised fit and narrowing the spread to what the data show."""

    def __init__(self, scan: Suspect, dry: Array) -> None:
        self._scan = scan
        self._brain = brain = _brain(scan.dictionary, len(dry))
        time, data = brain.time, dry[: len(brain.time)]
        self._shape, self._creatine, _ = _placed(data, brain)
        self._shape_mean, self._amounts = self._shape.copy(), self._creatine * brain.mean
        self._strengths = _STRENGTHS[0]
        left = (data - self._amounts @ brain.signals * self._decay()) / _wave(_METHYLENE_PPM, time)
        narrow = brain.spread[: len(_OFFSETS_PPM), : len(time)]
        self._centre_ppm = _METHYLENE_PPM + _OFFSETS_PPM[np.abs(narrow.conj() @ left).argmax()]
        self._spread = brain.spread[:, : len(time)] * _wave(self._centre_ppm, time)
        self._patches = np.zeros(len(self._spread), complex)
        shares = np.append(np.exp(-np.abs(_OFFSETS_PPM) / 0.06), np.full(len(_DECAYS), 0.05)) / 3
        self._variances = shares * np.abs(left[time < 1]).mean() ** 2

    def improve(self, dry: Array) -> None:
        """Take a few steps towards a FID without water."""
        for _ in range(_STEPS):
            self._step(dry[: len(self._brain.time)])

    def fat(self) -> Array:
        """Its whole FID."""
        brain, time = self._brain, self._scan.time[: self._brain.spread.shape[1]]
        envelope = self._patches @ brain.spread * _wave(self._centre_ppm, time)
        fat = (1 + self._strengths @ brain.pattern) * envelope
        return np.append(fat, np.zeros(len(self._scan.time) - len(fat)))

    def is_brain(self) -> bool:
        """Whether the metabolites are clearly normal: a tumour would lose its own lipid too."""
        dictionary = self._scan.dictionary
        creatine, choline, naa = dictionary.singlet_areas @ self._amounts
        lactate = self._amounts @ dictionary.among("lactate") / self._creatine
        singlets = 0.2 * creatine < choline < 0.88 * creatine and naa > max(
            1.15 * creatine, 1.65 * choline
        )
        return bool(singlets and abs(lactate) < _MOST_LACTATE)

    def error(self, fat: Array, rest: Array) -> float:
        """By how much the unit vector of `rest`, the FID without `fat`, is expected to be wrong."""
        fat, rest = fat[: len(self._brain.time)], rest[: len(self._brain.time)]
        misfit = rest - self._amounts @ self._brain.signals * self._decay()
        rows = np.vstack([self._rows, _OF_FAT * fat, _OF_MISFIT * misfit, rest])
        vectors = vector(rows * self._upright(), self._scan.step_time)
        unsure, added, length = vectors[:-3], vectors[-3:-1], np.linalg.norm(vectors[-1])
        variance = np.vdot(unsure, self._covariance @ unsure) + np.vdot(added, added)
        return float(variance**0.5 / length)

    def could_be_own(self) -> bool:
        """Whether any of the fat that matters could be the lipid of a lesion."""
        time, decay = self._brain.time, self._decay()
        envelope = self._patches @ self._spread * self._upright() / _wave(_OWN_PPM, time)
        tallest = np.abs(fft(self._amounts @ self._brain.signals * decay, 4 * len(time))).max()
        return could_be_own(envelope, np.abs(decay) * tallest / np.abs(decay).sum(), time)

    def lasts_as_fat_does(self) -> bool:
        """Whether the methylene line outlasts a baseline, and fades well before the singlets."""
        power = power_of(np.array([self._patches @ self._spread, self._decay()]))
        of_fat, of_singlets = power @ self._brain.time / (power.sum(axis=1) + 1e-300)
        return bool(_SHORTEST < of_fat < _OF_SINGLETS * of_singlets)

    def _decay(self) -> Array:
        return np.exp(self._shape @ self._brain.courses)

    def _upright(self) -> Array:
        return np.exp(-self._shape[:2] @ self._brain.courses[:2])

    def _step(self, data: Array) -> None:
        brain, decay, patches = self._brain, self._decay(), len(self._spread)
        signals, pattern = brain.signals * decay, brain.pattern[:, : len(data)]
        shapes = brain.courses * (self._amounts @ signals)
        lines = pattern * (self._patches @ self._spread)
        fats = self._spread * (1 + self._strengths @ pattern)
        target = data + self._shape @ shapes + self._strengths @ lines
        rows = np.vstack([signals, shapes, lines, fats, 1j * fats, target], dtype=np.complex64)
        doubt = _MISFIT * np.abs(decay) + _HUMPS * np.exp(-brain.time / _HUMP_TIME)
        weights = (1 / np.hypot(self._scan.point_sd, self._creatine * doubt)).astype(np.complex64)
        spectra = fft(rows * weights, brain.length, norm="ortho")
        flat = spectra.take(brain.bins, axis=1).astype(complex).view(float)

        size, nothing = self._creatine, np.zeros(2 * patches)
        mean = np.concatenate([size * brain.mean, self._shape_mean, _STRENGTHS[0], nothing])
        sd = np.concatenate(
            [size * brain.sd, _SHAPE_SD, _STRENGTHS[1], *[self._variances**0.5] * 2]
        )
        design, wanted = flat[:-1] * sd[:, None], flat[-1] - mean @ flat[:-1]
        covariance = inverse(design @ design.T + np.eye(len(design)))
        found = covariance @ (design @ wanted)

        ends = np.cumsum([len(brain.mean), len(shapes), len(lines), patches])
        self._amounts, self._shape, self._strengths, real, imaginary = np.split(
            mean + sd * found, ends
        )
        self._shape[2:], self._patches = self._shape[2:].clip(0), real + 1j * imaginary
        on_creatine = self._scan.dictionary.singlet_areas[0]
        self._creatine = max(on_creatine @ self._amounts / (on_creatine @ brain.mean), size / 2)
        fat = slice(ends[1], None)
        self._rows, self._covariance = rows[:-1][fat], (covariance * sd * sd[:, None])[fat, fat]
        unsure = np.diag(covariance)[ends[2] :].reshape(2, -1).sum(axis=0)
        self._variances = power_of(self._patches) / (2 - unsure).clip(1e-6)  # MacKay 1992
        narrow = self._variances[: len(_OFFSETS_PPM)]
        narrow[:] = np.convolve(narrow, [0.05, 0.9, 0.05], "same")


def _wave(ppm: Array | float, time: Array) -> Array:
    return phasor(2 * np.pi * np.multiply.outer(ppm_to_hz(np.asarray(ppm), 1.0), time))


def _pattern(time: Array) -> Array:
    """The lesser lines against the methylene line, and the ways in which they vary."""
    waves = _wave(_LINE_PPM, time) / _wave(_METHYLENE_PPM, time)
    return np.vstack([waves, 1j * waves, time * waves, 1j * time * waves])


def _spread(time: Array) -> Array:
    narrow = np.exp(
        -2j * np.pi * np.outer(_OFFSETS_PPM, time) - _SHARPEST * time - (0.06 * time) ** 2
    )
    return np.vstack([narrow, np.exp(-np.outer(_DECAYS, time))])


class _Brain(NamedTuple):
    """The signals at the fitted times, and the prior of their amounts over creatine's.

    `courses` are those of the phase, the shift and two widths; `bins` of an FFT of `length` count.
    `pattern` and `spread` last as long as fat does, and `waves` undo each of `_SHIFTS_PPM`.
    """

    time: Array
    signals: Array
    mean: Array
    sd: Array
    courses: Array
    pattern: Array
    spread: Array
    waves: Array
    length: int
    bins: Array


@lru_cache(maxsize=16)
def _brain(dictionary: Dictionary, points: int) -> _Brain:
    time = np.arange(min(points, round(_LAST_TIME / dictionary.step_time))) * dictionary.step_time
    fading = macromolecules_left(dictionary.acquisition.te_ms)
    priors = []
    for name in dictionary.names:
        kind, _, form = name.partition(": ")
        mean, sd = _BRAIN.get(kind, _OTHER)
        if kind == "macromolecules":
            priors.append(fading * np.array(_BROADEST if form else (mean, sd)))
        else:
            priors.append(np.array([0 if form else mean, sd]))
    length = fast_length(len(time))
    ppm = hz_to_ppm(fftfreq(length, dictionary.step_time), 1.0)
    courses = np.array([1j + 0 * time, 2j * np.pi * time, -time, -(time**2)])
    mean, sd = np.transpose(priors)
    bins = np.flatnonzero(within(ppm, _FITTED_PPM))
    whole = np.arange(min(points, round(_FAT_TIME / dictionary.step_time))) * dictionary.step_time
    tables = _pattern(whole), _spread(whole), phasor(-2 * np.pi * np.outer(_SHIFTS_PPM, time))
    return _Brain(time, dictionary.fids(len(time)), mean, sd, courses, *tables, length, bins)


def _placed(data: Array, brain: _Brain) -> tuple[Array, float, float]:
    """The line shape, size and correlation at which normal brain best matches a FID's late part."""
    shape, time = np.array([0, 0, 0.08, 0.004]), brain.time
    late, ppm = ramp(time, 2, 7) * np.exp(-0.08 * time), hz_to_ppm(fftfreq(len(time), time[1]), 1.0)
    usual = brain.mean @ brain.signals * np.exp(shape @ brain.courses)
    usual, data = ifft(fft([usual * late, data * late]) * ramp(ppm, 1.7, 1.9) * ramp(ppm, 3.7, 3.4))
    overlaps = brain.waves @ (usual.conj() * data)
    best = np.abs(overlaps).argmax()
    shape[:2] = np.angle(overlaps[best]), _SHIFTS_PPM[best]
    of_usual, of_data = np.linalg.norm([usual, data], axis=1) + 1e-30
    overlap = abs(overlaps[best]) / of_usual
    return shape, float(overlap / of_usual) + 1e-30, float(overlap / of_data)
