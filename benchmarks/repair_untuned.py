"""Artefacts in shapes that no method was tuned on. Keep it so: tune on `repair_artefacts`."""

from dataclasses import replace

import numpy as np
from numpy.fft import fft, fftfreq, ifft
from numpy.random import Generator
from scipy.signal import lfilter

import mrsclass as mc
from benchmarks.repair_artefacts import added, line, sign
from mrsclass.core import Array


def spoil(fid: mc.Fid, kind: str, random: Generator) -> mc.Fid:
    """As `repair_artefacts.spoil`."""
    water = None if kind == "eddy" else fid.water
    return replace(fid, data=_KINDS[kind](fid, random), water=water)


def _start(fid: mc.Fid, random: Generator) -> Array:
    """A FID between zeros, sampled again at another time."""
    delay = sign(random) * random.uniform(15, 150) / 360 / (fid.dwell_s * fid.frequency_mhz)
    spectrum = fft(fid.data, 2 * fid.points)
    return ifft(spectrum * np.exp(2j * np.pi * fftfreq(len(spectrum)) * delay))[: fid.points]


def _first_points(fid: mc.Fid, random: Generator) -> Array:
    """A receiver that recovers with an overshoot, or a few waves across the whole spectrum."""
    index = np.arange(fid.points)
    if random.random() < 0.5:
        recovery = np.exp(-index / random.uniform(1, 2.5)) * np.cos(random.uniform(0, 2) * index)
        return fid.data * (1 - random.uniform(0.5, 1) * recovery)
    error = np.isin(index, random.choice([1, 2, 3, 4], 2)) * np.exp(7j * random.random(fid.points))
    return added(fid, error, random.uniform(0.1, 0.8), random)


def _eddy(fid: mc.Fid, random: Generator) -> Array:
    """A field that dies away as a power of time, as very many currents together do."""
    course = (1 + fid.time_s / random.uniform(0.02, 0.15)) ** -random.uniform(0.8, 2.5)
    return fid.data * np.exp(1j * sign(random) * random.uniform(0.5, 2) * course)


def _echo(fid: mc.Fid, random: Generator) -> Array:
    """The echo of a slab, which has side lobes, and fades."""
    at_s = random.uniform(0.05, min(0.35, 0.8 * fid.time_s[-1]))
    age = (fid.time_s - at_s) / random.uniform(0.01, 0.04)
    echo = np.sinc(age) * np.exp(-((age / 2) ** 2)) * line(fid, random.uniform(0.8, 4.1))
    return added(fid, echo, random.uniform(0.2, 1.5), random)


def _spike(fid: mc.Fid, random: Generator) -> Array:
    """A spark anywhere, through a filter with a tail."""
    spark = np.arange(fid.points) == random.integers(4, fid.points - 4)
    tail = lfilter([1], [1, random.uniform(-0.5, 0.5)], spark)
    return added(fid, tail, random.uniform(0.05, 0.8), random)


def _shift(fid: mc.Fid, random: Generator) -> Array:
    return fid.data * line(fid, 4.7 + sign(random) * random.uniform(0.3, 0.8))


def _fat(fid: mc.Fid, random: Generator) -> Array:
    """Fat in a field that is skewed to one side, up to three times the tallest peak."""
    time, off_ppm = fid.time_s * fid.frequency_mhz, random.normal(0, 0.08)
    lines = sum(a * line(fid, ppm + off_ppm) for ppm, a in {0.9: 1, 1.3: 7, 2.1: 1.2}.items())
    field = (1 + 2j * np.pi * sign(random) * random.uniform(0.01, 0.05) * time) ** -2
    return added(fid, lines * field * np.exp(-0.25 * time), random.uniform(0.5, 3), random)


def _motion(fid: mc.Fid, random: Generator) -> Array:
    """A head that turns smoothly from one place to another during the averages."""
    turn = np.tanh(np.linspace(-1, 1, 32) * random.uniform(3, 10) + random.uniform(-1, 1))
    places_ppm = 4.7 + turn * random.uniform(0.035, 0.1)
    return fid.data * np.mean([line(fid, ppm) for ppm in places_ppm], axis=0)


_KINDS = {
    make.__name__[1:]: make
    for make in (_start, _first_points, _eddy, _echo, _spike, _shift, _fat, _motion)
}
