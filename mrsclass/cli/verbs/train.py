"""mrsclass train"""

from pathlib import Path
from typing import Annotated

import click

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Argument, Option
from mrsclass.cli.options import Jobs, Merge, Scheduler, Seed, option, parse_merges
from mrsclass.cli.table_options import Exclude, Ignore, Use, Where, table_names
from mrsclass.core import InputError
from mrsclass.parallel import EVERY_CORE


def run(
    tables: Annotated[
        list[Path],
        Argument("TABLE...", "Labelled spectra, metabolites or other features."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The model: FILE.mrsmodel.")
    ],
    features: Annotated[str | None, option("NAME", "Such as peaks+snv. Default: all.")] = None,
    sampler: Annotated[str | None, option("NAME", "Such as bsmote. Default: none.")] = None,
    classifier: Annotated[str | None, option("NAME", "Such as 'svm(C=10)'. Default: auto.")] = None,
    pairwise: Annotated[
        bool, Option("--pairwise", help="One model per pair of classes, coupled.")
    ] = False,
    merge: Merge = None,
    best: Annotated[
        Path | None,
        Option(metavar="PATH", help="Train the winners in this best.csv, or its folder."),
    ] = None,
    task: Annotated[
        str | None, option("NAME", "Only this task of --best, such as 'GBM vs MET'.")
    ] = None,
    label: scan.Label = None,
    group: scan.Group = None,
    use: Use = None,
    ignore: Ignore = None,
    where: Where = None,
    exclude: Exclude = None,
    folds: Annotated[int, Option(min=2, help="Folds for calibration and scores.")] = 10,
    seed: Seed = 0,
    jobs: Jobs = EVERY_CORE,
    scheduler: Scheduler = None,
) -> None:
    """Train a model that classifies new cases, and says when it cannot.

    The scans of one voxel and visit become one case, within a table and across tables.
    """
    if output.suffix.lower() != ".mrsmodel" or output.is_dir():
        raise InputError(f"the output is {output}; name a file that ends in .mrsmodel")
    from mrsclass.cli.batch_output import printable
    from mrsclass.io.outputs import Outputs
    from mrsclass.io.tables.cohorts import read_cohorts

    outputs = Outputs("a model", output, inputs=tables)
    named = dict(zip(table_names(tables), tables, strict=True))
    cohorts = read_cohorts(named, label=label, group=group, use=use or (), ignore=ignore or ())
    from mrsclass.model import train

    model = train(
        cohorts,
        features=features,
        sampler=sampler,
        classifier=classifier,
        pairwise=pairwise,
        merge=parse_merges(merge or []),
        where=where or (),
        exclude=exclude or (),
        best=best,
        task=task,
        folds=folds,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
        announce=lambda note: click.echo(printable(f"Note: {note}")),
    )
    with outputs:
        model.save(output)
    click.echo("\n".join([*map(printable, repr(model).splitlines()), f"Wrote {output}"]))
