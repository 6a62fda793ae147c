"""Whether outside fat or movement has probably changed a scan's vector.

Evidence is twice the logarithm of the odds that it has.
"""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.phasing.dictionary import dictionary_of
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import (
    NOISE_MISFIT,
    Likelihood,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import Scan
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    SplitModel,
    split_model,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.rivals import (
    SINGLE,
    SPLIT,
    Rivals,
    fit_rivals,
)

# The log prior odds of fat, and of a split with the chance gain of its parameters.
_FAT_ODDS, _SPLIT_ODDS = -0.55, -2.4
# A good fit has no more misfit than this. Where the best has more, all evidence is weaker.
_GOOD_FIT = 1.45
# From this evidence, a good fit is not to be had by any fault that can be repaired.
_CLEAR = 4.0
# Fat that is as narrow and as upright as a compound is commoner than its model allows, by this.
_COMMONER = 15.0
# A split that changes the unit vector less, at the best phase and shift, is a poor shim.
_LEAST_CHANGE = 0.135
# One that explains less of the misfit stands in for some other signal.
_OF_MISFIT = 0.4


class Evidence(NamedTuple):
    """For each fault, and what the likelier one says of the scan.

    Attributes
    ----------
    moved, apart_ppm
        Whether movement is the likelier, and how far apart the copies lie.
    misfit
        The chi-squared per value that is left.
    phase_deg, shift_ppm
        The corrections that the tissue still needs.
    likeliest
        Twice the log density of the scan under its likeliest explanation.
    """

    fat: float
    motion: float
    moved: bool
    apart_ppm: float
    misfit: float
    phase_deg: float
    shift_ppm: float
    likeliest: float

    def doubt(self) -> Reason | None:
        """If there is any."""
        if self.motion > 0 and (self.moved or self.fat <= 0):
            return Reason("quality.motion", apart_ppm=self.apart_ppm)
        return Reason("quality.outside_fat") if self.fat > 0 else None

    @property
    def explains(self) -> bool:
        """Whether the likelier fault accounts for the scan so well that no other need be sought."""
        return (self.motion if self.moved else self.fat) > _CLEAR and self.misfit < _GOOD_FIT


def evidence(fid: Fid, upright: Array) -> Evidence:
    """Fit the rivals to a FID that is `upright` and without water, and weigh them."""
    model = split_model(dictionary_of(fid))
    return _evidences(model, [Scan.of(model, fid, upright)])[0]


def outweighs(fid: Fid, upright: Array, compound: Array, price: float) -> bool:
    """Whether a scan is likelier without this compound, or clearly has a fault beside it.

    The `price` is twice the logarithm of the prior odds against the compound.
    """
    model = split_model(dictionary_of(fid))
    without, beside = _evidences(model, [Scan.of(model, fid, upright, x) for x in (None, compound)])
    price += _COMMONER * (without.fat > 0)
    return without.likeliest > beside.likeliest - price or max(beside.fat, beside.motion) > _CLEAR


def _evidences(model: SplitModel, scans: list[Scan]) -> list[Evidence]:
    rivals = [fit_rivals(model, scan) for scan in scans]
    found = [Likelihood(model, *pair) for pair in zip(scans, rivals, strict=True)]
    temperature = max(min(one.misfit.min() for one in found) / _GOOD_FIT, 1)
    return [_weighed(model, *pair, temperature) for pair in zip(found, rivals, strict=True)]


def _weighed(model: SplitModel, found: Likelihood, rivals: Rivals, temperature: float) -> Evidence:
    any_fat = np.logaddexp(found.fat, found.harmless)
    scale = (any_fat + rivals.prior) / temperature - any_fat + _FAT_ODDS
    without = np.logaddexp((found.sound + rivals.prior) / temperature, found.harmless + scale)
    sound, fat = without[SINGLE].max(), (found.fat + scale)[SINGLE].max()
    small = 8 * np.log(_LEAST_CHANGE / _change_by_split(model, rivals))
    split = without[SPLIT] + _SPLIT_ODDS - np.logaddexp(0, small)
    motion = split - np.logaddexp(sound, split + small)
    single = found.misfit[SINGLE].min()
    if single - found.misfit[SPLIT] < _OF_MISFIT * (single - NOISE_MISFIT):
        motion = -np.inf
    best = SPLIT if split > fat else int((found.fat + scale)[SINGLE].argmax())
    explained = (
        max(found.fat[best] - found.sound[best], 0) * (best != SPLIT) / rivals.jacobian.shape[-1]
    )
    return Evidence(
        2 * float(fat - sound),
        2 * float(motion),
        best == SPLIT,
        abs(float(rivals.values[SPLIT, APART])),
        float(found.misfit[best] - explained),
        -float(np.rad2deg(rivals.values[best, PHASE])),
        float(rivals.values[best, SHIFT]),
        2 * float(max(sound, fat, without[SPLIT] + _SPLIT_ODDS)),
    )


def _change_by_split(model: SplitModel, rivals: Rivals) -> float:
    """How far the copies lie from the one that is most like them, both of unit length."""
    values = rivals.values[SPLIT, None]
    single, (beat,) = rivals.amplitudes[SPLIT] @ model.fids(values)[0], model.beat(values)
    power = np.abs(single) ** 2 * np.exp(-0.25 * model.time)
    length = np.sqrt(power.sum() * (power @ np.abs(beat) ** 2)) + 1e-30
    return max(2 - 2 * np.abs(np.fft.fft(power * beat, 512)).max() / length, 1e-6) ** 0.5
