import numpy as np
import pytest
from numpy.fft import ifft
from scipy.optimize import nnls

import mrsclass as mc
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM, dictionary_of
from mrsclass.preprocess.phasing.search import search


@pytest.mark.parametrize("shift_ppm", [-0.2, 0.0, 0.1])
def test_the_best_candidate_is_the_fit_that_scipy_finds_at_the_true_shift(make, shift_ppm):
    peaks = {ppm + shift_ppm: area * np.exp(1j) for ppm, area in make.BRAIN.items()}
    fid = mc.Fid(make.lines(peaks).data, 1e-3, 63.87, te_ms=30)
    dictionary = dictionary_of(fid)
    signal = ifft(dictionary.band.spectrum(fid.data))
    signal /= np.linalg.norm(signal)

    found = search(signal[None], dictionary)
    best, count = found.explained[0].argmax(), len(dictionary.names)
    assert found.shift_ppm[0, best] == pytest.approx(shift_ppm, abs=0.013)
    assert found.phase[0, best] == pytest.approx(1, abs=0.15)
    assert len({*found.shift_ppm[0]} & {*SHIFTS_PPM}) == 20

    turn = 2 * np.pi * found.shift_ppm[0, best] * dictionary.band.time - found.phase[0, best]
    whitened = dictionary.whitened.reshape(len(signal), -1, count)[:, found.width[0]]
    overlaps = (signal * np.exp(1j * turn) @ whitened).real
    _, left = nnls(dictionary.root[found.width[0]].T, overlaps)
    assert found.explained[0, best] == pytest.approx(overlaps @ overlaps - left**2, abs=2e-3)
