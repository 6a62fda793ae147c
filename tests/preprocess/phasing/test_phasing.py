import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrsclass as mc
from benchmarks.distorted_scans import distorted_scans
from benchmarks.phasing_accuracy import right, with_protocol
from mrsclass.preprocess import Override, adjust

REPAIRS = ("remove_phase_ramp", "repair")
UNREPAIRED = mc.Protocol(step for step in mc.Protocol().steps if step.name not in REPAIRS)
TISSUES = {
    "brain": ({2.01: 10, 3.03: 7, 3.21: 5, 3.92: 4}, "creatine"),
    "choline only": ({3.21: 9}, "choline"),
    "lipid only": ({1.29: 30, 0.9: 10}, "lipid"),
    "inverted lactate": ({3.21: 4, 3.03: 2, 1.314 + 0.054: -7, 1.314 - 0.054: -7}, "creatine"),
}


@pytest.mark.parametrize("tissue", TISSUES)
@given(phase=st.floats(-180, 180), shift=st.floats(-0.24, 0.24), known=st.booleans())
def test_any_phase_and_shift_is_undone(make, tissue, phase, shift, known):
    peaks, reference = TISSUES[tissue]
    te_ms = (144 if "lactate" in tissue else 30) if known else None
    fid = make.lines({**peaks, 4.7: 50}, snr=400, te_ms=te_ms)
    spectrum = mc.process(adjust(fid, phase_deg=phase, shift_ppm=shift))
    found = make.found(spectrum, "phase_and_reference")
    assert (spectrum.status, found["peak"]) == ("ok", reference)
    assert np.cos(np.deg2rad(found["phase_deg"] + phase)) > np.cos(np.deg2rad(10))
    assert found["shift_ppm"] == pytest.approx(-shift, abs=0.012)
    assert ("assumed_te" in found) != known


def test_creatine_is_in_place_under_twenty_times_as_much_lipid(make):
    fid = make.lines({1.30: 140, 0.9: 40, 3.03: 7, 3.21: 4}, snr=300)
    spectrum = mc.process(adjust(fid, phase_deg=100, shift_ppm=-0.17))
    assert make.peak_ppm(spectrum, 2.7, 3.5) == pytest.approx(3.03, abs=0.02)


def test_choline_in_creatines_place_fools_the_paper_but_is_never_ok(make):
    fid = adjust(make.lines({2.01: 4, 3.03: 5, 3.21: 8, 3.92: 3}, snr=80), shift_ppm=-0.17)
    assert make.peak_ppm(mc.process(fid)) == pytest.approx(3.21, abs=0.02)
    literal = mc.process(fid, "interpret")
    assert make.peak_ppm(literal) == pytest.approx(3.03, abs=0.02)
    assert "not in their places" in literal.reasons[0]


def test_distorted_tumours_come_out_right():
    rows = with_protocol(distorted_scans(240, seed=11), "default")
    assert right(rows).mean() >= 0.985
    assert rows[:, 2].mean() >= 0.95


def test_an_override_is_applied_and_recorded_and_replays(make):
    fid = make.lines(snr=80)
    plain = mc.process(fid)
    nudged = mc.process(fid, overrides=Override(phase_deg=8, shift_ppm=0.02))
    assert nudged.status == "ok"
    assert make.peak_ppm(nudged) - make.peak_ppm(plain) == pytest.approx(0.02, abs=0.002)
    assert next(s for s in nudged.history if s.name == "adjust").parameters["phase_deg"] == 8
    np.testing.assert_array_equal(
        mc.process(fid, mc.Protocol(nudged.history)).values, nudged.values
    )


def test_an_override_cannot_make_an_upside_down_spectrum_ok(make):
    spectrum = mc.process(make.lines(snr=80), overrides=Override(phase_deg=180))
    assert "not upright" in spectrum.reasons[0]


