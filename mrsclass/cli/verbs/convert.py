"""mrsclass convert"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Option

if TYPE_CHECKING:
    from mrsclass.batch import Request


@scan.takes_scans()
def run(
    request: "Request",
    output: scan.Output = Path("spectra.csv"),
    protocol: scan.ProtocolName = None,
    reference: Annotated[
        str | None,
        Option(metavar="FIELD", help="Express every scan as at 1.5T, or 3T,PRESS,TE30."),
    ] = None,
    xml: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the ok spectra as SpectraClassifier XML."),
    ] = None,
) -> None:
    """Turn scans into a table of spectra, with a page to check them on.

    PATH may also hold spectra that are already processed: a table with ppm columns, or
    SpectraClassifier or jMRUI2XML files.
    """
    from mrsclass.batch.runner import MeasuredCohort
    from mrsclass.batch.spectra import spectra_batch
    from mrsclass.cli.batch_output import run_batch
    from mrsclass.io.tables.spectra_xml import write_xml
    from mrsclass.report.pages.review import write_spectra_page

    page = output.with_suffix(".html")
    extras: dict[Path, Callable[[MeasuredCohort], object]] = {
        page: lambda outcome: write_spectra_page(outcome, page)
    }
    if xml:
        if xml.suffix.lower() != ".xml":
            raise click.BadParameter("name a file that ends in .xml", param_hint="--xml")
        extras[xml] = lambda outcome: write_xml(
            replace(outcome.cohort, blocks=[outcome.cohort.main_block]), xml
        )
    run_batch(
        "spectra", lambda: spectra_batch(request, protocol, reference), output, extras, request
    )
