"""Whether outside fat or movement explains a scan better than any sound tissue does.

Evidence is twice the logarithm of the odds against a sound scan.
"""

from typing import NamedTuple

import numpy as np
from numpy.fft import fft, ifft

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.phasing.match import LIPIDS_BELOW_PPM
from mrsclass.preprocess.regions import ramp, within
from mrsclass.preprocess.repairs.artefacts.fat_and_motion import starts
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import (
    Fitted,
    Likelihood,
    Rival,
)
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import (
    APART,
    LINE,
    LINE_PPM,
    PHASE,
    SHIFT,
    WIDTHS,
    height,
)
from mrsclass.signal_model import Estimate
from mrsclass.signal_model.line_shapes import voigt

_SOUND, _FOREIGN, _SPLIT = slice(0, 2), slice(2, 4), slice(4, 6)
# The prior odds against each explanation, with the chance gain of its free parameters.
_LINE_PRICE, _FOREIGN_PRICE, _SPLIT_PRICE = 16.0, 7.0, 11.0
# Fat stays if there is this evidence of a second patch, or own lipid this tall over the rest.
_SECOND_PATCH, _OWN_LIPID = 3.0, 0.15
# A good fit costs no more than this per point. Where the best costs more, all evidence is weaker.
_GOOD_FIT = 1.7
# Over the tallest peak: the usual height of outside fat, the least that matters, and a trace.
_USUAL_FAT, _LEAST_FAT, _TRACE_OF_FAT = 0.8, 0.4, 0.025
# Noise alone, fitted as metabolites at any phase and place, has up to this energy.
_NOISE_AS_TISSUE = 25.0
# A split that changes the unit vector less is no more than a poor shim.
_LEAST_CHANGE = 0.15
# Fat matters from this share of the spectrum's length, between these ppm.
_LEAST_CHANGE_BY_FAT, _METHYLENE_PPM = 0.32, (0.95, 1.7)
# Over the water's amplitude: the lipid of necrosis, and half the creatine of normal brain.
_NECROSIS, _LEAST_CREATINE = 0.005, 1.7e-4
# Lipid stands this much taller than the metabolites in necrosis.
_NECROSIS_OVER_METABOLITES = 4.0
# Lipid this many times the noise is more than a lesion gives, and can hide a whole brain.
_TOWERING = 700.0
_SINGLETS_PPM, _VISIBLE, _BRAIN = np.array([3.03, 3.21, 2.01]), 6.5, 20.0


class Evidence(NamedTuple):
    """For each fault, and how far apart the copies lie."""

    fat: float
    motion: float
    apart_ppm: float


def verdict(fid: Fid, upright: Array, *, fat: bool = True) -> Reason | None:
    """The doubt about a scan, if any, whose FID is `upright`, without water and mended.

    Without `fat`, only movement counts.
    """
    found = evidence(fid, upright)
    found = found if fat else found._replace(fat=0)
    if found.motion > max(found.fat, 0):
        return Reason("quality.motion", apart_ppm=found.apart_ppm)
    return Reason("quality.outside_fat") if found.fat > 0 else None


def evidence(fid: Fid, upright: Array) -> Evidence:
    """Fit the scan as sound, with all its lipid foreign, and as two copies; then add more fat."""
    scan = Likelihood(fid, upright)
    sound, model = scan.fit([Rival(scan.usual)], steps=2), scan.model
    rivals, good = _rivals(scan, sound), _GOOD_FIT * len(model.time)
    fitted = scan.fit(rivals, steps=4 if sound.costs[0] < 1.5 * good else 12)
    costs = fitted.costs + _LINE_PRICE * np.array([rival.line for rival in rivals])
    patches = _patch_gains(scan, fitted)
    misfit = max((costs - patches.clip(0)).min() / good, 1)
    gains, patches = (costs[_SOUND].min() - costs) / misfit, patches / misfit

    # Lipid is foreign only if there is enough of it, and something else to be foreign to.
    rest = ifft(fft(fitted.part(~model.lipid)) * ramp(model.ppm, 2.4, 2.9))
    seen = np.linalg.norm(scan.whitened(rest), axis=1) ** 2 - _NOISE_AS_TISSUE
    methylene = height(fitted.part(model.methylene))
    much = methylene > _LEAST_FAT * height(scan.data)
    foreign = np.where(much, np.minimum(gains + patches.clip(0), seen), -np.inf)[_FOREIGN].max()
    beside = (gains + patches)[_SOUND].max()
    fat = 2 * np.logaddexp((foreign - _FOREIGN_PRICE) / 2, beside / 2)

    best = int((costs + [_FOREIGN_PRICE * one.foreign for one in rivals])[: _SPLIT.start].argmin())
    # The water may have been stored at another gain, so the metabolites must bear its measure out.
    amount = fitted.amplitudes[best] @ (model.areas * model.methylene) / scan.water.amplitude
    by_metabolites = _NECROSIS_OVER_METABOLITES * height(rest[best]) + 1e-30
    fat += min(amount / _NECROSIS, methylene[best] / by_metabolites, 100) ** 2
    towering = methylene[best] > _TOWERING * np.sqrt(scan.noise * len(model.time))
    towering &= methylene[best] > by_metabolites and costs[0] > 1.5 * good
    if towering or _brain_under_lipid(scan, fitted, best):
        fat = max(fat, 0) + _BRAIN
    if _most_change_by_fat(scan, fitted) < _LEAST_CHANGE_BY_FAT:
        fat = -np.inf

    split = _SPLIT.start + int(costs[_SPLIT].argmin())
    matters = _change_by_split(scan, fitted, split) > _LEAST_CHANGE
    motion = gains[split] - _SPLIT_PRICE if matters else -np.inf
    return Evidence(float(fat), float(motion), float(abs(fitted.values[split, APART])))


