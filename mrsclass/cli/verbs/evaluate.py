"""mrsclass evaluate"""

from functools import partial
from pathlib import Path
from typing import Annotated

import click

from mrsclass.cli.command import EXIT_INTERRUPTED, Argument, Option
from mrsclass.cli.options import (
    Jobs,
    Merge,
    Scheduler,
    Seed,
    option,
    parse_merges,
)
from mrsclass.cli.scan_options import Group, Label
from mrsclass.cli.study_output import claim_folder, finish
from mrsclass.cli.table_options import Exclude, Ignore, Use, Where, table_names
from mrsclass.core.catalogue import parse_chain, split_list
from mrsclass.parallel import EVERY_CORE

_UNFINISHED = "unfinished"
_STUDIES = "interpret, paediatric, oversamplers, ensembles, multiview"


def _show_study(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        from mrsclass.evaluation import study_text

        click.echo(study_text(name), nl=False)
        context.exit()


def run(
    tables: Annotated[
        list[str],
        Argument("TABLE...", "The scans or cases. Several tables are joined on their ids."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ] = Path("results"),
    study: Annotated[str | None, option("NAME|FILE", f"{_STUDIES}, or a TOML file.")] = None,
    test: Annotated[
        list[Path] | None, option("TABLE", "Independent cases; once for each TABLE.")
    ] = None,
    features: Annotated[list[str] | None, option("NAMES", "As in peaks,pca. Default: all.")] = None,
    samplers: Annotated[
        list[str] | None, option("NAMES", "As in none,bsmote. Default: none.")
    ] = None,
    classifiers: Annotated[
        list[str] | None, option("NAMES", "As in 'lda,svm(C=10)'. Default: auto.")
    ] = None,
    tasks: Annotated[str | None, option("KIND", "pairwise (the default) or multiclass.")] = None,
    folds: Annotated[int | None, option("N", "Default: 10.")] = None,
    repeats: Annotated[int | None, option("N", "Default: 1.")] = None,
    by_centre: Annotated[
        bool, Option("--by-centre", help="Leave out one centre at a time instead of folds.")
    ] = False,
    permutations: Annotated[
        int | None, option("N", "Run the design on N shuffled labellings, for a p-value.")
    ] = None,
    merge: Merge = None,
    where: Where = None,
    exclude: Exclude = None,
    positive: Annotated[str | None, option("CLASS", "To detect. Default: the rarer.")] = None,
    views: Annotated[list[str] | None, option("PREFIXES", "Of columns, as in T1_,T2_.")] = None,
    label: Label = None,
    group: Group = None,
    use: Use = None,
    ignore: Ignore = None,
    time_limit: Annotated[
        float | None, option("SECONDS", "Stop a recipe when one fit takes longer.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Fewer repeats and smaller ensembles.")] = False,
    show_study: Annotated[
        str | None,
        option("NAME", "Print a study's TOML, to change.", callback=_show_study, is_eager=True),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = EVERY_CORE,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate classifiers on a table, and write scores and a report.

    An interrupted run goes on where it stopped when the same command is given again.
    """
    from mrsclass.evaluation import evaluate
    from mrsclass.evaluation.run import checkpoint
    from mrsclass.io.tables.cohorts import read_cohorts

    names = {"features": features, "samplers": samplers, "classifiers": classifiers}
    paths = _without_names(tables, names)
    if test and len(test) != len(paths):
        raise click.BadParameter(
            f"give it once for each of {len(paths)} tables", param_hint="--test"
        )
    outputs = claim_folder(output, [*paths, *(test or ()), *([Path(study)] if study else ())])
    read = partial(read_cohorts, label=label, group=group)
    named = table_names(paths)
    cohorts = read(dict(zip(named, paths, strict=True)), use=use or (), ignore=ignore or ())
    trained = [name for c in cohorts.values() for block in c.blocks for name in block.columns()]
    try:
        results = evaluate(
            cohorts,
            test=read(dict(zip(named, test, strict=True)), trained=trained) if test else None,
            study=study,
            where=where or (),
            exclude=exclude or (),
            quick=quick,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=True,
            checkpoint=output / _UNFINISHED,
            announce=click.echo,
            features=features,
            samplers=samplers,
            classifiers=classifiers,
            tasks=tasks,
            folds=folds,
            repeats=repeats,
            scheme="centres" if by_centre else None,
            permutations=permutations,
            merge=parse_merges(merge) if merge else None,
            positive=positive,
            views=split_list(views) if views else None,
            time_limit_s=time_limit,
        )
        finish(results, output, outputs)
    except KeyboardInterrupt:
        click.echo("Interrupted. Run the same command to go on.", err=True)
        raise SystemExit(EXIT_INTERRUPTED) from None
    checkpoint.clear(output / _UNFINISHED)


def _without_names(arguments: list[str], names: dict[str, list[str] | None]) -> list[Path]:
    """The tables among the arguments. The rest, as in ``--features peaks pca``, join `names`."""
    from mrsclass.classify.samplers.catalogue import SAMPLERS
    from mrsclass.features.catalogue import FEATURES

    paths = []
    for argument in arguments:
        path = Path(argument)
        if (
            not any(names.values())
            or path.is_file()
            or path.suffix[1:].isalpha()
            or "/" in argument
        ):
            paths.append(path)
            continue
        for entry in split_list(argument):
            name = parse_chain(entry)[0].name
            sampler = name in SAMPLERS.makers or ":" in name
            kind = (
                "features" if name in FEATURES.makers else "samplers" if sampler else "classifiers"
            )
            if not (listed := names[kind]):
                raise click.BadParameter(f"{entry!r} is no table, and no name for an option given")
            listed.append(entry)
    if not paths:
        raise click.BadParameter("give a table of cases", param_hint="TABLE")
    return paths
