from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import iirpeak, lfilter

import mrsclass as mc
from benchmarks import repair_accuracy
from mrsclass.preprocess import prepare, repairs_text
from mrsclass.simulation import Acquisition, Distortions, draw_profile, make_scan, spoil

WITHOUT = mc.Protocol(step for step in mc.Protocol().steps if step.name != "repair")


def scan(tissue="MB", *, snr=50, seed=1, te_ms=30):
    tissue = draw_profile(tissue, seed=seed, te_ms=te_ms) if isinstance(tissue, str) else tissue
    acquisition = Acquisition(frequency_mhz=63.87, te_ms=te_ms)
    distortions = Distortions(snr=snr, phase_deg=70, residual_water=5)
    return make_scan(tissue, acquisition, distortions, seed=seed, water=False)


def distance(first, second):
    return np.linalg.norm(first.values - second.values)


def codes(spectrum):
    return [reason.code for reason in spectrum.reasons]


def with_signal(fid, signal, height):
    tallest = np.abs(np.fft.fft(prepare([fid])[0].fid.data)).max()
    return replace(
        fid, data=fid.data + signal * height * tallest / np.abs(np.fft.fft(signal)).max()
    )


def with_lines(fid, lines, height, *, width_hz, phase_deg=70):
    turns = 2j * (4.7 - np.array([*lines])[:, None]) * fid.frequency_mhz - width_hz
    signal = np.array([*lines.values()]) @ np.exp(turns * np.pi * fid.time_s)
    return with_signal(fid, signal * np.exp(1j * np.deg2rad(phase_deg)), height)


@pytest.mark.parametrize(
    ("kind", "size", "column", "expected"),
    [
        ("start", 70, "repaired_start_deg_per_ppm", pytest.approx(70, abs=8)),
        ("start", -140, "repaired_start_deg_per_ppm", pytest.approx(-140, abs=8)),
        ("first_points", 1.0, "repaired_first_points", pytest.approx(6, abs=5)),
        ("echo", 1.0, "repaired_echo", pytest.approx(1, rel=0.3)),
        ("spike", 0.4, "repaired_spike", pytest.approx(0.4, rel=0.4)),
        ("shift", 0.7, "repaired_shift_ppm", pytest.approx(-0.7, abs=0.03)),
        ("shift", -0.75, "repaired_shift_ppm", pytest.approx(0.75, abs=0.03)),
    ],
)
def test_an_artefact_is_undone_and_recorded_with_its_size(kind, size, column, expected):
    clean = scan()
    spectrum = mc.process(spoil(clean, kind, size, seed=3))
    assert spectrum.status == "ok"
    assert distance(spectrum, mc.process(clean)) < 0.15
    assert spectrum.quality[column] == expected
    assert any(step.found.get(column) == expected for step in spectrum.history)
    assert repairs_text(spectrum.quality)


@pytest.mark.parametrize("hz", [0, 90, 170])
def test_a_receiver_that_rings_down_under_the_metabolites_is_undone(hz):
    clean = scan("normal", snr=80)
    impulse = np.arange(clean.points) == 0
    ringing = lfilter([1, 0.5], [1, -0.72 * np.exp(2j * np.pi * hz * clean.dwell_s)], impulse)
    right, found = mc.process([clean, with_signal(clean, ringing, 0.7)])
    assert (found.status, distance(found, right) < 0.16) == ("ok", True)
    assert found.quality["repaired_first_points"] >= 1


@pytest.mark.parametrize("ppm", [1.5, 2.2, 2.7])
def test_a_filter_that_rings_on_both_sides_of_the_water_is_undone(ppm):
    clean = scan("normal", snr=80)
    hz = (4.7 - ppm) * clean.frequency_mhz
    resonator = iirpeak(hz, hz / (1.1 * clean.frequency_mhz), clean.width_hz)
    ringing = lfilter(*resonator, np.arange(clean.points) == 0)
    right, found = mc.process([clean, with_signal(clean, ringing, 0.7)])
    assert (found.status, distance(found, right) < 0.16) == ("ok", True)


