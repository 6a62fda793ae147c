from dataclasses import replace

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.preprocess import prepare, repairs_text
from mrsclass.simulation import Acquisition, Distortions, draw_profile, make_scan

SCALP = {0.89: 9, 1.29: 56, 1.34: 8, 1.58: 6, 2.02: 8, 2.24: 6, 2.76: 1.5, 4.2: 3, 5.31: 5}
NECROSIS = {"Lip13a": 120, "Lip13b": 60, "Lip09": 25, "Lip20": 20}


def scan(tissue, *, mhz=63.87, snr=60, water=False, **more):
    tissue = draw_profile(tissue, seed=2) if isinstance(tissue, str) else tissue
    acquisition = Acquisition(frequency_mhz=mhz, width_hz=1000 * round(mhz / 64))
    distortions = Distortions(snr=snr, residual_water=3)
    return make_scan(tissue | more, acquisition, distortions, seed=2, water=water)


def under_fat(fid, height, phase_deg, off_ppm=0.0):
    """Scalp in a field that changes evenly across it."""
    time = fid.time_s * fid.frequency_mhz
    lines = sum(a * np.exp(2j * np.pi * (4.7 - ppm - off_ppm) * time) for ppm, a in SCALP.items())
    fat = lines * np.exp(-0.22 * time) * np.sinc(0.08 * time)
    tallest = np.abs(np.fft.fft(prepare([fid])[0].fid.data)).max()
    size = height * tallest / np.abs(np.fft.fft(fat)).max()
    return replace(fid, data=fid.data + fat * size * np.exp(1j * np.deg2rad(phase_deg)))


def codes(spectrum):
    return [reason.code for reason in spectrum.reasons]


@pytest.mark.parametrize("mhz", [63.87, 127.7])
@pytest.mark.parametrize(("height", "phase_deg", "off_ppm"), [(1, 170, 0), (3, 80, 0.1)])
def test_fat_out_of_phase_is_removed_from_normal_brain(mhz, height, phase_deg, off_ppm):
    brain = scan("normal", mhz=mhz)
    spoiled = under_fat(brain, height, phase_deg, off_ppm)
    clean, spectrum = mc.process([brain, spoiled])
    assert spectrum.status == "ok"
    assert np.linalg.norm(spectrum.values - clean.values) < 0.15
    assert spectrum.quality["repaired_fat"] == pytest.approx(height, rel=0.25)
    assert any("repaired_fat" in step.found for step in spectrum.history)
    assert "outside fat" in repairs_text(spectrum.quality)


def test_a_metabolite_in_no_basis_survives_the_removal():
    brain = scan("normal")
    time = brain.time_s * brain.frequency_mhz
    line = np.exp((2j * np.pi * (4.7 - 3.36) - 0.17) * time) * np.abs(brain.data[20:40]).mean() / 8
    odd = replace(brain, data=brain.data + line)
    plain, clean, spectrum = mc.process([brain, odd, under_fat(odd, 2, 150)])
    peak = np.abs(clean.ppm - 3.36).argmin()
    assert "repaired_fat" in spectrum.quality
    assert clean.values[peak] > 1.5 * plain.values[peak]
    assert spectrum.values[peak] == pytest.approx(clean.values[peak], rel=0.15)


def test_upright_lipid_beside_normal_metabolites_is_left_for_a_person():
    spectrum = mc.process(scan("normal", Lip13a=50, Lip13b=30, Lip09=12))
    assert codes(spectrum) == ["quality.outside_fat"]
    assert "repaired_fat" not in spectrum.quality


def test_fat_over_a_tumour_stays_because_its_own_lipid_is_unknown():
    spectrum = mc.process(under_fat(scan("MB"), 3, 120))
    assert codes(spectrum) == ["quality.outside_fat"]
    assert "repaired_fat" not in spectrum.quality


@pytest.mark.parametrize("phase_deg", [90, 180, 270])
def test_a_faint_choline_shows_that_towering_fat_is_out_of_phase(phase_deg):
    tumour = scan({"PCh": 3, "Cr": 1.5, "Glu": 4}, snr=25)
    assert codes(mc.process(under_fat(tumour, 25, phase_deg))) == ["quality.outside_fat"]


