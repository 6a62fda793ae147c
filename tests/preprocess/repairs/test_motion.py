from dataclasses import replace

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.simulation import Distortions, draw_profile, make_scan


def scan(label, **distortions):
    return make_scan(draw_profile(label, seed=4), None, Distortions(snr=45, **distortions), seed=4)


@pytest.mark.parametrize("label", ["normal", "LGG", "MB"])
@pytest.mark.parametrize("ppm", [0.12, -0.18])
def test_a_jump_during_the_averages_is_put_down_to_movement(label, ppm):
    fid = scan(label)
    # Of 32 transients the last 12 are off, and the head is still settling.
    offsets_ppm = np.append(np.zeros(20), ppm * np.linspace(0.9, 1.1, 12))
    turns = np.exp(2j * np.pi * np.outer(offsets_ppm * fid.frequency_mhz, fid.time_s))
    (reason,) = mc.process(replace(fid, data=fid.data * turns.mean(axis=0))).reasons
    assert reason.code == "quality.motion"
    assert reason.values["apart_ppm"] == pytest.approx(abs(ppm), abs=0.03)


@pytest.mark.parametrize("label", ["normal", "LGG", "MB"])
def test_broad_lines_are_put_down_to_the_shim(label):
    codes = [reason.code for reason in mc.process(scan(label, lorentzian_hz=14)).reasons]
    assert "quality.poor_shim" in codes
    assert "quality.motion" not in codes


def test_the_water_shows_that_the_lipid_of_necrosis_is_split():
    necrosis = {"Lip13a": 40, "Lip13b": 80, "Lip09": 25, "PCh": 1.5}
    fid = make_scan(necrosis, None, Distortions(snr=60), seed=4)
    moved = replace(fid, data=fid.data * np.cos(np.pi * 9 * fid.time_s))
    assert [[r.code for r in s.reasons] for s in mc.process([fid, moved])] == [
        [],
        ["quality.motion"],
    ]


def test_a_copy_of_choline_in_creatines_place_is_put_down_to_movement():
    fid = scan("MEN")
    moved = np.exp(2j * np.pi * 0.18 * fid.frequency_mhz * fid.time_s)
    (reason,) = mc.process(replace(fid, data=fid.data * (0.62 + 0.38 * moved))).reasons
    assert reason.code == "quality.motion"


@pytest.mark.parametrize("label", ["normal", "GBM", "MEN"])
@pytest.mark.parametrize(("ppm", "share", "rad"), [(0.09, 0.45, 0.6), (-0.24, 0.3, -0.5)])
def test_copies_may_be_unequal_and_out_of_phase(label, ppm, share, rad):
    fid = scan(label)
    moved = np.exp(1j * (rad + 2 * np.pi * ppm * fid.frequency_mhz * fid.time_s))
    spectrum = mc.process(replace(fid, data=fid.data * (1 - share + share * moved)))
    assert [reason.code for reason in spectrum.reasons] == ["quality.motion"]


@pytest.mark.parametrize("label", ["normal", "MB", "MEN"])
def test_a_head_that_rested_in_three_places_has_moved(label):
    fid = scan(label)
    turns = np.exp(2j * np.pi * np.outer([0, 0.12, 0.25], fid.frequency_mhz * fid.time_s))
    spectrum = mc.process(replace(fid, data=fid.data * turns.mean(axis=0)))
    assert [reason.code for reason in spectrum.reasons] == ["quality.motion"]
