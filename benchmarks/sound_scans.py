"""How unusual but sound scans end: python -m benchmarks.sound_scans [--seed S]

Each scan is made upright and in place, which gives its true vector, and is then turned and moved.
It is kept if it is ``ok``, lies within 0.2 of that vector, and no repair has moved it by 0.05.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

import mrsclass as mc
from benchmarks.distorted_scans import distorted_scans
from benchmarks.harness import CORPUS
from benchmarks.repair_accuracy import RIGHT, real_scans, simulated_scans
from mrsclass import simulation
from mrsclass.basis.sequences import Timing, resonances
from mrsclass.core import Array
from mrsclass.preprocess import adjust, correct_eddy_currents, prepare, remove_ringing, remove_water
from mrsclass.preprocess.phasing.dictionary import sequence_of

UNCHANGED = 0.05
_UNPLACED = mc.Protocol(
    step
    for step in mc.Protocol().steps
    if step.name not in ("phase_and_reference", "repair", "assess")
)
_SCANNERS = ((63.87, 1024, 1000), (63.87, 2048, 2500), (123.2, 1024, 1200), (127.7, 2048, 2000))
_TISSUES = ("GBM", "MET", "LGG", "MEN", "MB", "PA", "EP", "normal")
# Spin systems with about the published shifts and couplings; mannitol's is half of the molecule.
COMPOUNDS = {
    "propylene glycol": {
        "ppm": [1.13, 1.13, 1.13, 3.87, 3.44, 3.54],
        "couplings_hz": [*([i, 3, 6.4] for i in range(3)), [3, 4, 6.8], [3, 5, 4], [4, 5, -11.5]],
    },
    "ethanol": {
        "ppm": [1.17, 1.17, 1.17, 3.65, 3.65],
        "couplings_hz": [[i, j, 7.1] for i in range(3) for j in (3, 4)],
    },
    "mannitol": {
        "ppm": [3.86, 3.67, 3.75, 3.79],
        "couplings_hz": [[0, 1, -11.8], [0, 2, 2.8], [1, 2, 6.2], [2, 3, 8.7]],
    },
}
# The tissue's own peaks stray by this much, so any of these scales is true.
_TRUE_SHIFTS_PPM = (-0.01, 0.0, 0.01)

Random = np.random.Generator


class Case(NamedTuple):
    """A scan as it is delivered, and the same scan upright and in place."""

    fid: mc.Fid
    upright: mc.Fid


def simulated(
    amounts: Mapping[str, float], random: Random, *, te_ms: float = 30, snr: float | None = None
) -> mc.Fid:
    """An upright scan of `amounts` in mM, from any of four scanners."""
    mhz, points, width_hz = _SCANNERS[random.integers(len(_SCANNERS))]
    scanner = simulation.Acquisition(
        frequency_mhz=mhz, te_ms=te_ms, points=points, width_hz=width_hz
    )
    distortions = simulation.Distortions(
        lorentzian_hz=mhz * random.uniform(0.01, 0.05),
        gaussian_hz=mhz * random.uniform(0.02, 0.06),
        snr=snr or 10 ** random.uniform(1.2, 2.2),
        residual_water=10 ** random.uniform(0, 1.5),
        variation=1,
    )
    water = random.random() < 0.5
    fid = simulation.make_scan(amounts, scanner, distortions, water=water, seed=random)
    return fid if random.random() < 0.8 else replace(fid, te_ms=None)


def necrosis(random: Random) -> mc.Fid:
    """Nothing but lipid, which the basis has at 1.28 ppm and INTERPRET at 1.29."""
    amounts = random.uniform([30, 10, 10, 0], [150, 80, 40, 20])
    names = "Lip13a", "Lip13b", "Lip09", "Lip20"
    return adjust(simulated(dict(zip(names, amounts, strict=True)), random), shift_ppm=0.01)


def inverted_lactate(random: Random) -> mc.Fid:
    """A tumour at a long echo time."""
    te_ms, tissue = random.choice([135, 144]), str(random.choice(_TISSUES))
    amounts = simulation.draw_profile(tissue, te_ms=te_ms, seed=random)
    return simulated({**amounts, "Lac": random.uniform(5, 25)}, random, te_ms=te_ms)


def noisy(random: Random) -> mc.Fid:
    """Any tissue at an SNR of 10."""
    amounts = simulation.draw_profile(str(random.choice(_TISSUES)), seed=random)
    return simulated(amounts, random, snr=10)


def abscess(random: Random, *, te_ms: float) -> mc.Fid:
    """Acetate, succinate, lactate and amino acids, with some lipid at a short echo time."""
    ranges = {"Ace": (2, 15), "Suc": (0, 6), "Lac": (4, 15), "Ala": (0.5, 4), "Val": (1, 4)}
    ranges |= {"Leu": (1, 4), "Gly": (0, 3)}
    ranges |= {"Lip13a": (0, 20), "Lip09": (0, 8)} if te_ms < 50 else {}
    amounts = {name: random.uniform(*limits) for name, limits in ranges.items()}
    return simulated(amounts, random, te_ms=te_ms)


def with_compound(random: Random, *, hosts: Sequence[mc.Fid], name: str) -> mc.Fid:
    """One of the upright `hosts`, with a compound 0.2 to 3 times as tall as its tallest peak.

    Its lines are as wide as the host's singlets, or up to 3 Hz narrower or broader.
    """
    host = hosts[random.integers(len(hosts))]
    te_ms, ppm, hz = host.te_ms or 30, random.uniform(0.6, 4), random.uniform(6, 7.6)
    # The neighbours of a multiplet anywhere are taken to lie beyond the water.
    neighbours = range(1, 1 + (name == "a multiplet") * random.integers(1, 3))
    spins = {
        "ppm": [ppm, *[30] * len(neighbours)],
        "couplings_hz": [[0, i, hz] for i in neighbours],
    }
    spins = COMPOUNDS.get(name, spins)
    off_ppm, stretch = random.normal(0, 0.005), random.uniform(0.95, 1.05)
    spins = {
        "ppm": np.add(spins["ppm"], off_ppm),
        "couplings_hz": [[i, j, stretch * hz] for i, j, hz in spins["couplings_hz"]],
    }
    timing = Timing(sequence_of(host), te_ms, first_echo_ms=12, mixing_ms=20)
    lines_hz, amplitudes = resonances(spins, host.frequency_mhz, timing)
    shown, time = (np.abs(amplitudes) > 1e-3) & (lines_hz > 0), host.time_s * host.frequency_mhz
    signal = amplitudes[shown] @ np.exp(2j * np.pi * np.outer(lines_hz[shown], host.time_s))
    width_ppm = np.nan_to_num(mc.process(host).quality["linewidth_ppm"], nan=0.06)
    width_ppm = max(width_ppm + random.uniform(-3, 3) / host.frequency_mhz, 0.6 * width_ppm)
    decay, gaussian = np.pi * width_ppm * time, random.uniform(0, 0.7)
    signal *= np.exp(-(1 - gaussian) * decay - gaussian * decay**2 / 2.77)
    size = random.uniform(0.2, 3) * _height(remove_water(host).data, host) / _height(signal, host)
    return replace(host, data=host.data + size * signal)


def _height(data: Array, fid: mc.Fid) -> float:
    spectrum = np.fft.fftshift(np.fft.fft(data)) - data[0] / 2
    return float(np.abs(spectrum[(fid.ppm > 0.5) & (fid.ppm < 4.1)]).max())


def upright(fids: Sequence[mc.Fid]) -> list[mc.Fid]:
    """Those that are ``ok`` as they are, with the phase and shift that they were given.

    A filter's ringing is taken out first, because it would not move with the transmitter.
    """
    fids = [replace(correct_eddy_currents(remove_ringing(fid)), eddy_phase=None) for fid in fids]
    placed = []
    for fid, one in zip(fids, prepare(fids), strict=True):
        if one.spectrum.status == "ok" and one.unrepaired is None:
            (found,) = (step.found for step in one.spectrum.history if "peak" in step.found)
            placed.append(adjust(fid, phase_deg=found["phase_deg"], shift_ppm=found["shift_ppm"]))
    return [replace(fid, history=(), findings=()) for fid in placed]


def kinds(seed: int) -> dict[str, Callable[[Random], mc.Fid]]:
    """What makes an upright scan of each kind."""
    distorted = [scan.fid for scan in distorted_scans(36, seed)]
    sources = {"simulated": upright(simulated_scans(48, seed) + distorted)}
    if CORPUS.is_dir():
        sources["real"] = upright(real_scans())
    return {
        "necrosis": necrosis,
        "inverted lactate": inverted_lactate,
        "SNR 10": noisy,
        "abscess, TE 30": partial(abscess, te_ms=30),
        "abscess, TE 144": partial(abscess, te_ms=144),
    } | {
        f"{name} on {source} scans": partial(with_compound, hosts=hosts, name=name)
        for name in ("a singlet", "a multiplet", *COMPOUNDS)
        for source, hosts in sources.items()
    }


def cases(make: Callable[[Random], mc.Fid], count: int, seed: int) -> Iterator[Case]:
    """With any phase, and with the shift that a transmitter has, in the water scan too."""
    for index in range(count):
        fid = make(random := np.random.default_rng([seed, index]))
        hz = random.normal(0, 0.04) * fid.frequency_mhz
        turn = np.exp(2j * np.pi * (random.random() + hz * fid.time_s))
        water = fid.water and replace(fid.water, data=fid.water.data * turn)
        yield Case(replace(fid, data=fid.data * turn, water=water), fid)


def true_vectors(case: Case) -> Array:
    """Those of the upright scan, with neither phasing nor repair, (scales, points)."""
    fids = [adjust(replace(case.upright, water=None), shift_ppm=ppm) for ppm in _TRUE_SHIFTS_PPM]
    return np.array([spectrum.values for spectrum in mc.process(fids, _UNPLACED)])


def outcomes(some: Sequence[Case]) -> tuple[Array, Array, Array]:
    """Which are ``ok``, how far each lies from its true vector, and how far a repair moved it."""
    rows = []
    for case, found in zip(some, prepare([case.fid for case in some]), strict=True):
        values, before = found.spectrum.values, (found.unrepaired or found.spectrum).values
        error = np.linalg.norm(values - true_vectors(case), axis=1).min()
        rows.append((found.spectrum.status == "ok", error, np.linalg.norm(values - before)))
    ok, errors, changes = np.transpose(rows)
    return ok > 0, errors, changes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=200, help="for each row")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print("| Scans | ok | Kept | Wrong yet ok |\n|---|---|---|---|")
    for label, make in kinds(options.seed).items():
        ok, errors, changes = outcomes([*cases(make, options.scans, options.seed)])
        shares = ok, ok & (errors <= RIGHT) & (changes <= UNCHANGED), ok & (errors > RIGHT)
        print(f"| {label} | {' | '.join(f'{one.mean():.1%}' for one in shares)} |", flush=True)


if __name__ == "__main__":
    main()
