from dataclasses import replace

import numpy as np
import pytest

import mrsclass as mc


@pytest.mark.parametrize("peaks", [{2.01: 10, 3.03: 7, 3.21: 5}, {3.21: 9}])
@pytest.mark.parametrize(("snr", "points"), [(20, 1024), (100, 2048)])
def test_snr_is_the_tallest_peak_over_one_sd(make, peaks, snr, points):
    scans = [make.lines(peaks, snr=snr, points=points, seed=seed) for seed in range(8)]
    measured = [spectrum.quality["snr"] for spectrum in mc.process(scans)]
    assert np.mean(measured) == pytest.approx(snr, rel=0.06)


@pytest.mark.parametrize("fwhm_hz", [2, 4, 8])
def test_widths_and_residual_water_are_measured(make, fwhm_hz):
    water = make.lines({4.7: 1e4}, fwhm_hz=1.2 * fwhm_hz, snr=3000)
    fid = make.lines({**make.BRAIN, 4.7: 300}, fwhm_hz=fwhm_hz, snr=6000, water=water)
    quality = mc.process(fid).quality
    assert quality["linewidth_ppm"] == pytest.approx(fwhm_hz / 63.87, abs=0.006)
    assert quality["water_linewidth_ppm"] == pytest.approx(1.2 * fwhm_hz / 63.87, rel=0.05)
    assert quality["residual_water"] == pytest.approx(30, rel=0.1)
    assert quality["unexplained"] < 0.05


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"snr": 4}, "too noisy"),
        ({"snr": 80, "fwhm_hz": 13}, "poor shim"),
        ({"peaks": {2.01: 8, 3.03: 6, 3.21: 4, 2.7: 9, 1.7: -9}}, "not that of brain"),
        ({"peaks": {4.7: 1e4}, "snr": 1e5}, "water scan"),
        ({"peaks": {2.01: 1}, "snr": 90}, "no choline"),
        ({"width_hz": 800, "mhz": 127.7}, "cut off"),
        ({"nucleus": "31P"}, "31P"),
        ({"reasons": ("two water scans fit",)}, "two water scans"),
    ],
)
def test_a_doubtful_scan_says_why(make, options, reason):
    spectrum = mc.process(make.lines(**options))
    assert spectrum.status == "review"
    assert reason in " ".join(spectrum.reasons)


def test_the_limits_live_in_the_protocol(make):
    fid = make.lines(snr=30)
    assert mc.process(fid).status == "ok"
    assert mc.process(fid, mc.Protocol().with_options("assess", min_snr=50)).status == "review"


def test_noise_is_never_ok(make):
    scans = [replace(make.lines(), data=make.noise(1024, 1, seed)) for seed in range(40)]
    assert {spectrum.status for spectrum in mc.process(scans)} == {"review"}