@pytest.mark.parametrize("water", [False, True])
@pytest.mark.parametrize("height", [8, 25, 80])
def test_noisy_brain_under_fat_in_phase_is_not_ok(height, water):
    assert mc.process(under_fat(scan("normal", snr=20, water=water), height, 0)).status == "review"


def test_the_water_shows_that_singlets_in_necrosis_are_too_faint_for_brain():
    necrosis = scan(NECROSIS, snr=150, water=True, Cr=2, PCh=0.4, NAA=2.5)
    assert mc.process(necrosis).status == "ok"
    assert codes(mc.process(replace(necrosis, water=None))) == ["quality.outside_fat"]


def test_the_water_shows_that_singlets_under_lipid_are_those_of_brain():
    spectrum = mc.process(scan("normal", water=True, Lip13a=50, Lip13b=30, Lip09=12))
    assert codes(spectrum) == ["quality.outside_fat"]


@pytest.mark.parametrize("ppm", [1.05, 1.15, 1.55])
def test_a_sharp_line_among_the_lipids_is_not_removed(ppm):
    brain = scan("normal")
    time = brain.time_s * brain.frequency_mhz
    line = np.exp((2j * np.pi * (4.7 - ppm) - 0.2) * time) * np.abs(brain.data[20:40]).mean()
    assert "repaired_fat" not in mc.process(replace(brain, data=brain.data + line)).quality


@pytest.mark.parametrize(("phase_deg", "off_ppm"), [(100, 0.12), (180, -0.1), (270, 0.1)])
def test_a_lesion_with_normal_singlets_does_not_lose_its_lipid(phase_deg, off_ppm):
    lesion = scan("normal", Lip13a=30, Lip13b=15, Lip09=8)
    assert codes(mc.process(under_fat(lesion, 2, phase_deg, off_ppm))) == ["quality.outside_fat"]


@pytest.mark.parametrize(("phase_deg", "off_ppm"), [(90, 0), (0, 0.15), (200, -0.1)])
def test_a_little_fat_is_told_from_the_lipid_that_a_tumour_has_beside_it(phase_deg, off_ppm):
    tumour = scan("GBM", snr=50, water=True)
    assert mc.process(tumour).status == "ok"
    assert codes(mc.process(under_fat(tumour, 0.8, phase_deg, off_ppm))) == ["quality.outside_fat"]


@pytest.mark.parametrize("te_ms", [135, None])
def test_inverted_lactate_that_is_one_line_is_no_fat(make, te_ms):
    peaks = {3.21: 5, 3.03: 2.5, 2.01: 2, 1.33: -8}
    assert mc.process(make.lines(peaks, snr=80, te_ms=te_ms)).status == "ok"


@pytest.mark.parametrize("lipid", [0, 20])
def test_an_abscess_is_ok(lipid):
    pus = {"Ace": 8, "Lac": 10, "Suc": 2, "Ala": 3, "Val": 4}
    assert mc.process(scan(pus, Lip13a=lipid, Lip09=lipid / 2)).status == "ok"


def test_a_trace_of_fat_that_hardly_moves_the_vector_is_no_reason_for_review():
    brain = scan("normal", snr=150)
    clean, spectrum = mc.process([brain, under_fat(brain, 0.15, 120, 0.05)])
    assert spectrum.status == "ok"
    assert 0.05 < np.linalg.norm(spectrum.values - clean.values) < 0.2


def test_a_water_scan_at_a_lower_gain_does_not_turn_a_tumours_lipid_into_fat():
    tumour = scan("MB", water=True, Lip13a=30, Lip13b=15)
    faint = replace(tumour.water, data=tumour.water.data / 64)
    assert mc.process(replace(tumour, water=faint)).status == "ok"


