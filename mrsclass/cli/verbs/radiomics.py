"""mrsclass radiomics"""

from functools import partial
from pathlib import Path
from typing import Annotated

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Argument, Option
from mrsclass.cli.options import Jobs, Scheduler
from mrsclass.parallel import EVERY_CORE


def run(
    cases: Annotated[
        Path,
        Argument(
            "CASES",
            "A table with case_id, image and mask, and optionally label, pre and time_point.",
        ),
    ],
    output: scan.Output = Path("features.csv"),
    labels: scan.Labels = None,
    label: scan.Label = None,
    group: scan.Group = None,
    features: Annotated[
        str, Option(help="all (100), texture (68) or multiview (13); join several with +.")
    ] = "all",
    bin_width: Annotated[float, Option(help="Intensities in one grey level.")] = 25.0,
    resample_mm: Annotated[
        float | None, Option(help="Resample to cubic voxels of this size.")
    ] = None,
    intensity_shift: Annotated[
        float, Option(help="Added to intensities for energies and root mean square.")
    ] = 0.0,
    dilate: Annotated[
        int | None, Option(help="Grow each mask by a ball 3, 5 or 7 voxels across.")
    ] = None,
    mask_label: Annotated[
        int | None, Option(help="The tumour's value in masks that have several.")
    ] = None,
    jobs: Jobs = EVERY_CORE,
    scheduler: Scheduler = None,
) -> None:
    """Turn MR images and tumour masks into a table of radiomic features."""
    from mrsclass.batch.images import images_batch
    from mrsclass.cli.batch_output import run_batch
    from mrsclass.imaging import Extraction
    from mrsclass.parallel import Workers

    extraction = Extraction(
        features=features,
        bin_width=bin_width,
        resample_mm=resample_mm,
        intensity_shift=intensity_shift,
        dilate=dilate,
        mask_label=mask_label,
    )
    workers = Workers(jobs, scheduler, progress=True)
    planned = partial(
        images_batch, cases, extraction, workers, labels=labels, label=label, group=group
    )
    run_batch("radiomics", planned, output, {})
