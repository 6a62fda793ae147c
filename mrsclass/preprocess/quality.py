"""Quality figures, and the reasons for which a person should look at a scan."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, Reason, ppm_to_hz
from mrsclass.preprocess.findings import (
    SHIFT_ERROR_PPM,
    MissingShift,
    RemovedWater,
    SetByHand,
    Unrepaired,
)
from mrsclass.preprocess.fourier import fast_length
from mrsclass.preprocess.noise import noise_sds, point_sds
from mrsclass.preprocess.phasing.band import band_of
from mrsclass.preprocess.phasing.match import TissueMatch
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.repairs.examination import examine
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.repairs.step import PREFIX, repairs_text
from mrsclass.preprocess.stack import Change, FidStack

# Beyond these a phase or shift that was set in another way counts as wrong.
_PHASE_ERROR_DEG = 30.0

# Shares of the fitted energy.
_ALL, _DOMINANT, _FEW, _ABSENT = 0.98, 0.55, 0.06, 0.004
_MIRROR_RATIO = 2.0
# One shim broadens water and metabolites alike.
_BROADER, _BROADER_PPM = 1.2, 0.021


@step(Stage.ASSESSMENT, combined=True)
def assess(
    stack: FidStack,
    *,
    min_snr: float = 8.0,
    max_linewidth_ppm: float = 0.15,
    max_unexplained: float = 0.25,
    max_residual_water: float = 1000.0,
) -> Changes:
    """Measure quality and add a reason for each limit that is broken.

    Apply it after water removal and phasing, and before apodization. It sets in `quality`:

    snr
        The tallest real peak in 0.5–4.1 ppm over one SD of the noise.
    linewidth_ppm, water_linewidth_ppm
        At half height. Where there are only lipids, the limit applies to the water.
    residual_water
        The height of the water that was removed, over that of the tallest peak.
    unexplained
        The share of the signal that no brain or tumour signal accounts for.
    """
    limits = {
        "min_snr": min_snr,
        "max_linewidth_ppm": max_linewidth_ppm,
        "max_unexplained": max_unexplained,
        "max_residual_water": max_residual_water,
    }
    water_ppm = np.full(len(stack.scans), np.nan)
    for places, waters in stack.waters():
        water_ppm[places] = _water_linewidths_ppm(waters)
    figures = *_heights_and_noise(stack), _mirror_ratios(stack), water_ppm.tolist()
    return [_assessed(limits, *each) for each in zip(stack.scans, *figures, strict=True)]


def _assessed(
    limits: Mapping[str, Any],
    fid: Fid,
    height: float,
    noise: float,
    mirror: float,
    water_ppm: float,
) -> Change:
    automatic = fid.finding(Examination)
    examined = automatic or examine([replace(fid, eddy_phase=None)])[0]
    best = examined.match
    removed = fid.finding(RemovedWater)
    quality = {
        "snr": height / max(noise, 1e-9 * height),
        "linewidth_ppm": best.linewidth_ppm,
        "water_linewidth_ppm": water_ppm,
        "residual_water": removed.height / height if removed else np.nan,
        "unexplained": best.unexplained,
    }
    spoiled = fid.finding(Unrepaired) is not None or examined.uncertain or examined.disputed
    poor = [*_poor_quality(quality, best, limits, spoiled)]
    # A lost start leaves a misfit. Any other poor figure is the likelier cause of the doubt.
    lost = examined.uncertain and all(reason.code == "quality.unexplained" for reason in poor)
    reasons = (
        _not_a_spectrum(fid, mirror, quality, limits)
        or _spoiled(examined)
        or [Reason("quality.lost_start"), *poor] * lost
        or [*poor, *_doubtful_phase(fid, examined, automatic=bool(automatic))]
    )
    missing = [] if automatic or best.ambiguous else [MissingShift(best.shift_ppm)]
    return Change(quality={**fid.quality, **quality}, reasons=reasons, findings=missing)


def _not_a_spectrum(
    fid: Fid, mirror: float, quality: Mapping[str, float], limits: Mapping[str, Any]
) -> list[Reason]:
    """The one reason, if there is one, that makes all others beside the point."""
    if fid.nucleus != "1H":
        said = any(Reason.of(reason).code == "reading.nucleus" for reason in fid.reasons)
        return [] if said else [Reason("quality.other_nucleus", nucleus=fid.nucleus)]
    most_water = limits["max_residual_water"]
    if mirror > _MIRROR_RATIO and not quality["residual_water"] > mirror * most_water:
        return [Reason("quality.mirrored")]
    if quality["residual_water"] > most_water:
        return [Reason("quality.water", ratio=quality["residual_water"], limit=most_water)]
    if quality["snr"] < limits["min_snr"]:
        return [Reason("quality.low_snr", snr=quality["snr"], limit=limits["min_snr"])]
    return []


def _spoiled(examined: Examination) -> list[Reason]:
    """The artefacts that are known by name and are still there."""
    if examined.doubts or examined.repair is None:
        return list(examined.doubts)
    faults = repairs_text({PREFIX + name: size for name, size in examined.repair.sizes.items()})
    return [Reason("quality.unrepaired", faults=faults)]


def _poor_quality(
    quality: Mapping[str, float], best: TissueMatch, limits: Mapping[str, Any], spoiled: bool
) -> Iterator[Reason]:
    width = quality["water_linewidth_ppm" if np.isnan(best.linewidth_ppm) else "linewidth_ppm"]
    if width > limits["max_linewidth_ppm"]:
        yield Reason("quality.poor_shim", width_ppm=width, limit=limits["max_linewidth_ppm"])
    elif best.linewidth_ppm > _BROADER * quality["water_linewidth_ppm"] + _BROADER_PPM:
        widths = {"width_ppm": best.linewidth_ppm, "water_ppm": quality["water_linewidth_ppm"]}
        yield Reason("quality.broader_than_water", **widths)
    # Lipids are simple to describe, so in them a smaller remainder is as suspicious.
    only_lipids = best.creatine + best.choline + best.naa < _ABSENT
    # So it is where a repair was called for, since one fault may have been taken for another.
    limit = limits["max_unexplained"] / (3 if only_lipids else 1.9 if spoiled else 1)
    if best.macromolecules > _DOMINANT and best.creatine + best.choline < _FEW / 2:
        yield Reason("quality.metabolite_nulled")
    elif best.unexplained > limit:
        yield Reason("quality.unexplained", share=best.unexplained, limit=limit)
    elif _is_one_peak(best):
        yield Reason("quality.lone_peak")


def _is_one_peak(best: TissueMatch) -> bool:
    """Only choline, lipid and lactate ever stand alone in tissue."""
    if best.unforeseen > _ALL:
        return True
    lesser, greater = sorted((best.creatine, best.naa))
    if greater > _DOMINANT:
        return best.choline + lesser < _ABSENT
    others = best.doublets + best.lipid + best.unforeseen + lesser + greater
    return best.largest > _DOMINANT and others < _FEW and best.choline < _ABSENT


def _doubtful_phase(fid: Fid, examined: Examination, *, automatic: bool) -> Iterator[Reason]:
    """A person's correction settles an ambiguous match, but cannot overturn a clear one."""
    best, by_hand = examined.match, not automatic and fid.finding(SetByHand) is not None
    if examined.disputed or (best.ambiguous and not by_hand):
        yield Reason("quality.ambiguous")
    if automatic or examined.disputed or best.ambiguous:
        return
    if abs(best.phase_deg) > _PHASE_ERROR_DEG:
        yield Reason("quality.not_upright", phase_deg=best.phase_deg)
    if by_hand and abs(best.shift_ppm) > SHIFT_ERROR_PPM:
        yield Reason("steps.misplaced", error_ppm=best.shift_ppm)


