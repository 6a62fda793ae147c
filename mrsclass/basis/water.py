"""The water signal, on the scale on which a basis signal stands for 1 mM.

The equations are those of Gasparovic 2006 (MRM 55:1219), per litre of tissue as in the consensus
of Near 2021.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mrsclass.core import Acquisition, InputError, Reason

# Visible water in white matter, the default of LCModel and TARQUIN.
WATER_MM = 35_880.0
_GM_WATER_MM, _CSF_WATER_MM = 43_300.0, 53_840.0

CUSTOMARY_WATER_T2_MS, CUSTOMARY_METABOLITE_T2_MS = 80.0, 400.0
# Assumed, at any field.
LIPID_T2_MS, MACROMOLECULE_T2_MS = 80.0, 50.0
_SHORT_TE_MS = 30.0

# Our own estimates. A tumour's water has a T2 near 160 ms. Its choline is over 0.6 of its NAA,
# and that of brain under 0.3.
_LESION_T2_FACTOR, _LESION_PER_NAA, _BRAIN_PER_NAA = 2.2, 0.6, 0.3
_LIKE_CHOLINE = {"tCho": 1, "Lac": 0.1, "TLM13": 0.005}


class Relaxation(NamedTuple):
    """The two time constants of one kind of proton."""

    t1_ms: float
    t2_ms: float

    def left(self, scan: Acquisition) -> float:
        """The share of the signal that a scan records. An unknown TR counts as long."""
        recovered = -math.expm1(-scan.tr_ms / self.t1_ms) if scan.tr_ms else 1.0
        return recovered * math.exp(-(scan.te_ms or 0) / self.t2_ms)


class BrainRelaxation(NamedTuple):
    """The relaxation of water in each tissue, and of the metabolites, at one field."""

    gm: Relaxation
    wm: Relaxation
    csf: Relaxation
    metabolites: Relaxation

    def slowed(self, t2_factor: float) -> "BrainRelaxation":
        """With the water T2 of grey and white matter so many times as long."""
        gm, wm = (each._replace(t2_ms=t2_factor * each.t2_ms) for each in (self.gm, self.wm))
        return self._replace(gm=gm, wm=wm)


# By MHz. At 1.5 T these are spant's, which takes water's from Gasparovic 2006. At 3 T and 7 T they
# are FSL-MRS's survey of the literature, but for the metabolites' T2 at 3 T: that is the mean of
# NAA, creatine and choline in grey and white matter in Wyss 2018 (MRM 80:452), as Osprey lists it.
_BY_FIELD = {
    63.9: ((1304, 93), (660, 73), (2930, 230), (1150, 300)),
    127.7: ((1500, 88), (970, 73), (4470, 2030), (1290, 230)),
    297.2: ((2050, 50), (1210, 55), (4430, 1050), (1430, 131)),
}


def brain_relaxation(frequency_mhz: float) -> BrainRelaxation:
    """The published values at the nearest of 1.5, 3 and 7 T."""
    nearest = min(_BY_FIELD, key=lambda mhz: abs(math.log(mhz / frequency_mhz)))
    return BrainRelaxation(*(Relaxation(*times) for times in _BY_FIELD[nearest]))


@dataclass(frozen=True, kw_only=True)
class Tissue:
    """The shares of a voxel's volume. What they leave, such as a lesion, counts as white matter."""

    csf: float = 0.0
    gm: float = 0.0
    wm: float = 0.0

    def __post_init__(self) -> None:
        shares = self.csf, self.gm, self.wm
        # Segmentations and rounded tables may add up to a little over 1.
        if not (all(0 <= share <= 1 for share in shares) and sum(shares) <= 1.03):
            raise InputError(Reason("fitting.fractions", csf=self.csf, gm=self.gm, wm=self.wm))
        if self.csf > 0.9:
            raise InputError(Reason("fitting.only_csf", csf=self.csf))


def visible_water_mm(
    scan: Acquisition,
    tissue: Tissue,
    relaxation: BrainRelaxation,
    water_mm: float | None = None,
) -> float:
    """The water that a scan sees, per litre of the voxel's tissue without its CSF.

    `water_mm` stands for the water content of grey and white matter alike.
    """
    parts = (
        (tissue.gm, water_mm or _GM_WATER_MM, relaxation.gm),
        (max(1 - tissue.gm - tissue.csf, 0), water_mm or WATER_MM, relaxation.wm),
        (tissue.csf, _CSF_WATER_MM, relaxation.csf),
    )
    return sum(share * mm * times.left(scan) for share, mm, times in parts) / (1 - tissue.csf)


def lesion_t2_factor(concentrations: Mapping[str, float]) -> float:
    """How many times longer than brain's the water T2 of a tissue with these totals is expected.

    It grows as choline, lactate and lipid take the place of NAA. Any one unit will do.
    """
    lesion = sum(concentrations.get(name, 0.0) * weight for name, weight in _LIKE_CHOLINE.items())
    brain = max(concentrations.get("tNAA", 0.0), concentrations.get("tCr", 0.0) / 2)
    if not lesion > _BRAIN_PER_NAA * brain:
        return 1.0
    share = (lesion / max(brain, lesion) - _BRAIN_PER_NAA) / (_LESION_PER_NAA - _BRAIN_PER_NAA)
    return 1 + min(share, 1) * (_LESION_T2_FACTOR - 1)


def water_attenuation(
    te_ms: float, water_te_ms: float | None = None, *, t2_ms: float = CUSTOMARY_WATER_T2_MS
) -> float:
    """How much further than metabolites water has decayed, by the customary 0.7 at TE 30 ms.

    `water_te_ms` is the water scan's echo time, if it has its own.
    """
    water_te_ms = te_ms if water_te_ms is None else water_te_ms
    return 0.7 * math.exp((30 - water_te_ms) / t2_ms - (30 - te_ms) / CUSTOMARY_METABOLITE_T2_MS)


def left_by_relaxation(scan: Acquisition, t2_factor: float = 1.0) -> tuple[float, float]:
    """The shares of the metabolites and of white matter's water that a scan records.

    Without a TR, the metabolites count as whole and the water follows LCModel's custom.
    """
    if not (scan.tr_ms and scan.frequency_mhz):
        return 1.0, water_attenuation(scan.te_ms or 0, t2_ms=t2_factor * CUSTOMARY_WATER_T2_MS)
    times = brain_relaxation(scan.frequency_mhz).slowed(t2_factor)
    return times.metabolites.left(scan), times.wm.left(scan)


def macromolecules_left(te_ms: float | None) -> float:
    """Their signal, over that at a short or unknown echo time."""
    return math.exp(min(_SHORT_TE_MS - (te_ms or 0), 0) / MACROMOLECULE_T2_MS)