@pytest.mark.parametrize("phase_deg", [0, 90, 180, 270])
def test_an_offset_that_settles_is_not_left_to_the_removal_of_water(phase_deg):
    clean = scan("GBM", snr=60)
    offset = np.exp(1j * np.deg2rad(phase_deg)) / (1 + np.arange(clean.points) / 8) ** 6
    right, found = mc.process([clean, with_signal(clean, offset, 1.5)])
    assert (found.status, distance(found, right) < 0.1) == ("ok", True)


@pytest.mark.parametrize("ppm", [4.1, 4.4])
@pytest.mark.parametrize("at_s", [0.06, 0.11])
def test_a_towering_echo_beside_the_water_is_removed(ppm, at_s):
    clean = scan(snr=80)
    wave = np.exp(2j * np.pi * (4.7 - ppm) * clean.frequency_mhz * clean.time_s)
    echo = wave / np.cosh((clean.time_s - at_s) / 0.004)
    right, found = mc.process([clean, with_signal(clean, echo, 2.5)])
    assert (found.status, distance(found, right) < 0.16) == ("ok", True)
    assert found.quality["repaired_echo"] == pytest.approx(2.5, rel=0.3)


def test_eddy_currents_are_undone_without_a_water_scan():
    clean = scan("normal", snr=80)
    spoiled = replace(clean, data=clean.data * np.exp(2.5j * np.exp(-clean.time_s / 0.06)))
    (prepared,) = prepare([spoiled])
    assert prepared.spectrum.status == "ok"
    assert prepared.spectrum.quality["repaired_eddy_rad"] > 1
    assert distance(prepared.spectrum, mc.process(clean)) < 0.15
    assert distance(prepared.unrepaired, mc.process(clean)) > 0.2


def test_eddy_currents_whose_repair_is_too_unsure_are_named(monkeypatch):
    monkeypatch.setattr("mrsclass.preprocess.repairs.diagnosis._MOST_ERROR", 0)
    clean = scan("normal", snr=80)
    spectrum = mc.process(replace(clean, data=clean.data * np.exp(2j / (1 + 20 * clean.time_s))))
    assert (codes(spectrum), repairs_text(spectrum.quality)) == (["quality.eddy"], "")


def test_eddy_currents_that_swing_are_undone_too():
    clean = scan("normal", snr=80)
    swing = 0.6 * np.exp(-clean.time_s / 0.08) * np.cos(2 * np.pi * 12 * clean.time_s)
    (prepared,) = prepare([replace(clean, data=clean.data * np.exp(1j * swing))])
    assert prepared.spectrum.status == "ok"
    assert distance(prepared.spectrum, mc.process(clean)) < 0.15
    assert distance(prepared.unrepaired, mc.process(clean)) > 0.25


def test_most_spoiled_tumours_end_right_and_few_wrong_yet_ok():
    kinds = [(kind,) for kind in repair_accuracy.REPAIRABLE]
    trials = repair_accuracy.trials(repair_accuracy.simulated_scans(20, 5), kinds, 60, 5)
    distances, ok, _ = repair_accuracy.outcomes([*trials])
    assert (ok & (distances <= 0.2)).mean() >= 0.9
    assert (ok & (distances > 0.3)).mean() < 0.02


def test_a_sound_scan_is_left_exactly_as_it_is():
    necrosis, lactate = {"Lip13a": 60, "Lip13b": 30, "Lip09": 25}, {"Lac": 12, "GPC": 2, "Cr": 2}
    scans = [scan(), scan(snr=11), scan("normal"), scan(necrosis), scan(lactate, te_ms=144)]
    for prepared, plain in zip(prepare(scans), mc.process(scans, WITHOUT), strict=True):
        assert (prepared.spectrum.status, prepared.unrepaired) == ("ok", None)
        np.testing.assert_array_equal(prepared.spectrum.values, plain.values)


@pytest.mark.parametrize("ppm", [1.14, 2.75, 3.4])
def test_a_metabolite_in_no_basis_survives(ppm):
    odd = with_lines(scan("normal"), {ppm: 1}, 0.5, width_hz=4)
    plain, clean = mc.process(odd), mc.process(scan("normal"))
    assert (plain.status, repairs_text(plain.quality)) == ("ok", "")
    at = np.abs(plain.ppm - ppm).argmin()
    assert plain.values[at] > clean.values[at] + 0.08


