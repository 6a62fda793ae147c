import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares, nnls
from scipy.special import voigt_profile

from mrsclass.core import Fid
from mrsclass.fitting.options import FitOptions
from mrsclass.fitting.signals import Setup, signals_for
from mrsclass.fitting.solving.model import SpectralModel
from mrsclass.preprocess.phasing.dictionary import dictionary_of
from mrsclass.preprocess.repairs.rough.faults import FaultModel
from mrsclass.signal_model import (
    Estimate,
    Parameter,
    Prior,
    Problem,
    SignalModel,
    descend,
    nonnegative,
)
from mrsclass.signal_model.elimination import bounded_step, inverse, inverse_root, marginal, solve
from mrsclass.signal_model.line_shapes import courses, voigt, voigt_width


@given(st.integers(0, 1000), st.floats(-1, 1))
def test_nonnegative_agrees_with_scipy_and_finds_the_phase(seed, phase):
    random = np.random.default_rng(seed)
    design = random.normal(size=(40, 15)) + random.normal(size=(40, 1))
    design /= np.linalg.norm(design, axis=0)
    target = design @ random.normal(1.0, size=15)
    overlaps = (design.T @ target * np.exp(1j * phase))[None, :, None]
    found, turn, _ = nonnegative((design.T @ design)[None], overlaps, np.ones((1, 1)), rounds=200)
    assert found[0, :, 0] == pytest.approx(nnls(design, target)[0], abs=1e-7)
    assert np.angle(turn) == pytest.approx(phase, abs=1e-7)


@given(st.integers(0, 1000), st.integers(2, 40))
def test_elimination_agrees_with_lapack(seed, count):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(2, count, 2 * count))
    gram, slope = rows @ rows.mT, random.normal(size=(2, count))
    kept = random.permutation(count)[: count // 2]
    covariance = np.linalg.inv(gram)[:, kept[:, None], kept]
    assert marginal(gram, kept) == pytest.approx(np.linalg.inv(covariance))
    assert solve(gram, slope)[..., None] == pytest.approx(np.linalg.solve(gram, slope[..., None]))
    # The first unknown presses on its bound.
    slope[:, 0], bounds = -1, np.outer([-np.inf, np.inf], np.ones(count))
    bounds[0, 0] = 0
    step, _ = bounded_step(np.zeros_like(slope), gram, slope, bounds)
    assert not step[:, 0].any()
    assert step[:, 1:, None] == pytest.approx(np.linalg.solve(gram[:, 1:, 1:], slope[:, 1:, None]))


def models():
    setup = Setup(63.87, 30, "PRESS", 1e-3, 256)
    dictionary = dictionary_of(Fid(np.ones(512), 1e-3, 63.87))
    return [SpectralModel(signals_for(setup, FitOptions()), setup), FaultModel(dictionary)]


@pytest.mark.parametrize("which", [0, 1])
def test_derivatives_agree_with_differences(which):
    model, random = models()[which], np.random.default_rng(0)
    count, sd = len(model.signals), np.minimum(model.sd, 0.05) if which else model.sd
    amplitudes = random.random((1, count))
    parameters = model.mean + sd * random.uniform(0.2, 0.5, (1, len(sd)))

    def spectrum(at):
        return amplitudes[0] @ model.jacobian(at, amplitudes)[0, :count]

    derivatives = model.jacobian(parameters, amplitudes)[0, count:]
    rounding = 1e-6 * np.abs(spectrum(parameters)).max()  # The models work in single precision.
    for step, derivative in zip(np.diag(0.02 * sd), derivatives, strict=True):
        change = 2 * step.sum() * derivative
        difference = spectrum(parameters + step) - spectrum(parameters - step)
        assert np.abs(difference - change).max() < 5e-3 * np.abs(change).max() + rounding


def test_a_stack_ends_where_scipy_does_scan_by_scan():
    time = np.arange(200) / 200
    signals = np.exp(2j * np.pi * np.outer([10, 14, 40], time))
    priors = {"phase": Prior(0, 1), "shift": Prior(0, 2), "lorentzian": Prior(2, 5, 0, 3)}
    model = SignalModel(signals, courses(time), [Parameter(c, True, p) for c, p in priors.items()])

    def fid(x):
        return x[:3] @ signals * np.exp(1j * x[3] + np.pi * (2j * x[4] - x[5]) * time)

    # The second has an amplitude and a width beyond their bounds.
    data = np.array([fid(x) for x in np.array([[9, 4, 6, 0.4, 0.5, 2], [5, -2, 7, -0.3, 0, 4]])])
    mean, sd = np.append([0, 0, 0], model.mean), np.append([100, 100, 100], model.sd)
    stacked = np.tile(mean, (2, 1)), np.tile(np.diag(sd**-2.0), (2, 1, 1))
    start = Estimate.at(stacked[0] + [3, 3, 3, 0, 0, 0], model, data)
    found, _ = descend(
        Problem(model, data, lambda rows, _: rows, *stacked), start, steps=50, settled=1e-9
    )
    bounds = np.append([0, 0, 0], model.low), np.append([np.inf] * 3, model.high)
    for scan, unknowns in zip(data, found.unknowns, strict=True):
        expected = least_squares(
            lambda x, scan=scan: np.append((scan - fid(x)).view(float), (x - mean) / sd),
            start.unknowns[0],
            bounds=bounds,
        )
        assert unknowns == pytest.approx(expected.x, abs=1e-3)


def test_the_voigt_line_is_scipys():
    decay = voigt(np.arange(8192) / 1000, lorentzian=3.0, gaussian=5.0)
    line, hz = np.fft.rfft(decay).real - 0.5, np.fft.rfftfreq(8192, 1e-3)
    expected = voigt_profile(hz, 5 / 2.35482, 3 / 2)
    assert line / line[0] == pytest.approx(expected / expected[0], abs=1e-3)
    assert np.interp(voigt_width(3, 5) / 2, hz, line) == pytest.approx(line[0] / 2, rel=0.005)


@pytest.mark.parametrize("size", [1, 7, 8, 9, 43])
def test_inverses_are_lapacks_and_an_indefinite_matrix_is_refused(size):
    rows = np.random.default_rng(size).normal(size=(2, 3, size, 2 * size))
    gram = rows @ rows.mT
    assert inverse(gram) == pytest.approx(np.linalg.inv(gram))
    assert inverse_root(gram[0, 0]) == pytest.approx(np.linalg.inv(np.linalg.cholesky(gram[0, 0])))
    with pytest.raises(np.linalg.LinAlgError):
        inverse(-gram)
