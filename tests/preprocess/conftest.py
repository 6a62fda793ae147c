from types import SimpleNamespace

import numpy as np
import pytest

import mrsclass as mc

BRAIN = {2.01: 10, 3.03: 7, 3.21: 5, 3.92: 4, 3.56: 2}


def lines(
    peaks=BRAIN, *, points=1024, width_hz=1000, mhz=63.87, fwhm_hz=4, snr=None, seed=0, **known
):
    """A Fid of Lorentzian lines, given as {ppm: area}."""
    time_s = np.arange(points) / width_hz
    data = sum(
        area * np.exp((2j * (4.7 - ppm) * mhz - fwhm_hz) * np.pi * time_s)
        for ppm, area in peaks.items()
    )
    if snr:
        height = np.abs(np.fft.fft(data, 8 * points) - data[0] / 2).max()
        data = data + noise(points, height / snr / np.sqrt(points), seed)
    return mc.Fid(data, 1 / width_hz, mhz, **known)


def noise(shape, sd, seed=0):
    return np.random.default_rng(seed).normal(0, sd, (*np.atleast_1d(shape), 2)) @ [1, 1j]


def peak_ppm(spectrum, low=0.5, high=4.1):
    inside = (spectrum.ppm > low) & (spectrum.ppm < high)
    return spectrum.ppm[inside][spectrum.values.real[inside].argmax()]


def found(scan, name):
    return next(step.found for step in scan.history if step.name == name)


@pytest.fixture(scope="session")
def make():
    """The builders and probes above."""
    return SimpleNamespace(lines=lines, noise=noise, peak_ppm=peak_ppm, found=found, BRAIN=BRAIN)
