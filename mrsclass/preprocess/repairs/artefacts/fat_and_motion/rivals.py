"""Where the metabolites lie if a scan is sound, if fat has misled the phasing, and if it moved."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, SKEW, WIDTHS, width_priors
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.lipids import lipids_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import Scan
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import APART, COPIES, SplitModel
from mrsclass.signal_model import Problem, descend, nonnegative

SINGLE, SPLIT = slice(0, 2), 2
_SHIFTS_PPM = np.linspace(-0.3, 0.3, 25)
# The copies that are looked for: none, then pairs, then those with a third between.
_COPIES = np.array(
    [(0.5, 0, 0, 0)]
    + [(0.35, side * ppm, 0, 0) for ppm in (0.08, 0.12, 0.16, 0.2, 0.25, 0.3) for side in (-1, 1)]
    + [(0.5, ppm, 0.33, 0) for ppm in (0.16, 0.22, 0.28)]
)
# The signals by which a scan is placed. The first few lie clear of fat.
_CLEAR = ("choline", "creatine", "NAA", "inositol", "glutamate")
_MAIN = (*_CLEAR, "lactate", "lipid", "lipid: methyl")
# The SDs of the phase and shift of a scan that phasing has put upright.
_AS_IT_STANDS = 0.04, 0.004
# The SD of a metabolite's height, over the tallest that lies clear of fat.
_OF_CLEAR = 1.5
_SHIM = slice(WIDTHS.start, WIDTHS.start + 2)
_JUDGED = np.r_[SHIFT, _SHIM]


class Rivals(NamedTuple):
    """The unknowns and derivatives of each fit.

    `prior` is the log prior of its shift and shim, and `singlets` the SNR of creatine and choline.
    `change_by_split` is how far the copies lie from the one most like them, both of unit length.
    """

    amplitudes: Array
    values: Array
    jacobian: Array
    prior: Array
    singlets: Array
    change_by_split: float


def fit_rivals(model: SplitModel, scan: Scan) -> Rivals:
    """Fit one copy as the scan stands and without regard to fat, and the likeliest copies."""
    count, fats = len(model.signals), lipids_of(model).fats * np.float32(0.07 * scan.height)
    any_fat = np.vstack([fats, 1j * fats])
    whiteners = scan.whiteners(np.array([0 * any_fat, any_fat]))
    usual, of_values = _prior(model, scan)
    # A lesser line of towering fat is not to pass for NAA.
    lean = min(_OF_CLEAR * scan.clear_height, scan.height)
    of_amplitudes = (model.sizes / np.where(model.sharp & ~model.doublets, lean, scan.height)) ** 2
    start = _starts(model, scan.data, usual, whiteners[1], of_amplitudes)
    whiteners = whiteners[[0, 1, 0, 0]]

    mean = np.zeros_like(start)
    mean[:, count:], mean[:, count + PHASE] = usual, start[:, count + PHASE]
    precision = np.zeros((*mean.shape, mean.shape[1]))
    precision[:, count:, count:] = of_values
    diagonal = np.einsum("sii->si", precision)
    diagonal[:, :count] = of_amplitudes + 1e-9
    diagonal[SINGLE, count + APART] = 1e12
    diagonal[0, count + PHASE : count + SKEW] = np.power(_AS_IT_STANDS, -2)

    def whiten(rows: Array, of: Array) -> Array:
        return rows.view(np.float32) @ whiteners[of]

    problem = Problem(model, np.tile(scan.data, (4, 1)), whiten, mean, precision)
    fit, _ = descend(problem, problem.at(start, np.arange(4)), steps=4, settled=1, damping=0.03)
    splits = np.array([SPLIT, SPLIT + 1])
    fit = fit.of(np.r_[SINGLE, splits[problem.quadratic(fit.of(splits), splits)[0].argmin()]])
    amplitudes, values = fit.unknowns[:, :count], fit.unknowns[:, count:]
    stray = (values - usual)[:, _JUDGED]
    prior = -np.vecdot(stray, stray @ of_values[_JUDGED][:, _JUDGED]) / 2
    members = model.dictionary.among("creatine") | model.dictionary.among("choline")
    singlets = ((amplitudes * members)[:, None] @ fit.jacobian[:, :count].view(np.float32))[:, 0]
    singlets = np.linalg.norm(singlets @ whiteners[1], axis=1)
    change = _change(model, amplitudes[SPLIT], values[SPLIT, None])
    return Rivals(amplitudes, values, fit.jacobian, prior, singlets, change)


def _change(model: SplitModel, amplitudes: Array, values: Array) -> float:
    power = np.abs(amplitudes @ model.fids(values)[0]) ** 2 * np.exp(-0.25 * model.time)
    (beat,) = model.beat(values)
    length = np.sqrt(power.sum() * (power @ np.abs(beat) ** 2)) + 1e-30
    return max(2 - 2 * np.abs(np.fft.fft(power * beat, 512)).max() / length, 1e-6) ** 0.5


def _prior(model: SplitModel, scan: Scan) -> tuple[Array, Array]:
    """The mean and precision of the parameters. The water shows how wide a singlet should be."""
    (mean,), (sd,) = width_priors(model, np.array([model.width_ppm]))
    sd[[SHIFT, SKEW]] = 0.15, 0.25
    mean[WIDTHS][2:4], sd[WIDTHS][:4] = (0.06, 0.004), (0.045, 0.002, 0.05, 0.008)
    precision = np.diag(sd**-2)
    if scan.shim:
        mean[_SHIM], precision[_SHIM, _SHIM] = scan.shim
    return mean, precision


def _starts(
    model: SplitModel, data: Array, usual: Array, beside_fat: Array, of_amplitudes: Array
) -> Array:
    """The unknowns at which each fit starts. The last is of two copies that nearly merge.

    The tissue is fitted anew for each set of copies, since a single fit takes a copy for another
    signal.
    """
    main, waves, late, beats = _tables(model)
    signals = model.fids(usual[None])[0, main]
    sizes, phases, explained = _mixtures(signals * beats[:, None], data * late * waves.conj())
    split, shift = divmod(int(explained[1:].argmax()) + len(waves), len(waves))
    moved = (signals[: len(_CLEAR)] * waves[:, None]).view(np.float32) @ beside_fat
    lean, clear = data[None].view(np.float32) @ beside_fat, main[: len(_CLEAR)]
    found = _mixtures(moved.view(np.complex64), lean.view(np.complex64), of_amplitudes[clear])
    clear_sizes, clear_phases, explained = (part[..., 0] for part in found)
    placed = (explained / (explained.max() + 1e-30) - 0.5 * _SHIFTS_PPM**2).argmax()

    amplitudes, values = np.zeros((4, len(model.signals))), np.tile(usual, (4, 1))
    amplitudes[0, main] = amplitudes[3, main] = sizes[0, :, len(waves) // 2]
    amplitudes[1, clear], values[1, PHASE] = clear_sizes[placed], clear_phases[placed]
    amplitudes[2, main], values[2, PHASE] = sizes[split, :, shift], phases[split, shift]
    values[1:3, SHIFT] = _SHIFTS_PPM[[placed, shift]]
    values[2, COPIES], values[3, APART] = _COPIES[split], 0.1
    return np.hstack([amplitudes, values])


@lru_cache(maxsize=DICTIONARIES_KEPT)
def _tables(model: SplitModel) -> tuple[Array, Array, Array, Array]:
    """The places of `_MAIN`, each shift, weights that pass over the humps, and each beat."""
    late, values = -np.expm1(-((model.time / 3) ** 2)), np.tile(model.mean, (len(_COPIES), 1))
    values[:, COPIES] = _COPIES
    main, beats = np.array([*map(model.dictionary.names.index, _MAIN)]), model.beat(values) * late
    return main, model.waves(_SHIFTS_PPM), late.astype(np.float32), beats.astype(np.complex64)


def _mixtures(signals: Array, fids: Array, prior: Array | float = 0.0) -> tuple[Array, ...]:
    """The amplitudes, phase and energy of each set's best mixture for each FID, (sets, …, FIDs)."""
    gram = signals.view(np.float32) @ signals.view(np.float32).mT
    np.einsum("sii->si", gram)[:] += prior
    sizes = np.sqrt(np.einsum("sii->si", gram))[:, :, None] + np.float32(1e-15)
    overlaps = signals.conj() @ fids.T / sizes
    turns = (overlaps * np.abs(overlaps) ** 2).sum(axis=1) + 1e-20
    gram = gram / sizes / sizes.mT + 2e-3 * np.eye(gram.shape[1])
    amplitudes, turns, explained = nonnegative(gram, overlaps, turns, rounds=3)
    return amplitudes / sizes, np.angle(turns), explained
