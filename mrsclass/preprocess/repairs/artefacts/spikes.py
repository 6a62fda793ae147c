"""Removal of spikes, which sparks and loose contacts leave on a few points of a FID."""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft
from numpy.lib.stride_tricks import sliding_window_view

from mrsclass.core import Array, hz_to_ppm
from mrsclass.core.arrays import medians
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.repairs.cells import power_of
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
# A further point belongs to a spike if it explains this many times the power of an error.
_STANDS_OUT = 5.0
# In points: the order of the predictor, how far it looks, and how far a spike or a burst reaches.
_ORDER, _REACH, _WIDEST = 20, 120, 20


@step(combined=True, spares_sound=True)
def remove_spikes(stack: FidStack) -> Changes:
    """Subtract from the points that a spike hit what their neighbours do not predict.

    A spike is found as an impulse in the part of the spectrum that holds no signal.
    """
    filters = _filters(stack.points, round(stack.dwell_s * stack.scans[0].frequency_mhz, 4))
    changes = []
    for fid, hit in zip(stack.scans, _strongest(stack.data, *filters), strict=True):
        data, count = fid.data.copy() if hit else fid.data, 0
        while hit and count < _MOST_SPIKES and not _is_onset(data, hit):
            near = slice(max(hit - _REACH, 0), hit + _REACH)
            places = np.arange(max(hit - _WIDEST, hit // 2), min(hit + _WIDEST + 1, fid.points))
            spike = _spike(data[near], places - near.start)
            # Taking out a spike makes nothing larger. If it does, it was a kink or some ringing.
            if np.abs(data[places] - spike).max() > 1.5 * np.abs(fid.data[near]).max():
                break
            data[places], count = data[places] - spike, count + 1
            before, (hit,) = hit, _strongest(data[None], *filters)
            hit *= hit != before
        if not count:
            changes.append(Change())
            continue
        onset, _, inside = filters
        height = np.abs(fft(fid.data - data)).max()
        size = float(height / (np.abs(fft(data * onset)[inside]).max() + 1e-9 * height + 1e-300))
        found = {"spikes": count, "repaired_spike": size}
        changes.append(
            Change(data=data, found=found, quality={**fid.quality, "repaired_spike": size})
        )
    return changes


def _is_onset(data: Array, hit: int) -> bool:
    """Whether the signal begins there, after a delay or at the end of a FID that was rolled."""
    before, after = np.median(np.abs(data.take(hit + _AROUND, mode="wrap")), axis=1)
    rises = _ONSET_RISE * before < after and np.abs(data[hit]) < _ONSET_RISE * after
    return bool(rises and min(hit, len(data) - hit) < _REACH)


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


def _spike(data: Array, places: Array) -> Array:
    """The fewest errors at `places` without which the data suit a linear predictor."""
    scale = np.abs(data).max() + 1e-300
    weights, errors, noise = _predictor(data / scale, places)
    impulses = np.arange(len(data)) == places[:, None]
    units = sliding_window_view(impulses, len(weights), axis=1) @ weights
    touched, tried = units.any(axis=0), np.zeros(len(places), bool)
    free, left = units[:, touched], errors[touched]
    # The points that explain most come first, and as many are taken as are worth their price.
    order: list[int] = []
    costs = []
    for _ in places:
        lengths = power_of(free).sum(axis=1) + 1e-12
        gains = power_of(free.conj() @ left) / lengths * ~tried
        best = gains.argmax()
        if order and gains[best] < _STANDS_OUT * noise:
            break
        unit, tried[best] = free[best] / lengths[best] ** 0.5, True
        free, left = free - np.outer(free @ unit.conj(), unit), left - np.vdot(unit, left) * unit
        order.append(best)
        ratio = power_of(left).sum() / max(len(left), 1) / noise
        misfit = len(left) * (np.log(ratio) + 1 if ratio > 1 else ratio)
        costs.append(misfit + _STANDS_OUT * len(order))
    spike, taken = np.zeros(len(places), complex), order[: int(np.argmin(costs)) + 1]
    spike[taken] = np.linalg.lstsq(units[taken].T, errors)[0]
    return spike * scale


def _predictor(data: Array, places: Array) -> tuple[Array, Array, float]:
    """The weights of one that suits the data but for `places`, its errors and their usual power."""
    order = min(_ORDER, len(data) // 6)
    rows, firsts = sliding_window_view(data, order + 1), np.arange(len(data) - order)
    clear = (firsts > places[-1]) | (firsts + order < places[0])
    for _ in range(2):  # The second time without any other spikes.
        # Backwards a decaying signal is predicted as well as forwards, and up to the first point.
        gram = rows[clear].conj().T @ rows[clear]
        gram += np.eye(order + 1) * (1e-12 * gram.trace().real + 1e-30)
        weights = np.linalg.solve(gram, np.eye(order + 1)[0])
        weights /= weights[0]
        errors = rows @ weights
        noise = float(np.median(power_of(errors[clear]))) / np.log(2) + 1e-14
        hit = np.convolve(power_of(errors) > 10 * noise, np.ones(order + 1))[order:] > 0
        clear = clear & ~hit if (clear & ~hit).sum() > 2 * order else clear
    return weights, errors, noise
