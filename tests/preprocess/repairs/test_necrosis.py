"""Nothing but lipid, which has no singlets to tell a fault from its own shape."""

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.preprocess import remove_phase_ramp, repairs_text


def necrosis(methyl_ppm, *, water, seed):
    time = np.arange(1024) / 1200 * 123.2
    lines = [1, 0.5] @ np.exp(2j * np.pi * np.outer([4.7 - 1.29, 4.7 - methyl_ppm], time))
    signal = lines * np.exp(-0.1 * time - 0.05 * time**2) + water * np.exp(-0.15 * time)
    noise = np.random.default_rng(seed).normal(0, 0.02, (1024, 2)) @ [1, 1j]
    return mc.Fid(signal + noise, 1 / 1200, 123.2, te_ms=30)


@pytest.mark.parametrize("methyl_ppm", [0.87, 0.9, 0.93])
def test_the_place_of_methyl_is_not_taken_for_a_wrong_start(methyl_ppm):
    spectra = mc.process([necrosis(methyl_ppm, water=3, seed=seed) for seed in range(4)])
    assert [repairs_text(spectrum.quality) for spectrum in spectra] == [""] * 4
    # Further up it misleads the phasing, which leaves a negative lobe.
    assert methyl_ppm > 0.91 or {spectrum.status for spectrum in spectra} == {"ok"}


def test_a_first_point_in_which_water_cancels_the_lipid_is_kept():
    fid = necrosis(0.96, water=-1.5, seed=0)
    assert abs(fid.data[0]) < 0.1
    np.testing.assert_array_equal(remove_phase_ramp(fid).data, fid.data)
