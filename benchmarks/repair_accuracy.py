"""How spoiled scans end: python -m benchmarks.repair_accuracy [--seed S] [--untuned]

A scan is right if its vector lies within 0.2 of that of the same scan unspoiled.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

import mrsclass as mc
from benchmarks import repair_artefacts, repair_untuned
from benchmarks.harness import CORPUS
from mrsclass import simulation

RIGHT = 0.2
REPAIRABLE = ("start", "first_points", "eddy", "echo", "spike", "shift")
KINDS = (*REPAIRABLE, "fat", "motion")
REAL = (
    "philips-sdat/press-te30/sub-01_ses-01_PRESS_raw-act_noID.SDAT",
    "philips-sdat/spant-te30/philips_spar_sdat_WS.SDAT",
    "philips-dicom/brain-3t/SVS.dcm",
    "siemens-rda/d13/SVS_30.rda",
    "siemens-rda/e11-acc/ACC_PRESS.rda",
    "nifti-mrs/steam-7t-processed/metab.nii.gz",
    "varian/steam-4t/4T_STEAM_TE4ms_human.fid",
    "tarquin-dpt/tumour-like/real_mb.dpt",
)
# The order in which artefacts arise on the way from the tissue to the file.
_ORDER = ("fat", "motion", "echo", "shift", "eddy", "start", "first_points", "spike")


class Trial(NamedTuple):
    """A spoiled scan, and the scan that it should come out as."""

    kinds: tuple[str, ...]
    spoiled: mc.Fid
    clean: mc.Fid


@cache
def real_scans() -> list[mc.Fid]:
    """The corpus's sound scans of brain and tumour, each as one FID."""
    scans = (mc.read(CORPUS / "scans" / path) for path in REAL)
    return [mc.preprocess.average(mc.preprocess.combine_coils(scan)) for scan in scans]


def simulated_scans(count: int, seed: int) -> list[mc.Fid]:
    """Tumours of adults and children that are ``ok`` as they are."""
    scans = simulation.adult(count, seed=seed) + simulation.paediatric(count // 2 + 1, seed=seed)
    fids = [scans[index].fid for index in np.random.default_rng(seed).permutation(len(scans))]
    spectra = mc.process(fids)
    return [fid for fid, spectrum in zip(fids, spectra, strict=True) if spectrum.status == "ok"]


def trials(
    scans: Sequence[mc.Fid],
    kinds: Sequence[tuple[str, ...]],
    count: int,
    seed: int,
    *,
    untuned: bool = False,
) -> Iterator[Trial]:
    """`count` scans with each of `kinds` in turn. Half of the tuned have the simulator's shapes."""
    for index in range(count):
        chosen = tuple(sorted(kinds[index % len(kinds)], key=_ORDER.index))
        random = np.random.default_rng([seed, index, *map(_ORDER.index, chosen)])
        spoiled = clean = scans[random.integers(len(scans))]
        if "eddy" in chosen:
            # Simulated scans have eddy currents of their own. The real ones are free of them.
            clean = mc.preprocess.correct_eddy_currents(clean) if clean.simulated else clean
            spoiled = clean = replace(clean, water=None, eddy_phase=None, eddy_corrected=False)
        for kind in chosen:
            if untuned:
                spoiled = repair_untuned.spoil(spoiled, kind, random)
            elif index // len(kinds) % 2:
                spoiled = repair_artefacts.spoil(spoiled, kind, random)
            else:
                spoiled = simulation.spoil(spoiled, kind, seed=random)
        yield Trial(chosen, spoiled, clean)


def outcomes(some: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray, float]:
    """Each trial's distance from its clean vector, whether it is ``ok``, and the time per scan."""
    clean = mc.process([trial.clean for trial in some])
    start = time.process_time()
    spoiled = mc.process([trial.spoiled for trial in some])
    taken_s = (time.process_time() - start) / len(some)
    distances = [np.linalg.norm(a.values - b.values) for a, b in zip(clean, spoiled, strict=True)]
    return np.array(distances), np.array([s.status == "ok" for s in spoiled]), taken_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=200, help="for each row and source")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--untuned", action="store_true", help="take shapes that were not tuned on")
    options = parser.parse_args()
    sources = {"simulated": simulated_scans(options.scans, options.seed)}
    if CORPUS.is_dir():
        sources = {"real": real_scans(), **sources}
    pairs = list(combinations(KINDS, 2))
    rows = {kind: [(kind,)] for kind in KINDS} | {
        "two repairable": [pair for pair in pairs if pair[1] in REPAIRABLE],
        "fat or motion, and another": [pair for pair in pairs if pair[1] not in REPAIRABLE],
    }
    columns = [f"{what}, {name}" for name in sources for what in ("Right and ok", "Wrong yet ok")]
    print(f"| Artefact | {' | '.join(columns)} | ms |\n{'|---' * (len(columns) + 2)}|")
    for label, kinds in rows.items():
        shares, times_s = [], []
        for scans in sources.values():
            some = trials(scans, kinds, options.scans, options.seed, untuned=options.untuned)
            distance, ok, taken_s = outcomes([*some])
            shares += [(ok & (distance <= RIGHT)).mean(), (ok & (distance > RIGHT)).mean()]
            times_s.append(taken_s)
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {label} | {cells} | {1e3 * np.mean(times_s):.0f} |", flush=True)


if __name__ == "__main__":
    main()
