"""What no explanation of a scan is asked to match: noise, baseline, and the model's own errors."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import SplitModel

# Each stretch of this many ppm and this much time is off by this share.
_STRETCH_PPM, _STRETCH_TIME, _MISFIT = 0.4, 1.5, 0.115
# The baseline's SD by ppm, over the tallest metabolite, and the time in which it decays.
_BASELINE, _BASELINE_TIME = {1.4: 0.11, 2.0: 0.23}, 2.4
# Any lipid has lesser lines, shaped much like its methylene: by ppm, the SD of their heights.
_LESSER, _LESSER_TIME = {0.9: 0.035, 1.6: 0.015, 2.04: 0.06, 2.25: 0.045, 2.79: 0.03}, 2.4


def misfit_covariance(model: SplitModel, data: Array, noise: Array) -> Array:
    """For upright `data`, (scans, points), whose real values have the variance `noise`."""
    stretches, nearness, lesser, baseline = _tables(model)
    spectra = fft(data)
    parts = ifft(spectra[:, None] * stretches)
    parts, methylene = parts[:, :-1], parts[:, -1:]
    covariance = (parts.mT @ parts.conj()) * nearness + methylene.mT * methylene.conj() * lesser
    # NAA counts as the tallest metabolite only as far as the others bear it out.
    others, naa = (
        np.abs(spectra[:, model.ppm > ppm]).max(axis=1, initial=0) for ppm in (2.5, 1.85)
    )
    covariance += np.minimum(naa, 2 * others)[:, None, None] ** 2 * baseline
    np.einsum("sii->si", covariance)[:] += 2 * noise[:, None] * model.gain.clip(0.1) ** 2 + 2e-7
    return covariance


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(model: SplitModel) -> tuple[Array, ...]:
    time, ppm, lag = model.time, model.ppm, model.time[:, None] - model.time
    away = ((ppm - np.arange(0.1, 4.5, _STRETCH_PPM)[:, None]) / _STRETCH_PPM).clip(-1, 1)
    methylene = ramp(ppm, 0.95, 1.15) * ramp(ppm, 1.75, 1.55)
    lesser = sum(sd**2 * phasor(2 * np.pi * (1.3 - at) * lag) for at, sd in _LESSER.items())
    humps = ifft(np.diag(np.interp(ppm, [*_BASELINE], [*_BASELINE.values()])))
    humps *= np.exp(-time / _BASELINE_TIME)
    return (
        np.vstack([_MISFIT * np.cos(np.pi / 2 * away) ** 2, methylene]).astype(np.float32),
        np.exp(-0.5 * (lag / _STRETCH_TIME) ** 2).astype(np.float32),
        (lesser * np.exp(-0.5 * (lag / _LESSER_TIME) ** 2)).astype(np.complex64),
        (humps.T @ humps.conj()).astype(np.complex64),
    )
