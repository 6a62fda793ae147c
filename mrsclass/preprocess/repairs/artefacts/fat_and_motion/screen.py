"""Which scans of a stack are worth a verdict, by the fit that phased them."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft

from mrsclass.basis.water import macromolecules_left
from mrsclass.core import Array
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.band import Band
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT
from mrsclass.preprocess.phasing.match import Matched
from mrsclass.preprocess.phasing.tissue import WIDTHS
from mrsclass.preprocess.regions import within
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.tissue import like_brain
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.signal_model.line_shapes import voigt_width

# The size at which each of `signs` is enough alone. Together they pass one sound tumour in twelve.
_ENOUGH = np.array([9, 36, 0.0085, 0.009, 0.1, 320, 0.03])
_APART_PPM, _LEAST_COPY = np.outer([-1, 1], [0.1, 0.135, 0.17, 0.2, 0.24]).reshape(-1, 1), 0.2
_LIPID_PPM, _SINGLETS_PPM, _USUAL_WIDTHS_PPM = (0.95, 1.75), (2.7, 3.7), (0.06, 0.08)
# The precision of the lipids' phase and shift, and NAA's energy over the other singlets' in brain.
_OF_TURNS, _OF_SINGLETS = 4 * np.eye(2), 0.7


def screen(matched: Matched) -> Array:
    """Which scans show a sign of outside fat or of movement, or several faint ones."""
    return np.hypot.reduce(signs(matched).clip(0) / _ENOUGH[:, None]) > 1


def signs(matched: Matched) -> Array:
    """The size of each in each scan, (signs, scans)."""
    fit, noise, dictionary = matched.fit, matched.noise, matched.dictionary
    copies, turns, regions, bins = _tables(dictionary.band)
    lipids = fit.parts[:, dictionary.among("lipid")].sum(axis=1, keepdims=True)
    slope, curvature = fit.probed(np.hstack([lipids * turns, fit.whole[:, None] * copies]))
    step = np.linalg.solve(curvature[:, :2, :2] + _OF_TURNS, slope[:, :2, None])[:, :, 0]
    pulls, curvature = slope[:, 2:], np.einsum("sii->si", curvature)[:, 2:] + 1
    sizes = np.maximum(pulls / curvature, _LEAST_COPY)
    # Phasing counts all misfit as noise, even that which the fault itself leaves.
    of_variance = 0.15 + 0.85 * noise / matched.variance

    spectra = fft(np.array([fit.residual, fit.whole]) * fit.weights, norm="ortho")
    (*left, _), (_, singlets, whole) = (power_of(spectra) @ regions + 1e-20).mT
    chance = bins * noise * (power_of(fit.weights) @ dictionary.band.gain**2)
    of_lipid, of_singlets = left - chance
    shares = [(m.naa, m.low_ppm, m.lipid, m.creatine + m.choline) for m in matched.matches]
    naa, low, lipid, beside_naa = np.transpose(shares)
    lorentzian, gaussian_squared = fit.values[:, WIDTHS].reshape(-1, 3, 2)[:, :2].T
    widths = voigt_width(lorentzian, gaussian_squared**0.5).T - _USUAL_WIDTHS_PPM
    brain = like_brain(dictionary, dictionary.singlet_areas @ fit.amplitudes.T)
    usual = 0.05 + 0.1 * macromolecules_left(dictionary.acquisition.te_ms)
    found = {
        "a copy of every line": (sizes * (2 * pulls - sizes * curvature)).max(axis=1) / of_variance,
        "lipid out of phase or place": np.vecdot(step, slope[:, :2]) / of_variance,
        # Brain has more macromolecules than any dictionary.
        "misfit among the lipids": of_lipid / whole / (1 + 10 * naa),
        "misfit beside lipid": low * of_singlets / (singlets + 0.003 * whole + 2 * chance[1]),
        "broad lines": np.maximum(widths[:, 0], widths[:, 1] * (lipid > 0.1)),
        "towering lipid": (low - 0.3) / 0.7 / np.sqrt(noise + 1e-30),
        "lipid in brain": (low - usual) * np.maximum(brain, naa > _OF_SINGLETS * beside_naa + 0.01),
    }
    return np.array([*found.values()])


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(band: Band) -> tuple[Array, ...]:
    """Each copy, a phase and a shift, the regions, and 1.5 times the noise in the first two."""
    regions = np.array([within(band.ppm, (ppm,)) for ppm in (_LIPID_PPM, _SINGLETS_PPM, (0, 5))])
    copies = phasor(2 * np.pi * _APART_PPM * band.time).astype(np.complex64)
    turns = (1j * (band.time / 3) ** [[0], [1]]).astype(np.complex64)
    return copies, turns, regions.T.astype(np.float32), 3 * regions[:2].mean(axis=1, keepdims=True)
