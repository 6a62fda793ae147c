"""Whether outside fat or movement has probably changed a scan's vector.

Evidence is twice the logarithm of the odds that it has.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.noise import early_noise_sds
from mrsclass.preprocess.phasing.dictionary import dictionary_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import (
    NOISE_MISFIT,
    Probabilities,
    probabilities,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    SplitModel,
    height,
    split_model,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.rivals import (
    SINGLE,
    SPLIT,
    Rivals,
    fit_rivals,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.tissue import Scans

# The log prior odds of fat, and of a split with the chance gain of its three parameters.
_FAT_ODDS, _SPLIT_ODDS = -0.55, -4.0
# Added to the evidence after a repair. Fat can pass for a wrong phase, and an echo's rest for fat.
_AFTER = {"start_deg_per_ppm": 2.5, "eddy_rad": 2.5, "echo": -4.0}
# A good fit has no more misfit than this. Where the best has more, all evidence is weaker.
_GOOD_FIT = 1.45
# A split that changes the unit vector less, at the best phase and shift, is a poor shim.
_LEAST_CHANGE = 0.12
# One that explains less of the misfit stands in for some other signal.
_OF_MISFIT = 0.4


class Evidence(NamedTuple):
    """For each fault, whether movement is the likelier, and how far apart the copies lie."""

    fat: float
    motion: float
    moved: bool
    apart_ppm: float


def verdict(
    fid: Fid, upright: Array, *, fat: bool = True, repairs: Iterable[str] = ()
) -> Reason | None:
    """The doubt about a scan, if any, whose FID is `upright`, without water and mended.

    Without `fat`, only movement counts. `repairs` names the faults that were undone.
    """
    found = evidence(fid, upright)
    fat = (
        fat and found.fat + max((_AFTER[name] for name in repairs if name in _AFTER), default=0) > 0
    )
    if found.motion > 0 and (found.moved or not fat):
        return Reason("quality.motion", apart_ppm=found.apart_ppm)
    return Reason("quality.outside_fat") if fat else None


def evidence(fid: Fid, upright: Array) -> Evidence:
    """Fit the rivals, and weigh each with and without fat."""
    model = split_model(dictionary_of(fid, full=True))
    noise_sds = early_noise_sds(fid.data[None], model.dictionary.step_time)
    scan = Scans.of(model, [fid], upright[None], noise_sds)
    return _weighed(model, scan, fit_rivals(model, scan, fid))


def tempered(found: Probabilities, misfit: Array, prior: Array | float = 0.0) -> Array:
    """The log posterior of each fit without fat that matters and with it, (2, fits)."""
    temperature = np.maximum(misfit / _GOOD_FIT, 1)
    any_fat = np.logaddexp(found.fat, found.harmless)
    scale = (any_fat + prior) / temperature - any_fat + _FAT_ODDS
    sound = np.logaddexp((found.sound + prior) / temperature, found.harmless + scale)
    return np.array([sound, found.fat + scale])


def _weighed(model: SplitModel, scan: Scans, rivals: Rivals) -> Evidence:
    found = probabilities(model, scan, rivals.amplitudes, rivals.values, any_line=True)
    without, with_fat = tempered(found, found.misfit.min(), rivals.prior)
    sound, fat, split = without[SINGLE].max(), with_fat[SINGLE].max(), without[SPLIT] + _SPLIT_ODDS
    small = 8 * np.log(_LEAST_CHANGE / _change_by_split(model, rivals))
    split -= np.logaddexp(0, small)
    motion = split - np.logaddexp(sound, split + small)
    single = found.misfit[SINGLE].min()
    motion[single - found.misfit[SPLIT] < _OF_MISFIT * (single - NOISE_MISFIT)] = -np.inf
    apart_ppm = abs(rivals.values[SPLIT][motion.argmax(), APART])
    return Evidence(2 * float(fat - sound), 2 * float(motion.max()), split.max() > fat, apart_ppm)


def _change_by_split(model: SplitModel, rivals: Rivals) -> Array:
    """How far two copies lie from the one that is most like them, both of unit length."""
    values = rivals.values[SPLIT]
    single = (rivals.amplitudes[SPLIT, None] @ (model.signals * model.line_shapes(values)))[:, 0]
    power, beat = np.abs(single) ** 2 * np.exp(-0.25 * model.time), model.beat(values)
    lengths = np.sqrt(power.sum(axis=1) * np.vecdot(power, np.abs(beat) ** 2)) + 1e-30
    return np.sqrt((2 - 2 * height(power * beat, 512) / lengths).clip(1e-6))
