"""What a batch is made of: cases, the result of each, and the cohort that they form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from importlib import import_module
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any
from unicodedata import normalize

import numpy as np

from mrsclass.core import Acquisition, Array, InputError, Private, Provenance, Reason, Step
from mrsclass.core.version import __version__
from mrsclass.io.scanners.origin import Origin


@dataclass(frozen=True, eq=False)
class Result:
    """What was measured for one case. Without `values` it failed.

    Attributes
    ----------
    values
        The features, in the order of `names` if the batch has no fixed ones.
    fingerprint
        Equal for copies of one FID.
    naa_dominance
        How much its spectrum looks like healthy brain; see `core.scans.healthy`.
    history
        The steps that made it.
    curves : (curves, points)
        What the report draws, if not `values`.
    complex_spectrum, fid_start, unrepaired
        For a page: what `rephasing.complex_spectra` gives, and the values that a repaired scan
        would have had as it was.
    spectrum
        For a profile, the result that `convert` gives for the same scan.
    """

    values: Array | None = None
    reasons: tuple[Reason, ...] = ()
    quality: Mapping[str, float] = field(default_factory=dict)
    acquisition: Acquisition = field(default_factory=Acquisition)
    units: str = ""
    simulated: bool = False
    names: Sequence[str] = ()
    fingerprint: str = ""
    naa_dominance: float = np.nan
    history: tuple[Step, ...] = ()
    curves: Array | None = None
    complex_spectrum: Array | None = None
    fid_start: Mapping[str, Any] | None = None
    unrepaired: Array | None = None
    spectrum: "Result | None" = None


@dataclass(frozen=True, eq=False)
class Case:
    """One row to be. It can be sent to a worker.

    Attributes
    ----------
    files
        Everything that is read for it, and so must not be overwritten.
    load
        Reads its input, or raises an `InputError`.
    listed, invented
        Whether a table gave its id, and whether that only counts the rows.
    alias
        Its random id, in an anonymous run.
    hides_group
        Whether `group` is a hospital number or the like, which links scans and is never shown.
    labels_row
        The id by which a labels table describes it.
    listed_group
        The patient that its manifest or own table gave, where a labels table gives another.
    origin
        What its header says of patient and exam. It reaches no output.
    covariates, tissue
        Cells of its row: those that were asked for, and the shares of CSF, grey and white matter.
    reasons
        Doubts about the row, as opposed to the scan.
    override, decision
        A person's phase and shift, by the names of `preprocess.Override`, and their verdict.
    edits
        What a person changed in its row of an earlier run's table, by header.
    result
        Given if there is nothing to compute, as for a spectrum that is already processed.
    provenance
        How that result was made, as far as is known.
    """

    case_id: str
    source: str
    path: Path
    files: tuple[Path, ...]
    load: Callable[[], Any] | None = None
    label: str = ""
    group: str = ""
    centre: str = ""
    _: KW_ONLY
    visit: str = ""
    voxel: str = ""
    listed: bool = False
    invented: bool = False
    alias: str = ""
    hides_group: bool = False
    labels_row: str = ""
    listed_group: str = ""
    origin: Origin = field(default_factory=Origin)
    covariates: Mapping[str, str | float] = field(default_factory=dict)
    tissue: Mapping[str, str | Path] = field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    override: Mapping[str, float] = field(default_factory=dict)
    decision: str = ""
    edits: Mapping[str, str] = field(default_factory=dict)
    result: Result | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def shown_id(self) -> str:
        """The id that outputs may hold."""
        return self.alias or self.case_id

    def edited(self, *names: str) -> "Case":
        """The same case with a person's edits of these fields."""
        changes: dict[str, Any] = {name: self.edits[name] for name in names if name in self.edits}
        return replace(self, **changes) if changes else self

    def doubted(self, *reasons: Reason) -> "Case":
        """The same case with more doubts."""
        return replace(self, reasons=(*self.reasons, *reasons))


@dataclass(frozen=True)
class CaseList:
    """The cases of a batch, what to tell the user about them, and the other files read.

    With the `key` file of an anonymous run, reasons and notes lose their private values.
    Notes name the first few files and rows that were `passed_over`, and the JSON all.
    `unused_overrides` are the id, numbers and decision of rows about scans outside this batch.
    """

    cases: list[Case]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    key: Path | None = None
    passed_over: tuple[str, ...] = ()
    unused_overrides: tuple[tuple[str, Mapping[str, float], str], ...] = ()

    def noted(self, *notes: str) -> "CaseList":
        """The same cases with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def shown(self, reasons: Iterable[str]) -> tuple[Reason, ...]:
        """Reasons or notes as outputs may show them, each once."""
        each = (_storable(Reason.of(reason)) for reason in reasons)
        return tuple(dict.fromkeys(map(Reason.anonymous, each) if self.key else each))

    def showing(self, result: Result) -> Result:
        """A result whose reasons are as outputs may show them."""
        spectrum = result.spectrum and self.showing(result.spectrum)
        return replace(result, reasons=self.shown(result.reasons), spectrum=spectrum)

    @property
    def inputs(self) -> set[Path]:
        """Every file that is read."""
        return {*self.files, *(file for case in self.cases for file in case.files)}


def _storable(value: Any) -> Any:
    """A reason, or one of its values, with `readable` names of files."""
    if isinstance(value, Reason) and not value.isascii():
        return Reason(value.code, **{name: _storable(v) for name, v in value.values.items()})
    return Private(readable(str(value))) if isinstance(value, Private | PurePath) else value


def problem(error: InputError) -> Reason:
    """Why a file could not be used, without its path, which the row gives."""
    reason = Reason.of(error)
    return reason.values["problem"] if reason.code == "reading.failed" else reason


def shared_depth(paths: Iterable[PurePath]) -> int:
    """How many parts, from the root on, the folders of all `paths` have in common."""
    levels = zip(*{path.parent.parts for path in paths}, strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def readable(text: str) -> str:
    """Text from a file's name as tables store it. Old disks have names that are not UTF-8."""
    valid = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return normalize("NFC", valid)


def versions(*libraries: str) -> dict[str, str]:
    """The releases of mrsclass and of `libraries`, for the JSON beside a table."""
    # Modules are asked, since `importlib.metadata` takes a tenth as long as converting a scan.
    found = {name: import_module(name).__version__ for name in libraries}
    return {"mrsclass": __version__, **found}