@pytest.mark.parametrize("kind", ["first_points", "echo", "start"])
def test_a_repair_keeps_a_metabolite_in_no_basis(kind):
    odd = with_lines(scan("normal"), {2.75: 1}, 0.5, width_hz=4)
    plain, repaired = mc.process([odd, spoil(odd, kind)])
    at = np.abs(plain.ppm - 2.75).argmin()
    assert repairs_text(repaired.quality)
    assert repaired.values[at] == pytest.approx(plain.values[at], rel=0.2)


def test_concentrations_from_under_an_echo_are_not_ok():
    clean = scan("normal")
    echo = np.exp(-0.5 * ((clean.time_s - 0.08) / 0.015) ** 2 + 2j * np.pi * 102 * clean.time_s)
    spoiled = with_signal(clean, echo, 1)
    assert mc.process(spoiled).status == "ok"
    assert codes(mc.quantify(spoiled)) == ["fitting.under_echo"]


def test_an_echo_is_not_fitted_as_lactate():
    clean = scan("normal")
    echo = np.exp(-0.5 * ((clean.time_s - 0.12) / 0.02) ** 2 + 2j * np.pi * 217 * clean.time_s)
    right, found = mc.quantify([clean, with_signal(clean, echo, 1)])
    assert found.status == "ok"
    assert found.quality["repaired_echo"] == pytest.approx(1, rel=0.3)
    lactate = [one.concentrations["Lac"] / one.concentrations["tCr"] for one in (right, found)]
    assert lactate[1] == pytest.approx(lactate[0], abs=0.15)


@pytest.mark.parametrize("height", [1, 4, 15, 60])
@pytest.mark.parametrize("phase_deg", [70, 160, 250])
def test_healthy_brain_under_fat_is_repaired_or_not_ok(height, phase_deg):
    fat = {0.9: 0.15, 1.3: 1, 2.05: 0.1, 2.25: 0.06}
    spoiled = with_lines(scan("normal"), fat, height, width_hz=7, phase_deg=phase_deg)
    clean, spectrum = mc.process([scan("normal"), spoiled])
    if "repaired_fat" in spectrum.quality:
        assert np.linalg.norm(spectrum.values - clean.values) < 0.2
    else:
        assert codes(spectrum) == ["quality.outside_fat"]


@pytest.mark.parametrize("width_hz", [6, 14])
def test_brain_is_not_overlooked_beside_fat_that_towers_over_it(width_hz):
    fat = {1.27: 0.6, 1.33: 0.4, 0.9: 0.14, 1.6: 0.09, 2.04: 0.1, 2.25: 0.09, 2.75: 0.01}
    fid = with_lines(scan("normal"), fat, 120, width_hz=width_hz, phase_deg=200)
    assert codes(mc.process(fid)) == ["quality.outside_fat"]


@pytest.mark.parametrize("ppm", [0.1, -0.15])
def test_split_lines_are_put_down_to_movement(ppm):
    (reason,) = mc.process(spoil(scan("normal"), "motion", ppm)).reasons
    assert reason.code == "quality.motion"
    assert reason.values["apart_ppm"] == pytest.approx(abs(ppm), abs=0.02)


def test_a_protocol_without_the_step_names_the_fault_and_leaves_it():
    spectrum = mc.process(spoil(scan(), "start", 80), WITHOUT)
    assert codes(spectrum) == ["quality.unrepaired"]
    assert not repairs_text(spectrum.quality)


@pytest.mark.parametrize("seed", range(4))
def test_acetate_beside_inverted_lactate_is_never_turned_over(make, seed):
    lines = {1.92: 30, 1.265: -2 - seed / 2, 1.375: -2 - seed / 2}
    spectrum = mc.process(make.lines(lines, snr=60, te_ms=135, seed=seed))
    assert spectrum.status == "review" or spectrum.values.max() > -spectrum.values.min()


