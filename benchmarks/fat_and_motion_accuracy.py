"""How scans with outside fat or movement end: python -m benchmarks.fat_and_motion_accuracy

The shapes are other than those of `repair_accuracy`, by whose rule a scan is right or wrong.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.fft import fft, fftshift
from numpy.random import Generator

import mrsclass as mc
from benchmarks import repair_accuracy
from benchmarks.harness import CORPUS
from benchmarks.repair_accuracy import RIGHT, Trial
from mrsclass.core import Array

Shape = Callable[[mc.Fid, Generator], Array]
_TRIGLYCERIDE = {1.3: 1, 0.9: 0.2, 2.05: 0.12, 2.25: 0.08, 1.6: 0.08}


def lines(fid: mc.Fid, random: Generator) -> Array:
    """One to five Lorentzian or Gaussian lines, which 4 times in 10 are exactly in place."""
    off_ppm = random.uniform(-0.2, 0.2) * (random.random() < 0.6)
    age = np.pi * random.uniform(0.08, 0.3) * _time(fid)
    decay = np.exp(-age if random.random() < 0.6 else -(age**2) / 2.77)
    return _with_fat(fid, _fat(fid, off_ppm, random.choice([1, 2, 3, 5])) * decay, random)


def gradient(fid: mc.Fid, random: Generator) -> Array:
    """A slab of scalp, across which the field and the phase change evenly."""
    slope = random.uniform(0.03, 0.25) * _time(fid) + random.normal(0, 0.15)
    decay = np.exp(-random.uniform(0.15, 0.35) * _time(fid)) * np.sinc(slope)
    return _with_fat(fid, _fat(fid, random.normal(0, 0.08), 5) * decay, random)


def layers(fid: mc.Fid, random: Generator) -> Array:
    """Scalp and marrow, each in its own field and phase."""
    both = [
        _fat(fid, random.normal(0, 0.1), 4)
        * np.exp(2j * np.pi * random.random() - random.uniform(0.25, 0.7) * _time(fid))
        for _ in range(2)
    ]
    return _with_fat(fid, both[0] + random.uniform(0.2, 1) * both[1], random)


def copies(fid: mc.Fid, random: Generator) -> Array:
    """Two or three, 4 to 20 Hz apart in all."""
    count = random.choice([2, 2, 3])
    hz = np.linspace(0, random.uniform(4, 20) * random.choice([-1, 1]), count)
    phases = random.normal(0, 0.4, count) * random.integers(2)
    return _averaged(fid, hz, random.uniform(0.6, 1, count) * np.exp(1j * phases))


def jumps(fid: mc.Fid, random: Generator) -> Array:
    """Of 64 transients, each wanders a little, and twice the head jerks."""
    steps_hz = random.normal(0, 0.15, 64)
    steps_hz[random.integers(8, 56, 2)] = random.uniform(3, 12, 2) * random.choice([-1, 1], 2)
    return _averaged(fid, steps_hz.cumsum(), np.exp(1j * random.normal(0, 0.15, 64)))


SHAPES: dict[str, Shape] = {
    "fat: lines": lines,
    "fat: gradient": gradient,
    "fat: layers": layers,
    "motion: copies": copies,
    "motion: jumps": jumps,
}


def trials(scans: Sequence[mc.Fid], shape: Shape, count: int, seed: int) -> Iterator[Trial]:
    """`count` of these scans, spoiled."""
    for index in range(count):
        random, clean = np.random.default_rng([seed, index]), scans[index % len(scans)]
        yield Trial((), replace(clean, data=shape(clean, random)), clean)


def _time(fid: mc.Fid) -> Array:
    return fid.time_s * fid.frequency_mhz


def _fat(fid: mc.Fid, off_ppm: float, count: int) -> Array:
    ppm, areas = np.transpose([*_TRIGLYCERIDE.items()][:count])
    return areas @ np.exp(2j * np.pi * np.outer(4.7 - ppm - off_ppm, _time(fid)))


def _with_fat(fid: mc.Fid, fat: Array, random: Generator) -> Array:
    """At any phase, and 0.5 to 3 or 10 to 15 times as tall as the tallest peak."""
    dry = fftshift(fft(mc.preprocess.remove_water(fid).data))[(fid.ppm > 0.5) & (fid.ppm < 4.1)]
    times = random.uniform(0.5, 3) if random.random() < 0.7 else random.uniform(10, 15)
    size = times * np.abs(dry).max() / np.abs(fft(fat)).max()
    return fid.data + fat * size * np.exp(2j * np.pi * random.random())


def _averaged(fid: mc.Fid, hz: Array, weights: Array) -> Array:
    turns = np.exp(2j * np.pi * np.outer(hz, fid.time_s))
    return fid.data * (weights @ turns) / np.abs(weights).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=200, help="for each row and source")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    sources = {"simulated": repair_accuracy.simulated_scans(options.scans, options.seed)}
    if CORPUS.is_dir():
        sources = {"real": repair_accuracy.real_scans(), **sources}
    columns = [f"{what}, {name}" for name in sources for what in ("Right and ok", "Wrong yet ok")]
    print(f"| Artefact | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for label, shape in SHAPES.items():
        shares = []
        for scans in sources.values():
            some = [*trials(scans, shape, options.scans, options.seed)]
            distance, ok, _ = repair_accuracy.outcomes(some)
            shares += [(ok & (distance <= RIGHT)).mean(), (ok & (distance > RIGHT)).mean()]
        print(f"| {label} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
