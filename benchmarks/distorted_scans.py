"""Simulated scans with a known phase and shift, made to differ from the phasing dictionary.

Every molecule has its own shift and width, lines are lopsided, lipids vary in place and shape,
and there are molecules and a baseline that the dictionary lacks.
"""

from dataclasses import dataclass

import numpy as np

import mrsclass as mc
from mrsclass.core import Array, ppm_to_hz

# Typical mM. Each scan scatters every one of them by a factor of about 1.5.
_COMMON = {"Glu": 3, "Gln": 2, "GSH": 0.6, "Glc": 1, "PEth": 1, "Asp": 0.7, "MM": 3}
TISSUES = {
    "normal brain": {"NAA": 11, "NAAG": 1.5, "Cr": 4, "PCr": 4, "GPC": 1.2, "PCh": 0.6, "mI": 6}
    | {"Glu": 9, "Gln": 3, "GABA": 1.3, "Tau": 1.5, "Lac": 0.5, "sI": 0.3, "MM": 7},
    "low-grade glioma": {"NAA": 2, "Cr": 2.5, "PCr": 2, "GPC": 1.5, "PCh": 0.8, "mI": 8}
    | {"Gly": 1, "2HG": 2, "Lac": 2, "Lip": 3},
    "necrosis": {"Cr": 0.3, "GPC": 0.3, "Lac": 4, "Glu": 0.5, "Gln": 0.5, "Lip": 120},
    "meningioma": {"Cr": 0.5, "GPC": 0.8, "PCh": 1.8, "Ala": 4, "Lac": 2, "Glu": 7, "Gln": 5}
    | {"GSH": 2.5, "Tau": 1, "Lip": 6},
    "medulloblastoma": {"NAA": 0.4, "NAAG": 0.7, "Cr": 1.5, "PCr": 1.7, "GPC": 2.2, "PCh": 1.2}
    | {"Tau": 3.5, "Gly": 3.2, "mI": 1.4, "Lac": 2.3, "Cit": 0.5, "Lip": 15},
    "long-TE lactate": {"NAA": 1, "Cr": 1.2, "GPC": 1, "PCh": 0.6, "mI": 2, "Lac": 9, "Ala": 0.5}
    | {"Glu": 1.5, "Gln": 1, "MM": 0.2, "Lip": 0.7},
}
_LIPID_LINES = {0.89: 0.35, 1.29: 1.0, 1.58: 0.04, 2.03: 0.14, 2.25: 0.07, 2.78: 0.05, 5.3: 0.07}
_MACROMOLECULE_LINES = {
    0.91: 3,
    1.21: 0.7,
    1.41: 1.5,
    1.68: 1.2,
    2.05: 3,
    2.27: 1.5,
    3.0: 1,
    3.85: 2,
}


@dataclass(frozen=True)
class Distorted:
    """A scan, its metabolites before and after distortion, and its true quality."""

    tissue: str
    fid: mc.Fid
    clean: Array
    distorted: Array
    snr: float
    linewidth_ppm: float

    def errors(self, correction: Array) -> tuple[float, float]:
        """The phase in degrees and shift in ppm that remain after the FID is so multiplied."""
        product = self.distorted * correction * self.clean.conj()
        overlap = np.fft.fft(product, 32 * len(product))
        best = np.abs(overlap).argmax()
        hz = np.fft.fftfreq(len(overlap), self.fid.dwell_s)[best]
        return float(np.angle(overlap[best], deg=True)), float(-hz / self.fid.frequency_mhz)


def distorted_scans(count: int, seed: int) -> list[Distorted]:
    """`count` scans, shared evenly among `TISSUES`."""
    rng, tissues = np.random.default_rng(seed), list(TISSUES)
    return [_scan(tissues[index % len(tissues)], rng) for index in range(count)]


