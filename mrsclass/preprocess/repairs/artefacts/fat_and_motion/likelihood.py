"""How probable a scan is as sound tissue and with outside fat, given where its metabolites lie.

Tissue is a mixture of Gaussians, one for each form and amount of own lipid. Fat is summed over
its place and width and integrated over its size and phase. Probabilities are logarithms.
"""

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.lipids import lipids_of
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.misfit import Scan
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import SplitModel
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.rivals import Rivals
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.tissue import TissueGaussian

# The amounts of own lipid, over the tallest peak.
_AMOUNTS = np.array([0.03, 0.09, 0.18, 0.32, 0.55, 0.9, 1.5], np.float32)
_STEPS = np.log(np.gradient(np.log(_AMOUNTS)))
# Over the tallest metabolite: tumours grow rarer between these amounts, and brain has under this.
_COMMON_LIPID, _NECROSIS, _BRAIN_LIPID = 0.45, 3.0, 0.25
# The log odds against more lipid than that, beside singlets that are clearly normal.
_MOST_AGAINST = 12.0
# The SD of outside fat over the tissue's tallest peak, and how often it is that large.
_FAT_SDS, _FAT_SHARES = np.array([0.85, 2.8, 10, 0.45, 0.4, 0.15], "f").reshape(2, -1, 1, 1, 1, 1)
# How often fat looks just like own lipid. Beside other fat some of that may be fat too, which
# multiplies the change by this much per amount.
_ALIKE, _SUSPECT = 0.03, 3.3
# Fat matters from about this change of the unit vector, which `_SUSPECT` lowers. Macromolecules
# count as a little lipid, so even in brain it comes to about 0.2.
_LEAST_CHANGE = 0.305


class Likelihood:
    """Of each of the rival fits, with the model linearised there.

    Attributes
    ----------
    sound, fat, harmless : (fits,)
        Without fat, and with fat that does and does not change the vector.
    misfit : (fits,)
        The chi-squared per value of the likeliest sound tissue.
    brain
        From 0 to 1, how clearly the singlets are those of normal brain.
    """

    def __init__(self, model: SplitModel, scan: Scan, rivals: Rivals) -> None:
        self.rivals, lipids, amounts = rivals, lipids_of(model), _AMOUNTS * scan.height
        tissue = TissueGaussian(model, scan, rivals)
        own = tissue.whitened(lipids.own * tissue.shape[:, None, None])
        mixture = _Mixture(tissue.whitened(tissue.left), own, amounts)

        ratios = (amounts / tissue.tallest).clip(1e-3, 1e3)
        in_brain = np.minimum((ratios / _BRAIN_LIPID) ** 4 / 2, _MOST_AGAINST * tissue.brain)
        prior = _STEPS - np.log1p(np.minimum(ratios, _NECROSIS) / _COMMON_LIPID)
        density = tissue.log_scale[:, None, None] + mixture.log_density + lipids.own_prior[:, None]
        sound = density + (prior - in_brain)[:, None]
        alike = density + (prior + np.log(_ALIKE) - np.log1p((_BRAIN_LIPID / ratios) ** 8))[:, None]

        fats = lipids.fats * tissue.turn[:, None]
        sds = np.maximum(amounts, tissue.tallest)[:, None, :, None] * _FAT_SDS
        gains, *sizes = mixture.gains(tissue.whitened(fats), tissue.whitened(1j * fats), sds)
        gains += lipids.fat_prior + np.log(_FAT_SHARES)
        fat, harmless = _by_effect(gains, _squared_change(scan.whole, fats, *sizes))
        fat = np.logaddexp(sound + fat, alike + np.logaddexp(0, harmless))
        self.sound, self.fat, self.harmless = _total(np.array([sound, fat, sound + harmless]))
        self.misfit, self.brain = mixture.misfit, tissue.brain


def _by_effect(logarithms: Array, squared_change: Array) -> Array:
    """The totals for fat that matters and that does not, over the first axis and the last."""
    top = logarithms.max(axis=0).max(axis=-1)
    small = _LEAST_CHANGE**2 / (1 + (_SUSPECT * _AMOUNTS[:, None]) ** 2) / squared_change.clip(1e-4)
    small *= small * small
    weights = np.exp((logarithms - top[..., None]).clip(-40)) / (1 + small)
    return np.log(np.array([weights.sum(axis=0), (weights * small).sum(axis=0)]).sum(axis=-1)) + top


class _Mixture:
    """One Gaussian for each form and amount of own lipid. All that it takes is whitened.

    Attributes
    ----------
    log_density : (fits, forms, amounts)
    misfit : (fits,)
        The least chi-squared per value.
    """

    def __init__(self, left: Array, own: Array, amounts: Array) -> None:
        mean, ways, amounts = own[:, :, :1], own[:, :, 1:], amounts[:, None]
        variances, axes = np.linalg.eigh(ways @ ways.mT)
        self._ways, spreads = axes.mT @ ways, 1 + amounts**2 * variances.clip(0)[:, :, None]
        self._free, left = amounts**2 / spreads, left[:, None] - amounts * mean
        self._weighted = left - (left @ self._ways.mT * self._free) @ self._ways
        squares = np.vecdot(left, self._weighted)
        self.log_density = -(squares + np.log(spreads).sum(axis=-1)) / 2
        self.misfit = squares.min(axis=(1, 2)) / left.shape[-1]

    def gains(
        self, first: Array, second: Array, sds: Array | np.float32
    ) -> tuple[Array, Array, Array]:
        """The log Bayes factor of each pair of further signals, and their likeliest amplitudes.

        The signals are (fits, pairs, values), and the results (..., fits, forms, amounts, pairs).
        """
        parts, precision = (first[:, None], second[:, None]), sds**-2
        imitated = [self._ways @ part.mT for part in parts]
        of_first, of_second, of_both = (
            np.vecdot(parts[i], parts[j])[:, :, None] - self._free @ (imitated[i] * imitated[j])
            for i, j in ((0, 0), (1, 1), (0, 1))
        )
        of_first, of_second = of_first + precision, of_second + precision
        determinant = np.maximum(of_first * of_second - of_both**2, precision**2)
        along, across = (self._weighted @ part.mT for part in parts)
        one = (of_second * along - of_both * across) / determinant
        other = (of_first * across - of_both * along) / determinant
        return (one * along + other * across - np.log(determinant / precision**2)) / 2, one, other


def _squared_change(data: Array, fats: Array, real: Array, imaginary: Array) -> Array:
    """Of the unit vector, if each fat is taken out of the data at these amplitudes."""
    energy = np.vdot(data, data).real + np.float32(1e-30)
    overlaps = (np.vecdot(fats, data) / energy)[:, None, None]
    energies = (np.vecdot(fats, fats).real / energy)[:, None, None]
    kept = 1 - real * overlaps.real - imaginary * overlaps.imag
    return 2 - 2 * kept / np.sqrt((2 * kept - 1 + (real**2 + imaginary**2) * energies).clip(1e-6))


def _total(logarithms: Array) -> Array:
    """Over the forms and amounts."""
    return np.logaddexp.reduce(logarithms.reshape(*logarithms.shape[:-2], -1), axis=-1)
