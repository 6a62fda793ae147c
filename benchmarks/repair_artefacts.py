"""Artefacts in other shapes than `mrsclass.simulation.spoil` gives them."""

from dataclasses import replace

import numpy as np
from numpy.fft import fft, fftfreq, ifft
from numpy.random import Generator

import mrsclass as mc
from mrsclass.core import Array


def spoil(fid: mc.Fid, kind: str, random: Generator) -> mc.Fid:
    """Add an artefact of one of the simulator's kinds, of a random size and shape."""
    water = None if kind == "eddy" else fid.water
    return replace(fid, data=_KINDS[kind](fid, random), water=water)


def _start(fid: mc.Fid, random: Generator) -> Array:
    """A phase ramp on the spectrum, points dropped, or points put before the echo."""
    delay = random.uniform(15, 150) / 360 / (fid.dwell_s * fid.frequency_mhz)
    data, points, form = fid.data, max(round(delay), 1), random.integers(4)
    if form == 0:
        return ifft(fft(data) * np.exp(2j * np.pi * fftfreq(fid.points) * delay * sign(random)))
    if form == 1:
        return np.append(data[points:], np.zeros(points))
    rising = data[points:0:-1].conj() * np.exp(2j * np.angle(data[0]))
    return np.append(rising * (form == 2), data[:-points])


def _first_points(fid: mc.Fid, random: Generator) -> Array:
    """Points that are lost, scaled, or offset by a dying transient."""
    data, count, form = fid.data.copy(), random.integers(2, 6), random.integers(3)
    if form == 0:
        data[:count] *= random.uniform(0, 0.6, count)
        return data
    noise = random.normal(size=(count, 2)) @ [1, 1j]
    if form == 1:
        error = np.append(noise, np.zeros(fid.points - count))
    else:
        rate = 2 / count + 1j * random.uniform(-np.pi, np.pi)
        error = np.exp(-rate * np.arange(fid.points))
    return added(fid, error, random.uniform(0.1, 1), random)


def _eddy(fid: mc.Fid, random: Generator) -> Array:
    rad = random.uniform(0.5, 2) * sign(random)
    return fid.data * np.exp(1j * rad * np.exp(-fid.time_s / random.uniform(0.015, 0.15)))


def _echo(fid: mc.Fid, random: Generator) -> Array:
    """A Gaussian, or a peak with exponential flanks, that may sweep in frequency."""
    at_s = random.uniform(0.04, min(0.3, 0.8 * fid.time_s[-1]))
    age = (fid.time_s - at_s) / random.uniform(0.005, min(0.03, at_s / 4))
    shape = np.exp(-0.5 * age**2) if random.random() < 0.6 else np.exp(-1.3 * np.abs(age))
    shape = shape * np.exp(1j * random.normal(0, 0.2) * age**2)
    return added(fid, shape * line(fid, random.uniform(0.8, 4.1)), random.uniform(0.2, 1.5), random)


def _spike(fid: mc.Fid, random: Generator) -> Array:
    """One to three sparks, each of one point or a burst of three."""
    sparks = np.zeros(fid.points, complex)
    for first in random.integers(8, fid.points // 2, random.integers(1, 4)):
        count = random.choice([1, 3])
        sparks[first : first + count] = random.normal(size=(count, 2)) @ [1, 1j]
    return added(fid, sparks, random.uniform(0.05, 1), random)


def _shift(fid: mc.Fid, random: Generator) -> Array:
    return fid.data * line(fid, 4.7 + random.uniform(0.3, 0.8) * sign(random))


def _fat(fid: mc.Fid, random: Generator) -> Array:
    """Fat with one phase, up to 0.15 ppm off its place."""
    time, off_ppm = fid.time_s * fid.frequency_mhz, random.uniform(-0.15, 0.15)
    lines = {0.9: 0.15, 1.3: 1.0, 1.6: 0.06, 2.05: 0.1, 2.25: 0.06, 2.8: 0.02}
    fat = sum(a * random.lognormal(0, 0.3) * line(fid, ppm + off_ppm) for ppm, a in lines.items())
    decay = np.exp(
        -np.pi * random.uniform(0.04, 0.15) * time - (random.uniform(0, 0.4) * time) ** 2
    )
    return added(fid, fat * decay, 0.5 * 30 ** random.random(), random)


def _motion(fid: mc.Fid, random: Generator) -> Array:
    share = random.uniform(0.3, 0.5)
    moved = line(fid, 4.7 + random.uniform(0.07, 0.2) * sign(random))
    return fid.data * (1 - share + share * moved * np.exp(1j * random.normal(0, 0.3)))


def added(fid: mc.Fid, signal: Array, height: float, random: Generator) -> Array:
    """Add `signal` at any phase, its spectrum `height` times the tallest peak away from water."""
    dry = np.fft.fftshift(fft(mc.preprocess.remove_water(fid).data))
    tallest = np.abs(dry[(fid.ppm > 0.5) & (fid.ppm < 4.1)]).max()
    turn = np.exp(2j * np.pi * random.random())
    return fid.data + signal * (turn * height * tallest / np.abs(fft(signal)).max())


def line(fid: mc.Fid, ppm: float) -> Array:
    return np.exp(2j * np.pi * (4.7 - ppm) * fid.frequency_mhz * fid.time_s)


def sign(random: Generator) -> int:
    return int(random.choice([-1, 1]))


_KINDS = {
    make.__name__[1:]: make
    for make in (_start, _first_points, _eddy, _echo, _spike, _shift, _fat, _motion)
}
