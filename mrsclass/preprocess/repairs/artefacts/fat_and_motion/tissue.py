"""The Gaussian of all in a scan but lipid: metabolites, macromolecules, line shape and misfit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.fft import ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.phasing.dictionary import fade
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, WIDTHS
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.lipids import lipids_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import misfit_covariance
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    SHARE,
    TURN,
    SplitModel,
    height,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.water import Water
from mrsclass.signal_model import inverse_root

# The SD of a metabolite has these shares of the tallest one, and of its own fitted height.
_OF_TALLEST, _OF_FITTED = 0.065, 0.35
_SHAPE_SDS = {PHASE: 1.0, SHIFT: 0.05, SKEW: 0.25, SHARE: 0.2, APART: 0.05, TURN: 0.5}
# Singlets are visible from this SNR. Over the water, brain has twice this much creatine.
_VISIBLE, _LEAST_CREATINE = 8.0, 1.7e-4
# This share of the tallest peak may be NAA that was taken for the line of lipid on top of it.
_ON_NAA = 0.05
# Creatine over choline, NAA over creatine and NAA over choline, in area, between the two tissues.
_TUMOUR, _BRAIN = np.array([[0.72, 0.45, 1.0], [1.15, 1.0, 1.6]])[:, :, None]


class Scans(NamedTuple):
    """Upright FIDs as the model's band passes them, of about unit energy.

    Attributes
    ----------
    data : (scans, points)
    covariance : (scans, points, points)
        That of `misfit_covariance`.
    noise, water : (scans,)
        The variance of one real value, and the water scan's amplitude; NaN if that is unknown.
    """

    data: Array
    covariance: Array
    noise: Array
    water: Array

    @classmethod
    def of(cls, model: SplitModel, fids: Sequence[Fid], upright: Array, sds: Array) -> "Scans":
        """From their `upright` data without water, and the noise of their FFTs."""
        band = model.dictionary.band
        spectra = band.spectrum(upright) * fade(band.ppm)
        scales = np.linalg.norm(spectra, axis=1) + 1e-100
        data = ifft(spectra / scales[:, None], norm="ortho")[:, : len(model.time)]
        data, noise = data.astype(np.complex64), band.noise_variance(sds / scales, fids[0].points)
        water = [Water.of(fid).amplitude for fid in fids] / scales
        return cls(data, misfit_covariance(model, data, noise), noise, water)


class TissueGaussian:
    """Linearised at some fits, which are of one scan or each of its own.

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
    brain : (scans,)
        From 0 to 1, how clearly any unsplit fit finds the singlets of normal brain.
    """

    def __init__(self, model: SplitModel, scans: Scans, amplitudes: Array, values: Array) -> None:
        time, count, lipids = model.time, len(model.signals), lipids_of(model)
        rows, noise = model.jacobian(values, amplitudes), np.sqrt(scans.noise * len(time))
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
        beside = np.outer(height(scans.data) / 2, model.dictionary.among("lactate"))
        sds = _OF_TALLEST * np.hypot(self.tallest, beside) / sharpness / model.sizes
        sds = np.hypot(sds, _OF_FITTED * amplitudes)[:, model.sharp]
        sds = np.hstack([sds, np.tile([*_SHAPE_SDS.values()], (len(sds), 1))]).astype(np.float32)
        varied = np.append(np.flatnonzero(model.sharp), count + np.array([*_SHAPE_SDS]))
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
        root = _inverse_root(np.concatenate(ways, axis=1, dtype=np.complex64), scans.covariance)
        self.log_scale = np.log(np.einsum("sii->si", root)).sum(axis=1).astype(np.float32)
        self._whitener = root.astype(np.float32).mT
        unskewed = others - values[:, SKEW, None] * rows[:, count + SKEW]
        self.left = (scans.data - unskewed - broad[:, 0]).astype(np.complex64)[:, None]

        creatine, choline, naa = model.dictionary.singlet_areas @ amplitudes.T
        naa += _ON_NAA * height(scans.data) / sharpness[:, 0] / model.sizes[model.singlet]
        visible = (creatine + choline) * height(singlet * ramp(time, 1.5, 5)) > _VISIBLE * noise
        faint = creatine < _LEAST_CREATINE * scans.water * len(model.dictionary.band.time) ** 0.5
        ratios = np.array([creatine, naa, naa]) / np.array([choline, creatine, choline]).clip(1e-30)
        normal = ((ratios - _TUMOUR) / (_BRAIN - _TUMOUR)).min(axis=0).clip(0, 1)
        normal *= visible & ~faint & (values[:, APART] == 0)
        self.brain = normal.reshape(len(noise), -1).max(axis=1).astype(np.float32)

    def whitened(self, fids: Array) -> Array:
        """FIDs, (fits, ..., points), as pairs of reals in which the Gaussian has unit variance."""
        flat = fids.view(np.float32)
        return (flat.reshape(len(flat), -1, flat.shape[-1]) @ self._whitener).reshape(flat.shape)


def _inverse_root(ways: Array, misfit: Array) -> Array:
    """Of the covariance, in pairs of reals, of real multiples of `ways` and of complex misfit."""
    flat = ways.view(np.float32).astype(float)
    covariance = flat.mT @ flat
    pairs, half = covariance.view(complex), misfit.conj() / 2
    pairs[:, ::2] += half
    pairs[:, 1::2] += half * 1j
    return inverse_root(covariance)
