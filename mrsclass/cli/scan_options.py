"""The options of the verbs that take a batch of scans."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import click

from mrsclass.cli.command import Argument, Option
from mrsclass.cli.options import Jobs, Scheduler, option
from mrsclass.parallel import EVERY_CORE

if TYPE_CHECKING:
    from mrsclass.batch import Request

Paths = Annotated[
    list[Path] | None,
    Argument("PATH...", "Scans, folders of them, or a manifest table."),
]
Output = Annotated[
    Path,
    Option("--output", "-o", metavar="FILE", help="The table: .csv, .tsv or .xlsx."),
]
Labels = Annotated[Path | None, option("FILE", "Labels by case id or folder: CSV or xlsx.")]
Label = Annotated[str | None, option("COLUMN", "The column of classes, if not 'label'.")]
Group = Annotated[str | None, option("COLUMN", "The column of patients, if not 'group'.")]
Covariates = Annotated[
    str | None, option("A,B", "Columns of the labels to learn from too, such as Age.")
]
Manifest = Annotated[Path | None, option("FILE", "List of scans (case_id, path, water, label).")]
Water = Annotated[Path | None, option("FILE", "The water scan, instead of searching for it.")]
ProtocolName = Annotated[str | None, option("FILE", "A TOML protocol, 'default' or 'interpret'.")]
Overrides = Annotated[Path | None, option("FILE", "Phase, shift and decision by case id.")]
FrequencyMhz = Annotated[float | None, option("MHZ", "For files without it.", min=1, max=1500)]
WidthHz = Annotated[float | None, option("HZ", "For files without it.", min=50, max=1e6)]
TeMs = Annotated[
    float | None, option("MS", "For files without it.", "--te-ms", "--te", min=0, max=5000)
]
SequenceName = Annotated[
    str | None, option("NAME", "PRESS, STEAM or sLASER, for files without it.")
]
AnonymousIds = Annotated[
    bool, Option("--anonymous-ids", help="Use random ids; only the key file has paths.")
]
Key = Annotated[Path | None, option("FILE", "The key file. Default: <table>.key.csv.")]
Nifti = Annotated[Path | None, option("DIR", "Also write each scan as anonymous NIfTI-MRS.")]

# The options that make a `Request`, with their defaults.
_REQUEST: dict[str, tuple[Any, Any]] = {
    "labels": (Labels, None),
    "label": (Label, None),
    "group": (Group, None),
    "covariates": (Covariates, None),
    "manifest": (Manifest, None),
    "water": (Water, None),
    "overrides": (Overrides, None),
    "frequency_mhz": (FrequencyMhz, None),
    "width_hz": (WidthHz, None),
    "te_ms": (TeMs, None),
    "sequence": (SequenceName, None),
    "anonymous_ids": (AnonymousIds, False),
    "key": (Key, None),
    "nifti": (Nifti, None),
    "jobs": (Jobs, EVERY_CORE),
    "scheduler": (Scheduler, None),
}

_Verb = Callable[..., None]


def takes_scans(*, without: tuple[str, ...] = ()) -> Callable[[_Verb], _Verb]:
    """Give a verb PATH and the options of a `Request`, which it gets as its argument `request`."""
    kind = inspect.Parameter.KEYWORD_ONLY
    shared = {
        name: inspect.Parameter(name, kind, annotation=annotation, default=default)
        for name, (annotation, default) in {"paths": (Paths, None), **_REQUEST}.items()
        if name not in without
    }

    def decorate(verb: _Verb) -> _Verb:
        @wraps(verb)
        def run(**options: Any) -> None:
            given = {name: options.pop(name) for name in shared}
            verb(request=request_from(given | {"output": options["output"]}), **options)

        own = inspect.signature(verb).parameters
        every = [p.replace(kind=kind) for p in own.values() if p.name != "request"]
        vars(run)["__signature__"] = inspect.Signature([*every, *shared.values()])
        run.__annotations__ = {p.name: p.annotation for p in (*every, *shared.values())}
        return run

    return decorate


def request_from(options: dict[str, Any]) -> "Request":
    """The request that a verb's arguments, by name, make."""
    from mrsclass.batch import Request

    if not (options["paths"] or options.get("manifest")):
        raise click.BadParameter("name scans, folders or a manifest", param_hint="PATH")
    given: dict[str, Any] = {name: options[name] for name in _REQUEST if name in options}
    key = given.pop("key", None)
    if given.get("anonymous_ids") and key is None:
        key = options["output"].with_suffix(".key.csv")
    given.update(anonymous_ids=key, progress=True)
    return Request(options["paths"] or (), **given)
