"""One likelihood for rival explanations of a scan. Costs are twice its negative logarithm."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.noise import early_noise_sds
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, dictionary_of, fade
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    LINE,
    LIPID_PHASE,
    LIPID_SHIFT,
    PHASE,
    WIDTHS,
    LesionModel,
    lesion_model,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.water import Water, decay_per_width
from mrsclass.signal_model import Estimate, Problem, descend, nonnegative

# No model is exact: each stretch of this many ppm and this much time is off by this share.
_STRETCH_PPM, _STRETCH_TIME, _MISFIT = 0.4, 3.0, 0.1
# SDs by ppm: of the baseline over the metabolites, and of misfit that fades as the lipid does.
_BASELINE, _LEAK = {1.3: 0.7, 2.0: 1.7}, {2.3: 0.05, 3.0: 0.002}
_METABOLITES_PPM, _BASELINE_TIME = 2.7, 2.4
# One shim broadens both, but water relaxes faster than singlets: by this, give or take as much.
_WATER_BROADER_HZ, _WIDTH_SD_PPM = 1.0, 0.006
# How far outside fat lies from the tissue's lipid.
_FAT_SD_PPM, _FAT_SD_RAD = 0.15, 3.0
_AMPLITUDE_SD, _FIXED = 0.7, 1e12


class Rival(NamedTuple):
    """An explanation, and the parameters at which its fit starts.

    With `foreign` the lipid has a phase and place of its own, and with `line` there is a
    metabolite that no basis has. The scan is split if `values` says so.
    """

    values: Array
    foreign: bool = False
    line: bool = False


class Fitted(NamedTuple):
    """The fits of some rivals. `jacobian` and `left` are whitened, as pairs of reals."""

    estimate: Estimate
    amplitudes: Array
    values: Array
    costs: Array
    jacobian: Array
    covariance: Array
    left: Array

    def part(self, members: Array) -> Array:
        """Each rival's FID of these signals, (rivals, points)."""
        amplitudes = (self.amplitudes * members).astype(np.complex64)[:, None]
        return (amplitudes @ self.estimate.jacobian[:, : len(members)])[:, 0]


