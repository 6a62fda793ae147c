"""mrsclass train"""

from pathlib import Path
from typing import Annotated, Any

import typer

from mrsclass.cli import scan_options as scan
from mrsclass.cli.evaluate import parse_merges
from mrsclass.cli.options import Jobs, Scheduler, Seed
from mrsclass.core import InputError


def _part(text: str) -> Any:
    return typer.Option(metavar="NAME", help=text, show_default=False)


def run(
    table: Annotated[
        Path, typer.Argument(help="Labelled spectra, metabolite profiles or other features.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The model: FILE.mrsmodel.")
    ],
    features: Annotated[str | None, _part("Such as peaks+snv. Default: all.")] = None,
    sampler: Annotated[str | None, _part("Such as bsmote. Default: none.")] = None,
    classifier: Annotated[str | None, _part("Such as 'svm(C=10)'. Default: auto.")] = None,
    pairwise: Annotated[
        bool, typer.Option("--pairwise", help="One model per pair of classes, coupled.")
    ] = False,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="NEW=A,B", help="Merge classes, as in AGG=GBM,MET.")
    ] = None,
    best: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Train the winners in this best.csv, or its folder."),
    ] = None,
    task: Annotated[str | None, _part("Only this task of --best, such as 'GBM vs MET'.")] = None,
    label: scan.Label = None,
    group: scan.Group = None,
    folds: Annotated[int, typer.Option(min=2, help="Folds for calibration and scores.")] = 10,
    seed: Seed = 0,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Train a model that classifies new cases, and says when it cannot."""
    if output.suffix.lower() != ".mrsmodel" or output.is_dir():
        raise InputError(f"the output is {output}; name a file that ends in .mrsmodel")
    from mrsclass.batch.cases import Plan
    from mrsclass.cli.batch_output import printable
    from mrsclass.io import read_cohort

    cohort = read_cohort(table, label=label, group=group)
    Plan([], files=(table,)).protect([output])
    for note in cohort.notes:
        typer.echo(printable(f"Note: {note}"))
    from mrsclass.model import train

    model = train(
        cohort,
        features=features,
        sampler=sampler,
        classifier=classifier,
        pairwise=pairwise,
        merge=parse_merges(merge or []),
        best=best,
        task=task,
        folds=folds,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
    )
    model.save(output)
    typer.echo("\n".join([*map(printable, repr(model).splitlines()), f"Wrote {output}"]))
