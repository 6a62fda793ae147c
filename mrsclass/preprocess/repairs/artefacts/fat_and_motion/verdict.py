"""Whether outside fat or movement has probably changed a scan's vector.

Evidence is twice the logarithm of the odds that it has.
"""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.phasing.dictionary import dictionary_of
from mrsclass.preprocess.phasing.match import TissueMatch
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import Likelihood
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import Scan
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import APART, split_model
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.rivals import SINGLE, SPLIT, fit_rivals

# The log prior odds of fat in a scan that shows a sign as it is, and in one that was mended, whose
# remains can pass for fat. Then those of a split, with the chance gain of its parameters.
_FAT_ODDS, _MENDED_FAT_ODDS, _SPLIT_ODDS = 0.7, -0.55, -2.4
# Below these SNRs of the singlets nothing shows lipid's phase, and necrosis is the commoner cause.
_SINGLETS_SEEN, _ALONE_ODDS = (2.5, 5.0), -1.3
# Beside normal singlets, fat is also commoner than the lactate that it can pass for.
_IN_BRAIN = 1.5
# A perfect fit leaves this misfit, and a good one at most that. Beyond it, all evidence is weaker.
_NOISE_MISFIT, _GOOD_FIT = 0.8, 1.45
# This evidence is clear. With that, and under that misfit, no repair would do as well.
_CLEAR, _DECISIVE, _CLOSE_FIT = 4.0, 9.0, 1.3
# Fat that is as narrow and as upright as a compound is commoner than its model allows, by this.
# Compounds soon grow rarer beyond that height over normal brain, and fat does not.
_COMMONER, _TALLEST = 15.0, 2.0
# A split that changes the unit vector less, at the best phase and shift, is a poor shim.
_LEAST_CHANGE = 0.135
# One that explains less of the misfit stands in for some other signal.
_OF_MISFIT = 0.4


class Evidence(NamedTuple):
    """For each fault, and what the likelier one says of the scan.

    Attributes
    ----------
    moved, apart_ppm
        Whether movement is likely and the likelier, and how far apart the copies lie.
    misfit
        The chi-squared per value that is left.
    phase_deg, shift_ppm
        The corrections that the tissue still needs.
    likeliest, brain
        Twice the log density of the scan under its likeliest explanation, and `Likelihood.brain`.
    """

    fat: float
    motion: float
    moved: bool
    apart_ppm: float
    misfit: float
    phase_deg: float
    shift_ppm: float
    likeliest: float
    brain: float

    def doubt(self) -> Reason | None:
        """If there is any."""
        if self.moved:
            return Reason("quality.motion", apart_ppm=self.apart_ppm)
        return Reason("quality.outside_fat") if self.fat > 0 else None

    def placed(self, found: TissueMatch) -> TissueMatch:
        """With the corrections, unless the fit that gave them is poor, as that of an abscess is."""
        poor = self.misfit > 2 * _GOOD_FIT
        return found if poor else found.further(self.phase_deg, self.shift_ppm)

    @property
    def explains(self) -> bool:
        """Whether the likelier fault accounts for the scan so well that no other need be sought."""
        return (self.motion if self.moved else self.fat) > _DECISIVE and self.misfit < _CLOSE_FIT


def evidence(fid: Fid, upright: Array, *, mended: bool = True) -> Evidence:
    """Fit the rivals to a FID that is `upright` and without water, and weigh them."""
    return _evidences(fid, upright, [None], _MENDED_FAT_ODDS if mended else _FAT_ODDS)[0]


def outweighs(fid: Fid, upright: Array, compound: Array, price: float) -> bool:
    """Whether a scan is likelier without this compound, or clearly has a fault beside it.

    The `price` is twice the logarithm of the prior odds against the compound.
    """
    without, beside = _evidences(fid, upright, [None, compound], _FAT_ODDS)
    tall, rest = np.abs(np.fft.fft([compound, upright - compound])).max(axis=1) + 1e-300
    price += _COMMONER * (without.fat > 0) * max(without.brain * tall / (_TALLEST * rest), 1) ** 4
    return without.likeliest > beside.likeliest - price or max(beside.fat, beside.motion) > _CLEAR


def _evidences(fid: Fid, upright: Array, less: list[Array | None], odds: float) -> list[Evidence]:
    model = split_model(dictionary_of(fid))
    scans = [Scan.of(model, fid, upright, signal) for signal in less]
    found = [Likelihood(model, scan, fit_rivals(model, scan)) for scan in scans]
    temperature = max(min(one.misfit.min() for one in found) / _GOOD_FIT, 1)
    return [_weighed(one, temperature, odds) for one in found]


def _weighed(found: Likelihood, temperature: float, fat_odds: float) -> Evidence:
    rivals, any_fat = found.rivals, np.logaddexp(found.fat, found.harmless)
    fat_odds = np.interp(rivals.singlets[SINGLE].max(), _SINGLETS_SEEN, (_ALONE_ODDS, fat_odds))
    scale = (any_fat + rivals.prior) / temperature - any_fat + fat_odds + _IN_BRAIN * found.brain
    without = np.logaddexp((found.sound + rivals.prior) / temperature, found.harmless + scale)
    with_fat, single = (found.fat + scale)[SINGLE], found.misfit[SINGLE].min()
    sound, fat, split = without[SINGLE].max(), with_fat.max(), without[SPLIT] + _SPLIT_ODDS
    small = 8 * np.log(_LEAST_CHANGE / rivals.change_by_split)
    large = split - np.logaddexp(0, small)
    motion = large - np.logaddexp(sound, large + small)
    if single - found.misfit[SPLIT] < _OF_MISFIT * (single - _NOISE_MISFIT):
        motion = -np.inf
    moved = motion > 0 and (large > fat or fat <= sound)
    best = SPLIT if moved else with_fat.argmax()
    explained = 0 if moved else max(found.fat[best] - found.sound[best], 0)
    return Evidence(
        2 * float(fat - sound),
        2 * float(motion),
        bool(moved),
        abs(float(rivals.values[SPLIT, APART])),
        float(found.misfit[best] - explained / rivals.jacobian.shape[-1]),
        -float(np.rad2deg(rivals.values[best, PHASE])),
        float(rivals.values[best, SHIFT]),
        2 * float(max(sound, fat, split)),
        found.brain,
    )
