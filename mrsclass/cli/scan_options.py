"""The options of the verbs that take a batch of scans."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrsclass.cli.options import option

if TYPE_CHECKING:
    from mrsclass.batch import Request

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH...", help="Scans, folders of them, or a manifest table."),
]
Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="The table: .csv, .tsv or .xlsx."),
]
Labels = Annotated[Path | None, option("FILE", "Labels by case id or folder: CSV or xlsx.")]
Label = Annotated[str | None, option("COLUMN", "The column of classes, if not 'label'.")]
Group = Annotated[str | None, option("COLUMN", "The column of patients, if not 'group'.")]
Manifest = Annotated[Path | None, option("FILE", "List of scans (case_id, path, water, label).")]
Water = Annotated[Path | None, option("FILE", "The water scan, instead of searching for it.")]
ProtocolName = Annotated[str | None, option("FILE", "A TOML protocol, 'default' or 'interpret'.")]
Overrides = Annotated[Path | None, option("FILE", "Phase and shift corrections by case id.")]
FrequencyMhz = Annotated[float | None, option("MHZ", "For files without it.", min=1, max=1500)]
WidthHz = Annotated[float | None, option("HZ", "For files without it.", min=50, max=1e6)]
TeMs = Annotated[
    float | None, option("MS", "For files without it.", "--te-ms", "--te", min=0, max=5000)
]
SequenceName = Annotated[
    str | None, option("NAME", "PRESS, STEAM or sLASER, for files without it.")
]
AnonymousIds = Annotated[
    bool, typer.Option("--anonymous-ids", help="Use random ids; only the key file has paths.")
]
Key = Annotated[Path | None, option("FILE", "The key file. Default: <table>.key.csv.")]
Nifti = Annotated[Path | None, option("DIR", "Also write each scan as anonymous NIfTI-MRS.")]


def request_from(options: dict[str, Any]) -> "Request":
    """The request that a verb's arguments, by name, make."""
    from mrsclass.batch import Request

    if not (options["paths"] or options.get("manifest")):
        raise typer.BadParameter("name scans, folders or a manifest", param_hint="PATH")
    key = options.get("key")
    if options.get("anonymous_ids") and key is None:
        key = options["output"].with_suffix(".key.csv")
    given = {field.name: options[field.name] for field in fields(Request) if field.name in options}
    given.update(paths=options["paths"] or (), anonymous_ids=key, progress=True)
    return Request(**given)
