import numpy as np
import pandas as pd
import pytest

import mrsclass as mc
from mrsclass.core import GRID_PPM, rebin


def test_the_grid_is_interprets():
    assert len(GRID_PPM) == 190
    assert GRID_PPM[[0, -1]] == pytest.approx([4.108, 0.484], abs=5e-4)


def test_naa_has_a_positive_frequency():
    fid = mc.Fid(np.exp(2j * np.pi * 171.8 * np.arange(1000) * 1e-3), 1e-3, 63.87)
    top = np.abs(np.fft.fftshift(np.fft.fft(fid.data))).argmax()
    assert fid.ppm[top] == pytest.approx(2.01, abs=0.01)


@pytest.mark.parametrize("direction", [1, -1])
def test_rebinning_keeps_a_straight_line_and_is_zero_outside(direction):
    ppm = np.linspace(1, 5, 37)[::direction]
    values = rebin(ppm, 2 * ppm)
    np.testing.assert_allclose(values[GRID_PPM > 1.02], 2 * GRID_PPM[GRID_PPM > 1.02])
    assert not values[GRID_PPM < 0.98].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": [np.nan] * 64}, "NaN"),
        ({"data": np.ones((1, 1, 1, 64))}, "shape"),
        ({"data": np.ones((64, 2))}, "2 points"),
        ({"dwell_s": 1.0}, "dwell_s is 1.0"),
        ({"frequency_mhz": 63.87e6}, "frequency_mhz"),
        ({"water": np.ones(64)}, "give a Fid"),
    ],
)
def test_a_bad_fid_is_refused(changes, message):
    with pytest.raises(mc.InputError, match=message):
        mc.Fid(**{"data": np.ones(64), "dwell_s": 1e-3, "frequency_mhz": 63.87, **changes})


def test_a_fid_does_not_share_its_callers_array():
    data = np.ones(64, complex)
    fid = mc.Fid(data, 1e-3, 63.87)
    data[0] = 5
    assert fid.data[0] == 1
    assert not fid.data.flags.writeable


def test_a_spectrum_is_drawn_with_ppm_falling():
    figure = mc.Spectrum(GRID_PPM, np.ones(190), reasons=("costs $5 or $\\x",)).plot()
    figure.canvas.draw()
    left, right = figure.axes[0].get_xlim()
    assert left > right


def test_spellings_of_a_label_are_one_class_but_ids_stay_apart():
    cohort = mc.Cohort(np.eye(4), ["GBM", "gbm", "GBM ", None], case_ids=["007", "7", "a", "A"])
    assert cohort.class_counts == {"GBM": 3}
    assert cohort.case_ids.tolist() == ["007", "7", "a", "A"]


def test_whole_numbers_are_one_class_however_they_are_typed():
    assert mc.Cohort(np.eye(3), [1.0, 1, "1"]).class_counts == {"1": 3}


def test_a_data_frame_brings_its_names():
    frame = pd.DataFrame({"tCho": [1, 2], "tCr": [3, 4]})
    cohort = mc.Cohort(frame, pd.Series(["a", pd.NA]))
    assert (cohort.feature_names, cohort.labels.tolist()) == (("tCho", "tCr"), ["a", ""])


def test_cases_without_a_group_are_patients_of_their_own():
    assert mc.Cohort(np.eye(4), groups=["p", "", "p", ""]).patients.tolist() == [0, 1, 0, 2]


def test_only_labelled_ok_cases_are_learnt_from():
    cohort = mc.Cohort(np.eye(4), ["a", "b", "", "a"], status=["ok", "review", "ok", "ok"])
    usable = cohort.for_learning()
    assert usable.case_ids.tolist() == ["1", "4"]
    assert len(usable.notes) == 2


@pytest.mark.parametrize(
    ("mixed", "message"),
    [({"te_ms": [30, 135]}, "echo time"), ({"units": ["mM", "a.u."]}, "units")],
)
def test_mixtures_are_refused_for_learning(mixed, message):
    with pytest.raises(mc.InputError, match=message):
        mc.Cohort(np.eye(2), ["a", "b"], **mixed).for_learning()


def test_every_public_name_loads():
    assert all(getattr(mc, name) is not None for name in mc.__all__)
