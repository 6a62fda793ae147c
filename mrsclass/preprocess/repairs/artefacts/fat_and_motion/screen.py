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
    "lipid out of place": 30.0,
    "copy of every line": 14.0,
    "stray singlet": 3.9,
    "stray line among lipids": 4.5,
    "broader than water": 0.038,
    "large beside water": 0.016,
    "towering lipid": 3e5,
    "lipid beside normal singlets": 0.2,
}
# Where sharp lines are looked for, from which times on, and how wide they are.
_SINGLETS_PPM, _LIPIDS_PPM = np.linspace(2.7, 3.7, 40), np.linspace(0.7, 1.8, 40)
_LOOKS = (
    (_SINGLETS_PPM, (1.5, 5), 0.05),
    (_SINGLETS_PPM, (4, 8), 0.03),
    (_LIPIDS_PPM, (0.5, 2), 0.1),
    (_LIPIDS_PPM, (4, 8), 0.03),
)
# The share of the tallest line there that a sound scan leaves, in each look.
_MISFITS = np.array([0.04, 0.04, 0.07, 0.07])


def screen(matched: Matched, fids: Sequence[Fid]) -> Array:
    """Which scans show a sign of outside fat or of movement."""
    return np.any([sign > LIMITS[name] for name, sign in signs(matched, fids).items()], axis=0)


def signs(matched: Matched, fids: Sequence[Fid]) -> dict[str, Array]:
    """The size of each sign in each scan."""
    fit, dictionary, noise = matched.fit, matched.dictionary, matched.noise + 1e-30
    by_place, filters = _tables(dictionary.band)
    lipid = fit.parts[:, dictionary.among("lipid")].sum(axis=1)
    slope, curvature = fit.probed(lipid[:, None] * by_place)
    moves = np.linalg.solve(curvature + np.eye(len(by_place)), slope[:, :, None])[:, :, 0]
    # Phasing counts all misfit as noise, even that which the fat itself leaves.
    misfit = 0.15 + 0.85 * noise / matched.variance
    misplaced = np.vecdot(moves, slope) / misfit

    whole = fit.parts.sum(axis=1)
    slope, curvature = fit.probed(whole[:, None] * _copies(dictionary.band))
    copied = (slope.clip(0) ** 2 / (np.einsum("sii->si", curvature) + 1)).max(axis=1) / misfit

    lines = np.abs(np.array([fit.residual, whole]) @ filters)
    left, fitted = lines.reshape(2, len(fids), len(_LOOKS), -1).max(-1) / noise[:, None] ** 0.5
    stray = left / np.hypot(1.4, _MISFITS * fitted)
    creatine, choline, naa = dictionary.singlet_areas @ fit.amplitudes.T
    low_ppm, singlets = np.array([one.low_ppm for one in matched.matches]), fitted[:, 0] > 4
    normal = (naa > np.maximum(0.4 * creatine, choline)) | (low_ppm > 0.95)
    amplitude, lifetime = np.transpose([Water.of(fid) for fid in fids])
    decay = decay_per_width(lifetime)
    return {
        "lipid out of place": misplaced,
        "copy of every line": copied,
        "stray singlet": stray[:, :2].max(axis=1),
        "stray line among lipids": stray[:, 2:].max(axis=1),
        "broader than water": (np.vecdot(decay, fit.values[:, WIDTHS][:, :2]) - 1) / decay[:, 0],
        "large beside water": np.abs(matched.data[:, 1:4]).mean(axis=1) / amplitude,
        "towering lipid": (low_ppm > 0.8) * np.where(singlets, 1, 0.1) / noise,
        "lipid beside normal singlets": low_ppm * (singlets & normal & (choline < 1.5 * creatine)),
    }


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(band: Band) -> tuple[Array, Array]:
    """The derivatives by phase and shift, and the filters of `_LOOKS`, each of unit noise."""
    time, filters = band.time[:, None], []
    for ppm, onset, width_ppm in _LOOKS:
        late = ramp(time, *onset) * voigt(time, lorentzian=width_ppm)
        late /= np.linalg.norm(late[:, 0] * band.gain) + 1e-30
        filters.append(late * np.exp(2j * np.pi * time * (ppm - band.ppm[0])))
    by_place = np.array([1j * band.time**0, 0.5j * band.time])
    return by_place.astype(np.complex64), np.hstack(filters).astype(np.complex64)


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _copies(band: Band) -> Array:
    """The factors that move a signal to where a copy of it could lie."""
    apart_ppm = np.outer([-1, 1], [0.1, 0.135, 0.17, 0.2]).reshape(-1, 1)
    return np.exp(2j * np.pi * apart_ppm * band.time).astype(np.complex64)
