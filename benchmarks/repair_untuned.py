"""Artefacts in shapes that no method was tuned on. Keep it so: tune on `repair_artefacts`."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import cheby1, lfilter, resample_poly
from scipy.special import j0

import mrsclass as mc
from benchmarks.repair_artefacts import added, line, sign
from mrsclass.core import Array


def spoil(fid: mc.Fid, kind: str, random: Generator) -> mc.Fid:
    """As `repair_artefacts.spoil`."""
    water = None if kind == "eddy" else fid.water
    return replace(fid, data=_KINDS[kind](fid, random), water=water)


def _start(fid: mc.Fid, random: Generator) -> Array:
    """An echo whose rise a crusher may cut short, decimated from the wrong raw sample on."""
    delay = sign(random) * random.uniform(15, 150) / 360 / (fid.dwell_s * fid.frequency_mhz)
    dry, lead = mc.preprocess.remove_water(fid).data, 32 + int(abs(delay))
    rise = sum(x[lead:0:-1].conj() * np.exp(2j * np.angle(x[0])) for x in (dry, fid.data - dry))
    crusher = np.exp(-((fid.time_s[lead:0:-1] / random.choice([0.0005, 0.002, 1])) ** 2))
    echo = np.concatenate([rise * crusher, fid.data, np.zeros(lead)])
    raw = resample_poly(echo, 16, 1, window=("kaiser", 7))
    return raw[round(16 * (lead + delay)) :: 16][: fid.points]


def _first_points(fid: mc.Fid, random: Generator) -> Array:
    """The gate's click in an analogue filter, a gain and phase that settle, or a held sample."""
    index, count, form = np.arange(fid.points), random.integers(2, 6), random.integers(3)
    if form == 0:
        click = lfilter(*cheby1(2, 1, random.uniform(0.3, 0.7)), index == 0)
        return added(fid, click * line(fid, random.uniform(1, 5)), random.uniform(0.2, 1), random)
    if form == 1:
        unsettled = np.cos(np.pi / 2 * np.minimum(index / count, 1)) ** 2
        return fid.data * np.exp(unsettled * (random.uniform(-1, 0.5) + 1j * random.normal()))
    return fid.data[np.maximum(index, count)]


def _eddy(fid: mc.Fid, random: Generator) -> Array:
    """A stretched decay, one that the pre-emphasis overshoots, or one with a ringing cryostat."""
    age = fid.time_s / random.uniform(0.025, 0.12)
    course = [
        np.exp(-(age ** random.uniform(0.6, 1.5))),
        (1 - random.uniform(0.3, 1) * age) * np.exp(-age),
        1 - np.tanh(age) + 0.15 * j0(2 * np.pi * random.uniform(8, 30) * fid.time_s),
    ][random.integers(3)]
    return fid.data * np.exp(1j * sign(random) * random.uniform(0.5, 2) * course / np.ptp(course))


def _echo(fid: mc.Fid, random: Generator) -> Array:
    """Water in a lopsided or a two-lobed pocket, which a curved field refocuses unevenly."""
    at_s = random.uniform(0.05, min(0.35, 0.8 * fid.time_s[-1]))
    place, width_hz = np.linspace(0, 1, 400), random.uniform(25, 90)
    density = place ** random.uniform(1, 4) * (1 - place) ** random.uniform(1, 4)
    density *= 1 + random.choice([0, 0.6]) * np.cos(4 * np.pi * place)
    turns = np.outer(fid.time_s - at_s, width_hz * (place - 0.5)) + random.normal() * place**2 / 2
    echo = np.exp(2j * np.pi * turns) @ density * np.exp(-fid.time_s / random.uniform(0.08, 0.5))
    return added(fid, echo * line(fid, random.uniform(0.8, 4.1)), random.uniform(0.2, 1.5), random)


def _spike(fid: mc.Fid, random: Generator) -> Array:
    """A flipped bit in one channel, an arc that crackles, or sparks in step with the mains."""
    since, form = np.arange(fid.points) - random.integers(6, fid.points - 6), random.integers(3)
    height, mains = random.uniform(0.05, 0.8), round(0.02 / fid.dwell_s)
    if form == 0:
        size = np.abs(added(fid, since == 0, height, random) - fid.data)
        return fid.data + size * 1j ** random.integers(4)
    where = since / 2 if form == 1 else np.where(since % mains, -1, since / mains)
    crackle = random.normal(size=(fid.points, 2)) @ [1, 1j]
    return added(fid, crackle * (where >= 0) * (where < random.integers(2, 5)), height, random)


def _shift(fid: mc.Fid, random: Generator) -> Array:
    """A synthesiser that is off, from the excitation on, and creeps by a fraction of a hertz."""
    hz = sign(random) * random.uniform(0.3, 0.8) * fid.frequency_mhz
    turns = hz * (fid.time_s + random.uniform(0.02, 0.14)) + random.normal(0, 0.1) * fid.time_s**2
    return fid.data * np.exp(2j * np.pi * turns)


def _fat(fid: mc.Fid, random: Generator) -> Array:
    """One or two slabs of scalp in a gradient, of which each line's slice takes its own share."""
    time, fat = fid.time_s * fid.frequency_mhz, np.zeros(fid.points, complex)
    lines = {0.88: 9, 1.29: 58, 1.58: 6, 2.02: 8, 2.24: 6, 2.76: 1.5, 4.2: 3, 5.3: 5}
    for share in [1, random.choice([0, 0.5]) * np.exp(random.normal() * 1j)]:
        off_ppm, tilt = random.normal(0, 0.08), random.normal(0, 0.3) + 0.2j * random.normal()
        slab = np.sinc(random.uniform(0.04, 0.2) * time) * np.exp(-random.uniform(0.12, 0.3) * time)
        for ppm, protons in lines.items():
            fat += share * protons * np.exp(tilt * min(ppm, 3)) * slab * line(fid, ppm + off_ppm)
    return added(fid, fat, random.uniform(0.5, 3), random)


def _motion(fid: mc.Fid, random: Generator) -> Array:
    """A head that rests in a second, worse shimmed place, perhaps after a stop on the way."""
    ppm, blur = sign(random) * random.uniform(0.07, 0.2), random.uniform(0, 0.04)
    shares = random.dirichlet([25, random.choice([0.1, 8]), 25])
    ways = np.array([[0], [random.uniform(0.3, 0.7)], [1]])
    shim = np.sinc(ways * blur * fid.frequency_mhz * fid.time_s)
    places = np.array([line(fid, 4.7 + way * ppm) for way in ways[:, 0]])
    return fid.data * (shares @ (places * shim * np.exp(1j * ways * random.normal(0, 0.4))))


_KINDS = {
    make.__name__[1:]: make
    for make in (_start, _first_points, _eddy, _echo, _spike, _shift, _fat, _motion)
}
