from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import mrsclass as mc
from mrsclass.core import Step
from mrsclass.preprocess import remove_ringing, remove_water
from mrsclass.preprocess.hlsvd import loops
from mrsclass.preprocess.registry import STEPS


def dense_water(fid):
    size = (fid.points + 1) // 2
    hankel = scipy.linalg.hankel(fid.data[:size], fid.data[size - 1 : 2 * size - 1])
    space = scipy.linalg.svd(hankel)[0][:, :10]
    poles = scipy.linalg.eigvals(scipy.linalg.lstsq(space[:-1], space[1:])[0])
    signals = poles ** (np.arange(fid.points)[:, None] - (fid.points - 1) * (abs(poles) > 1))
    amplitudes = scipy.linalg.lstsq(signals, fid.data)[0]
    ppm = 4.7 - np.angle(poles) / (2 * np.pi * fid.dwell_s * fid.frequency_mhz)
    return signals @ (amplitudes * (abs(ppm - 4.7) <= 0.37))


def water_height(fid):
    return np.abs(np.fft.fftshift(np.fft.fft(fid.data)))[abs(fid.ppm - 4.7) < 0.37].max()


@pytest.mark.parametrize("points", [511, 512, 1000])
def test_matches_a_dense_svd(make, points):
    peaks = {**make.BRAIN, 4.7: 500, 4.62: 90j, 4.85: -30, 1.3: 6, 0.9: 4}
    fid = make.lines(peaks, points=points, snr=5000)
    np.testing.assert_allclose(remove_water(fid).data, fid.data - dense_water(fid), atol=1e-7)


@pytest.mark.parametrize("points", [2049, 2500, 4095, 8192, 20000])
def test_a_long_fid_is_split_exactly(make, points):
    dry = remove_water(make.lines({**make.BRAIN, 4.68: 300}, points=points))
    np.testing.assert_allclose(dry.data, make.lines(make.BRAIN, points=points).data, atol=1e-5)


@pytest.mark.parametrize("path", ["d13/SVS_30.rda", "e11-acc/ACC_PRESS.rda"])
def test_matches_a_dense_svd_on_real_scans(corpus, path):
    fid = mc.read(corpus / "scans/siemens-rda" / path)
    fid = replace(fid, data=fid.data[:1024])
    error = remove_water(fid).data - (fid.data - dense_water(fid))
    assert np.abs(error).max() < 1e-8 * np.abs(fid.data).max()


def test_a_growing_pole_does_not_keep_the_water(corpus):
    fid = mc.read(corpus / "scans/siemens-rda/d13/SVS_30.rda")
    assert water_height(remove_water(fid)) < 0.05 * water_height(fid)


def test_a_spike_at_the_end_does_not_keep_the_water(make):
    fid = make.lines({**make.BRAIN, 4.7: 300}, snr=3000)
    fid = replace(fid, data=fid.data + 200 * 1.4 ** (np.arange(1024.0) - 1023))
    assert water_height(remove_water(fid)) < 0.05 * water_height(fid)


@given(
    count=st.integers(1, 5),
    water=st.sampled_from([0, 1, 1e2, 1e4]),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    points=st.integers(200, 700),
)
def test_a_noise_free_fid_of_low_rank_is_split_exactly(make, count, water, scale, points):
    peaks = {ppm: area * scale for ppm, area in list(make.BRAIN.items())[:count]}
    dry = remove_water(make.lines({**peaks, 4.68: water * scale}, points=points))
    np.testing.assert_allclose(dry.data, make.lines(peaks, points=points).data, atol=1e-5 * scale)
    assert dry.history[-1].found["removed"] == bool(water)


@pytest.mark.parametrize("data", [np.zeros(64), np.eye(64)[0], np.eye(64)[40], np.ones(64)])
def test_degenerate_fids_stay_finite(data):
    assert np.abs(remove_water(mc.Fid(data, 1e-3, 63.87)).data).max() <= 1 + 1e-9


def test_transients_must_be_averaged_first():
    with pytest.raises(mc.InputError, match="average first"):
        remove_water(mc.Fid(np.ones((2, 64)), 1e-3, 63.87))


def test_cropped_water_skirts_leave_no_tilt(make):
    def scan(water):
        wide = make.lines({**make.BRAIN, 4.7: water}, points=4096, width_hz=2400, mhz=123.2)
        cropped = np.fft.fftshift(np.fft.fft(wide.data))[1024:3072]
        data = np.fft.ifft(np.fft.ifftshift(cropped))[:1024] / 2
        return mc.Fid(data + make.noise(1024, 0.05), 1 / 1200, 123.2)

    wet, dry = mc.process([scan(800j), scan(0)])
    assert np.abs(wet.values - dry.values).max() < 0.04 * dry.values.max()
    kept = [step for step in mc.Protocol().steps if step.name not in ("remove_ringing", "repair")]
    tilted = mc.process(scan(800j), mc.Protocol(kept))
    assert np.abs(tilted.values - dry.values).max() > 0.1 * dry.values.max()


def test_a_scan_without_ringing_is_untouched(make):
    fid = make.lines({**make.BRAIN, 4.7: 500}, snr=1000)
    np.testing.assert_array_equal(remove_ringing(fid).data, fid.data)


def test_the_baseline_of_a_real_siemens_scan_is_level(corpus):
    spectrum = mc.process(mc.read(corpus / "scans/siemens-rda/d13/SVS_30.rda"))
    assert abs(spectrum.values[spectrum.ppm < 0.65].mean()) < 0.02 * spectrum.values.max()


def test_a_scan_gives_the_same_alone_and_among_others(make):
    noisy = [make.lines({**make.BRAIN, 4.7: 50 * n}, snr=100 * n) for n in range(1, 11)]
    fids = [*noisy, make.lines({4.7: 1, 2.0: 1})]  # The last has too low a rank for every step.
    together = STEPS["remove_water"].each(fids, Step("remove_water"))
    for fid, result in zip(fids, together, strict=True):
        np.testing.assert_allclose(result.data, remove_water(fid).data, atol=1e-8)


@pytest.mark.parametrize("points", [16, 37, 64])
def test_the_loops_stay_within_their_arrays_in_plain_python(make, monkeypatch, points):
    fid = make.lines({**make.BRAIN, 4.7: 50}, points=points, snr=500)
    compiled = remove_water(fid, components=4)
    for name in ("lanczos", "shift_matrix", "normal_equations"):
        monkeypatch.setattr(loops, name, getattr(loops, name).__wrapped__)
    np.testing.assert_allclose(remove_water(fid, components=4).data, compiled.data, atol=1e-8)