def test_the_acetate_of_an_abscess_stays_in_its_place(make):
    spectrum = mc.process(scan({"Ace": 15, "Lac": 8, "Suc": 2, "Ala": 2, "Val": 2}))
    assert make.peak_ppm(spectrum, 1.7, 2.2) == pytest.approx(1.91, abs=0.025)


@pytest.mark.parametrize("ppm", [3.4, 3.7])
def test_a_lone_singlet_is_not_taken_for_choline(make, ppm):
    spectrum = mc.process(make.lines({ppm: 9, 4.7: 20}, snr=200, te_ms=30))
    assert codes(spectrum) == ["quality.unconfirmed_peak"]


def test_the_delivered_points_are_judged_too():
    sound = mc.process(scan("normal"))
    lobe = 0.07 * np.exp(-(((sound.ppm - 1.1) / 0.2) ** 2))
    for change, code in [(-2 * lobe, "quality.fat_lobe"), (0.1, "quality.raised_baseline")]:
        judged = mc.preprocess.assess_spectrum(replace(sound, values=sound.values + change))
        assert codes(judged) == [code]


def test_real_scans_with_fat_or_without_metabolites_need_no_header_to_say_so(corpus):
    folder = corpus / "scans/philips-sdat"
    fat = mc.read(folder / "press-te35/sub-01_PRESS_35_act.sdat")
    nulled = replace(mc.read(next((folder / "metabolite-nulled").glob("*act*.SDAT"))), reasons=())
    assert [*map(codes, mc.process([fat, nulled]))] == [
        ["quality.outside_fat"],
        ["quality.metabolite_nulled"],
    ]


@pytest.mark.parametrize("deg_per_ppm", [-55, -45])
def test_a_start_between_points_is_undone_beside_large_water_in_a_narrow_window(
    corpus, deg_per_ppm
):
    clean = mc.read(corpus / "scans/siemens-rda/d13/SVS_30.rda")
    hz = np.fft.fftfreq(clean.points, clean.dwell_s)
    ramp = np.exp(1j * np.deg2rad(deg_per_ppm) * hz / clean.frequency_mhz)
    spectrum = mc.process(replace(clean, data=np.fft.ifft(np.fft.fft(clean.data) * ramp)))
    assert spectrum.status == "ok"
    assert distance(spectrum, mc.process(clean)) < 0.2


def test_a_tumour_poor_in_creatine_and_choline_is_not_metabolite_nulled():
    tissue = {"MM09": 12, "MM20": 18, "MM14": 9, "MM12": 4, "GPC": 0.15, "mI": 9, "Gln": 9}
    assert "quality.metabolite_nulled" not in codes(mc.process(scan(tissue)))


@pytest.mark.parametrize("points", [5, 6])
def test_samples_from_long_before_the_echo_are_not_taken_for_a_late_start(corpus, points):
    clean = mc.read(corpus / "scans/tarquin-dpt/tumour-like/real_mb.dpt")
    spectrum = mc.process(replace(clean, data=np.append(np.zeros(points), clean.data[:-points])))
    assert spectrum.status == "ok"
    assert spectrum.quality["repaired_start_deg_per_ppm"] == pytest.approx(-23 * points, abs=15)


@pytest.mark.parametrize(("ppm", "at_s"), [(1.8, 0.045), (2.6, 0.05), (3.6, 0.07)])
def test_an_echo_under_the_tissues_own_signal_is_removed(ppm, at_s):
    clean = scan("LGG")
    turns = 2j * np.pi * (4.7 - ppm) * clean.frequency_mhz * clean.time_s
    echo = np.exp(turns) / np.cosh((clean.time_s - at_s) / 0.009)
    (prepared,) = prepare([with_signal(clean, echo, 0.4)])
    assert prepared.spectrum.status == "ok"
    assert prepared.spectrum.quality["repaired_echo"] == pytest.approx(0.4, rel=0.3)
    assert distance(prepared.spectrum, mc.process(clean)) < 0.12
    assert distance(prepared.unrepaired, mc.process(clean)) > 0.2