class Likelihood:
    """That of one scan, given its FID `upright` and without water.

    Attributes
    ----------
    data : (points,)
        What the band passes, at about unit energy.
    noise
        The variance of one real value of that.
    water
        On the same scale.
    usual : (parameters,)
        The prior's mean.
    """

    def __init__(self, fid: Fid, upright: Array) -> None:
        dictionary = dictionary_of(fid, full=True)
        self.model = model = lesion_model(dictionary)
        spectrum = dictionary.band.spectrum(upright) * fade(dictionary.band.ppm)
        scale = np.linalg.norm(spectrum) + 1e-100
        self.data = ifft(spectrum / scale, norm="ortho")[: len(model.time)].astype(np.complex64)
        self.noise = dictionary.band.noise_variance(
            early_noise_sds(fid.data, dictionary.step_time) / scale, fid.points
        )
        self._whitener = _whitener(model, self.data, self.noise)

        water = Water.of(fid)
        self.water = water._replace(amplitude=water.amplitude / scale)
        self.usual, self._precision = model.mean.copy(), np.diag(model.sd**-2)
        if water.lifetime > 0:
            decay = decay_per_width(np.array(water.lifetime))
            sharper = _WATER_BROADER_HZ / fid.frequency_mhz * decay[0]
            self.usual[WIDTHS] = max(1 - sharper, 0.3) / 2 / decay
            spread = np.hypot(_WIDTH_SD_PPM * decay[0], sharper)
            self._precision[WIDTHS, WIDTHS] = np.outer(decay, decay) / spread**2 + np.diag(
                self.usual[WIDTHS] ** -2
            )

    def whitened(self, rows: Array) -> Array:
        """FIDs, (..., points), weighed so that all that no rival explains has unit variance."""
        flat = rows.astype(np.complex64, copy=False).reshape(-1, len(self.data))
        return (flat @ self._whitener).reshape(rows.shape)

    def fit(self, rivals: list[Rival], *, steps: int) -> Fitted:
        """Fit them side by side."""
        model, count, each = self.model, len(self.model.signals), np.arange(len(rivals))
        values, foreign, line = map(np.array, zip(*rivals, strict=True))
        problem = self._problem(values, foreign, line)
        signals = model.jacobian(values, np.zeros((len(rivals), count)))[:, :count]
        flat = self.whitened(np.hstack([signals, problem.data[:, None]])).view(np.float32)
        gram = (flat[:, :count] @ flat.mT).astype(float)
        gram, overlaps = gram[..., :count] + problem.precision[:, :count, :count], gram[..., count:]
        sizes = np.sqrt(np.einsum("sii->si", gram))[:, :, None]
        turns = np.ones((len(rivals), 1))
        amplitudes = nonnegative(gram / sizes / sizes.mT, overlaps / sizes, turns)[0] / sizes
        start = Estimate.at(np.hstack([amplitudes[:, :, 0], values]), model, problem.data)
        estimate = descend(problem, start, steps=steps, damping=0.03)[0]

        costs, slope, curvature = problem.quadratic(estimate, each)
        held = (estimate.unknowns <= np.append(np.zeros(count), model.low)) & (slope < 0)
        np.einsum("sii->si", curvature)[:] *= 1 + 1e-6 + 1e9 * held
        covariance = np.linalg.inv(curvature)
        jacobian = self.whitened(estimate.jacobian).view(np.float32)
        # What one more step would take from the residual is no evidence of anything else.
        step = (slope[:, None] @ covariance @ jacobian)[:, 0]
        left = self.whitened(estimate.residual).view(np.float32) - step
        amplitudes, values = np.hsplit(estimate.unknowns, [count])
        return Fitted(estimate, amplitudes, values, costs, jacobian, covariance, left)

    def probed(self, fitted: Fitted, probes: Array) -> tuple[Array, Array]:
        """The cost's downhill slope and its curvature along further signals, (sets, each, points).

        They are (rivals, sets, each) and (rivals, sets, each, each). What a rival's own unknowns
        can imitate does not count.
        """
        flat = self.whitened(probes).view(np.float32)
        cross = flat.reshape(-1, flat.shape[-1]) @ fitted.jacobian.mT
        shape = (len(cross), *probes.shape[:2], -1)
        imitated = (cross @ fitted.covariance).reshape(shape) @ cross.reshape(shape).mT
        return np.moveaxis(flat @ fitted.left.T, -1, 0), flat @ flat.mT - imitated

    def _problem(self, values: Array, foreign: Array, line: Array) -> Problem:
        count = len(self.model.signals)
        mean = np.tile(np.append(np.zeros(count), self.usual), (len(values), 1))
        precision = np.zeros((*mean.shape, mean.shape[1]))
        precision[:, count:, count:] = self._precision
        of_amplitudes, of_values = np.hsplit(np.einsum("sii->si", precision), [count])
        of_amplitudes[:] = _AMPLITUDE_SD**-2 + _FIXED * np.outer(~line, self.model.line)
        of_values[values[:, APART] == 0, APART] = _FIXED
        of_values[foreign, LIPID_PHASE] = _FAT_SD_RAD**-2
        of_values[foreign, LIPID_SHIFT] = _FAT_SD_PPM**-2
        mean[:, count:][:, [PHASE, LINE]] = values[:, [PHASE, LINE]]
        mean[foreign, count + LIPID_PHASE] = values[foreign, LIPID_PHASE]
        data = np.tile(self.data, (len(values), 1))
        return Problem(self.model, data, lambda rows, _: self.whitened(rows), mean, precision)


def _whitener(model: LesionModel, data: Array, noise: Array) -> Array:
    """The inverse root of the covariance of noise, baseline and misfit."""
    stretches, nearness, high, baseline, leak = _tables(model)
    parts, early = ifft(fft(data) * stretches), (model.time > 0.5) & (model.time < 3)
    metabolites = np.abs(parts[high].sum(axis=0)) ** 2 @ early / max(early.sum(), 1)
    lipid = np.maximum.accumulate(np.abs(parts[~high].sum(axis=0))[::-1])[::-1]
    covariance = _MISFIT**2 * (parts.T @ parts.conj()) * nearness
    covariance += metabolites * baseline + np.outer(lipid, lipid) * leak
    np.einsum("ii->i", covariance)[:] += 2 * noise * model.gain.clip(0.1) ** 2 + 1e-9
    return (2**0.5 * np.linalg.inv(np.linalg.cholesky(covariance)).T).astype(np.complex64)


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(model: LesionModel) -> tuple[Array, ...]:
    def coloured(sds: dict[float, float]) -> Array:
        rows = ifft(np.diag(np.interp(model.ppm, [*sds], [*sds.values()])), norm="ortho")
        return rows.T @ rows.conj()

    time, centres = model.time, np.arange(0.1, 4.5, _STRETCH_PPM)
    away = ((model.ppm - centres[:, None]) / _STRETCH_PPM).clip(-1, 1)
    return (
        np.cos(np.pi / 2 * away) ** 2,
        np.exp(-0.5 * ((time[:, None] - time) / _STRETCH_TIME) ** 2),
        centres > _METABOLITES_PPM,
        coloured(_BASELINE) * np.exp(-(time[:, None] + time) / _BASELINE_TIME),
        coloured(_LEAK),
    )