@pytest.mark.parametrize("phase_deg", [100, 180, 260])
@pytest.mark.parametrize("tissue", ["MEN", "LGG", "PA"])
def test_fat_below_the_tallest_peak_does_not_pass_on_a_tumour(tissue, phase_deg):
    tumour = scan(tissue, snr=35, water=True)
    clean, spectrum = mc.process([tumour, under_fat(tumour, 0.7, phase_deg, 0.05)])
    assert clean.status == "ok"
    assert np.linalg.norm(spectrum.values - clean.values) > 0.2
    assert codes(spectrum) == ["quality.outside_fat"]


@pytest.mark.parametrize("fwhm_hz", [4, 8, 11])
@pytest.mark.parametrize(("ppm", "methyl"), [(1.28, 0.25), (1.3, 0.5), (1.305, 0.3)])
def test_a_tumours_lipid_may_have_any_width_and_ratio_and_lie_a_little_off(
    make, fwhm_hz, ppm, methyl
):
    singlets = make.lines({3.21: 3, 3.03: 1, 2.01: 0.7}, snr=20, te_ms=30)
    lipid = make.lines({ppm: 20, 0.9: 20 * methyl, 2.04: 2}, fwhm_hz=fwhm_hz)
    assert mc.process(replace(singlets, data=singlets.data + lipid.data)).status == "ok"


@pytest.mark.parametrize("deg_per_ppm", [-8, 8])
def test_a_scanners_own_delay_does_not_turn_a_tumours_lipid_into_fat(deg_per_ppm):
    late = mc.simulation.spoil(scan("GBM", snr=35), "start", deg_per_ppm)
    assert mc.process(late).status == "ok"


@pytest.mark.parametrize("off_ppm", [-0.2, 0, 0.15])
@pytest.mark.parametrize("height", [0.7, 20, 100])
def test_upright_fat_on_brain_is_removed_or_reviewed(height, off_ppm):
    brain = scan("normal", snr=100)
    clean, spectrum = mc.process([brain, under_fat(brain, height, 0, off_ppm)])
    assert spectrum.status == "review" or np.linalg.norm(spectrum.values - clean.values) < 0.2


@pytest.mark.parametrize("te_ms", [30, 135])
@pytest.mark.parametrize(("height", "phase_deg"), [(12, 180), (60, 0), (60, 180), (250, 50)])
def test_brain_is_seen_beside_towering_narrow_fat(te_ms, height, phase_deg):
    profile, acquisition = draw_profile("normal", seed=3), Acquisition(te_ms=te_ms)
    brain = make_scan(profile, acquisition, Distortions(snr=40), seed=3, water=False)
    time = brain.time_s * brain.frequency_mhz
    fat = np.array([1, 0.2]) @ np.exp(np.outer(2j * np.pi * np.array([3.4, 3.8]) - 0.2, time))
    tallest = np.abs(np.fft.fft(prepare([brain])[0].fid.data)).max()
    fat *= height * tallest / np.abs(np.fft.fft(fat)).max() * np.exp(1j * np.deg2rad(phase_deg))
    assert codes(mc.process(replace(brain, data=brain.data + fat)))[0] == "quality.outside_fat"


@pytest.mark.parametrize("snr", [300, 10_000])
def test_necrosis_without_noise_is_not_taken_for_brain_under_fat(snr):
    assert mc.process(scan(NECROSIS, snr=snr)).status == "ok"


@pytest.mark.parametrize("fwhm_hz", [3, 4.5, 6])
def test_upright_lactate_that_is_one_line_is_no_fat(make, fwhm_hz):
    peaks = {3.21: 9, 3.03: 3, 2.01: 2, 1.33: 5}
    assert mc.process(make.lines(peaks, snr=100, fwhm_hz=fwhm_hz, te_ms=30)).status == "ok"


def test_a_tumour_under_inverted_fat_is_shown_with_its_choline_upright():
    tumour = scan("MB")
    clean, spectrum = mc.process([tumour, under_fat(tumour, 4, 170)])
    singlets = (clean.ppm > 2.9) & (clean.ppm < 3.7)
    assert np.corrcoef(clean.values[singlets], spectrum.values[singlets])[0, 1] > 0.9
