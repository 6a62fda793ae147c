"""How often simulated scans end upright and on the right ppm: ours, INTERPRET's and suspect's."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

import mrsclass as mc
from benchmarks.distorted_scans import TISSUES, Distorted, distorted_scans
from mrsclass import preprocess

PHASE_TOLERANCE_DEG, SHIFT_TOLERANCE_PPM = 15.0, 0.025


def with_protocol(scans: list[Distorted], protocol: str) -> np.ndarray:
    """Rows of phase error, shift error and whether the status is ok."""
    eddy = preprocess.klose if protocol == "interpret" else preprocess.correct_eddy_currents
    rows = []
    for scan, spectrum in zip(scans, mc.process([s.fid for s in scans], protocol), strict=True):
        corrections = [s.found for s in spectrum.history if "peak" in s.found]
        phase_deg = sum(found.get("phase_deg", 0) for found in corrections)
        shift_ppm = sum(found["shift_ppm"] for found in corrections)
        corrected = preprocess.adjust(eddy(scan.fid), phase_deg=phase_deg, shift_ppm=shift_ppm)
        correction = corrected.data / scan.fid.data
        if any(found.get("eddy_undone") for found in corrections):
            correction *= np.exp(1j * corrected.eddy_phase)
        rows.append((*scan.errors(correction), spectrum.status == "ok"))
    return np.array(rows)


def with_suspect(scans: list[Distorted], phaser: Callable) -> np.ndarray:
    """INTERPRET's recipe with the zero-order phase that one of suspect's phasers finds."""
    import suspect

    rows = []
    for scan in scans:
        corrected = preprocess.klose(scan.fid)
        dry = preprocess.apodize(preprocess.remove_water(corrected))
        # suspect has the same sign as we do.
        data = suspect.MRSData(dry.data, dry.dwell_s, dry.frequency_mhz)
        zero, first = phaser(data)
        # Of its two phases, keep what they add up to in the middle of the metabolites.
        phase_deg = np.rad2deg(zero + first * mc.core.ppm_to_hz(2.3, dry.frequency_mhz))
        phase_deg = (phase_deg + 180) % 360 - 180
        spectrum = preprocess.to_spectrum(preprocess.adjust(dry, phase_deg=phase_deg))
        shift_ppm = (
            preprocess.align(preprocess.remove_offset(spectrum)).history[-1].found["shift_ppm"]
        )
        corrected = preprocess.adjust(corrected, phase_deg=phase_deg, shift_ppm=shift_ppm)
        rows.append((*scan.errors(corrected.data / scan.fid.data), True))
    return np.array(rows)


def right(rows: np.ndarray) -> np.ndarray:
    """Which scans ended within both tolerances."""
    return (abs(rows[:, 0]) <= PHASE_TOLERANCE_DEG) & (abs(rows[:, 1]) <= SHIFT_TOLERANCE_PPM)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=2400)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    from suspect.processing import phase

    scans = distorted_scans(options.scans, options.seed)
    tissues = np.array([scan.tissue for scan in scans])
    methods = {
        "mrsclass, default protocol": partial(with_protocol, protocol="default"),
        "INTERPRET's recipe": partial(with_protocol, protocol="interpret"),
        **{
            f"INTERPRET's with suspect's {name}": partial(with_suspect, phaser=getattr(phase, name))
            for name in ("mag_real", "ernst", "acme")
        },
    }
    print(f"{len(scans)} simulated scans, all within the quality limits\n")
    print(f"| Method | Right | Wrong yet ok | ok | {' | '.join(TISSUES)} |")
    print("|---" * (4 + len(TISSUES)) + "|")
    for name, method in methods.items():
        rows = method(scans)
        good, ok = right(rows), rows[:, 2] > 0
        shares = [good, ~good & ok, ok, *(good[tissues == tissue] for tissue in TISSUES)]
        print(f"| {name} | {' | '.join(f'{share.mean():.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
