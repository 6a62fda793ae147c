"""Spurious echoes: signal that rises in the middle of a FID, where that of tissue only decays."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from mrsclass.core import Array, hz_to_ppm, ppm_to_hz
from mrsclass.preprocess.repairs.cells import OVERLAP, from_cells, power_of, smoothed, to_cells

# An echo matters from this share of the length of the tissue's FID.
LEAST_ECHO = 0.04
_FRAME_TIME = 3.9
# The share of a steady signal's power that the second, third and fourth frame hold.
_FILLED = np.array([0.3, 0.85, 1.0])
# The share of the model's power that a sound scan may leave in a cell.
_MISFIT = 0.05
# An echo's top over the variance there, and over the residual's earlier power at that ppm.
_SIGNIFICANT, _RISE = 8.0, 3.0
# Close lines beat, up to this share of the power that they had so many frames earlier.
_BEAT, _BEAT_FRAMES = 0.3, 7
_EDGE = 1.5
_MOST_ECHOES = 4
# A towering echo has this multiple of the first power at its ppm, and ends at this one.
_TOWERING, _ITS_FOOT = 2.0, 0.3
# It has fallen to this share of its power so many frames later.
_FALLEN, _BRIEF_FRAMES = 1 / 8, 8
# A main signal has this share of the energy.
_MAIN = 0.04
# Any envelope is nearly a sum of Hermite functions: their widths over its own, and their SDs.
_ENVELOPE = {
    0.3: [0.1],
    0.6: [0.2, 0.1, 0.05],
    1.05: [1, 0.4, 0.2, 0.05, 0.02],
    2: [0.1, 0.05, 0.04, 0.015, 0.01, 0.003, 0.001],
}


class Echo(NamedTuple):
    """About when an echo comes and how long it lasts, in 1/ppm, and its place and amplitude."""

    at: float
    width: float
    ppm: float
    size: float

    @classmethod
    def like(cls, signal: Array, step_time: float) -> "Echo":
        """The one with the same moments."""
        power = power_of(signal)
        at = power**2 @ np.arange(len(power)) / (power @ power)
        turn = np.angle(np.vdot(signal[:-1], signal[1:])) / (2 * np.pi * step_time)
        width = power.sum() / power.max() / np.pi**0.5
        return cls(
            at * step_time, width * step_time, float(hz_to_ppm(turn, 1.0)), power.max() ** 0.5
        )

    def misfit(self, signal: Array, time: Array) -> float:
        """The share of this signal's length that no sum of the `rows` has."""
        rows = self.rows(time)
        sizes = np.linalg.lstsq(rows.conj() @ rows.T, rows.conj() @ signal)[0]
        return float(np.linalg.norm(signal - sizes @ rows) / np.linalg.norm(signal))

    def rows(self, time: Array) -> Array:
        """Of which it is a sum, with complex sizes of unit SD. It may be lopsided, or sweep."""
        near = slice(*time.searchsorted(self.at + self.width * np.array([-10, 10])))
        shapes = []
        for share, sds in _ENVELOPE.items():
            age = (time[near] - self.at) / (share * self.width)
            shapes += [hermevander(age, len(sds) - 1).T * np.outer(sds, np.exp(-0.5 * age**2))]
        rows = np.zeros((sum(map(len, shapes)), len(time)), complex)
        wave = np.exp(2j * np.pi * ppm_to_hz(self.ppm, 1.0) * time[near])
        rows[:, near] = np.vstack(shapes) * (self.size * wave)
        return rows


