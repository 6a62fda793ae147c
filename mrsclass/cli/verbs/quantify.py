"""mrsclass quantify"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from mrsclass.cli import scan_options as scan
from mrsclass.cli.command import Option

if TYPE_CHECKING:
    from mrsclass.batch import Request


@scan.takes_scans()
def run(
    request: "Request",
    output: scan.Output = Path("metabolites.csv"),
    protocol: scan.ProtocolName = None,
    basis: Annotated[
        Path | None,
        Option(metavar="FILE", help="An LCModel .BASIS file, instead of simulating one."),
    ] = None,
    add: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Signals to fit whatever the evidence, such as 2HG."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Signals to leave out of the fit, such as Gly,Cit."),
    ] = None,
    bandwidth_hz: Annotated[
        float | None,
        Option(help="Of PRESS's refocusing pulses. Default: 1250; inf for ideal pulses."),
    ] = None,
    all_metabolites: Annotated[
        bool, Option("--all-metabolites", help="Keep those that are rarely measurable too.")
    ] = False,
    water_scaling: Annotated[
        bool, Option(help="Scale to mM by the water scan; without it, % of total.")
    ] = True,
    relaxation: Annotated[
        bool, Option(help="Correct mM for T1 and T2; without it, as LCModel does at TE 30.")
    ] = True,
    water_t2_ms: Annotated[
        float | None,
        Option(help="Water's T2. Default: measured at two TEs, else brain's or a tumour's."),
    ] = None,
    water_mm: Annotated[
        float | None, Option(help="Visible water. Default: 35880, as in white matter.")
    ] = None,
    attenuation: Annotated[
        float | None, Option(help="Water's relative decay by the echo. Default: computed.")
    ] = None,
) -> None:
    """Fit metabolite concentrations to scans, with a page to check the fits on.

    The columns csf, gm and wm of a manifest or labels table give each voxel's tissue fractions,
    as numbers or as the paths of segmentation images.
    """
    from mrsclass.batch.profiles import Fitting, profiles_batch
    from mrsclass.cli.batch_output import run_batch
    from mrsclass.report.pages.fits import write_fits_page

    fitting = Fitting(
        basis=basis,
        metabolites="all" if all_metabolites else "measurable",
        add=add or (),
        drop=drop or (),
        bandwidth_hz=bandwidth_hz,
        water_scaling=water_scaling,
        relaxation=relaxation,
        water_t2_ms=water_t2_ms,
        water_mm=water_mm,
        attenuation=attenuation,
    )
    page = output.with_suffix(".html")
    extras = {page: partial(write_fits_page, path=page)}
    run_batch(
        "metabolites", lambda: profiles_batch(request, protocol, fitting), output, extras, request
    )