@pytest.mark.parametrize("tissue", ["MB", "LGG", "EP"])
def test_the_beat_of_choline_and_scyllo_inositol_is_no_echo(tissue):
    spectrum = mc.process(with_lines(scan(tissue), {3.35: 1}, 0.6, width_hz=3))
    assert (spectrum.status, repairs_text(spectrum.quality)) == ("ok", "")


@pytest.mark.parametrize("ppm", [1.8, 2.7, 3.45])
def test_a_tall_metabolite_in_no_basis_neither_turns_the_scan_nor_counts_against_it(ppm):
    clean, odd = mc.process([scan("LGG"), with_lines(scan("LGG"), {ppm: 1}, 1.3, width_hz=4)])
    far = np.abs(odd.ppm - ppm) > 0.4
    assert (odd.status, repairs_text(odd.quality)) == ("ok", "")
    assert odd.ppm[odd.values.argmax()] == pytest.approx(ppm, abs=0.02)
    assert np.corrcoef(odd.values[far], clean.values[far])[0, 1] > 0.97


def test_naa_beside_a_tall_singlet_is_not_taken_for_acetate(make):
    spectrum = mc.process(with_lines(scan("normal", snr=90), {2.5: 1}, 2, width_hz=4))
    assert spectrum.status != "ok" or make.peak_ppm(spectrum) == pytest.approx(2.5, abs=0.03)


def test_multiplets_at_an_unknown_long_echo_time_are_no_echo():
    acquisition = Acquisition(frequency_mhz=127.7, te_ms=144)
    brain = make_scan(draw_profile("normal", te_ms=144), acquisition, Distortions(snr=60), seed=2)
    assert repairs_text(mc.process(replace(brain, te_ms=None)).quality) == ""


def test_a_real_phantoms_multiplet_beside_the_water_is_no_echo(corpus):
    spectrum = mc.process(mc.read(corpus / "scans/philips-sdat/old-spar-te135/svs_135_WS.SDAT"))
    assert (spectrum.status, repairs_text(spectrum.quality)) == ("ok", "")


def test_a_scan_filled_with_zeros_is_as_sound_as_it_was():
    fids = [scan(tissue, snr=20, seed=2) for tissue in ("GBM", "MEN", "MET", "PA")]
    filled = mc.process([replace(fid, data=np.pad(fid.data, (0, 7168))) for fid in fids])
    assert [(one.status, repairs_text(one.quality)) for one in filled] == [("ok", "")] * 4


@pytest.mark.parametrize("points", [2, 4])
def test_residual_water_that_rises_is_no_towering_echo(points):
    clean = scan("normal", snr=80)
    water = clean.time_s * np.exp(-clean.time_s / 0.07)
    clean = with_signal(clean, water, 40)
    right, found = mc.process([clean, replace(clean, data=np.roll(clean.data, -points)[:-points])])
    assert (found.status, distance(found, right) < 0.15) == ("ok", True)
    assert "repaired_echo" not in found.quality


def test_a_start_that_is_lost_beyond_repair_is_left_for_a_person():
    late = spoil(scan("MEN", snr=15), "start", 140)
    data = late.data.copy()
    data[:16] = 0
    spectrum = mc.process(replace(late, data=data))
    assert codes(spectrum)[0] == "quality.lost_start"
    assert "start" not in repairs_text(spectrum.quality)


@pytest.mark.parametrize("tissue", ["MB", "GBM", "normal"])
@pytest.mark.parametrize("points", [15, 18, 24])
def test_a_long_dead_time_is_named_and_not_taken_for_a_delay(tissue, points):
    clean = scan(tissue)
    dead = replace(clean, data=clean.data * (np.arange(clean.points) >= points))
    delayed = replace(clean, data=np.append(np.zeros(points), clean.data[:-points]))
    right, lost, late = mc.process([clean, dead, delayed])
    assert codes(lost) == ["quality.lost_start"]
    assert (late.status, distance(late, right) < 0.05) == ("ok", True)


def test_macromolecules_alone_stay_upright_and_are_named(corpus):
    spectrum = mc.process(mc.read(corpus / "scans/jmrui/binary-residual/20240519_residual.mrui"))
    assert codes(spectrum) == ["quality.metabolite_nulled"]
    assert spectrum.values.min() > -0.02
