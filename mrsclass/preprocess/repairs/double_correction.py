"""Some scanners correct eddy currents without saying so, and then a second correction distorts."""

from dataclasses import replace

import numpy as np

from mrsclass.core import Fid
from mrsclass.preprocess.findings import WithWater
from mrsclass.preprocess.phasing.band import band_of
from mrsclass.preprocess.repairs.cells import power_of

# In 1/ppm. Earlier, broad signals and bad points would decide, and later the noise.
_ONSET, _FADE = 2.0, 20.0
_BELOW_WATER_PPM = 3.9
# Undoing a right correction sharpens hardly any scan by this factor.
_SHARPER = 1.02


def corrected_twice(fid: Fid) -> bool:
    """Whether the lines are sharper without the correction that a step made.

    This takes no fit, so that other artefacts do not hide it.
    """
    if fid.eddy_phase is None:
        return False
    band = band_of(fid)
    time = np.arange(fid.points) * band.step_time
    window = -np.expm1(-((time / _ONSET) ** 2)) * np.exp(-time / _FADE)
    spectra = band.spectrum(np.array([fid.data, uncorrected(fid).data]) * window)
    power = power_of(spectra[:, band.ppm < _BELOW_WATER_PPM])
    shares = power / (power.sum(axis=1, keepdims=True) + 1e-300)
    with_it, without = np.vecdot(shares, shares)
    return bool(without > _SHARPER * with_it)


def uncorrected(fid: Fid) -> Fid:
    """Without the correction of eddy currents that a step made."""
    turn = 1 if fid.eddy_phase is None else np.exp(1j * fid.eddy_phase)
    findings = [WithWater(f.data * turn) if isinstance(f, WithWater) else f for f in fid.findings]
    return replace(fid, data=fid.data * turn, eddy_phase=None, findings=(*findings,))
