"""The Gaussian of all in a scan but lipid: metabolites, macromolecules, line shape and misfit."""

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import Dictionary
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, WIDTHS
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.lipids import lipids_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import Scan
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import COPIES, SplitModel
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.rivals import SINGLE, Rivals

# The SD of a metabolite has these shares of the tallest one, and of its own fitted height.
_OF_TALLEST, _OF_FITTED = 0.065, 0.35
_SHAPE, _SHAPE_SDS = np.r_[PHASE, SHIFT, SKEW, COPIES], [1.0, 0.05, 0.25, 0.2, 0.05, 0.1, 0.5]
# Over noise and misfit, singlets come into view between these, and their ratios between those.
# Over the noise alone, they need this height.
_VISIBLE, _MEASURABLE, _OVER_NOISE = (1.8, 3.0), (3.5, 8.0), 9.0
# Over the water, brain has twice this much creatine.
_LEAST_CREATINE = 1.7e-4
# This share of the tallest peak may be NAA that was taken for the line of lipid on top of it.
_ON_NAA = 0.05
# Creatine over choline, NAA over creatine and NAA over choline, in area, between the two tissues.
_TUMOUR, _BRAIN = np.array([[0.72, 0.45, 1.0], [1.15, 1.0, 1.6]])[:, :, None]
# Creatine fades against choline with this T2. An unknown echo time counts as a middling one.
_RELATIVE_T2_MS, _MIDDLE_TE_MS = 430.0, 80.0
# A lesion whose singlets can be seen has less lipid than this, over its tallest metabolite.
_MOST_LIPID = 35.0, 75.0


def like_brain(dictionary: Dictionary, areas: Array) -> Array:
    """From 0 to 1, how normal these areas of creatine, choline and NAA are, (3, fits)."""
    ratios = areas[[0, 2, 2]] / areas[[1, 0, 1]].clip(1e-30)
    ratios[0] *= np.exp(((dictionary.acquisition.te_ms or _MIDDLE_TE_MS) - 30) / _RELATIVE_T2_MS)
    return ((ratios - _TUMOUR) / (_BRAIN - _TUMOUR)).min(axis=0).clip(0, 1)


class TissueGaussian:
    """Linearised at each of the rival fits.

    Attributes
    ----------
    turn, shape : (fits, points)
        The phase and shift alone, and the singlets' whole line shape.
    tallest : (fits, 1)
        The height of the metabolites, or of the noise.
    left : (fits, 1, points)
        The data less the mean.
    log_scale : (fits,)
        The logarithm of the density at the mean.
    brain
        From 0 to 1, how clearly any unsplit fit finds the singlets of normal brain.
    """

    def __init__(self, model: SplitModel, scan: Scan, rivals: Rivals) -> None:
        time, count, lipids = model.time, len(model.signals), lipids_of(model)
        amplitudes, values, rows = rivals.amplitudes, rivals.values, rivals.jacobian
        height, noise, seen = model.height, scan.noise_height, rivals.singlets
        singlet = rows[:, model.singlet]
        sharpness = (height(singlet)[:, None] + 1e-30) / model.sizes[model.singlet]
        shim = values * (np.arange(values.shape[1]) < WIDTHS.stop)
        shape = model.line_shapes(shim)[:, model.singlet] * model.beat(values) / sharpness
        turn = model.waves(values[:, SHIFT]) * np.exp(1j * values[:, PHASE, None])
        self.shape, self.turn = shape.astype(np.complex64), turn.astype(np.complex64)
        groups = amplitudes[:, None] * [model.sharp & ~model.doublets, model.doublets]
        others, doublets = (groups.astype(np.complex64) @ rows[:, :count]).swapaxes(0, 1)
        self.tallest = np.hypot(height(others), 2 * noise + 1e-6).astype(np.float32)[:, None]

        # Lactate can hide under any peak at 1.3 ppm.
        beside = scan.height / 2 * model.dictionary.among("lactate")
        sds = _OF_TALLEST * np.hypot(self.tallest, beside) / sharpness / model.sizes
        sds = np.hypot(sds, _OF_FITTED * amplitudes)[:, model.sharp]
        sds = np.hstack([sds, np.tile(_SHAPE_SDS, (len(sds), 1))]).astype(np.float32)
        varied = np.append(np.flatnonzero(model.sharp), count + _SHAPE)
        broad = lipids.macromolecules * (self.shape * self.tallest)[:, None]
        antiphase = lipids.antiphase * self.shape * height(doublets)[:, None]
        # The last three are the widths of metabolites, and the place and phase of the doublets.
        ways = (
            rows[:, varied] * sds[:, :, None],
            broad[:, 1:],
            others[:, None] * [0.1 * time, 0.01 * time**2],
            doublets[:, None] * [0.05 * time, 0.07j * time, 0.1j * time**0],
            antiphase[:, None] * [[0.16], [0.16j]],
        )
        self._whitener = scan.whiteners(np.concatenate(ways, axis=1, dtype=np.complex64))
        self.log_scale = np.log(np.einsum("sii->si", self._whitener)).sum(axis=1)
        unskewed = others - values[:, SKEW, None] * rows[:, count + SKEW]
        self.left = (scan.data - unskewed - broad[:, 0]).astype(np.complex64)[:, None]

        areas = model.dictionary.singlet_areas @ amplitudes.T
        areas[2] += _ON_NAA * scan.height / sharpness[:, 0] / model.sizes[model.singlet]
        faint = areas[0] < _LEAST_CREATINE * scan.water * len(model.dictionary.band.time) ** 0.5
        dwarfed = ramp(scan.height / self.tallest[:, 0], *_MOST_LIPID) * ramp(seen, *_VISIBLE)
        dwarfed *= self.tallest[:, 0] > _OVER_NOISE * noise
        normal = like_brain(model.dictionary, areas) * ramp(seen, *_MEASURABLE) * ~faint
        self.brain = float(np.maximum(normal, dwarfed)[SINGLE].max())

    def whitened(self, fids: Array) -> Array:
        """FIDs, (fits, ..., points), as pairs of reals in which the Gaussian has unit variance."""
        flat = fids.view(np.float32)
        return (flat.reshape(len(flat), -1, flat.shape[-1]) @ self._whitener).reshape(flat.shape)
