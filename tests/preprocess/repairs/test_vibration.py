from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import impulse

import mrsclass as mc
from mrsclass.simulation import Acquisition, Distortions, draw_profile, make_scan, spoil


def scan(tissue, *, residual_water=5, frequency_mhz=63.87):
    distortions = Distortions(snr=50, phase_deg=40, residual_water=residual_water)
    acquisition = Acquisition(frequency_mhz=frequency_mhz, width_hz=2000, points=2048)
    return make_scan(draw_profile(tissue, seed=2), acquisition, distortions, seed=2, water=False)


def shaken(fid, hz, quality, rad):
    """By a coil that was struck: a mass on a spring, whose position sets the field."""
    turning = 2 * np.pi * hz
    _, field = impulse(([1], [1, turning / quality, turning**2]), T=fid.time_s)
    phase = np.cumsum(field)
    return replace(fid, data=fid.data * np.exp(1j * rad * phase / np.ptp(phase)))


def distance(first, second):
    return np.linalg.norm(first.values - second.values)


@pytest.mark.parametrize(
    ("tissue", "frequency_mhz", "water", "hz", "quality", "rad"),
    [
        ("MB", 63.87, 5, 35, 8, 1.6),
        ("GBM", 63.87, 5, 90, 20, 0.9),
        ("normal", 123.2, 5, 60, 15, 1.6),
        ("normal", 123.2, 100, 410, 90, 0.03),  # The water's sideband lies where lactate would.
    ],
)
def test_sidebands_are_undone_and_recorded(tissue, frequency_mhz, water, hz, quality, rad):
    clean = scan(tissue, residual_water=water, frequency_mhz=frequency_mhz)
    right, found = mc.process([clean, shaken(clean, hz, quality, rad)])
    assert (found.status, distance(found, right) < 0.15) == ("ok", True)
    assert found.quality["repaired_eddy_rad"] == pytest.approx(rad, rel=0.35)


def test_another_fault_is_repaired_as_well():
    clean = scan("MB")
    right, found = mc.process([clean, spoil(shaken(clean, 120, 30, 0.8), "echo", 1.0, seed=3)])
    assert (found.status, distance(found, right) < 0.2) == ("ok", True)
    assert {"repaired_echo", "repaired_eddy_rad"} <= found.quality.keys()


@pytest.mark.parametrize("ppm", [-0.16, 0.2])
def test_a_copy_on_one_side_of_each_line_is_still_movement(ppm):
    (reason,) = mc.process(spoil(scan("normal"), "motion", ppm)).reasons
    assert reason.code == "quality.motion"


def test_a_slight_vibration_stays():
    found = mc.process(shaken(scan("normal"), 90, 20, 0.03))
    assert (found.status, mc.preprocess.repairs_text(found.quality)) == ("ok", "")
