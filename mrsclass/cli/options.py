"""Options and exit statuses that several verbs share."""

from typing import Annotated, Any

import click

from mrsclass.cli.command import Option
from mrsclass.core.catalogue import split_list

EXIT_SOME_UNREADABLE = 3


def option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    """An option whose help text says what its default is, if it has one."""
    return Option(*names, metavar=metavar, help=text, show_default=False, **more)


Jobs = Annotated[
    int, option("N", "Processes. Default: -1, every core once the work repays it.", "--jobs", "-j")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask scheduler instead of local processes."),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seed of every random choice.")]
Merge = Annotated[list[str] | None, option("NEW=A,B", "Merge classes, as in AGG=GBM,MET.")]


def parse_merges(texts: list[str]) -> dict[str, list[str]]:
    """The classes of ``--merge NEW=A,B``."""
    merges = {}
    for text in texts:
        new, _, olds = text.partition("=")
        if not new.strip() or not split_list(olds):
            raise click.BadParameter(f"{text!r} is not like AGG=GBM,MET", param_hint="--merge")
        merges[new.strip()] = split_list(olds)
    return merges
