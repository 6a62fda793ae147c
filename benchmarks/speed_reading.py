"""Reading real scans, against the fastest peer that can read each."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mrsclass as mc
from benchmarks.harness import CORPUS, Ratio, print_ratios, race

SCANS = CORPUS / "scans"
REPEATS = 20


def _repeated(reader: Callable[[str], object], *paths: Path) -> None:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        for _ in range(REPEATS):
            for path in paths:
                reader(str(path))


def measure() -> Iterator[Ratio]:
    """Our time includes the search for the water scan; the peers are told where it is."""
    import suspect.io as suspect
    from nifti_mrs.nifti_mrs import NIFTI_MRS

    sdat, nifti = "philips-sdat/press-te35/sub-01_PRESS_35_", "nifti-mrs/steam-7t-raw/"
    cases = [
        ("an RDA", "suspect", suspect.load_rda, ["siemens-rda/e11-acc/ACC_PRESS.rda"]),
        ("an SDAT pair", "suspect", suspect.load_sdat, [f"{sdat}act.sdat", f"{sdat}ref.sdat"]),
        ("an IMA", "suspect", suspect.load_siemens_dicom, ["siemens-dicom/d13-ima/SVS_30.IMA"]),
        ("a twix", "suspect", suspect.load_twix, ["siemens-twix/svs-se/svsse_ref-1_avg-2.twix"]),
        (
            "a NIfTI-MRS pair",
            "nifti-mrs",
            lambda path: NIFTI_MRS(path)[:],
            [f"{nifti}metab_raw.nii.gz", f"{nifti}wref_raw.nii.gz"],
        ),
    ]
    for work, peer, reader, names in cases:
        paths = [SCANS / name for name in names]
        ours_s, peer_s = race(
            partial(_repeated, mc.read, paths[0]), partial(_repeated, reader, *paths)
        )
        yield Ratio(f"Read {work}", peer, ours_s / REPEATS, peer_s / REPEATS, 2)


if __name__ == "__main__":
    print_ratios(measure())
