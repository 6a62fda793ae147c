"""The mM of one scan by one water scan, with the uncertainty of what that assumes.

Uncertainties are SDs of a logarithm. They are our own estimates of how far tumours stray from
the published values of healthy brain.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mrsclass.basis import METABOLITES
from mrsclass.basis.water import (
    CUSTOMARY_METABOLITE_T2_MS,
    CUSTOMARY_WATER_T2_MS,
    MACROMOLECULE_T2_MS,
    BrainRelaxation,
    Tissue,
    brain_relaxation,
    lesion_t2_factor,
    visible_water_mm,
    water_attenuation,
)
from mrsclass.core import Acquisition, Reason
from mrsclass.fitting.options import FitOptions
from mrsclass.fitting.profile import NOT_FOUND_PERCENT

# What a fit leaves in its `quality` for this module alone.
SCALING_FIGURES = (
    *("signal", "fitted_te_ms"),
    *("water_signal", "water_noise", "water_lifetime_ms", "water_te_ms", "water_tr_ms"),
)

_CONTENT_SD, _SEGMENTED_CONTENT_SD = 0.2, 0.1
# Water's T2 is 60 to 100 ms in brain, and 100 to 400 ms in a tumour.
_WATER_RATE_SD_PER_MS = 0.004
METABOLITE_RATE_SD = 0.35
_T1_SD, _UNKNOWN_TR_SD = 0.3, 0.15
# Macromolecules that differ from the modelled ones move every amplitude, and fade with TE.
_MACROMOLECULE_SD = 0.2
_MOST_SD = math.log(3)

# A tissue's concentrations, each over a figure here, add up to about 15 in brain and 5 in a cystic
# tumour. They reach 2 in any tissue, and 5 where the singlets are those of brain. Its metabolites
# other than lactate add up to under 105 mM.
_FAINT_MM = {"tNAA": 3, "tCr": 2, "tCho": 0.6, "Glx": 4, "mI": 2.5, "Lac": 3, "TLM13": 15, "Ace": 2}
_FAINTEST, _FAINTEST_BRAIN, _MOST_METABOLITES_MM = 2.0, 5.0, 105.0
_BEYOND_REPAIR = 12.0
# At one gain, a water scan is as noisy as its scan or, with fewer averages, up to 12 times noisier.
# Other noise narrows the limits on the side to which it points. Synthetic water may have none.
_NOISE_OF_ONE_GAIN, _NOISELESS, _IF_NOISE_AGREES = (0.75, 12.0), 0.05, 1.7


class Shares(NamedTuple):
    """A fit in ``% of total``, with its `Profile.quality`. It is `sound` if nothing is in doubt."""

    percent: Mapping[str, float]
    crlb_percent: Mapping[str, float]
    quality: Mapping[str, float]
    acquisition: Acquisition
    sound: bool

    @property
    def te_ms(self) -> float:
        return self.quality["fitted_te_ms"]

    @property
    def water(self) -> Acquisition:
        """The conditions of the water scan, which are the scan's own unless it says otherwise."""
        te_ms = self.quality.get("water_te_ms", self.te_ms)
        tr_ms = self.quality.get("water_tr_ms", self.acquisition.tr_ms)
        return Acquisition(te_ms=te_ms, tr_ms=tr_ms)


@dataclass(frozen=True)
class WaterScale:
    """The mM for which 1% of the total stands, or None, with what was `found` on the way."""

    mm_per_percent: float | None = None
    sd: float = 0.0
    found: Mapping[str, float] = field(default_factory=dict)
    doubts: tuple[Reason, ...] = ()

    def widened(self, uncertainty_percent: float) -> float:
        """An uncertainty in percent with that of the scale added."""
        sd = math.hypot(math.log1p(uncertainty_percent / 100), self.sd)
        return min(100 * math.expm1(sd), NOT_FOUND_PERCENT)


class MeasuredT2(NamedTuple):
    """The metabolites' 1/T2 per ms with its SD, and water's T2, as two echo times show them."""

    rate: float
    rate_sd: float
    water_t2_ms: float | None = None


def relaxation_of(scan: Shares, water_t2_ms: float | None = None) -> BrainRelaxation:
    """The published values at a scan's field, but for the T2 of the tissue's water if given."""
    times = brain_relaxation(scan.acquisition.frequency_mhz or 1)
    if water_t2_ms is None:
        return times
    return times._replace(
        gm=times.gm._replace(t2_ms=water_t2_ms), wm=times.wm._replace(t2_ms=water_t2_ms)
    )


