"""Coarse searches for where each rival explanation starts, given the fit of a sound scan."""

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import Fitted, Likelihood
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    LINE,
    LINE_PPM,
    LIPID_PHASE,
    LIPID_SHIFT,
    PHASE,
    SHARE,
    SHIFT,
    LesionModel,
    height,
)
from mrsclass.signal_model import nonnegative

_SHIFTS_PPM = np.linspace(-0.3, 0.3, 31)
# The lesser of two copies: its share, and how far off it lies.
_SHARE, _APART_PPM = 0.35, np.outer([-1, 1], [0.08, 0.12, 0.16, 0.2, 0.25, 0.3]).ravel()
# A line at 1.3 ppm is lipid or lactate, and both are in the model.
_LINES_PPM = np.append(np.arange(0.8, 1.23, 0.025), np.arange(1.375, 4, 0.025))
# From this many times the noise, lipid hides NAA, and only what lies above it places the tissue.
_HIDING = 200.0
# The fit of a sound scan follows lipid that is this many times as tall as the rest.
_DOMINANT = 3.0


def missing_line(scan: Likelihood, sound: Fitted) -> tuple[float, float]:
    """The `LINE` of the upright singlet or doublet that explains most, and by how much."""
    model, values = scan.model, sound.values.copy()
    values[:, LINE] = 0
    lines = (model.signals * model.line_shapes(values)[0])[model.line]
    probes = lines[:, None] * model.waves(LINE_PPM - _LINES_PPM)
    slope, curvature = scan.probed(sound, probes.reshape(-1, 1, len(model.time)))
    gains = slope.ravel().clip(0) ** 2 / (curvature.ravel().clip(0) + 10)
    return float(LINE_PPM - _LINES_PPM[gains.argmax() % len(_LINES_PPM)]), float(gains.max())


def apart_from_lipid(scan: Likelihood, sound: Fitted) -> Array:
    """The parameters that place the metabolites and the lipid, each without regard to the other."""
    model, values = scan.model, scan.usual.copy()
    hidden = 1 - (1 + np.abs(scan.data).max() ** 2 / (scan.noise * _HIDING**2 + 1e-30)) ** -0.5
    above = ramp(model.ppm, 1.7, 2.0) * (1 - hidden * ramp(model.ppm, 2.8, 2.3))
    spectra = fft(_usual_signals(scan, ~model.lipid) * _late(model, 2.0))
    mostly = np.linalg.norm(spectra * (model.ppm > 1.8), axis=1) > 0.4 * np.linalg.norm(
        spectra, axis=1
    )
    rest = scan.data - hidden * sound.part(model.lipid)[0]
    rest = ifft(fft(rest * _late(model, 2.0)) * above)
    turns, explained = _placed(model, rest, ifft(spectra[mostly] * above), model.time[None] ** 0)
    best = (explained[0] / (explained.max() + 1e-30) - 0.3 * _SHIFTS_PPM**2).argmax()
    placed = np.angle(turns[0, best]), _SHIFTS_PPM[best]
    if height(sound.part(model.lipid)) < _DOMINANT * height(sound.part(~model.lipid)):
        values[[PHASE, SHIFT]] = placed
        return with_lipid_placed(scan, values)
    values = sound.values[0].copy()
    values[[LIPID_PHASE, LIPID_SHIFT]] += values[[PHASE, SHIFT]] - placed
    values[[PHASE, SHIFT]] = placed
    return values.clip(model.low, model.high)


def with_lipid_placed(scan: Likelihood, values: Array) -> Array:
    """These parameters, with the phase and shift at which fat best matches the data."""
    model, values = scan.model, values.copy()
    overlaps = model.fats.conj() @ scan.data / np.linalg.norm(model.fats, axis=1).clip(1e-30)
    best = np.abs(overlaps).argmax()
    values[LIPID_PHASE] = np.angle(overlaps[best]) - values[PHASE]
    values[LIPID_SHIFT] = model.fat_shifts[best] - values[SHIFT]
    return values.clip(model.low, model.high)


def two_copies(scan: Likelihood) -> Array:
    """The parameters of the two copies of some tissue that suit the data best.

    The tissue is fitted anew for each pair, because a single fit takes a copy for another signal.
    """
    model, values, late = scan.model, scan.usual.copy(), _late(scan.model, 3.0)
    second = model.waves(_APART_PPM / 2)
    beats = (1 - _SHARE) * second.conj() + _SHARE * second
    turns, explained = _placed(model, scan.data * late, _usual_signals(scan, True) * late, beats)
    apart, shift = np.unravel_index(explained.argmax(), explained.shape)
    values[[PHASE, SHIFT]] = np.angle(turns[apart, shift]), _SHIFTS_PPM[shift]
    values[[SHARE, APART]] = _SHARE, _APART_PPM[apart]
    return values


def _late(model: LesionModel, onset: float) -> Array:
    return -np.expm1(-((model.time / onset) ** 2))


def _usual_signals(scan: Likelihood, members: Array | bool) -> Array:
    model = scan.model
    return (model.signals * model.line_shapes(scan.usual[None])[0])[members & ~model.line]


def _placed(model: LesionModel, data: Array, signals: Array, beats: Array) -> tuple[Array, Array]:
    """The phase factor and explained energy of the best mixture, each (beats, shifts)."""
    signals = signals / (np.linalg.norm(signals, axis=1, keepdims=True) + 1e-20)
    rows = (signals * beats[:, None]).astype(np.complex64)
    gram = rows.view(np.float32) @ rows.view(np.float32).mT + 2e-3 * np.eye(len(signals))
    overlaps = rows.conj() @ (data.astype(np.complex64) * model.waves(-_SHIFTS_PPM)).T
    turns = np.exp(1j * np.angle((overlaps * np.abs(overlaps) ** 2).sum(axis=1)))
    return nonnegative(gram, overlaps, turns, rounds=5)[1:]
