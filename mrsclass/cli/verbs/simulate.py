"""mrsclass simulate"""

import re
from collections import Counter
from pathlib import Path
from shlex import quote
from typing import Annotated, Literal, get_args

import click

from mrsclass.cli.command import Argument, Option
from mrsclass.cli.options import Seed, option
from mrsclass.core.wording import counted

Kind = Literal["adult", "paediatric", "adult-test", "normal", "clinic", "grid"]


def run(
    kind: Annotated[Kind, Argument("KIND", f"What to simulate: {', '.join(get_args(Kind))}.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the scans.")],
    cases: Annotated[
        int | None,
        Option(min=1, help="Default: 211 adult, 97 adult-test, 20 normal, else 90.", metavar="N"),
    ] = None,
    shape: Annotated[str, option("32x32x1", "The voxels of a grid.")] = "32x32x1",
    tumour: Annotated[str, option("CLASS", "The tumour of a grid; by default GBM.")] = "GBM",
    seed: Seed = 0,
) -> None:
    """Write a simulated cohort as raw scanner files, with a table of labels; or a grid."""
    from mrsclass import simulation

    if kind == "grid":
        if not re.fullmatch(r"\d+([x×,]\d+){1,2}", shape):
            raise click.BadParameter(
                f"{shape!r} is not like 32x32 or 32x32x8", param_hint="--shape"
            )
        voxels = list(map(int, re.findall(r"\d+", shape)))
        simulation.grid(voxels, label=tumour, seed=seed).save(output)
        grid, water, image = (
            quote(str(output / f"{n}.nii.gz")) for n in ("grid", "water", "image")
        )
        click.echo(f"Wrote a simulated grid with its water, image and truth to {output}")
        click.echo(f"Next: mrsclass map {grid} --water {water} --image {image} -o maps")
        return
    size = () if cases is None else (cases,)
    if kind == "clinic":
        patients = simulation.exams(*size, seed=seed)
        labels = simulation.write_exams(patients, output)
        click.echo(f"Wrote the scans of {len(patients)} simulated patients to {output}")
        click.echo(
            f"Next: mrsclass convert {quote(str(output / 'archive'))} --labels {quote(str(labels))}"
            " --covariates Age,Location -o spectra.csv"
        )
        return
    scans = getattr(simulation, kind.replace("-", "_"))(*size, seed=seed)
    labels = simulation.write_clinic(scans, output)
    counts = ", ".join(f"{name} {n}" for name, n in Counter(s.label for s in scans).most_common())
    click.echo(f"Wrote {counted(len(scans), 'simulated scan')} ({counts}) to {output}")
    click.echo(
        f"Next: mrsclass convert {quote(str(output))} --labels {quote(str(labels))} -o spectra.csv"
    )