def _scan(tissue: str, rng: np.random.Generator) -> Distorted:
    mhz = float(rng.choice([63.87, 127.7]))
    points, width_hz = [(512, 1000), (1024, 1000), (1024, 2000), (2048, 2000), (2048, 2500)][
        rng.integers(5)
    ]
    width_hz = max(width_hz, 1200 * (mhz > 100))
    te_ms = float(rng.choice([135, 144] if "long" in tissue else [20, 30, 35]))
    time_s = np.arange(points) / width_hz
    time = time_s * mhz

    linewidth_ppm, lorentzian = rng.uniform(0.035, 0.11), rng.uniform(0.15, 1)
    shape = _decay(time, linewidth_ppm, lorentzian)
    shoulder = rng.uniform(0, 0.2)
    offset_ppm = rng.choice([-0.6, 0.6]) * linewidth_ppm
    shape = shape * (1 - shoulder + shoulder * np.exp(2j * np.pi * offset_ppm * time))
    clean = _metabolites(tissue, mhz, te_ms, time_s, rng) * shape

    spectrum = np.fft.fft(clean, 4 * points) - clean[0] / 2
    height = np.abs(spectrum.real).max()
    snr = rng.uniform(10, 60)
    shift_ppm, phase = rng.uniform(-0.2, 0.2), rng.uniform(0, 2 * np.pi)
    has_water = rng.random() < 0.5
    eddy = has_water * rng.normal(0, 0.6) * np.exp(-time_s / rng.uniform(0.02, 0.15))
    distortion = np.exp(1j * (phase + eddy - 2 * np.pi * shift_ppm * time))

    residual = sum(
        share
        * np.exp(2j * np.pi * (rng.random() + rng.normal(0, 0.04) * time))
        * _decay(time, linewidth_ppm * rng.uniform(0.8, 1.8), lorentzian)
        for share in (1, rng.uniform(0, 0.5), rng.uniform(0, 0.2))
    )
    residual *= height * 10 ** rng.uniform(0, 2) / np.abs(np.fft.fft(residual)).max()

    def noise() -> Array:
        return rng.normal(0, height / snr / np.sqrt(points), (points, 2)) @ np.array([1, 1j])

    water = None
    if has_water:
        own = np.exp(1j * (rng.uniform(0, 2 * np.pi) + 2 * np.pi * rng.normal(0, 0.03) * time))
        unsuppressed = 5e4 * shape * np.exp(-time_s / 0.12) * distortion * own
        water = mc.Fid(unsuppressed + 3 * noise(), 1 / width_hz, mhz)
    data = (clean + residual) * distortion + noise()
    known_te_ms = te_ms if rng.random() < 0.75 else None
    fid = mc.Fid(data, 1 / width_hz, mhz, te_ms=known_te_ms, water=water, simulated=True)
    return Distorted(tissue, fid, clean, clean * distortion, snr, linewidth_ppm)


def _metabolites(
    tissue: str, mhz: float, te_ms: float, time_s: Array, rng: np.random.Generator
) -> Array:
    amounts = {n: mm * rng.lognormal(0, 0.4) for n, mm in (_COMMON | TISSUES[tissue]).items()}
    lipid, macromolecules = 2 * amounts.pop("Lip", 0), amounts.pop("MM")
    sequence = "STEAM" if te_ms == 20 else "PRESS"
    fids = mc.basis.simulate(mhz, te_ms, sequence=sequence, names=amounts).fids(time_s)
    time = time_s * mhz
    own = rng.uniform(0, 0.012, len(fids)) * np.pi + 2j * np.pi * rng.normal(0, 0.003, len(fids))
    total = np.array([*amounts.values()]) @ (fids * np.exp(-own[:, None] * time))
    for amount, lines, widths in [
        (lipid, _LIPID_LINES, (0.03, 0.15)),
        (macromolecules, _MACROMOLECULE_LINES, (0.1, 0.2)),
    ]:
        for ppm, area in lines.items():
            wave = np.exp(2j * np.pi * ppm_to_hz(ppm + rng.normal(0, 0.007), 1.0) * time)
            decay = _decay(time, rng.uniform(*widths), rng.uniform(0, 1))
            total += amount * area * rng.lognormal(0, 0.25) * wave * decay
    return total


def _decay(time: Array, width_ppm: float, lorentzian: float) -> Array:
    """A Voigt line of about `width_ppm`, of which the Lorentzian width is the given share."""
    lorentz = lorentzian * width_ppm
    gauss_squared = max((width_ppm - 0.5346 * lorentz) ** 2 - 0.2166 * lorentz**2, 0)
    return np.exp(-np.pi * lorentz * time - gauss_squared * (np.pi * time) ** 2 / (4 * np.log(2)))
