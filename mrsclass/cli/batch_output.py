"""Running a batch for a verb: its files, its closing summary and its exit status."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import click
import numpy as np

from mrsclass.batch import Request
from mrsclass.batch.edits import EarlierTable
from mrsclass.batch.runner import Batch, Interrupted, MeasuredCohort
from mrsclass.batch.writing import writing
from mrsclass.cli.command import EXIT_INTERRUPTED
from mrsclass.cli.options import EXIT_SOME_UNREADABLE
from mrsclass.core import Cohort, InputError
from mrsclass.io.authorship import RunKind
from mrsclass.io.outputs import Outputs
from mrsclass.io.tables.cohorts import cohort_files, write_cohort
from mrsclass.parallel import Workers
from mrsclass.report.pages.spectra import status_summary

_CASES_LISTED = 10
# For so few, a second process would take longer to start than the table to write.
_FEW_CASES = 200


def check_table_name(output: Path) -> None:
    """Refuse a name under which no table can be written."""
    if output.suffix.lower() not in (".csv", ".tsv", ".xlsx") or output.is_dir():
        raise InputError(f"the output is {output}; name a file that ends in .csv, .tsv or .xlsx")


def run_batch(
    kind: RunKind,
    planned: Callable[[], Batch],
    output: Path,
    extras: Mapping[Path, Callable[[MeasuredCohort], object]],
    request: Request | None = None,
) -> None:
    """Plan and run a batch, write its table and each of `extras`, and say how it went."""
    check_table_name(output)
    journal = output.with_name(f".{output.name}.journal")
    unfinished = cohort_files(output.with_suffix(f".partial{output.suffix}"))
    targets, key = [*cohort_files(output), *extras], request and request.anonymous_ids
    if key and Path(key).resolve() in {path.resolve() for path in (*targets, *unfinished)}:
        raise InputError(f"the key file {key} holds names and is an output too; change --key")
    outputs = Outputs(kind, *targets, *unfinished)
    earlier, batch = EarlierTable.read(output), planned()
    outcome = None
    with writing(batch, request, outputs) as copy:
        try:
            outcome = batch.run(journal, earlier)
        except Interrupted as stop:
            done = len(stop.cohort or ())
            click.echo(f"Interrupted after {done} of {len(batch.plan.cases)} cases.", err=True)
            if stop.cohort:
                write_cohort(stop.cohort, unfinished[0])
                click.echo(f"They are in {unfinished[0]}. Run the same command to go on.", err=True)
        else:
            table = partial(write_cohort, outcome.cohort, output, carry_from=output)
            workers = batch.workers if len(outcome.cohort) > _FEW_CASES else Workers()
            workers.together([table, *(partial(write, outcome) for write in extras.values())])
            copy()
            outputs.remove(*unfinished)
    if outcome is None:
        raise SystemExit(EXIT_INTERRUPTED)
    journal.unlink(missing_ok=True)
    click.echo("\n".join(summary_lines(outcome.cohort)))
    click.echo(f"Wrote {', '.join(map(str, targets))}")
    if key:
        click.echo(f"Keep {key} private: it links the ids to the paths.")
    if any(result.values is None for result in outcome.results):
        raise SystemExit(EXIT_SOME_UNREADABLE)


def summary_lines(cohort: Cohort) -> list[str]:
    """The statuses, the first doubtful cases, the labels and the notes of a cohort."""
    lines = [status_summary(cohort)]
    for status in ("failed", "review"):
        rows = np.flatnonzero(cohort.status == status)
        for row in rows[:_CASES_LISTED]:
            name = cohort.case_ids[row] if len(cohort) > 1 else cohort.sources[row]
            lines.append(f"  {status}: {name or cohort.case_ids[row]}: {cohort.reasons[row]}")
        if len(rows) > _CASES_LISTED:
            lines.append(f"  and {len(rows) - _CASES_LISTED} more with the status {status}")
    if counts := list(cohort.class_counts.items()):
        listed = ", ".join(f"{name} {count}" for name, count in counts[:_CASES_LISTED])
        lines.append(f"Labels: {listed}" + (", …" if len(counts) > _CASES_LISTED else ""))
    lines += [f"Note: {note}" for note in cohort.notes]
    return list(map(printable, lines))


def printable(line: str) -> str:
    """A line in which the user's ids and labels cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in line)