def _heights_and_noise(stack: FidStack) -> tuple[list[float], list[float]]:
    """Each scan's tallest real peak, upright or inverted, above its level, and its `noise_sd`."""
    length = fast_length(2 * stack.points)
    spectra = fft(stack.data, length)
    levels = np.partition(spectra.real[:, ::4], length // 8)[:, length // 8]
    plain = fft(stack.data) if length % stack.points else spectra[:, :: length // stack.points]
    heights, noise = [], []
    for fid, values, level, spectrum in zip(stack.scans, spectra.real, levels, plain, strict=True):
        bins = [ppm_to_hz(ppm, fid.frequency_mhz) * fid.dwell_s * length for ppm in (4.1, 0.5)]
        peaks = values[int(bins[0]) : min(int(bins[1]), length // 2)]
        heights.append(float(np.abs(peaks - level).max(initial=0)) + 1e-300)
        noise.append(float(noise_sds(spectrum, fid.width_hz / fid.frequency_mhz)))
    return heights, noise


def _mirror_ratios(stack: FidStack) -> list[float]:
    """The tallest peak where a mirrored spectrum has its metabolites, over that in their place."""
    # Close to water, what is left of it can outweigh everything on either side.
    band = band_of(stack.scans[0])
    bins = band.bins[band.ppm < 3.9]
    here, there = np.abs(band.transform(stack.data)[:, [bins, -bins]]).max(axis=2, initial=0).T
    return list((there / (here + 1e-9 * there + 1e-300)).tolist())


def _water_linewidths_ppm(waters: FidStack) -> Array:
    """From the decay of the magnitude, which phase errors do not touch."""
    magnitudes = np.abs(waters.data.reshape(len(waters.scans), -1, waters.points)[:, 0])
    # In the noise a magnitude stays above zero, which would pass for a very narrow line.
    if waters.data.ndim == 2:
        magnitudes *= magnitudes > 3 * point_sds(waters)[:, None]
    length = fast_length(4 * waters.points)
    halves = map(_half_width, np.fft.rfft(magnitudes, length).real - magnitudes[:, :1] / 2)
    return 2 * np.array([*halves]) / (length * waters.dwell_s * waters.frequency_mhz)


def _half_width(line: Array) -> float:
    """In bins, of a line whose top is its first; NaN if it does not fall to half."""
    below = int((line < line[0] / 2).argmax())
    if not below:
        return np.nan
    return below - (line[0] / 2 - line[below]) / (line[below - 1] - line[below])
