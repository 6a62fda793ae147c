"""The signal model of phasing: the dictionary's signals, and the parameters that shape them."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.phasing.dictionary import DICTIONARIES_KEPT, VOIGT_SHARE, Dictionary
from mrsclass.signal_model import Parameter, Prior, SignalModel
from mrsclass.signal_model.line_shapes import courses

# These may each lie a little off the common shift, as they do in tissue and in cool phantoms.
PEAKS = ("creatine", "choline", "lipid", "NAA", "lactate")

# Where the parameters stand. Shifts are in frequency, which rises as the ppm axis falls.
PHASE, SHIFT, SKEW, WIDTHS, OFFSETS = 0, 1, 2, slice(3, 9), slice(9, 9 + len(PEAKS))
PARAMETERS = OFFSETS.stop

# The prior SD of each width grows by this share of its starting value.
_WIDTH_SPREAD = np.array([0.7, 1.5, 0.7, 1.5, 0.5, 1.0])
_SKEW_TIME = 12.0


def tissue_courses(time: Array) -> dict[str, Array]:
    """Those of any line, and a skew that makes it lopsided."""
    return courses(time) | {"skew": -1j * np.expm1(-((time / _SKEW_TIME) ** 2))}


def tissue_parameters(dictionary: Dictionary) -> list[Parameter]:
    """Singlets, lipids and the rest have their own widths."""
    among = dictionary.among
    singlets, lipids = among("creatine") | among("choline") | among("NAA"), among("lipid")
    parameters = [
        Parameter("phase", True, Prior(0, 1)),
        Parameter("shift", True, Prior(0, 0.05)),
        Parameter("skew", True, Prior(0, 0.7)),
    ]
    for members, lorentzian, gaussian in [
        (singlets, 0.01, 3e-4),
        (lipids, 0.03, 2e-3),
        (~singlets & ~lipids, 0.01, 3e-4),
    ]:
        parameters.append(Parameter("lorentzian", members, Prior(0, lorentzian, 0)))
        parameters.append(Parameter("gaussian", members, Prior(0, gaussian, 0)))
    return parameters + [Parameter("shift", among(peak), Prior(0, 0.007)) for peak in PEAKS]


def width_priors(model: SignalModel, widths_ppm: Array) -> tuple[Array, Array]:
    """The mean and SD of each parameter, (scans, parameters), for lines about so wide."""
    mean, sd = np.tile(model.mean, (len(widths_ppm), 1)), np.tile(model.sd, (len(widths_ppm), 1))
    mean[:, WIDTHS] = (VOIGT_SHARE * widths_ppm[:, None]) ** [1, 2, 1, 2, 1, 2]
    sd[:, WIDTHS] += mean[:, WIDTHS] * _WIDTH_SPREAD
    return mean, sd


@lru_cache(maxsize=DICTIONARIES_KEPT)
def band_model(dictionary: Dictionary) -> SignalModel:
    """The model of what the dictionary's band passes."""
    signals = dictionary.sharp.astype(np.complex64)
    return SignalModel(signals, tissue_courses(dictionary.band.time), tissue_parameters(dictionary))


def synthesise(dictionary: Dictionary, unknowns: Array, points: int) -> Array:
    """The first `points` of the FIDs that fitted unknowns, (scans, unknowns), describe."""
    model, count = fid_model(dictionary, points), len(dictionary.names)
    fids = model.fids(unknowns[:, count : count + PARAMETERS])
    # The band's FIDs are fitted at the energy of their spectra.
    return (unknowns[:, None, :count] @ fids)[:, 0] * len(dictionary.band.time) ** -0.5


@lru_cache(maxsize=DICTIONARIES_KEPT)
def fid_model(dictionary: Dictionary, points: int) -> SignalModel:
    """The same model as the scanner samples it."""
    time = np.arange(points) * dictionary.step_time
    signals = dictionary.fids(points).astype(np.complex64)
    return SignalModel(signals, tissue_courses(time), tissue_parameters(dictionary))
