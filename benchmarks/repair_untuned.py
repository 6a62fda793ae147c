"""Artefacts in shapes that no method was tuned on. Keep it so: tune on `repair_artefacts`."""

from dataclasses import replace

import numpy as np
from numpy.fft import fft, fftfreq, ifft
from numpy.random import Generator

import mrsclass as mc
from benchmarks.repair_artefacts import added, line, sign
from mrsclass.core import Array


def spoil(fid: mc.Fid, kind: str, random: Generator) -> mc.Fid:
    """As `repair_artefacts.spoil`."""
    water = None if kind == "eddy" else fid.water
    return replace(fid, data=_KINDS[kind](fid, random), water=water)


def _start(fid: mc.Fid, random: Generator) -> Array:
    """A window off the top of a free or a crushed echo, or a console's phase about NAA."""
    turns, form = sign(random) * random.uniform(15, 150) / 360, random.integers(3)
    ago, dry = fid.time_s[::-1] + fid.dwell_s, mc.preprocess.remove_water(fid).data
    rise = sum(np.roll(x[::-1] / np.exp(2j * np.angle(x[0])), 1) for x in (dry, fid.data - dry))
    gain = [np.exp(ago / 0.1), np.sinc((ago / random.uniform(0.001, 0.004)) ** 2), 0][form]
    noise = random.choice(np.diff(fid.data[-64:]), fid.points) * 0.7 * (form == 1)
    echo = fft(np.append(fid.data, rise.conj() * gain * np.exp(-((ago / 0.03) ** 8)) + noise))
    ppm = fftfreq(len(echo), fid.dwell_s) / fid.frequency_mhz - 2.69 * (form == 2)
    return ifft(echo * np.exp(2j * np.pi * turns * ppm))[: fid.points]


def _first_points(fid: mc.Fid, random: Generator) -> Array:
    """A decimation filter that fills, channels that clip, or the signal of the coil's plastic."""
    age, form = np.arange(fid.points) / random.uniform(2.5, 5), random.integers(3)
    if form == 0:
        return fid.data * (1 - np.sinc(1.5 * age) * np.maximum(1 - age**2 / 2, 0))
    if form == 1:
        top = random.uniform(0.15, 0.5) * abs(fid.data[0])
        clipped = fid.data.real.clip(-top, top) + 1j * fid.data.imag.clip(-top, top)
        return np.where(age < 1, clipped, fid.data)
    solid = np.exp(-(age**2)) * np.sinc(age) * line(fid, random.uniform(0, 8))
    return added(fid, solid, random.uniform(0.2, 1), random)


def _eddy(fid: mc.Fid, random: Generator) -> Array:
    """Currents that sink into a shield, a gradient across the voxel, or a coil that hums."""
    age, form = fid.time_s / random.uniform(0.02, 0.12), random.integers(3)
    course = np.exp(-age) + np.exp(-4 * age) / 2 if form else (1 + age) ** -random.uniform(1, 2)
    for hz in random.uniform(40, 400, 2 * (form == 2)):
        course += 0.08 * np.sin(2 * np.pi * (hz * fid.time_s + random.random())) * np.exp(-age / 2)
    phase = sign(random) * random.uniform(0.5, 2) * (course - course[0]) / np.ptp(course)
    return fid.data * np.exp(1j * phase) * np.sinc(phase * random.uniform(0.03, 0.1) * (form == 1))


def _echo(fid: mc.Fid, random: Generator) -> Array:
    """Water in a round pocket, in the skewed field of a sinus, or on two pathways."""
    form, ppm, echo = random.integers(3), random.uniform(0.9, 4), 0
    for share in [1, random.uniform(0.3, 0.8) * 1j ** random.uniform(0, 4)][: 1 + (form == 2)]:
        at_s = random.uniform(0.04, min(0.4, 0.9 * fid.time_s[-1]))
        age = (fid.time_s - at_s) / random.uniform(0.005, min(0.025, at_s / 3))
        ball = np.sinc(age / 2) + (np.sinc(age / 2 - 1) + np.sinc(age / 2 + 1)) * 0.4
        skewed = (1 + 0.5j * sign(random) * age) ** -random.uniform(2.5, 5)
        echo += share * (skewed if form else ball) * line(fid, ppm + random.normal(0, 0.1))
    return added(fid, echo, random.uniform(0.2, 1.5), random)


