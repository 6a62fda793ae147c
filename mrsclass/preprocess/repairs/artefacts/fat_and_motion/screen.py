"""Which scans of a stack are worth a verdict, by the fit that phased them."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft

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

# The size at which each of `signs` is enough alone. Together they pass one sound tumour in twenty.
_ENOUGH = np.array([9, 0.0077, 0.0085, 0.094, 0.03])
_APART_PPM, _LEAST_COPY = np.outer([-1, 1], [0.1, 0.135, 0.17, 0.2, 0.24]).reshape(-1, 1), 0.2
_LIPID_PPM, _SINGLETS_PPM, _USUAL_WIDTHS_PPM = (0.95, 1.75), (2.7, 3.7), (0.06, 0.08)
# Phasing follows lipid of this share and SNR, and can overlook a whole brain beside it.
_MOSTLY_LIPID, _TOWERING = 0.8, 500.0


def screen(matched: Matched) -> Array:
    """Which scans show a sign of outside fat or of movement, or several faint ones."""
    return np.hypot.reduce(signs(matched).clip(0) / _ENOUGH[:, None]) > 1


def signs(matched: Matched) -> Array:
    """The size of each in each scan, (signs, scans).

    They are the gain by an upright copy of every line, the misfit among the lipids, that of the
    singlets beside lipid, broad lines, and lipid that brain lies or could lie beside.
    """
    fit, noise, band = matched.fit, matched.noise, matched.dictionary.band
    copies, regions, bins = _tables(band)
    slope, curvature = fit.probed(fit.whole[:, None] * copies)
    curvature = np.einsum("sii->si", curvature) + 1
    sizes = np.maximum(slope / curvature, _LEAST_COPY)
    gains = sizes * (2 * slope - sizes * curvature)
    # Phasing counts all misfit as noise, even that which the copy itself leaves.
    copied = gains.max(axis=1) / (0.15 + 0.85 * noise / matched.variance)

    spectra = fft(np.array([fit.residual, fit.whole]) * fit.weights, norm="ortho")
    (*left, _), (_, singlets, whole) = (power_of(spectra) @ regions + 1e-20).mT
    chance = bins * noise * (power_of(fit.weights) @ band.gain**2)
    of_lipid, of_singlets = left - chance
    naa, low, lipid = np.transpose([(one.naa, one.low_ppm, one.lipid) for one in matched.matches])
    lorentzian, gaussian_squared = fit.values[:, WIDTHS].reshape(-1, 3, 2)[:, :2].T
    widths = voigt_width(lorentzian, gaussian_squared**0.5).T - _USUAL_WIDTHS_PPM
    areas = matched.dictionary.singlet_areas @ fit.amplitudes.T
    hiding = (low > _MOSTLY_LIPID) & (noise < _TOWERING**-2)
    return np.array(
        [
            copied,
            # Brain has more macromolecules than any dictionary.
            of_lipid / whole / (1 + 10 * naa),
            low * of_singlets / (singlets + 0.003 * whole + 2 * chance[1]),
            np.maximum(widths[:, 0], widths[:, 1] * (lipid > 0.1)),
            (low - 0.15) * np.maximum(like_brain(matched.dictionary, areas), hiding),
        ]
    )


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(band: Band) -> tuple[Array, Array, Array]:
    """The factor of each copy, the regions, and what 1.5 times the noise has in the first two."""
    regions = np.array([within(band.ppm, (ppm,)) for ppm in (_LIPID_PPM, _SINGLETS_PPM, (0, 5))])
    copies = phasor(2 * np.pi * _APART_PPM * band.time).astype(np.complex64)
    return copies, regions.T.astype(np.float32), 3 * regions[:2].mean(axis=1, keepdims=True)
