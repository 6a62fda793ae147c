from collections import Counter

import numpy as np
import pytest

import mrsclass as mc
from mrsclass import basis, simulation
from mrsclass.simulation import Acquisition, Distortions, draw_profile, make_scan


@pytest.fixture(scope="module")
def adults():
    return simulation.adult()


def real_spectrum(fid):
    ppm = mc.core.ppm_axis(16384, fid.dwell_s, fid.frequency_mhz)
    return ppm, np.fft.fftshift(np.fft.fft(fid.data, 16384)).real - fid.data[0].real / 2


def test_a_singlet_has_the_place_phase_and_width_asked_for():
    gaussian_hz = simulation.cohorts.gaussian_part_hz(6, 2)
    fid = make_scan({"Gly": 1}, None, Distortions(shift_ppm=0.1, gaussian_hz=gaussian_hz))
    ppm, values = real_spectrum(fid)
    above = ppm[values > values.max() / 2]
    assert (above.mean(), np.ptp(above)) == pytest.approx((3.648, 6 / 63.87), abs=0.002)
    turned = make_scan({"Gly": 1}, None, Distortions(phase_deg=90))
    assert (turned.data[0], turned.water.data[0]) == pytest.approx((2j, 2j * 35880 * 0.7))


def test_snr_is_the_tallest_peak_over_one_noise_sd():
    setup = Acquisition(points=4096)
    clean, noisy = (make_scan({"NAA": 9}, setup, Distortions(snr=snr)) for snr in (np.inf, 20))
    noise = np.fft.fft(noisy.data - clean.data).real.std()
    assert real_spectrum(clean)[1].max() / noise == pytest.approx(20, rel=0.05)


def test_paediatric_profiles_follow_the_published_table():
    cases = [basis.with_totals(draw_profile("MB", seed=seed)) for seed in range(1500)]
    for name, mean, sd in (("Tau", 3.46, 2.5), ("tCho", 3.37, 1.59), ("TLM13", 19.88, 14.2)):
        values = [case[name] for case in cases]
        assert (np.mean(values), np.std(values)) == pytest.approx((mean, sd), rel=0.1)
    assert min(min(case.values()) for case in cases) >= 0


def test_cohorts_have_the_published_proportions(adults):
    test, children = simulation.adult_test(), simulation.paediatric()
    assert Counter(s.label for s in adults) == {"GBM": 84, "MEN": 57, "MET": 37, "LGG": 33}
    assert Counter(s.label for s in test) == {"GBM": 28, "MEN": 17, "MET": 32, "LGG": 20}
    assert Counter(s.label for s in children) == {"PA": 42, "MB": 38, "EP": 10}
    assert {s.fid.points for s in adults} == {512, 1024, 2048}
    assert {s.centre for s in test} - {s.centre for s in adults}
    assert not {s.case_id for s in test} & {s.case_id for s in adults}
    assert len({s.label for s in simulation.adult(4)}) == 4


def test_a_seed_gives_one_cohort():
    first, again, other = (simulation.adult(3, seed=seed)[2] for seed in (1, 1, 2))
    assert np.array_equal(first.fid.data, again.fid.data)
    assert first.truth.concentrations != other.truth.concentrations


def test_classes_differ_but_overlap(adults):
    def auc(name, first, second):
        a, b = (
            [s.truth.concentrations[name] for s in adults if s.label == k] for k in (first, second)
        )
        return np.greater.outer(a, b).mean()

    assert 0.8 < auc("TLM13", "GBM", "LGG") < 0.99
    assert 0.3 < auc("TLM13", "MET", "GBM") < 0.75


def test_nearly_all_scans_pass_the_quality_limits(adults):
    spectra = mc.process([scan.fid for scan in adults])
    assert np.mean([spectrum.status == "ok" for spectrum in spectra]) > 0.95
    assert all(spectrum.simulated for spectrum in spectra)


@pytest.mark.parametrize(
    "call",
    [
        lambda: simulation.adult(0),
        lambda: simulation.adult(10**6),
        lambda: simulation.paediatric(seed=-1),
        lambda: draw_profile("glioma"),
        lambda: make_scan({}),
        lambda: make_scan({"tCho": 1}),
        lambda: make_scan({"NAA": 1}, Acquisition(points=3)),
        lambda: Distortions(snr=0),
    ],
)
def test_bad_requests_are_refused(call):
    with pytest.raises(mc.InputError):
        call()
