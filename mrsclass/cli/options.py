"""Options and exit statuses that several verbs share."""

from typing import Annotated

import typer

EXIT_SOME_UNREADABLE = 3
EXIT_INTERRUPTED = 130

Jobs = Annotated[int, typer.Option("--jobs", "-j", help="Worker processes; -1 uses every core.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead of local processes."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of every random choice.")]