def water_scale(
    scan: Shares,
    lender: Shares,
    options: FitOptions,
    tissue: Tissue | None,
    measured: MeasuredT2 | None = None,
) -> WaterScale:
    """The scale of `scan` by the water of `lender`, which is usually the scan itself."""
    if "water_signal" not in lender.quality:
        return WaterScale()
    own, water = replace(scan.acquisition, te_ms=scan.te_ms), lender.water
    known_t2_ms = options.water_t2_ms or (measured.water_t2_ms if measured else None)
    by_spectrum = options.relaxation and not known_t2_ms and "NAA" not in options.drop
    t2_factor = lesion_t2_factor(lender.percent) if by_spectrum else 1.0
    times = relaxation_of(scan, known_t2_ms).slowed(t2_factor)
    if measured:
        times = times._replace(metabolites=times.metabolites._replace(t2_ms=1 / measured.rate))
    found = {
        "water_t2_ms": times.wm.t2_ms,
        "metabolite_t2_ms": times.metabolites.t2_ms,
        "measured_t2": float(bool(known_t2_ms and not options.water_t2_ms)),
    }
    physical = options.relaxation and (own.tr_ms or tissue or known_t2_ms or measured)
    if physical and not options.attenuation:
        visible_mm = visible_water_mm(water, tissue or Tissue(), times, options.water_mm)
        visible_mm /= times.metabolites.left(own)
    else:
        # Only the volumes of the tissues count, and not their relaxation.
        visible_mm = visible_water_mm(Acquisition(), tissue or Tissue(), times, options.water_mm)
        t2_ms = t2_factor * CUSTOMARY_WATER_T2_MS
        visible_mm *= options.attenuation or water_attenuation(scan.te_ms, water.te_ms, t2_ms=t2_ms)
        found |= {"water_t2_ms": t2_ms, "metabolite_t2_ms": CUSTOMARY_METABOLITE_T2_MS}
        found = {} if options.attenuation else found
    factor = 2 * visible_mm * scan.quality["signal"] / 100 / lender.quality["water_signal"]

    sds = [0.0 if options.water_mm else _SEGMENTED_CONTENT_SD if tissue else _CONTENT_SD]
    sds += [_MACROMOLECULE_SD * math.exp(-scan.te_ms / MACROMOLECULE_T2_MS)]
    water_sd = 0.0
    if not (options.attenuation or known_t2_ms):
        # A line is never narrower than its T2 allows, which gives a phantom away.
        proven = 1 / found["water_t2_ms"] - 1 / lender.quality["water_lifetime_ms"]
        water_sd = max(_WATER_RATE_SD_PER_MS, proven) * (water.te_ms or 0)
    if not options.attenuation:
        rate_sd = measured.rate_sd if measured else METABOLITE_RATE_SD / times.metabolites.t2_ms
        sds += [water_sd, rate_sd * scan.te_ms, *_saturation_sds(own, water, times)]

    doubts = [Reason("fitting.water_t2_unknown", te_ms=water.te_ms)] if water_sd > _MOST_SD else []
    error = 0 if doubts else _implausibility(scan, lender, factor, water_sd)
    if error > _BEYOND_REPAIR:
        return WaterScale(doubts=(Reason("fitting.water_gain", total_mm=100 * factor),))
    if error > 1:
        doubts.append(Reason("fitting.implausible", total_mm=100 * factor))
    found |= {"total": 100 * factor, **(vars(tissue) if tissue else {})}
    return WaterScale(factor, math.hypot(*sds), found, tuple(doubts))


def _saturation_sds(
    scan: Acquisition, water: Acquisition, times: BrainRelaxation
) -> Iterator[float]:
    for each, relaxation in ((scan, times.metabolites), (water, times.wm)):
        slower = relaxation._replace(t1_ms=relaxation.t1_ms * math.exp(_T1_SD))
        yield math.log(relaxation.left(each) / slower.left(each))
    yield 0.0 if scan.tr_ms else _UNKNOWN_TR_SD


def _implausibility(scan: Shares, lender: Shares, factor: float, water_sd: float) -> float:
    """By what factor the concentrations lie beyond those of any tissue; under 1 if they do not."""
    known = {name: factor * share for name, share in scan.percent.items() if share > 0}
    level = sum(known.get(name, 0) / mm for name, mm in _FAINT_MM.items())
    metabolites_mm = sum(known.get(name, 0) for name in METABOLITES if name != "Lac")
    naa, creatine, choline = (scan.percent.get(name, 0) for name in ("tNAA", "tCr", "tCho"))
    like_brain = naa > creatine > max(2.5 * choline, 6)
    # A cyst's T2 may be far longer than assumed, which lowers every value and is no fault of gain.
    faintest = _FAINTEST_BRAIN if like_brain else _FAINTEST * math.exp(-water_sd)
    too_low, too_high = faintest / level if level else 0.0, metabolites_mm / _MOST_METABOLITES_MM
    noise = lender.quality["water_noise"]
    if noise > _NOISE_OF_ONE_GAIN[1]:
        too_low *= _IF_NOISE_AGREES
    if _NOISELESS < noise < _NOISE_OF_ONE_GAIN[0]:
        too_high *= _IF_NOISE_AGREES
    return max(too_low, too_high)
