from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter, resample, resample_poly

import mrsclass as mc
from benchmarks.repair_accuracy import real_scans
from mrsclass.preprocess import adjust, remove_phase_ramp, remove_spikes, remove_water

START = "repaired_start_deg_per_ppm"


@pytest.fixture(scope="module")
def clean(make):
    return make.lines(make.BRAIN | {4.7: 60}, snr=600, te_ms=30)


def relative(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(second)


@pytest.mark.parametrize("eighths", [-45, -6, 7, 19])
def test_a_ramp_on_the_spectrum_is_undone_exactly(clean, eighths):
    moved = np.roll(resample(clean.data, 8 * clean.points), -eighths)[::8]
    fid = remove_phase_ramp(replace(clean, data=moved))
    deg_per_point = 360 * clean.dwell_s * clean.frequency_mhz
    assert fid.quality[START] == pytest.approx(eighths / 8 * deg_per_point, abs=0.5)
    assert relative(fid.data, clean.data) < 0.01


def test_empty_points_before_the_echo_are_dropped(clean):
    fid = remove_phase_ramp(replace(clean, data=np.r_[0, clean.data[:-1]]))
    assert relative(fid.data, clean.data) < 0.01


@pytest.mark.parametrize("points", [-40, 68])
def test_a_filters_long_delay_is_no_spike_and_is_undone(clean, points):
    spectrum, sound = mc.process([replace(clean, data=np.roll(clean.data, points)), clean])
    assert (spectrum.status, "repaired_spike" in spectrum.quality) == ("ok", False)
    assert np.linalg.norm(spectrum.values - sound.values) < 0.01


@pytest.mark.parametrize("eighths", [60, 124, 163, 204])
def test_a_spark_between_two_early_points_is_taken_out(eighths):
    fid = mc.simulation.paediatric(1, seed=1)[0].fid
    spark = resample_poly(1.0 * (np.arange(8 * fid.points) == eighths), 1, 8)
    tallest = np.abs(np.fft.fft(remove_water(fid).data)).max()
    found, sound = mc.process([replace(fid, data=fid.data + 4 * tallest * spark), fid])
    assert (found.status, np.linalg.norm(found.values - sound.values) < 0.08) == ("ok", True)


def test_the_end_of_a_fid_that_was_filled_with_zeros_is_no_spike(clean):
    data = clean.data * (np.arange(clean.points) < 200)
    assert np.array_equal(remove_spikes(replace(clean, data=data)).data, data)
    spiked = data + 40 * (np.arange(clean.points) == 100)
    assert relative(remove_spikes(replace(clean, data=spiked)).data, data) < 0.01


@pytest.mark.parametrize("hit", [slice(140, 168), slice(400, 418), slice(30, None, 40)])
def test_a_burst_of_sparks_or_a_train_of_them_is_taken_out(clean, hit):
    data = clean.data.copy()
    data[hit] += np.random.default_rng(4).normal(0, 0.3 * abs(data[0]), len(data[hit]))
    mended = remove_spikes(replace(clean, data=data)).data
    assert relative(mended, clean.data) < 0.2 * relative(data, clean.data)


def test_a_water_scan_with_the_same_empty_points_loses_them_too():
    def early(fid):
        return replace(fid, data=np.r_[0, 0, 0, fid.data[:-3]])

    fid = mc.simulation.paediatric(1, seed=3)[0].fid
    profile, sound = mc.quantify([replace(early(fid), water=early(fid.water)), fid])
    assert profile.status == "ok"
    assert profile.concentrations["tCho"] == pytest.approx(sound.concentrations["tCho"], rel=0.02)


def test_the_rise_of_the_echo_may_lie_at_the_end(clean):
    fid = replace(clean, data=np.r_[clean.data[:-12], clean.data[12:0:-1].conj()])
    assert START not in remove_phase_ramp(fid).quality


def test_first_points_that_are_lost_are_no_early_start(clean):
    lost = replace(clean, data=np.r_[0, 0, clean.data[2:]])
    assert np.array_equal(remove_phase_ramp(lost).data, lost.data)


def test_a_ramp_that_mended_a_late_start_stays(clean):
    late = replace(clean, data=np.r_[clean.data[3:], clean.data[-3:]])
    mended = adjust(late, first_order_deg_per_ppm=3 * 360 * clean.dwell_s * clean.frequency_mhz)
    assert START not in remove_phase_ramp(mended).quality


def test_no_real_scanners_filter_is_taken_for_a_ramp(corpus):
    assert [START in remove_phase_ramp(fid).quality for fid in real_scans()] == [False] * 8


def test_a_receiver_that_recovers_slowly_is_made_up_for():
    fid = mc.simulation.adult(4, seed=8)[2].fid
    step = lfilter([0.35], [1, -0.65], np.ones(fid.points))
    spectrum, sound = mc.process([replace(fid, data=fid.data * step), fid])
    assert spectrum.status == "ok"
    assert spectrum.quality["repaired_first_points"] >= 2
    assert np.linalg.norm(spectrum.values - sound.values) < 0.1


@pytest.mark.parametrize("places", [[200], [130, 146], [40, 300, 301]])
def test_spikes_that_ring_or_lie_close_together_are_subtracted(clean, places):
    sparks = np.isin(np.arange(clean.points), places) * 300j
    rung = lfilter([1], [1, 0.5, 0.3], sparks)
    left = remove_spikes(replace(clean, data=clean.data + rung)).data - clean.data
    assert np.linalg.norm(left) < 0.08 * np.linalg.norm(rung)


@pytest.mark.filterwarnings("error")
def test_a_lone_second_point_is_no_scan_and_raises_no_warning():
    assert mc.process(mc.Fid(np.eye(1024, dtype=complex)[1], 1e-3, 63.9)).status != "ok"
