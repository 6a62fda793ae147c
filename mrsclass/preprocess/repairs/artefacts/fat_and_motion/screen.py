"""Quick signs, from the fit that phased a stack, that a scan is worth a verdict."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mrsclass.core import Array, Fid
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT
from mrsclass.preprocess.phasing.match import Matched
from mrsclass.preprocess.phasing.tissue import WIDTHS
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.water import Water, decay_per_width
from mrsclass.signal_model.line_shapes import voigt

# About one sound scan in a hundred exceeds each.
LIMITS = {
    "lipid out of place": 7.5,
    "stray singlet": 2.8,
    "broader than water": 0.03,
    "large beside water": 0.011,
    "towering lipid": 1e5,
    "lipid beside normal singlets": 0.15,
}


def screen(matched: Matched, fids: Sequence[Fid]) -> Array:
    """Which scans show a sign of outside fat or of movement."""
    return np.any([sign > LIMITS[name] for name, sign in signs(matched, fids).items()], axis=0)


def signs(matched: Matched, fids: Sequence[Fid]) -> dict[str, Array]:
    """The size of each sign in each scan."""
    fit, dictionary, noise_sd = matched.fit, matched.dictionary, np.sqrt(matched.noise) + 1e-30
    by_place, sharp_lines = _tables(dictionary.band)
    lipid = fit.parts[:, dictionary.among("lipid")].sum(axis=1)
    slope, curvature = fit.probed(lipid[:, None] * by_place)
    moves = np.linalg.solve(curvature + np.eye(len(by_place)), slope[:, :, None])[:, :, 0]
    left, fitted = np.abs(np.array([fit.residual, fit.parts.sum(axis=1)]) @ sharp_lines).max(-1)

    amplitude, lifetime = np.transpose([Water.of(fid) for fid in fids])
    decay = decay_per_width(lifetime)
    creatine, choline, naa = dictionary.singlet_areas @ fit.amplitudes.T
    low_ppm = np.array([one.low_ppm for one in matched.matches])
    normal = (naa > np.maximum(0.6 * creatine, choline)) | (low_ppm > 0.95)
    normal &= (choline < 1.5 * creatine) & (fitted > 4 * noise_sd)
    return {
        "lipid out of place": np.vecdot(moves, slope),
        "stray singlet": left / np.hypot(1.4 * noise_sd, 0.07 * fitted),
        "broader than water": (np.vecdot(decay, fit.values[:, WIDTHS][:, :2]) - 1) / decay[:, 0],
        "large beside water": np.abs(matched.data[:, 1:4]).mean(axis=1) / amplitude,
        "towering lipid": (low_ppm > 0.88) / noise_sd**2,
        "lipid beside normal singlets": normal * low_ppm,
    }


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(band: Band) -> tuple[Array, Array]:
    """The derivatives by phase and shift, and filters of unit noise for singlets near 3 ppm."""
    time = band.time
    late = ramp(time, 1.5, 5) * voigt(time, lorentzian=0.05)
    waves = np.exp(2j * np.pi * np.outer(time, np.arange(2.7, 3.7, 0.025) - band.ppm[0]))
    filters = waves * late[:, None] / (np.linalg.norm(late * band.gain) + 1e-30)
    return np.array([1j * time**0, 0.5j * time], np.complex64), filters.astype(np.complex64)
