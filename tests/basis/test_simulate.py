import functools
import itertools

import numpy as np
import pytest
from scipy.linalg import expm

from mrsclass import InputError, basis
from mrsclass.core.axis import ppm_axis, ppm_to_hz

TIME_S = np.arange(1024) / 1000


def methyl_area(name, te_ms):
    """Area per proton of the real spectrum within 0.35 ppm of the doublet."""
    time_s = np.arange(16384) / 1000
    (fid,) = basis.simulate(63.87, te_ms, names=[name]).fids(time_s)
    spectrum = np.fft.fftshift(np.fft.fft(fid * np.exp(-1.5 * time_s))).real - fid[0].real / 2
    near = abs(ppm_axis(16384, 1e-3, 63.87) - {"Lac": 1.314, "Ala": 1.467}[name]) < 0.35
    return 2 * spectrum[near].sum() / 16384 / 3


def brute_force(sequence, shifts_ppm, couplings, time_s):
    """Matrix exponentials throughout, with the crushers as gradients across 8 positions."""
    pauli = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]) / 2
    count = len(shifts_ppm)
    spin = np.array(
        [
            [np.kron(np.kron(np.eye(2**k), p), np.eye(2 ** (count - k - 1))) for p in pauli]
            for k in range(count)
        ]
    )
    x, y, z = spin.sum(axis=0)
    hz = sum(ppm_to_hz(ppm, 63.9) * spin[k, 2] for k, ppm in enumerate(shifts_ppm))
    hz = hz + sum(j * (spin[a] @ spin[b]).sum(axis=0) for a, b, j in couplings)
    total = 0
    for first, second in itertools.product(np.arange(8) * np.pi / 4, repeat=2):
        wait = 2e-3 * np.pi * hz
        if sequence == "PRESS":
            events = [6.3 * wait + first * z, np.pi * x, first * z + 35 * wait + second * z]
            events += [np.pi * x, second * z + 28.7 * wait]
        else:
            events = [35 * wait + first * z, np.pi / 2 * x, 12 * wait + second * z]
            events += [np.pi / 2 * x, first * z + 35 * wait]
        turn = functools.reduce(np.matmul, [expm(-1j * event) for event in events[::-1]])
        total = total + turn @ x @ turn.conj().T / 64
    turns = [expm(-2j * np.pi * hz * t) for t in time_s]
    fid = np.array([np.trace(u @ total @ u.conj().T @ (x + 1j * y)) for u in turns])
    return fid / 2 ** (count - 2) * (2 if sequence == "STEAM" else 1)


@pytest.mark.parametrize("sequence", basis.SEQUENCES)
def test_signals_start_at_their_proton_count(sequence):
    protons = {"NAA": 6, "Cr": 5, "Cit": 4, "Glc": 7, "GPC": 18, "mI": 6, "MM20": 2.39}
    made = basis.simulate(63.87, 0, sequence=sequence, names=protons, mixing_ms=0)
    assert made.fids(TIME_S)[:, 0] == pytest.approx(list(protons.values()), rel=2e-3)


@pytest.mark.parametrize(
    ("name", "te_ms", "area"),
    [("Lac", 30, 0.74), ("Lac", 144, -0.98), ("Lac", 288, 0.99), ("Ala", 136, -0.98)],
)
def test_doublets_invert_with_echo_time(name, te_ms, area):
    assert methyl_area(name, te_ms) == pytest.approx(area, abs=0.01)


@pytest.mark.parametrize("sequence", ["PRESS", "STEAM"])
def test_strong_coupling_agrees_with_a_brute_force_simulation(sequence):
    couplings = [(0, 1, 3.647), (0, 2, 9.107), (1, 2, -17.426)]
    expected = brute_force(sequence, [3.8914, 2.8011, 2.6533], couplings, TIME_S[:100])
    (fid,) = basis.simulate(63.9, 70, sequence=sequence, names=["Asp"]).fids(TIME_S[:100])
    assert fid == pytest.approx(expected, abs=1e-3)


def test_singlet_is_exact_at_a_frequency_off_the_nominal_one():
    time_s = 0.01 + np.arange(777) / 2500
    (fid,) = basis.simulate(63.8712, 30, names=["Gly"]).fids(time_s)
    assert fid == pytest.approx(2 * np.exp(2j * np.pi * ppm_to_hz(3.548, 63.8712) * time_s))


def test_broad_line_has_its_place_and_width():
    (fid,) = basis.simulate(127.7, 30, names=["Lip09"]).fids(np.arange(8192) / 2000)
    spectrum = np.fft.fftshift(np.fft.fft(fid)).real - fid[0].real / 2
    above = ppm_axis(8192, 1 / 2000, 127.7)[spectrum > spectrum.max() / 2]
    assert (above.mean(), np.ptp(above)) == pytest.approx((0.89, 0.14), abs=0.004)


def test_lines_outside_the_window_do_not_fold_in():
    assert not basis.simulate(297.2, 30, names=["Lip09"]).fids(np.arange(512) / 2000).any()


def test_scans_of_one_magnet_share_a_simulation():
    first, second = basis.simulate(63.871, 30), basis.simulate(63.889, 30)
    assert all(a is b for a, b in zip(first.lines, second.lines, strict=True))
    assert len(first.names) == 19 + 1 + 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sequence": "EPSI"}, "use PRESS"),
        ({"names": ["Ins"]}, "mI"),
        ({"te_ms": None}, "te_ms is None"),
        ({"frequency_mhz": 63.87e6}, "frequency_mhz"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        basis.simulate(**{"frequency_mhz": 63.87, "te_ms": 30, **options})


def test_uneven_times_are_refused():
    with pytest.raises(InputError, match="evenly"):
        basis.simulate(63.87, 30).fids(np.array([0, 0.001, 0.003]))
