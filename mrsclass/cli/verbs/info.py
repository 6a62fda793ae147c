"""mrsclass info"""

from pathlib import Path
from typing import Annotated

import click

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Argument
from mrsclass.core import MrsError


def run(
    paths: Annotated[
        list[Path],
        Argument("PATH...", "Scans, folders of them, tables, protocols or models."),
    ],
    frequency_mhz: scan.FrequencyMhz = None,
    width_hz: scan.WidthHz = None,
    te_ms: scan.TeMs = None,
) -> None:
    """Say what a file holds. Patient details in a header are never shown."""
    from mrsclass.cli.descriptions import describe
    from mrsclass.io import HeaderDefaults

    failed = False
    for path in paths:
        heading = f"\n{path}\n" if len(paths) > 1 else ""
        try:
            click.echo(heading + describe(path, HeaderDefaults(frequency_mhz, width_hz, te_ms)))
        except MrsError as error:
            if len(paths) == 1:
                raise
            click.echo(f"{heading}error: {error}")
            failed = True
    if failed:
        raise SystemExit(3)
