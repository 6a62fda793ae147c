"""Which scans of a stack are worth a verdict, by the fit that phased them."""

from collections.abc import Sequence

import numpy as np

from mrsclass.core import Array, Fid
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.match import Matched
from mrsclass.preprocess.phasing.tissue import PHASE, SHIFT, WIDTHS
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.likelihood import probabilities
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.model import SHARE, split_model
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.tissue import Scans
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import tempered
from mrsclass.signal_model.line_shapes import voigt, voigt_width

# Together these pass about one sound scan in twenty.
LIMITS = {
    "fat": -2.8,
    "misfit": 1.3,
    "copy of every line": 17.0,
    "broad lipid": 0.165,
    "towering lipid": 2.4e5,
}
# Lipid's share of the energy, that energy over the noise at an SNR of about 250, and the share
# that a fit leaves near choline if it has overlooked something.
_MOSTLY_LIPID, _TOWERING, _LEFT = 0.8, 5e5, 0.04
# Where creatine and choline may lie beside such lipid, and how far over the noise they show.
_SINGLETS_PPM, _VISIBLE, _LEAST_NOISE = np.linspace(2.9, 3.5, 31), 5.0, 1e-8
_APART_PPM = np.outer([-1, 1], [0.1, 0.135, 0.17, 0.2, 0.24]).reshape(-1, 1)


def screen(matched: Matched, fids: Sequence[Fid]) -> Array:
    """Which scans show a sign of outside fat or of movement."""
    return np.any([sign > LIMITS[name] for name, sign in signs(matched, fids).items()], axis=0)


def signs(matched: Matched, fids: Sequence[Fid]) -> dict[str, Array]:
    """The size of each sign in each scan."""
    model, band, fit = split_model(matched.dictionary), matched.dictionary.band, matched.fit
    time = np.arange(len(band.window)) * band.step_time
    angles = fit.values[:, PHASE, None] + 2 * np.pi * fit.values[:, SHIFT, None] * time
    scans = Scans.of(model, fids, matched.data[:, : len(time)] * phasor(-angles), matched.noise_sds)
    values = np.hstack([fit.values, np.tile(model.mean[SHARE:], (len(fids), 1))])
    values[:, [PHASE, SHIFT]] = 0
    found = probabilities(model, scans, fit.amplitudes, values)
    sound, fat = tempered(found, found.misfit)
    lorentzian, gaussian_squared = fit.values[:, WIDTHS].T[2:4]
    return {
        "fat": 2 * (fat - sound),
        # Brain has more signals than any dictionary, and would show a copy of NAA anyway.
        "misfit": found.misfit / [1 + 1.5 * one.naa for one in matched.matches],
        "copy of every line": _copied(matched),
        "broad lipid": voigt_width(lorentzian, gaussian_squared**0.5),
        # The phasing follows such lipid, and can overlook a whole brain beside it.
        "towering lipid": [one.low_ppm > _MOSTLY_LIPID for one in matched.matches]
        / (matched.noise + 1e-30),
    }


def hides_singlets(matched: Matched, row: int) -> bool:
    """Whether lipid is taller than a lesion's, and the fit has overlooked lines near choline.

    No model of such fat is exact enough for the brain beside it to count in a likelihood.
    """
    band, noise, found = matched.dictionary.band, matched.noise[row], matched.matches[row]
    if found.low_ppm < _MOSTLY_LIPID or noise > 1 / _TOWERING or found.unexplained_singlets < _LEFT:
        return False
    late = ramp(band.time, 1.5, 5) * voigt(band.time, lorentzian=0.04)
    waves = phasor(2 * np.pi * np.outer(_SINGLETS_PPM - band.ppm[0], band.time))
    lines = np.abs(waves @ ((matched.fit.whole[row] + matched.fit.residual[row]) * late))
    noise_sd = max(noise, _LEAST_NOISE) ** 0.5 * np.linalg.norm(late * band.gain)
    return bool(lines.max() > _VISIBLE * noise_sd)


def _copied(matched: Matched) -> Array:
    """What the fit would gain by an upright copy of itself."""
    copies = phasor(2 * np.pi * _APART_PPM * matched.dictionary.band.time).astype(np.complex64)
    slope, curvature = matched.fit.probed(matched.fit.whole[:, None] * copies)
    gains = slope.clip(0) ** 2 / (np.einsum("sii->si", curvature) + 1)
    # Phasing counts all misfit as noise, even that which the copy itself leaves.
    return gains.max(axis=1) / (0.15 + 0.85 * matched.noise / matched.variance)
