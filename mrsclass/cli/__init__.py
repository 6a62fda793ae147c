"""The command line. Each verb is the function `run` of its module in `verbs`."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from mrsclass.cli.command import Verb
from mrsclass.core import MrsError
from mrsclass.core.version import __version__
from mrsclass.parallel import tune_memory

VERBS = (
    "demo",
    "info",
    "convert",
    "quantify",
    "radiomics",
    "simulate",
    "evaluate",
    "train",
    "predict",
    "map",
)
_HELP = """From raw MR spectroscopy to a tumour classification.

Research software, not a medical device. To see it work, run: mrsclass demo
"""


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use."""
        return list(self.commands)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: 0 done, 1 failed, 2 bad usage, 3 some inputs were unreadable."""
    if arguments is None:
        tune_memory()
        arguments = sys.argv[1:]
    arguments = list(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label with an accent must not crash a console that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Only the verb that was asked for is imported, to start quickly.
    verbs = [verb for verb in VERBS if arguments[:1] == [verb]] or VERBS
    app = _Verbs(
        commands=[Verb(verb, import_module(f"mrsclass.cli.verbs.{verb}").run) for verb in verbs],
        help=_HELP,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    click.version_option(__version__, message="mrsclass %(version)s", help="Show the version.")(app)
    try:
        app(arguments, prog_name="mrsclass")
    except MrsError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    sys.exit(0)


def _fail(message: str) -> NoReturn:
    click.echo(f"error: {' '.join(message.splitlines())}", err=True)
    sys.exit(1)
