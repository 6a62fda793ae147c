"""Removal of spikes, which sparks and loose contacts leave on a few points of a FID."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array, Fid, hz_to_ppm
from mrsclass.core.arrays import medians
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.repairs.artefacts.spike_fit import REACH, spike_in
from mrsclass.preprocess.stack import Change, FidStack

# In 1/ppm. The start and the end of a FID are steps, which look like spikes.
_EDGE_TIME = 1.2
_BLOCK = 32
# A spike's power over the median around it, and the least height of its spectrum over the scan's.
_SIGNIFICANT, _LEAST_HEIGHT = 25.0, 0.012
# The share of the first points' power that leaks into the quiet part as the FID fades in.
_LEAK = 1e-3
_MOST_SPIKES = 64
# At an onset, the FID at these points after it is so much larger than at these before it.
_ONSET_RISE, _AROUND = 5.0, np.outer([-1, 1], np.arange(4, 16))


@step(combined=True, spares_sound=True)
def remove_spikes(stack: FidStack) -> Changes:
    """Subtract from the points that a spike hit what their neighbours do not predict.

    A spike is found as an impulse in the part of the spectrum that holds no signal.
    """
    step_time = round(stack.dwell_s * stack.scans[0].frequency_mhz, 4)
    hits = _strongest(stack.data, *_filters(stack.points, step_time))
    return [
        _without_spikes(fid, step_time) if hit else Change()
        for fid, hit in zip(stack.scans, hits, strict=True)
    ]


def _without_spikes(fid: Fid, step_time: float) -> Change:
    data, hit, count = fid.data.copy(), 0, 0
    recorded = np.trim_zeros(data, "b")  # An export may have been filled with zeros.
    onset, _, inside = filters = _filters(len(recorded), step_time)
    while count < _MOST_SPIKES:
        before, (hit,) = hit, _strongest(recorded[None], *filters)
        if hit in (0, before) or _is_onset(recorded, hit):
            break
        near = recorded[max(hit - REACH, 0) : hit + REACH]
        mended = near - spike_in(near, min(hit, REACH))
        # Taking out a spike makes nothing larger. If it does, it was a kink or some ringing.
        if np.abs(mended).max() > 1.5 * np.abs(near).max():
            break
        near[:], count = mended, count + 1
    if not count:
        return Change()
    height = np.abs(fft(fid.data - data)).max()
    size = float(height / (np.abs(fft(recorded * onset)[inside]).max() + 1e-9 * height + 1e-300))
    found = {"spikes": count, "repaired_spike": size}
    return Change(data=data, found=found, quality={**fid.quality, "repaired_spike": size})


def _is_onset(data: Array, hit: int) -> bool:
    """Whether the signal begins there, after a delay or at the end of a FID that was rolled."""
    before, after = np.median(np.abs(data.take(hit + _AROUND, mode="wrap")), axis=1)
    rises = _ONSET_RISE * before < after and np.abs(data[hit]) < _ONSET_RISE * after
    return bool(rises and min(hit, len(data) - hit) < REACH)


def _strongest(data: Array, onset: Array, quiet: Array, inside: Array) -> list[int]:
    """The point of each scan's strongest spike, or 0."""
    (scans, points), sizes = data.shape, np.abs(data)
    whole = points // _BLOCK * _BLOCK
    if not (whole and len(inside)):
        return [0] * scans
    first = np.maximum(sizes[:, :64].max(axis=1), 1e-6 * sizes.max(axis=1))[:, None] + 1e-300
    spectra = fft((data * (onset / first)).astype(np.complex64), norm="ortho")
    least = np.abs(spectra.take(inside, axis=1)).max(axis=1, keepdims=True)
    least = np.square(least * (_LEAST_HEIGHT * float(quiet.sum()) / points**0.5))
    power = np.square(np.abs(ifft(spectra * quiet, norm="ortho")[:, :whole]))
    blocks = power.reshape(scans, -1, _BLOCK)
    # The noise of an apodized FID fades, and the first blocks are faded here.
    levels = 2.4 * np.sort(blocks, axis=-1)[:, :, _BLOCK // 4]  # In noise this is the median.
    # A burst can fill a block or two.
    levels[:, 2:] = np.minimum(levels[:, 2:], 2 * levels[:, :-2])
    levels[:, :-1] = np.maximum(levels[:, :-1], levels[:, 1:])
    levels = np.maximum(levels, medians(levels[:, :16])[:, None])
    limits = np.maximum(_SIGNIFICANT * levels, least)
    # A bad start rings on a little, and is mended elsewhere.
    start, edge = onset[: len(onset) // 2].searchsorted((0.2, 0.9)).tolist()
    early = power[:, :start].max(axis=1, keepdims=True, initial=_LEAK)
    power[:, : 2 * edge] *= power[:, : 2 * edge] > early
    excess = (blocks * (blocks > limits[:, :, None])).reshape(scans, -1)
    return excess.argmax(axis=1).tolist()


@lru_cache(maxsize=32)
def _filters(points: int, step_time: float) -> tuple[Array, Array, Array]:
    """A window on the FID, a filter for the quiet part of the spectrum, and the bins of signals."""
    time, ppm = np.arange(points) * step_time, hz_to_ppm(fftfreq(points, step_time), 1.0)
    onset = (ramp(time, 0, _EDGE_TIME) * ramp(time[::-1], 0, _EDGE_TIME)) ** 2
    edge = 1 - ramp(np.abs(fftfreq(points)), 0.35, 0.48)
    quiet = (ramp(ppm, 6.2, 7.7) + ramp(ppm, -0.3, -1.8)) * edge
    return onset, quiet.astype(np.float32), np.flatnonzero((ppm > 0.5) & (ppm < 4.1))