def _spike(fid: mc.Fid, random: Generator) -> Array:
    """A relay that rings, an overload with a slow recovery, or sparks in several transients."""
    form, sparks = random.integers(3), np.zeros(fid.points, complex)
    for at in random.integers(8, fid.points - 8, random.integers(3, 8) if form == 2 else 1):
        sparks[at] = random.lognormal(0, 0.7) * 1j ** random.uniform(0, 4)
    age = np.arange(12) / random.uniform(0.6, 1.6)
    ring = age * np.exp(-age) * np.cos(random.uniform(0.5, 2.5) * np.arange(12))
    response = [ring, (age < 1) - 0.2 * np.exp(-age / 2), [1, 0.2, -0.1]][form]
    return added(fid, np.convolve(sparks, response)[: fid.points], random.uniform(0.1, 1), random)


def _shift(fid: mc.Fid, random: Generator) -> Array:
    """An export that is centred on the wrong point, or a stale frequency in a warming magnet."""
    ppm = sign(random) * random.uniform(0.3, 0.8)
    if random.integers(2):
        return ifft(np.roll(fft(fid.data), round(ppm * fid.frequency_mhz * fid.time_s[-1])))
    drift = random.uniform(0.005, 0.02) * np.linspace(0, 1, 16) ** 0.5
    return fid.data * np.mean([line(fid, 4.7 + ppm + off) for off in drift], 0)


def _fat(fid: mc.Fid, random: Generator) -> Array:
    """Scalp in a skewed field, broad marrow, or scalp that refocuses off the top of the echo."""
    form, bonds, turn = random.integers(3), random.uniform(2.3, 3.2), random.uniform(0, 0.8)
    time = (fid.time_s - (form == 2) * random.uniform(-0.004, 0.008)) * fid.frequency_mhz
    coupled = {0.9: 9, 1.6: 6, 2.03: 3 * bonds, 2.25: 6, 2.77: bonds / 2, 4.2: 4, 5.3: 2 * bonds}
    fat = sum(n * line(fid, ppm) for ppm, n in coupled.items()) * np.cos(turn)
    fat = (fat + (80 - 7 * bonds) * line(fid, 1.3)) * line(fid, random.normal(4.7, 0.1))
    field = (1 + 1j * sign(random) * random.uniform(0.08, 0.25) * time) ** -2
    field = 1 / (1 + (random.uniform(0.25, 0.5) * time) ** 2) ** 2 if form == 1 else field
    return added(fid, fat * field * np.exp(-0.12 * abs(time)), random.uniform(0.5, 3), random)


def _motion(fid: mc.Fid, random: Generator) -> Array:
    """Transients of a head that slides to a new rest, that nods, or that fidgets to and fro."""
    when, ppm = np.linspace(-1, 1, 48), sign(random) * random.uniform(0.08, 0.2)
    slide = np.tanh((when - random.uniform(-0.3, 0.3)) / random.uniform(0.05, 0.3))
    nod, fidget = np.sin(random.uniform(6, 20) * when), random.choice([-1, 1], 48)
    way = ([slide, nod, fidget + random.normal(0, 0.2, 48)][random.integers(3)] + 1) / 2
    phases = np.exp(1j * (way * random.normal(0, 0.3) + random.normal(0, 0.15, 48)))
    return fid.data * (phases @ [line(fid, 4.7 + ppm * at) for at in way]) / 48


_MAKERS = _start, _first_points, _eddy, _echo, _spike, _shift, _fat, _motion
_KINDS = {make.__name__[1:]: make for make in _MAKERS}
