from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import mrsclass as mc
from benchmarks import sound_scans
from benchmarks.repair_accuracy import real_scans
from mrsclass.preprocess import adjust, repairs_text
from mrsclass.simulation import Acquisition, Distortions, draw_profile, make_scan


def tissue(name):
    distortions = Distortions(snr=60, residual_water=5)
    return make_scan(draw_profile(name, seed=2), None, distortions, water=False, seed=2)


def added(fid, signal, height):
    tallest = np.abs(np.fft.fft(mc.preprocess.remove_water(fid).data)).max()
    return replace(
        fid, data=fid.data + signal * height * tallest / np.abs(np.fft.fft(signal)).max()
    )


@pytest.mark.parametrize("name", ["normal", "LGG"])
@pytest.mark.parametrize("ppm", [2.2, 2.5, 3.12, 3.35])
def test_a_singlet_twice_as_tall_as_any_other_keeps_its_place(make, name, ppm):
    odd = added(tissue(name), make.lines({ppm: 1}).data, 2)
    spectrum = mc.process(adjust(odd, phase_deg=130, shift_ppm=0.05))
    found = make.found(spectrum, "phase_and_reference")
    assert (spectrum.status, repairs_text(spectrum.quality)) == ("ok", "")
    assert found["phase_deg"] == pytest.approx(-130, abs=8)
    assert make.peak_ppm(spectrum) == pytest.approx(ppm, abs=0.02)
    assert found["unforeseen"] > 0.3


@pytest.mark.parametrize("name", [*sound_scans.COMPOUNDS, 30, 144])
def test_drugs_and_abscesses_are_kept(name):
    hosts = [tissue("normal"), tissue("MB")]
    make = partial(sound_scans.with_compound, hosts=hosts, name=name)
    make = make if name in sound_scans.COMPOUNDS else partial(sound_scans.abscess, te_ms=name)
    ok, errors, changes = sound_scans.outcomes([*sound_scans.cases(make, 10, seed=4)])
    assert (ok & (errors < 0.2) & (changes == 0)).sum() >= 8
    assert not (ok & (errors > 0.3)).any()


@pytest.mark.parametrize("ppm", [1.17, 2.5, 3.4])
def test_an_upright_echo_is_not_the_swell_of_a_triplet(make, ppm):
    clean = tissue("LGG")
    echo = make.lines({ppm: 1}, fwhm_hz=0).data / np.cosh((clean.time_s - 0.115) / 0.02)
    spectrum = mc.process(added(clean, echo, 1))
    assert spectrum.quality["repaired_echo"] == pytest.approx(1, rel=0.3)
    assert np.linalg.norm(spectrum.values - mc.process(clean).values) < 0.2


@pytest.mark.parametrize("te_ms", [30, None])
@pytest.mark.parametrize("ppm", [2.4, 2.7, 3.4, 3.9])
def test_a_singlet_without_tissue_is_never_ok(make, ppm, te_ms):
    fids = [make.lines({ppm: 9, 4.7: 20}, snr=snr, te_ms=te_ms) for snr in (70, 200, 500)]
    assert {spectrum.status for spectrum in mc.process(fids)} == {"review"}


@pytest.mark.parametrize("ppm", [1.1, 1.2, 1.5])
def test_a_line_among_the_lipids_of_brain_is_kept_only_if_it_is_sharp(make, ppm):
    acquisition, distortions = Acquisition(frequency_mhz=127.7, width_hz=2000), Distortions(snr=80)
    brain = make_scan(draw_profile("normal", seed=2), acquisition, distortions, water=False, seed=2)
    line = np.exp(2j * np.pi * (4.7 - ppm) * 127.7 * brain.time_s)
    lines = [line * np.exp(-np.pi * hz * brain.time_s) for hz in (5, 15)]
    sharp, broad = mc.process([added(brain, one, 1.5) for one in lines])
    assert (sharp.status, repairs_text(sharp.quality)) == ("ok", "")
    assert make.peak_ppm(sharp) == pytest.approx(ppm, abs=0.02)
    assert broad.status == "review" or "repaired_fat" in broad.quality


def test_a_tall_singlet_beside_choline_is_no_eddy_current(make):
    spectrum = mc.process(added(tissue("MB"), make.lines({3.28: 1}).data, 3))
    assert (spectrum.status, repairs_text(spectrum.quality)) == ("ok", "")
    assert make.peak_ppm(spectrum) == pytest.approx(3.28, abs=0.02)


@pytest.mark.parametrize("name", ["a singlet", "a multiplet"])
def test_a_compound_anywhere_is_kept(name):
    make = partial(sound_scans.with_compound, hosts=[tissue("normal"), tissue("GBM")], name=name)
    ok, errors, changes = sound_scans.outcomes([*sound_scans.cases(make, 20, seed=4)])
    assert (ok & (errors < 0.2) & (changes == 0)).sum() >= 17
    assert not (ok & (errors > 0.3)).any()


@pytest.mark.usefixtures("corpus")
@pytest.mark.parametrize("name", ["ethanol", "a multiplet"])
def test_the_beat_of_a_multiplet_on_real_brain_is_no_echo(name):
    make = partial(sound_scans.with_compound, hosts=sound_scans.upright(real_scans()), name=name)
    ok, errors, changes = sound_scans.outcomes([*sound_scans.cases(make, 30, seed=4)])
    assert (ok & (errors < 0.2) & (changes == 0)).sum() >= 25


@pytest.mark.usefixtures("corpus")
@pytest.mark.parametrize("ppm", [0.414, 0.418])
def test_a_tumours_choline_that_is_far_off_is_no_new_singlet(ppm):
    tumour = real_scans()[-1]
    found, sound = mc.process([mc.simulation.spoil(tumour, "shift", ppm), tumour])
    assert (found.status, np.linalg.norm(found.values - sound.values) < 0.1) == ("ok", True)


@pytest.mark.parametrize("te_ms", [97, 270])
def test_lactate_at_an_unusual_unknown_echo_time_is_no_echo(te_ms):
    amounts = {**draw_profile("LGG", te_ms=te_ms, seed=2), "Lac": 12}
    acquisition = Acquisition(frequency_mhz=123.2, width_hz=2000, te_ms=te_ms)
    fid = make_scan(amounts, acquisition, Distortions(snr=80), water=False, seed=2)
    assert repairs_text(mc.process(replace(fid, te_ms=None)).quality) == ""