def echoes_in(residual: Array, model: Array, step_time: float, noise_sd: float) -> Array:
    """The echoes in a FID's `residual`, (echoes, points). A signal that the model lacks is left."""
    frame = _frame(step_time)
    both = to_cells(np.array([residual, model]) / noise_sd, frame)
    cells = both[0]
    ppm = hz_to_ppm(np.fft.fftfreq(frame, step_time), 1.0)
    power, fitted, whole = smoothed(power_of(np.array([*both, both.sum(axis=0)])))
    variance = 2 / OVERLAP + _MISFIT * fitted
    ratio = power / variance
    # A steady signal fills only part of the first frames.
    before = np.tile((power[1:4] / _FILLED[:, None]).min(axis=0), (len(power), 1))
    # Bad first points hide that level, and the frames since then show it.
    since = np.cumsum(power[4:], axis=0) / np.arange(1, len(power) - 3)[:, None]
    before[6:] = np.minimum(before[6:], np.minimum.accumulate(since[2:]))
    rises = (power > _RISE * before) & (np.arange(len(power)) > 2)[:, None]
    # A sharp line that the model slowly loses track of leaves a rising residual too.
    rises[3:] &= whole[3:] > 1.3 * np.minimum.accumulate(whole[2:-1])
    rises &= whole > 1.5 * fitted
    # A lesser echo could be a beat. If it is early, the close fit can tell.
    rises &= whole > _BEAT * whole[np.maximum(np.arange(len(whole)) - _BEAT_FRAMES, 1)]
    # Digital filters wrap the first points round to the end.
    rises[-OVERLAP - 1 :] = False
    tops = power * (rises & (ratio > _SIGNIFICANT) & (ppm > 0.55) & (ppm < 4.5))
    free, least, parts = np.ones(power.shape, bool), 0.01 * tops.max(), []
    for _ in range(_MOST_ECHOES):
        top = np.unravel_index(tops.argmax(), tops.shape)
        if tops[top] <= least:
            break
        parts.append(_flanks(top, power, free & (ratio > _EDGE)))
        free &= ~parts[-1]
        tops *= free
    if not parts:
        return np.zeros((0, len(residual)), complex)
    echoes = from_cells(cells * (1 - 1 / ratio.clip(1)) * parts, len(residual)) * noise_sd
    return echoes[np.linalg.norm(echoes, axis=1) > LEAST_ECHO * np.linalg.norm(model)]


def towering_echo(wet: Array, step_time: float, noise_sd: float) -> Array:
    """An echo that is stronger than all that came before it at its ppm, or zeros.

    No model is needed to see it, and it would mislead every fit, that of the water most of all.
    """
    frame = _frame(2 * step_time)  # Half as long, so that an early echo stands clear of the start.
    cells = to_cells(wet / noise_sd, frame)
    power = smoothed(power_of(cells))
    before = (power[1:4] / _FILLED[:, None]).max(axis=0) + _SIGNIFICANT
    # Suppressed water can rise too, but it lasts.
    after = power.take(np.arange(len(power)) + _BRIEF_FRAMES, axis=0, mode="clip")
    tops = power * (power > _TOWERING * before) * (after < _FALLEN * power)
    tops[-OVERLAP - 1 :] = 0
    if not tops.any():
        return np.zeros(len(wet), complex)
    top = np.unravel_index(tops.argmax(), tops.shape)
    return from_cells(cells * _flanks(top, power, power > _ITS_FOOT * before), len(wet)) * noise_sd


def covered_share(echoes: Array, signals: Array, step_time: float) -> float:
    """The largest share of any main one of `signals`, (signals, points), under these echoes.

    There the FID is then as the model has it, more than as it was measured.
    """
    energies = power_of(signals).sum(axis=1)
    later = -np.expm1(-((np.arange(len(echoes)) * step_time) ** 2))
    series = np.vstack([echoes, signals[energies >= _MAIN * energies.sum()] * later])
    over, under = np.split(smoothed(power_of(to_cells(series, _frame(step_time)))), [1])
    hidden = (under * over / (over + under + 1e-30)).sum(axis=(1, 2))
    return float((hidden / (under.sum(axis=(1, 2)) + 1e-30)).max())


def _frame(step_time: float) -> int:
    return OVERLAP * max(round(_FRAME_TIME / step_time / OVERLAP), 2)


def _flanks(top: tuple, power: Array, allowed: Array) -> Array:
    """The `allowed` cells that can be reached from the `top` without climbing much."""
    reached = np.zeros(power.shape, np.float32)
    reached[top] = power[top]
    allowed = allowed & (power > 1e-4 * power[top])
    while True:
        beside = np.maximum(np.roll(reached, 1, axis=1), np.roll(reached, -1, axis=1))
        np.maximum(beside[1:], reached[:-1], out=beside[1:])
        np.maximum(beside[:-1], reached[1:], out=beside[:-1])
        new = allowed & (reached == 0) & (1.2 * beside > power)
        if not new.any():
            return reached > 0
        reached[new] = power[new]
