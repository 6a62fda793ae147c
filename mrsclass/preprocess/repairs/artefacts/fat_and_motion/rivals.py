"""Where the metabolites lie if a scan is sound, if fat has misled the phasing, and if it moved."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, WIDTHS, width_priors
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.lipids import lipids_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    SHARE,
    USUAL_WIDTH_PPM,
    SplitModel,
    height,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.tissue import Scans
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.water import Water
from mrsclass.signal_model import Estimate, Problem, descend, nonnegative

SINGLE, SPLIT = slice(0, 2), slice(2, 4)
_SHIFTS_PPM = np.linspace(-0.3, 0.3, 25)
# The lesser of two copies: its share, and how far off it lies.
_SHARE, _APART_PPM = 0.35, np.outer([-1, 1], [0.08, 0.12, 0.16, 0.2, 0.25, 0.3]).ravel()
# The SDs of the phase and shift of a scan that phasing has put upright.
_AS_IT_STANDS = 0.04, 0.004
_SHIM = slice(WIDTHS.start, WIDTHS.start + 2)


class Rivals(NamedTuple):
    """The unknowns of each fit, and the log prior of its shift and of its singlets' width."""

    amplitudes: Array
    values: Array
    prior: Array


def fit_rivals(model: SplitModel, scan: Scans, fid: Fid) -> Rivals:
    """Fit one copy as the scan stands and without regard to fat, then two close and far ones."""
    (data,), count, fats = scan.data, len(model.signals), lipids_of(model).fats.astype(complex)
    any_fat = (0.1 * height(data)) ** 2 * fats.T @ fats.conj()
    roots = np.linalg.cholesky(scan.covariance + np.array([0 * any_fat, any_fat]))
    whiteners = (2**0.5 * np.linalg.inv(roots).mT).astype(np.complex64)[[0, 1, 0, 0]]

    usual, of_values = _prior(model, fid)
    values, signals = np.tile(usual, (4, 1)), model.signals * model.line_shapes(usual[None])[0]
    values[1, [PHASE, SHIFT]] = _beside_fat(model, data, signals, whiteners[1])
    values[2, APART] = 0.1
    values[3, [PHASE, SHIFT, SHARE, APART]] = _two_copies(model, data, signals)

    mean = np.tile(np.append(np.zeros(count), usual), (4, 1))
    mean[:, count + PHASE] = values[:, PHASE]
    precision = np.zeros((*mean.shape, mean.shape[1]))
    precision[:, count:, count:] = of_values
    diagonal = np.einsum("sii->si", precision)
    diagonal[:, :count] = (model.sizes / height(data).clip(1e-6)) ** 2 + 1e-9
    diagonal[SINGLE, count + APART] = 1e12
    diagonal[0, [count + PHASE, count + SHIFT]] = np.power(_AS_IT_STANDS, -2)
    problem = Problem(
        model, np.tile(data, (4, 1)), lambda x, of: x @ whiteners[of], mean, precision
    )
    estimate, _ = descend(problem, _start(problem, values), steps=6, settled=1, damping=0.03)
    amplitudes, values = np.hsplit(estimate.unknowns, [count])
    judged = np.r_[SHIFT, _SHIM]
    stray = (values - usual)[:, judged]
    return Rivals(amplitudes, values, -np.vecdot(stray, stray @ of_values[judged][:, judged]) / 2)


def _prior(model: SplitModel, fid: Fid) -> tuple[Array, Array]:
    """The mean and precision of the parameters. The water shows how wide a singlet should be."""
    (mean,), (sd,) = width_priors(model, np.array([USUAL_WIDTH_PPM]))
    sd[[SHIFT, SKEW]] = 0.15, 0.25
    mean[WIDTHS][2:4], sd[WIDTHS][:4] = (0.06, 0.004), (0.025, 0.002, 0.05, 0.008)
    precision = np.diag(sd**-2)
    if shim := Water.of(fid).shim(fid.frequency_mhz):
        mean[_SHIM], precision[_SHIM, _SHIM] = shim
    return mean, precision


def _start(problem: Problem, values: Array) -> Estimate:
    """With the best amplitudes at these parameters."""
    model, count = problem.model, len(problem.model.signals)
    unknowns = np.hstack([np.zeros((len(values), count)), values])
    each = np.arange(len(values))
    _, slope, curvature = problem.quadratic(problem.at(unknowns, each), each)
    gram, sizes = (
        curvature[:, :count, :count],
        np.einsum("sii->si", curvature)[:, :count, None] ** 0.5,
    )
    found = nonnegative(gram / sizes / sizes.mT, slope[:, :count, None] / sizes, np.ones((4, 1)))[0]
    unknowns[:, :count] = (found / sizes)[:, :, 0]
    return Estimate.at(unknowns, model, problem.data)


def _beside_fat(model: SplitModel, data: Array, signals: Array, whitener: Array) -> Array:
    """The phase and shift of the metabolites that lie clear of fat."""
    moved = signals[model.sharp & ~model.doublets] * model.waves(_SHIFTS_PPM)[:, None]
    turns, explained = _mixtures(moved @ whitener, data[None] @ whitener)
    best = (explained[:, 0] / (explained.max() + 1e-30) - 0.5 * _SHIFTS_PPM**2).argmax()
    return np.array([np.angle(turns[best, 0]), _SHIFTS_PPM[best]])


def _two_copies(model: SplitModel, data: Array, signals: Array) -> Array:
    """The phase, shift, share and distance of the two copies of some tissue that suit the data.

    The tissue is fitted anew for each pair, because a single fit takes a copy for another signal.
    """
    late, second = (
        -np.expm1(-((model.time / 3) ** 2), dtype=np.float32),
        model.waves(_APART_PPM / 2),
    )
    beats = ((1 - _SHARE) * second.conj() + _SHARE * second) * late
    turns, explained = _mixtures(signals * beats[:, None], data * late * model.waves(-_SHIFTS_PPM))
    apart, shift = np.unravel_index(explained.argmax(), explained.shape)
    return np.array([np.angle(turns[apart, shift]), _SHIFTS_PPM[shift], _SHARE, _APART_PPM[apart]])


def _mixtures(signals: Array, data: Array) -> tuple[Array, Array]:
    """The phase factor and explained energy of the best mixture, each (sets, data)."""
    signals = signals / (np.linalg.norm(signals, axis=2, keepdims=True) + 1e-20)
    gram = signals.view(np.float32) @ signals.view(np.float32).mT + 2e-3 * np.eye(signals.shape[1])
    overlaps = signals.conj() @ data.T
    turns = np.exp(1j * np.angle((overlaps * np.abs(overlaps) ** 2).sum(axis=1)))
    return nonnegative(gram, overlaps, turns, rounds=5)[1:]
