"""The phase, shift and line width at which brain and tumour signals best explain a scan."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import fft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.dictionary import (
    WIDTHS_PPM,
    Dictionary,
    dictionary_of,
    voigt_decay,
    voigt_parts,
)
from mrsclass.preprocess.noise import noise_sd
from mrsclass.preprocess.search import Candidates, search

# The reference is the first of these that stands this many noise SDs high as a whole.
_REFERENCES = ("creatine", "choline", "lipid", "NAA", "lactate")
_VISIBLE = 8.0

# Peaks are not all exactly where the dictionary has them.
_OFFSET_SD_PPM = 0.01
# What the dictionary misses acts like noise that sits in this few directions.
_MISFIT_DIRECTIONS = 60.0
_SHIFT_SD_PPM = 0.15

# A fit this far from the best is another answer, not the same one blurred.
_RIVAL_SHIFT_PPM = 0.04
_RIVAL_PHASE = np.deg2rad(35)


@dataclass(frozen=True)
class Match:
    """What the dictionary finds in one scan.

    Attributes
    ----------
    phase_deg, shift_ppm
        The corrections that put the scan upright and `peak` in its place.
    phase_sd_deg, shift_sd_ppm
        Their uncertainty.
    rival
        The probability that a quite different phase or shift is the right one.
    linewidth_ppm
        Of metabolites, at half height; NaN if there are only lipids.
    unexplained
        The share of the signal's energy in 0.5–4.1 ppm, noise aside, that is left over.
    macromolecules
        Their share of the fitted energy.
    """

    phase_deg: float
    shift_ppm: float
    peak: str
    phase_sd_deg: float
    shift_sd_ppm: float
    rival: float
    linewidth_ppm: float
    unexplained: float
    macromolecules: float


def match(fids: list[Fid]) -> list[Match]:
    """Match scans that share a dictionary."""
    dictionary = dictionary_of(fids[0])
    band = dictionary.band
    signals = band.signal(np.array([fid.data for fid in fids]))
    scale = np.linalg.norm(signals, axis=-1) + np.finfo(float).tiny
    signals /= scale[:, None]
    noise = band.noise_variance(np.array([noise_sd(fid) for fid in fids]) / scale, fids[0].points)

    candidates = search(signals, dictionary)
    misfit = np.maximum(1 - candidates.explained.max(axis=1) - 2 * len(band.time) * noise, 1e-3)
    variance = noise + misfit / _MISFIT_DIRECTIONS
    score = candidates.explained / variance[:, None] - (candidates.shift_ppm / _SHIFT_SD_PPM) ** 2
    fit = _Fit(signals, dictionary, candidates, score.argmax(axis=1), noise)
    for _ in range(3):
        fit.improve(variance)

    columns = (
        -np.angle(np.exp(1j * fit.phase), deg=True),
        -fit.shift_ppm,
        fit.peaks,
        np.rad2deg(fit.phase_sd),
        fit.shift_sd_ppm,
        _rival(candidates, score, fit.phase, fit.shift_ppm),
        fit.linewidth_ppm(),
        fit.unexplained(),
        fit.energy(dictionary.among("macromolecules")) / (fit.energy(True) + 1e-30),
    )
    return [Match(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _rival(candidates: Candidates, score: Array, phase: Array, shift_ppm: Array) -> Array:
    odds = np.exp((score - score.max(axis=1, keepdims=True)) / 2)
    other = np.abs(candidates.shift_ppm - shift_ppm[:, None]) > _RIVAL_SHIFT_PPM
    other |= np.cos(candidates.phase - phase[:, None]) < np.cos(_RIVAL_PHASE)
    return (odds * other).sum(axis=1) / odds.sum(axis=1)


class _Fit:
    """Gauss-Newton refinement of each scan's best candidate.

    The parameters are the phase, the shift, the two widths of a Voigt line, and for lipids an
    offset and two widths of their own. The reference peak has an offset too, so that it is
    this peak, not the tallest, that ends up in its place.
    """

    def __init__(
        self, data: Array, dictionary: Dictionary, candidates: Candidates, best: Array, noise: Array
    ) -> None:
        each = np.arange(len(data))
        self.data, self.dictionary, self.noise = data, dictionary, noise
        self.signals = dictionary.signals[candidates.width]
        self.start_widths = np.stack(voigt_parts(WIDTHS_PPM[candidates.width]), axis=1)
        self.amplitudes = candidates.amplitudes[each, best].astype(float)
        self.lipids = dictionary.among("lipid")

        groups = np.array([dictionary.among(name) for name in _REFERENCES])
        heights = np.sqrt(np.array([self.energy(group) for group in groups]) / (noise + 1e-5))
        visible = heights > _VISIBLE
        choice = np.where(visible.any(axis=0), visible.argmax(axis=0), heights.argmax(axis=0))
        self.peaks = np.array(_REFERENCES)[choice]
        self.reference = groups[choice] & ~self.lipids
        self.on_lipid = self.peaks == "lipid"

        # phase, shift, two widths, reference offset, lipid offset, two lipid widths
        self.values = np.zeros((len(data), 8))
        self.values[:, 0], self.values[:, 1] = (
            candidates.phase[each, best],
            candidates.shift_ppm[best],
        )
        self.start = self.values.copy()

    def energy(self, which: Array | bool) -> Array:
        """The energy of some of the fitted signals, (scans,)."""
        part = ((self.amplitudes * which)[:, None] @ self.signals)[:, 0]
        return np.vecdot(part, part).real

    def improve(self, variance: Array) -> None:
        """Take one step."""
        time = self.dictionary.band.time
        phase, shift, lorentz, gauss, offset, lipid_offset, lipid_lorentz, lipid_gauss = (
            self.values.T[:, :, None]
        )
        ramp = -2j * np.pi * time
        data = self.data * np.exp(-1j * phase - ramp * shift)
        narrow = voigt_decay(time, lorentz, gauss)
        shapes = np.stack(
            [
                narrow + 0j,
                narrow * (1 + ramp * offset + (ramp * offset) ** 2 / 2),
                voigt_decay(time, lipid_lorentz, lipid_gauss) * np.exp(ramp * lipid_offset),
            ],
            axis=1,
        )
        group = self.reference + 2 * self.lipids
        signals = self.signals * np.take_along_axis(shapes, group[:, :, None], axis=1)
        member = group[:, None] == np.arange(3)[:, None]
        others, reference, lipid = ((self.amplitudes[:, None] * member) @ signals).swapaxes(0, 1)
        metabolites = others + reference
        model = metabolites + lipid
        by_lorentz, by_gauss = -np.pi * time, -((np.pi * time) ** 2) / (4 * np.log(2))
        derivatives = [
            *(1j * model, ramp * model, by_lorentz * metabolites, by_gauss * metabolites),
            *(ramp * reference, ramp * lipid, by_lorentz * lipid, by_gauss * lipid),
        ]
        jacobian = np.concatenate([np.stack(derivatives, axis=1), signals], axis=1).view(float)
        self.residual = data - model
        gradient = (jacobian @ self.residual.view(float)[:, :, None])[:, :, 0]

        spread = np.ones_like(self.values) * [1, 0.05, 0, 0, _OFFSET_SD_PPM, _OFFSET_SD_PPM, 0, 0]
        spread[:, 2:4] = self.start_widths * [0.7, 1.5] + [0.005, 1e-4]
        spread[:, 6:] = self.start_widths * [0.7, 1.5] + [0.02, 1e-3]
        prior = variance[:, None] / spread**2
        # An amplitude at zero stays there unless the data pull it up.
        pinned = (self.amplitudes <= 0) & (gradient[:, 8:] <= 0)
        gradient[:, :8] -= prior * (self.values - self.start)
        normal = jacobian @ jacobian.mT
        np.einsum("sii->si", normal)[...] += np.concatenate([prior, 1e-3 + 1e6 * pinned], axis=1)
        inverse = np.linalg.inv(normal)
        step = (inverse @ gradient[:, :, None])[:, :, 0]

        self.residual = self.residual - (step[:, None] @ jacobian).view(complex)[:, 0]
        self.values += np.clip(step[:, :8], -spread, spread)
        for widths in (self.values[:, 2:4], self.values[:, 6:]):
            np.maximum(widths, -self.start_widths, out=widths)
        self.amplitudes = np.maximum(self.amplitudes + step[:, 8:], 0)
        self.phase = self.values[:, 0]
        self.shift_ppm = self.values[:, 1] + np.where(
            self.on_lipid, self.values[:, 5], self.values[:, 4]
        )
        self.phase_sd = np.sqrt(variance * inverse[:, 0, 0])
        self.shift_sd_ppm = np.sqrt(variance * inverse[:, 1, 1])

    def linewidth_ppm(self) -> Array:
        """Olivero and Longbothum's width of the fitted Voigt line."""
        lorentz, gauss = (self.start_widths + self.values[:, 2:4]).T
        width = 0.5346 * lorentz + np.sqrt(0.2166 * lorentz**2 + gauss)
        sharp = self.energy(self.dictionary.among("choline", "creatine", "NAA"))
        return np.where(sharp > _VISIBLE**2 * (self.noise + 1e-4), width, np.nan)

    def unexplained(self) -> Array:
        """The residual's share of the energy. Noise is taken from both."""
        band = self.dictionary.band
        inside = (band.ppm >= 0.5) & (band.ppm <= 4.1)
        residual = fft(self.residual, norm="ortho")[:, inside]
        left = np.maximum(np.vecdot(residual, residual).real - 2 * inside.sum() * self.noise, 0)
        return left / (left + self.energy(True) + 1e-30)