@pytest.mark.parametrize(
    "path",
    [
        "philips-sdat/press-te30/sub-01_ses-01_PRESS_raw-act_noID.SDAT",
        "philips-sdat/spant-te30/philips_spar_sdat_WS.SDAT",
        "philips-sdat/old-spar-te135/svs_135_WS.SDAT",
        "siemens-rda/d13/SVS_30.rda",
        "siemens-rda/e11-acc/ACC_PRESS.rda",
        "nifti-mrs/steam-7t-raw/metab_raw.nii.gz",
    ],
)
def test_real_scans_are_upright_and_their_mirror_images_never_ok(make, corpus, path):
    fid = mc.read(corpus / "scans" / path)
    spectrum = mc.process(fid)
    assert spectrum.status == "ok"
    assert make.peak_ppm(spectrum) == pytest.approx(2.01, abs=0.02)
    assert make.peak_ppm(spectrum, 2.9, 3.12) == pytest.approx(3.03, abs=0.02)
    assert spectrum.values.min() > -0.08 * spectrum.values.max()
    mirrored = mc.process(mc.Fid(fid.data.conj(), fid.dwell_s, fid.frequency_mhz))
    assert "mirrored" in mirrored.reasons[0]


@pytest.mark.parametrize(("turn", "ppm"), [(-1, 1.3), (1j, 1.3), (1, 1.45)])
def test_lipid_from_the_scalp_does_not_set_the_phase_or_the_shift(make, turn, ppm):
    fid = make.lines(snr=100)
    scalp = make.lines({ppm: 60 * turn}, fwhm_hz=8)
    spectrum = mc.process(mc.Fid(fid.data + scalp.data, fid.dwell_s, 63.87, te_ms=30))
    found = make.found(spectrum, "phase_and_reference")
    assert abs(found["phase_deg"]) < 15
    assert abs(found["shift_ppm"]) < 0.02
    assert "repaired_fat" in spectrum.quality or "outside the voxel" in " ".join(spectrum.reasons)


@pytest.mark.parametrize("shift", [-0.7, 0.45])
def test_without_repairs_a_scan_far_off_centre_is_found_and_reviewed(make, shift):
    spectrum = mc.process(adjust(make.lines(snr=60), shift_ppm=shift), UNREPAIRED)
    assert make.peak_ppm(spectrum) == pytest.approx(2.01, abs=0.02)
    assert "ppm off" in spectrum.reasons[0]


def test_without_repairs_a_first_order_phase_is_reviewed_and_an_override_mends_it(make):
    fid = adjust(make.lines(snr=100), first_order_deg_per_ppm=-55)
    assert "per ppm late" in " ".join(mc.process(fid, UNREPAIRED).reasons)
    phase = -make.found(mc.process(fid, UNREPAIRED), "phase_and_reference")["phase_deg"]
    mended = mc.process(fid, UNREPAIRED, overrides=Override(phase, first_order_deg_per_ppm=55))
    assert "per ppm" not in " ".join(mended.reasons)


@pytest.mark.parametrize("seed", range(4))
def test_a_meningiomas_choline_and_alanine_are_not_creatine_and_lipid(make, seed):
    sharp = make.lines({3.21: 27, 1.47: 12, 3.03: 3, 3.92: 2}, snr=60, seed=seed, te_ms=30)
    glx = make.lines({2.3: 18, 3.76: 13}, fwhm_hz=12)
    spectrum = mc.process(mc.Fid(sharp.data + glx.data, 1e-3, 63.87, te_ms=30))
    assert spectrum.status == "ok"
    assert make.peak_ppm(spectrum) == pytest.approx(3.21, abs=0.02)


def test_peaks_on_a_rolling_baseline_are_shown_upright_but_reviewed(make, corpus):
    spectrum = mc.process(mc.read(corpus / "scans/siemens-dicom/xa60-7t-series/30_svs_se"))
    assert spectrum.status == "review"
    assert make.peak_ppm(spectrum) == pytest.approx(2.01, abs=0.03)
