"""mrsclass map"""

from pathlib import Path
from typing import Annotated

import click

from mrsclass.cli.command import Argument
from mrsclass.cli.options import Jobs, Scheduler, option
from mrsclass.core.catalogue import split_list
from mrsclass.parallel import EVERY_CORE


def run(
    grid: Annotated[Path, Argument("GRID", "A reconstructed 2D or 3D grid in NIfTI-MRS.")],
    output: Annotated[Path, option("DIR", "Folder for the maps.", "--output", "-o")],
    water: Annotated[Path | None, option("GRID", "The unsuppressed grid, for mM.")] = None,
    model: Annotated[Path | None, option("FILE", "A model that classifies each voxel.")] = None,
    image: Annotated[Path | None, option("MRI", "A NIfTI image to draw the maps over.")] = None,
    mask: Annotated[
        Path | None,
        option("MASK", "A NIfTI mask of the voxels to fit. Its values label them.", "--mask"),
    ] = None,
    mask_labels: Annotated[
        str, option("1=A,2=B", "Names for the mask's values, as in 1=normal,2=GBM.")
    ] = "",
    patient: Annotated[str | None, option("ID", "The group of all voxels in voxels.csv.")] = None,
    basis: Annotated[Path | None, option("FILE", "An LCModel .basis file to fit with.")] = None,
    te: Annotated[float | None, option("MS", "The echo time, if the header lacks it.")] = None,
    sequence: Annotated[
        str | None, option("NAME", "PRESS, STEAM or sLASER, if the header lacks it.")
    ] = None,
    jobs: Jobs = EVERY_CORE,
    scheduler: Scheduler = None,
) -> None:
    """Map the metabolites of an MRSI grid and, with a model, its classes."""
    from mrsclass import mapping
    from mrsclass.cli.batch_output import printable
    from mrsclass.report.pages.map_files import claim_maps, write_maps

    claim_maps(output, (grid, water, model, image, mask, basis))
    maps = mapping.map(
        grid,
        water=water,
        model=model,
        image=image,
        mask=mask,
        mask_labels=_names(mask_labels),
        patient=patient,
        basis=basis,
        te_ms=te,
        sequence=sequence,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
    )
    notes = (*maps.notes, *write_maps(maps, output))
    for line in (maps.summary, *(f"Note: {note}" for note in notes)):
        click.echo(printable(line))
    click.echo(f"Wrote {len(maps)} maps, voxels.csv and {output / 'map.html'}")


def _names(text: str) -> dict[int, str]:
    pairs = [[part.strip() for part in item.partition("=")] for item in split_list(text)]
    if not all(value.isdecimal() and name for value, _, name in pairs):
        raise click.BadParameter(f"{text!r} is not like 1=normal,2=GBM", param_hint="--mask-labels")
    return {int(value): name for value, _, name in pairs}