def could_hide_lipid(fid: Fid, upright: Array) -> bool:
    """Whether the outside fat on a scan could lie on the lipid of a lesion.

    It could unless one patch explains it all, and leaves no sign of upright lipid in its place.
    """
    scan = Likelihood(fid, upright)
    model, start = scan.model, starts.with_lipid_placed(scan, scan.usual)
    fitted = scan.fit([Rival(start, foreign=True)], steps=12)
    own = model.own_lipid * model.waves(fitted.values[:, SHIFT])
    own *= np.exp(1j * fitted.values[0, PHASE]) * height(fitted.part(~model.lipid))
    slope, curvature = (part.item() for part in scan.probed(fitted, own[None]))
    return bool(slope > _OWN_LIPID * (curvature + 1) or _patch_gains(scan, fitted) > _SECOND_PATCH)


def _rivals(scan: Likelihood, sound: Fitted) -> list[Rival]:
    """Two of each kind: near the fit of a sound scan, and where a search of their own leads."""
    near, apart, close = sound.values[0], starts.apart_from_lipid(scan, sound), scan.usual.copy()
    place, gain = starts.missing_line(scan, sound)
    near[LINE] = apart[LINE] = place
    close[[PHASE, SHIFT, APART]] = near[PHASE], near[SHIFT], 0.1
    # Fat is not to win merely by standing in for a clear line. A misplaced singlet is none.
    line = gain > 2 * _LINE_PRICE
    return [
        Rival(near),
        Rival(near, line=True),
        Rival(near, foreign=True, line=line),
        Rival(apart, foreign=True, line=line and LINE_PPM - place < LIPIDS_BELOW_PPM),
        Rival(close),
        Rival(starts.two_copies(scan)),
    ]


def _patch_gains(scan: Likelihood, fitted: Fitted) -> Array:
    """What each rival gains by a patch of fat of the usual height, rather than by a mere trace.

    Both are averaged over size, phase, place and width.
    """
    fats = scan.model.fats * np.float32(height(scan.data))
    slope, curvature = scan.probed(fitted, np.stack([fats, 1j * fats], axis=1))
    variances = np.reshape([_USUAL_FAT**2, _TRACE_OF_FAT**2], (2, 1, 1, 1))
    spread = curvature * variances[..., None] + np.eye(2)
    gains = np.vecdot(np.linalg.solve(spread, slope[..., None])[..., 0], slope * variances)
    usual, trace = np.logaddexp.reduce((gains - np.linalg.slogdet(spread)[1]) / 2, axis=-1)
    return 2 * (usual - trace)


def _brain_under_lipid(scan: Likelihood, fitted: Fitted, rival: int) -> bool:
    """Whether there is lipid beside the singlets of normal brain, which has no mobile lipid."""
    model, values = scan.model, fitted.values[rival]
    lipid, methylene = fitted.part(model.lipid)[rival], fitted.part(model.methylene)[rival]
    lorentzian, gaussian_squared = values[WIDTHS]
    shape = voigt(model.time, lorentzian=lorentzian, gaussian=gaussian_squared**0.5)
    late = ramp(model.time, 1.5, 5) * shape
    lines = model.waves(model.ppm[0] - _SINGLETS_PPM + values[SHIFT]) * late
    lines = (lines * np.exp(1j * values[PHASE])).conj()
    creatine, choline, naa = (lines @ (scan.data - lipid)).real
    naa += np.abs(lines[2] @ lipid) / 2  # A line of lipid lies on it.
    noise = np.sqrt(scan.noise) * np.linalg.norm(late * model.gain)
    unit = late @ np.abs(model.signals[model.line][0] * shape) / model.areas[model.line][0]
    least = _LEAST_CREATINE * unit * np.nan_to_num(scan.water.amplitude, posinf=0)
    return bool(
        height(methylene) > _LEAST_FAT * height(scan.data - lipid)
        and creatine + choline > _VISIBLE * noise
        and creatine > max(least, choline / 1.5)
        and naa > max(0.5 * creatine, 1.2 * choline)
    )


def _most_change_by_fat(scan: Likelihood, fitted: Fitted) -> float:
    """The share of the spectrum's length that lies at methylene and is no metabolite."""
    rest = fitted.part(~scan.model.lipid & ~scan.model.line)[: _SPLIT.start]
    early = voigt(scan.model.time, lorentzian=0.1)
    other, whole = fft((scan.data - rest) * early), fft(scan.data * early)
    near = within(scan.model.ppm, (_METHYLENE_PPM,))
    return float(np.linalg.norm(other[:, near], axis=1).max() / (np.linalg.norm(whole) + 1e-30))


def _change_by_split(scan: Likelihood, fitted: Fitted, rival: int) -> float:
    """How far a rival's spectrum lies from one upright copy of it, both of unit length."""
    model, unknowns = scan.model, fitted.estimate.unknowns[[rival]]
    unknowns[:, len(model.signals) + np.array([PHASE, SHIFT, APART])] = 0
    single = Estimate.at(unknowns, model, scan.data[None]).residual[0]
    both = scan.data - np.array([fitted.estimate.residual[rival], single])
    both = fft(both * voigt(model.time, lorentzian=0.02), 2 * len(model.time)).real
    both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-30
    return float(np.linalg.norm(both[0] - both[1]))
