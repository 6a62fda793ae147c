"""A scan, and what no explanation of it need match: noise, baseline, and the model's errors."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import ifft

from mrsclass.core import Array, Fid
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.noise import early_noise_sds
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, fade
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import SplitModel
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.water import Water
from mrsclass.signal_model import inverse_root

# Each stretch of this many ppm and this much time is off by this share.
_STRETCH_PPM, _STRETCH_TIME, _MISFIT = 0.4, 1.5, 0.115
# The baseline's SD by ppm, over the tallest metabolite, and the time in which it decays.
_BASELINE, _BASELINE_TIME = {1.4: 0.11, 2.0: 0.23}, 2.4
# Any lipid has lesser lines, shaped much like its methylene: by ppm, the SD of their heights.
_LESSER, _LESSER_TIME = {0.9: 0.035, 1.6: 0.015, 2.04: 0.06, 2.25: 0.045, 2.79: 0.03}, 2.4
# Lines have wings all over the band, which none matches: their SD, and the time of their power.
_WINGS, _WING_TIME = 0.014, 0.5
# No model is more exact than this. The wings would ring if they ended abruptly at the band's edge.
_LEAST_SD, _EDGE_PPM = 5e-5, (0.15, 0.6)
# Where no lipid has a line.
_CLEAR_PPM = np.linspace(2.95, 3.65, 20)


class Scan(NamedTuple):
    """An upright FID as the model's band passes it, of about unit energy.

    Attributes
    ----------
    data, whole : (points,)
        Without the signal that is to be left out, and with it.
    covariance : (2 × points, 2 × points)
        Of its noise and misfit, as pairs of reals.
    height, clear_height, noise_height
        Of its tallest peak, of the tallest that no lipid has, and of one SD of its noise.
    water, shim
        The water scan's amplitude, which is NaN if unknown, and `Water.shim`.
    """

    data: Array
    whole: Array
    covariance: Array
    height: float
    clear_height: float
    noise_height: float
    water: float
    shim: tuple[Array, Array] | None

    @classmethod
    def of(cls, model: SplitModel, fid: Fid, upright: Array, less: Array | None = None) -> "Scan":
        """From its `upright` data without water. A signal `less` leaves the covariance as it is."""
        band, water = model.dictionary.band, Water.of(fid)
        spectrum = band.spectrum(upright) * (tables := _tables(model)).edges
        spectrum /= (scale := float(np.linalg.norm(spectrum)) + 1e-100)
        noise = band.noise_variance(early_noise_sds(fid.data, band.step_time) / scale, fid.points)
        parts = ifft(spectrum * tables.parts, norm="ortho")[:, : len(model.time)]
        data, methylene, stretches = parts[0], parts[2], parts[3:]
        if less is not None:
            data = (
                data - ifft(band.spectrum(less / scale) * tables.edges, norm="ortho")[: len(data)]
            )
        height, beside_lipid = model.height(np.array([data, parts[1]])).tolist()
        clear, all_clear = (np.abs([data, parts[0]] @ tables.clear).max(axis=1) + 1e-6).tolist()

        # NAA counts as the tallest metabolite only as far as the others bear it out.
        half = min(beside_lipid, 3 * all_clear) ** 2 * tables.baseline
        half += stretches.conj().T @ stretches * tables.nearness
        half += np.outer(methylene.conj(), methylene) * tables.lesser
        np.einsum("ii->i", half)[:] += noise * model.gain.clip(0.1) ** 2 + tables.floor
        return cls(
            data.astype(np.complex64),
            parts[0].astype(np.complex64),
            np.hstack([half, 1j * half]).view(float).reshape(2 * len(half), -1),
            max(height, 1e-6),
            clear,
            float(noise * len(data)) ** 0.5,
            water.amplitude / scale,
            water.shim(fid.frequency_mhz),
        )

    def whiteners(self, ways: Array) -> Array:
        """For the misfit with each set of `ways`, (sets, ways, points), in any real multiples."""
        flat = ways.view(np.float32).astype(float)
        return inverse_root(flat.mT @ flat + self.covariance).astype(np.float32).mT


class _Tables(NamedTuple):
    """Weights of the band's bins, the transform at `_CLEAR_PPM`, and the covariance's terms."""

    edges: Array
    parts: Array
    clear: Array
    baseline: Array
    nearness: Array
    lesser: Array
    floor: Array


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(model: SplitModel) -> _Tables:
    time, ppm, lag = model.time, model.dictionary.band.ppm, model.time[:, None] - model.time
    away = ((ppm - np.arange(0.1, 4.5, _STRETCH_PPM)[:, None]) / _STRETCH_PPM).clip(-1, 1)
    regions = [np.ones(len(ppm)), ppm > 1.85, ramp(ppm, 0.95, 1.15) * ramp(ppm, 1.75, 1.55)]
    late, usual = np.hanning(len(time) + 1)[:-1], model.decay(model.width_ppm)
    lesser = sum(sd**2 * phasor(2 * np.pi * (at - 1.3) * lag) for at, sd in _LESSER.items())
    sds = np.interp(np.linspace(ppm[0], ppm[-1], len(time)), [*_BASELINE], [*_BASELINE.values()])
    humps = ifft(np.diag(sds)) * np.exp(-time / _BASELINE_TIME)
    return _Tables(
        fade(ppm) * ramp(ppm, *_EDGE_PPM),
        np.vstack([*regions, _MISFIT * np.cos(np.pi / 2 * away) ** 2]),
        (model.waves(_CLEAR_PPM - ppm[0]) * late).T * usual.sum() / (late @ usual + 1e-30),
        humps.conj().T @ humps / 2,
        np.exp(-0.5 * (lag / _STRETCH_TIME) ** 2) / 2,
        lesser * np.exp(-0.5 * (lag / _LESSER_TIME) ** 2) / 2,
        _WINGS**2 * np.exp(-time / _WING_TIME) + _LEAST_SD**2,
    )
