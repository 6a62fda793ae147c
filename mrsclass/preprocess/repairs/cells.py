"""The short-time Fourier transform, whose cells each hold a stretch of time and of ppm."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array

# Each point lies in this many frames.
OVERLAP = 4
# On a band's time axis a frame of this length lasts 3.9/ppm, and its cells are 0.26 ppm wide.
FRAME = 16


def to_cells(series: Array, frame: int = FRAME, *, every: int = 1) -> Array:
    """(..., points) as (..., frames, frame), with the same energy unless not `every` frame is kept.

    Frame n is centred on point (n − 1) × frame / OVERLAP.
    """
    hop, points = frame // OVERLAP, series.shape[-1]
    padded = np.zeros(
        (*series.shape[:-1], points + 2 * (frame - hop) + -points % hop), np.complex64
    )
    padded[..., frame - hop :][..., :points] = series
    frames = padded.take(_frames(padded.shape[-1], frame)[::every], axis=-1)
    return (frames.reshape(-1, frame) @ _transform(frame)).reshape(frames.shape)


def from_cells(cells: Array, points: int) -> Array:
    """The inverse of `to_cells`."""
    *lead, count, frame = cells.shape
    hop = frame // OVERLAP
    frames = (cells @ _transform(frame).conj().T).reshape(*lead, count, OVERLAP, hop)
    series = np.zeros((*lead, count + OVERLAP - 1, hop), complex)
    for part in range(OVERLAP):
        series[..., part : part + count, :] += frames[..., part, :]
    return series.reshape(*lead, -1)[..., frame - hop :][..., :points]


def power_of(cells: Array) -> Array:
    """The squared magnitude."""
    return cells.real**2 + cells.imag**2


def smoothed(power: Array) -> Array:
    """Each cell averaged with its neighbours in time and in frequency."""
    frames, frame = power.shape[-2:]
    wide = power @ _neighbours(frame)
    padded = wide.take(np.arange(-1, frames + 1), axis=-2, mode="clip")
    return 0.5 * wide + 0.25 * (padded[..., :-2, :] + padded[..., 2:, :])


@lru_cache(maxsize=16)
def _frames(points: int, frame: int) -> Array:
    return np.arange(0, points - frame + 1, frame // OVERLAP)[:, None] + np.arange(frame)


@lru_cache(maxsize=16)
def _transform(frame: int) -> Array:
    window = np.sin(np.pi * np.arange(frame) / frame) ** 2
    window /= np.sqrt(OVERLAP * np.mean(window**2))
    return np.fft.fft(np.diag(window), norm="ortho").astype(np.complex64)


@lru_cache(maxsize=16)
def _neighbours(frame: int) -> Array:
    same = np.eye(frame, dtype=np.float32)
    return 0.5 * same + 0.25 * (np.roll(same, 1, axis=1) + np.roll(same, -1, axis=1))
