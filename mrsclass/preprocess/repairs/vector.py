"""A quick stand-in for the delivered vector, by which the size of a fault is judged."""

from functools import lru_cache

import numpy as np

from mrsclass.core import WATER_PPM, Array, ppm_to_hz
from mrsclass.preprocess.steps.offset import QUIET_PPM, reached
from mrsclass.signal_model.line_shapes import voigt

_PPM = np.linspace(4.1, 0.5, 121)
_BLUR_PPM, _LAST_TIME = 0.035, 24.0
# In 1/ppm: what has come by then draws the spectrum at about 0.2 ppm.
SMOOTH_TIME = 6.0


def vector(data: Array, step_time: float) -> Array:
    """The real spectrum, less its offset, of FIDs or their starts, (..., points)."""
    matrix = to_vector(min(data.shape[-1], round(_LAST_TIME / step_time)), step_time)
    return np.ascontiguousarray(data[..., : len(matrix) // 2], complex).view(float) @ matrix


def distance(first: Array, second: Array, step_time: float) -> float:
    """Between the unit vectors of two FIDs."""
    both = vector(np.array([first, second]), step_time)
    both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-300
    return float(np.linalg.norm(both[0] - both[1]))


def effects_on(upright: Array, points: int, step_time: float) -> Array:
    """The matrix by which a change of a FID's first `points`, as reals, moves its unit vector.

    What a new scale, phase or shift would make up for does not count.
    """
    index = np.arange(len(upright))
    turns = vector(np.array([upright, 1j * upright, 1j * index * upright]), step_time)
    shown = to_vector(points, step_time) / (np.linalg.norm(turns[0]) + 1e-300)
    turns = np.linalg.qr(turns.T)[0]
    return shown - shown @ turns @ turns.T


def sag(data: Array, model: Array, step_time: float, noise_sds: Array) -> Array:
    """The share of the length of upright spectra that lies below zero, beyond the noise.

    `data` and `model` are the first `SMOOTH_TIME` of FIDs, (scans, points), and `noise_sds` are
    those of one real value.
    """
    matrix, noise_gain = to_smooth(data.shape[1], step_time)
    both = np.concatenate([data, model], dtype=np.complex64).view(np.float32).dot(matrix)
    values, fitted = both.astype(float).reshape(2, len(data), -1)
    below = np.minimum(values + (1.5 * noise_gain * noise_sds)[:, None], 0)
    # Where the echo time inverts multiplets, there is no telling.
    upright = fitted.min(axis=-1) > -0.08 * fitted.max(axis=-1)
    return upright * np.sqrt(np.vecdot(below, below) / (np.vecdot(values, values) + 1e-300))


@lru_cache(maxsize=32)
def to_smooth(points: int, step_time: float) -> tuple[Array, float]:
    """The matrix of `vector` for points that fade out, and its gain for noise."""
    window = np.cos(np.pi / 2 * np.arange(points) / points) ** 2
    matrix = to_vector(points, step_time) * window.repeat(2)[:, None]
    return matrix.astype(np.float32), float(np.linalg.norm(window))


@lru_cache(maxsize=128)
def to_vector(points: int, step_time: float) -> Array:
    """The matrix of `vector`, for points as pairs of reals, (2 × points, values)."""
    time = np.arange(points) * step_time

    def waves(ppm: Array) -> Array:
        return np.exp(2j * np.pi * np.outer(ppm_to_hz(ppm, 1.0), time))

    # The offset is measured as by `remove_offset`, whose median ignores the window's edges.
    ppm = WATER_PPM + np.linspace(0.5, -0.5, 1024) / step_time
    if not (quiet := reached(ppm, QUIET_PPM)).any():
        quiet = (ppm > 5.6) & (ppm < ppm[0] - 0.1 / step_time) | (ppm == ppm[102])
    matrix = (waves(_PPM) - waves(ppm[quiet]).mean(axis=0)) * voigt(time, gaussian=_BLUR_PPM)
    return matrix.view(float).T.copy()
