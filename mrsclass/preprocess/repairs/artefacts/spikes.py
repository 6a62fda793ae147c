"""Removal of spikes, which sparks and loose contacts leave on a few points of a FID."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft
from numpy.lib.stride_tricks import sliding_window_view

from mrsclass.core import Array, hz_to_ppm
from mrsclass.core.arrays import medians
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.stack import Change, FidStack

# In 1/ppm. The start and the end of a FID are steps, which look like spikes.
_EDGE_TIME = 1.2
_BLOCK = 32
# A spike's power over the median around it, and the least height of its spectrum over the scan's.
_SIGNIFICANT, _LEAST_HEIGHT = 25.0, 0.012
# The share of the first points' power that leaks into the quiet part as the FID fades in.
_LEAK = 1e-3
_MOST_ROUNDS = 24
_ORDER, _REACH = 20, 120


@step(combined=True)
def remove_spikes(stack: FidStack) -> Changes:
    """Replace the points that a spike hit by what their neighbours predict.

    A spike is found as an impulse in the part of the spectrum that holds no signal.
    """
    filters = _filters(stack.points, round(stack.dwell_s * stack.scans[0].frequency_mhz, 4))
    changes = []
    for fid, hit in zip(stack.scans, _strongest(stack.data, *filters), strict=True):
        data, bad = fid.data.copy() if hit else fid.data, np.zeros(fid.points, bool)
        for _ in range(_MOST_ROUNDS):
            if not hit:
                break
            # A spike that is still there is wider than was thought.
            reach = 1 + int(bad[hit]) * int(bad[max(hit - 4, 0) : hit + 5].sum()) // 2
            wider, near = bad.copy(), slice(max(hit - _REACH, 0), hit + _REACH)
            wider[max(hit - reach, hit // 2) : hit + reach + 1] = True
            filled = _interpolated(data[near], wider[near])
            # Taking out a spike makes nothing larger. If it does, it was a kink or some ringing.
            if np.abs(filled).max() > 1.5 * np.abs(fid.data[near]).max():
                break
            data[near], bad = filled, wider
            (hit,) = _strongest(data[None], *filters)
        if not bad.any():
            changes.append(Change())
            continue
        onset, _, inside = filters
        size = float(np.abs(fft(fid.data - data)).max() / np.abs(fft(data * onset)[inside]).max())
        found = {"points": int(bad.sum()), "repaired_spike": size}
        changes.append(
            Change(data=data, found=found, quality={**fid.quality, "repaired_spike": size})
        )
    return changes


def _strongest(data: Array, onset: Array, quiet: Array, inside: Array) -> list[int]:
    """The point of each scan's strongest spike, or 0."""
    spectra = data * onset
    spectra = fft(
        (spectra / (np.abs(data[:, :64]).max(axis=1, keepdims=True) + 1e-300)).astype(np.complex64),
        norm="ortho",
    )
    whole = data.shape[1] // _BLOCK * _BLOCK
    if not (whole and inside.any()):
        return [0] * len(data)
    least = _LEAST_HEIGHT * np.abs(spectra[:, inside]).max(axis=1) * np.sqrt(data.shape[1])
    power = np.abs(ifft(spectra * quiet, norm="ortho")[:, :whole]) ** 2
    blocks = power.reshape(len(data), -1, _BLOCK)
    # The noise of an apodized FID fades, and the first blocks are faded here.
    levels = np.sort(blocks, axis=-1)[:, :, _BLOCK // 2]
    levels = np.maximum(levels, medians(levels[:, :16])[:, None])
    limits = np.maximum(_SIGNIFICANT * levels, (least[:, None] * (quiet.sum() / len(quiet))) ** 2)
    # A bad start rings on a little, and is mended elsewhere.
    start, edge = onset[: len(onset) // 2].searchsorted((0.2, 0.9)).tolist()
    early = power[:, :start].max(axis=1, keepdims=True, initial=_LEAK)
    power[:, : 2 * edge] *= power[:, : 2 * edge] > early
    excess = (blocks * (blocks > limits[:, :, None])).reshape(len(data), -1)
    return excess.argmax(axis=1).tolist()


@lru_cache(maxsize=32)
def _filters(points: int, step_time: float) -> tuple[Array, Array, Array]:
    """A window on the FID, a filter for the quiet part of its spectrum, and the metabolites."""
    time, ppm = np.arange(points) * step_time, hz_to_ppm(fftfreq(points, step_time), 1.0)
    onset = (ramp(time, 0, _EDGE_TIME) * ramp(time[::-1], 0, _EDGE_TIME)) ** 2
    edge = 1 - ramp(np.abs(fftfreq(points)), 0.35, 0.48)
    quiet = (ramp(ppm, 6.2, 7.7) + ramp(ppm, -0.3, -1.8)) * edge
    return onset, quiet.astype(np.float32), (ppm > 0.5) & (ppm < 4.1)


def _interpolated(data: Array, bad: Array) -> Array:
    """Fill the `bad` points so that they suit a linear predictor of the others (Janssen 1986)."""
    order = min(_ORDER, len(data) // 6)
    scale = np.abs(data).max()
    rows = sliding_window_view(data / scale, order + 1)
    rows = rows[~sliding_window_view(bad, order + 1).any(axis=1)]
    # Backwards a decaying signal is predicted as well as forwards, and up to the first point.
    gram = rows.conj().T @ rows
    gram += np.eye(order + 1) * (1e-12 * gram.trace().real + 1e-30)
    errors = np.linalg.solve(gram, np.eye(order + 1)[0])
    filled, places = np.where(bad, 0, data), np.flatnonzero(bad)
    known = sliding_window_view(filled, order + 1) @ errors
    units = sliding_window_view(np.arange(len(data)) == places[:, None], order + 1, axis=1) @ errors
    filled[places] = -np.linalg.lstsq(units.T, known)[0]
    return filled
