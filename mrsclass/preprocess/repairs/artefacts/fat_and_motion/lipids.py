"""What is known beforehand of a tissue's own lipid, of its macromolecules and of outside fat.

Own lipid is upright, in place and symmetrical, whatever its width. Outside fat has any phase.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrsclass.basis.water import macromolecules_left
from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import SplitModel

# The areas of the lines beside methylene's, by ppm.
_OWN = {0.9: 0.26, 1.6: 0.04, 2.03: 0.1, 2.25: 0.07, 2.79: 0.05}
_FAT = {1.3: 1.0, 0.9: 0.12, 1.6: 0.08, 2.04: 0.1, 2.25: 0.06}
_METHYLENE_PPM, _LACTATE_PPM, _DOUBLET_HZ = 1.288, 1.315, 6.9
# What own lipid adds to the width of the singlets.
_OWN_WIDTHS_PPM = (0.03, 0.1, 0.14)
# Its SDs, as shares of methylene or in the unit named. A scanner's own delay turns its phase.
_SD = {"size": 0.3, "rad": 0.08, "ppm": 0.009, "width": 0.55, "shape": 0.65, "methyl": 0.17}
# Lactate can be one line, with this prior weight. From this echo time on, it can be inverted.
_ONE_LINE, _INVERTING_TE_MS = 0.1, 90.0
_FAT_WIDTHS_PPM, _FAT_REACH_PPM = (0.08, 0.15, 0.27), 0.26
# The heights of the macromolecules at a short echo time, by ppm, and their width.
_MACROMOLECULES = {0.91: 1.0, 1.22: 0.35, 1.42: 0.6, 1.68: 0.35, 2.05: 1.1, 2.27: 0.5, 3.0: 0.3}
_BROAD_PPM = 0.15
# Over the tallest metabolite: the usual height of the first, and the SDs of all and of each.
_BROAD_HEIGHT, _BROAD_SD, _EACH_BROAD_SD = 0.45, 0.16, 0.045


class Lipids(NamedTuple):
    """FIDs on the model's time axis. Those of the tissue have yet to be broadened by the shim.

    Attributes
    ----------
    own : (forms, 1 + ways, points)
        Each form of own lipid at unit height, then one SD of each way in which it varies.
    macromolecules : (1 + ways, points)
        As `own`, beside metabolites of unit height.
    antiphase : (points,)
        Lactate's doublet with one line inverted, as real pulses leave some of it.
    fats : (fats, points)
        Of unit height, at each place and width.
    own_prior, fat_prior
        The logarithm of the weight of each.
    """

    own: Array
    own_prior: Array
    macromolecules: Array
    antiphase: Array
    fats: Array
    fat_prior: Array


@lru_cache(maxsize=DICTIONARIES_KEPT)
def lipids_of(model: SplitModel) -> Lipids:
    """Those of one acquisition."""
    scanner = model.dictionary.acquisition
    own = [_own(model, _METHYLENE_PPM, width_ppm, _OWN) for width_ppm in _OWN_WIDTHS_PPM]
    lactate = _own(model, _LACTATE_PPM, 0.01, {})
    own += [lactate] if 0 < (scanner.te_ms or 0) < _INVERTING_TE_MS else [lactate, -lactate]
    weights = np.where(np.arange(len(own)) < len(_OWN_WIDTHS_PPM), 1, _ONE_LINE)

    lines = model.unit(np.array([*map(model.line, _MACROMOLECULES)]) * model.decay(_BROAD_PPM))
    lines *= macromolecules_left(scanner.te_ms)
    pattern = np.array([*_MACROMOLECULES.values()]) @ lines
    broad = np.vstack([_BROAD_HEIGHT * pattern, _BROAD_SD * pattern, _EACH_BROAD_SD * lines])
    beat = np.sin(np.pi * _DOUBLET_HZ / (scanner.frequency_mhz or 1) * model.time)

    fats, shares = [], []
    for width_ppm in _FAT_WIDTHS_PPM:
        count = round(2 * _FAT_REACH_PPM / max(width_ppm / 2.2, 0.035)) + 1
        waves = model.waves(np.linspace(-_FAT_REACH_PPM, _FAT_REACH_PPM, count))
        fats += [*(_lines(model, _FAT) * waves * model.decay(width_ppm))]
        shares += [1 / count / len(_FAT_WIDTHS_PPM)] * count
    return Lipids(
        np.array(own, np.complex64),
        np.log(weights / weights.sum(), dtype=np.float32),
        broad.astype(np.complex64),
        (model.unit(model.line(_LACTATE_PPM)) * beat).astype(np.complex64),
        (fats / model.height(np.array(fats))[:, None].clip(1e-30)).astype(np.complex64),
        np.log(shares, dtype=np.float32),
    )


def _own(model: SplitModel, ppm: float, width_ppm: float, others: dict[float, float]) -> Array:
    line, time = model.line(ppm), model.time
    main, lesser = line * model.decay(width_ppm), model.decay(0.055 + width_ppm / 2)
    whole, methyl = main + _lines(model, others) * lesser, model.line(0.9) * lesser * bool(others)
    lorentzian, gaussian = model.unit(line * [model.decay(width_ppm, part) for part in (1, 0)])
    age, moved = 2 * (width_ppm + 0.04) * time, 2j * np.pi * _SD["ppm"] * time
    rows = [
        whole,
        _SD["size"] * whole,
        _SD["rad"] * 1j * whole,
        _SD["rad"] * 0.6j * age * (age / 2 - 1) * main,
        _SD["width"] * age * main,
        _SD["width"] * age * (age / 2 - 1) * main,
        _SD["shape"] * (lorentzian - gaussian) * model.size(main),
        _SD["methyl"] * methyl,
        _SD["methyl"] * time / 4 * methyl,
        moved * main,
        moved * methyl * 0.65,
    ]
    return np.array(rows) / model.size(main)


def _lines(model: SplitModel, areas: dict[float, float]) -> Array:
    return sum((area * model.line(ppm) for ppm, area in areas.items()), np.zeros(len(model.time)))
