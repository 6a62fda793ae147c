"""What `evaluate` and `demo` write and print."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from mrsclass.evaluation import Results
    from mrsclass.io.outputs import Outputs

_REPORT = "report.html"


def claim_folder(folder: Path, inputs: Iterable[Path]) -> "Outputs":
    """Refuse, before any work, a folder in which the results would replace somebody's file."""
    from mrsclass.evaluation.results import FILES
    from mrsclass.io.outputs import Outputs

    targets = (folder / name for name in (*FILES, _REPORT))
    read = [own for given in inputs for own in (given, given.with_suffix(".json"))]
    return Outputs("results", *targets, inputs=read)


def finish(results: "Results", folder: Path, outputs: "Outputs") -> None:
    """Write the tables and the report, all or none, and print the answer."""
    from mrsclass.cli.batch_output import printable
    from mrsclass.report.study.answer import answer_lines
    from mrsclass.report.study_page import draft_report

    with outputs:
        results.write(folder)
        draft_report(results, page := folder / _REPORT, outputs)
    click.echo("\n".join(["", *map(printable, answer_lines(results)), "", f"Report: {page}"]))
