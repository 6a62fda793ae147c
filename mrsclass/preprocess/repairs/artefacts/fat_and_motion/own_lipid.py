"""Whether what was fitted as outside fat could include the lipid of a lesion."""

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.fourier import phasor
from mrsclass.signal_model.line_shapes import voigt

# Less than this share of the fat is other than upright and in place.
_LEAST_FOREIGN = 0.45
# One patch of fat has any of these widths, Lorentzian shares and places, or lies in a gradient.
_WIDTHS_PPM, _LORENTZIAN = np.geomspace(0.06, 0.3, 8)[:, None], (1, 0.6, 0.1)
_OFFSETS_PPM = np.arange(-0.35, 0.35, 0.005)
# The heights of own lipid over the tallest metabolite. The first two do not matter, and the
# tallest are the rarest.
_HEIGHTS, _MOST_ODDS = np.array([0, 0.15, 0.3, 0.5, 0.8, 1.2, 1.8, 2.7]), 1.2
_TIME = np.arange(0, 14, 0.25)


def could_be_own(envelope: Array, singlet: Array, time: Array) -> bool:
    """It could if it is upright and in place, or if it is likelier one patch and such lipid.

    `envelope` is the FID of the fat's methylene over that of a sharp line in the place of own
    lipid. `singlet` is the decay of the tallest metabolite, times its amplitude.
    """
    if np.linalg.norm(envelope - envelope.real.clip(0)) < _LEAST_FOREIGN * np.linalg.norm(envelope):
        return True
    onset, singlet = -np.expm1(-4 * _TIME**2), np.interp(_TIME, time, singlet, right=0)
    fat = np.interp(_TIME, time, envelope, right=0) * onset
    own = singlet * voigt(_TIME, lorentzian=0.03, gaussian=0.09)
    own *= singlet.sum() / (own.sum() + 1e-300) * onset
    decays = onset * np.vstack(
        [
            voigt(_TIME, lorentzian=part * _WIDTHS_PPM, gaussian=(1 - part) ** 0.5 * _WIDTHS_PPM)
            for part in _LORENTZIAN
        ]
        + [voigt(_TIME, lorentzian=0.07) * np.sinc(0.6 * _WIDTHS_PPM * _TIME)]
    )
    decays /= np.linalg.norm(decays, axis=1, keepdims=True)
    waves = phasor(2 * np.pi * np.outer(_TIME, _OFFSETS_PPM))
    of_fat, of_own = (decays * fat) @ waves, (decays * own) @ waves
    left = np.linalg.norm(fat - _HEIGHTS[:, None] * own, axis=1) ** 2
    left -= np.abs(of_fat - _HEIGHTS[:, None, None] * of_own).max(axis=(1, 2)) ** 2
    # What the best fit leaves lies in about ten directions, and none is exact.
    variance = left.min() / 10 + 3e-4 * np.vdot(fat, fat).real + 3e-4 * own @ own + 1e-300
    weights = np.exp((left.min() - left) / variance / 2 - 0.75 * _HEIGHTS)
    return bool(weights[2:].sum() > _MOST_ODDS * weights[:2].sum())
