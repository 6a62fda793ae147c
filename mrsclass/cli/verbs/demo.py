"""mrsclass demo"""

from pathlib import Path
from typing import Annotated

import click

from mrsclass.cli.command import Option
from mrsclass.cli.options import Jobs, Seed
from mrsclass.cli.study_output import claim_folder, finish
from mrsclass.core import InputError
from mrsclass.parallel import EVERY_CORE


def run(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Folder for scans and results.")
    ] = Path("mrsclass-demo"),
    seed: Seed = 0,
    jobs: Jobs = EVERY_CORE,
) -> None:
    """Simulate a study of brain tumours, convert its raw scans and evaluate classifiers."""
    from mrsclass import batch, io, simulation
    from mrsclass.io.outputs import Outputs
    from mrsclass.io.tables.cohorts import cohort_files

    outputs = claim_folder(output, [])
    parts = {
        "training": (simulation.adult, output / "spectra.csv"),
        "test": (simulation.adult_test, output / "test_spectra.csv"),
    }
    tables = Outputs("spectra", *(f for _, table in parts.values() for f in cohort_files(table)))
    for _, table in parts.values():
        if table.exists() and not io.read_cohort(table).simulated.all():
            raise InputError(f"{table} exists and is not simulated; give -o another folder")
    cohorts = []
    for name, (simulate, table) in parts.items():
        scans, folder = simulate(seed=seed), output / f"{name}_scans"
        labels = simulation.write_clinic(scans, folder)
        click.echo(f"Simulated {len(scans)} {name} scans in {folder}")
        cohorts.append(batch.convert(folder, labels=labels, jobs=jobs, progress=True))
        with tables:
            io.write_cohort(cohorts[-1], table)
        click.echo(f"Converted them to {table}: {(cohorts[-1].status == 'ok').sum()} are ok")

    from mrsclass.evaluation import evaluate

    results = evaluate(
        cohorts[0],
        test=cohorts[1],
        title="Four brain tumour types, pair by pair",
        features=["peaks", "pca"],
        samplers=["none", "bsmote"],
        classifiers=["lda", "svm", "m1-lda(rounds=20)"],
        seed=seed,
        jobs=jobs,
        progress=True,
    )
    finish(results, output, outputs)
