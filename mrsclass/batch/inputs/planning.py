"""From the user's paths and tables to the cases of a batch of scans."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path

from mrsclass.batch.cases import Case, CaseList, readable
from mrsclass.batch.inputs.anonymous import with_aliases
from mrsclass.batch.inputs.labels import with_labels
from mrsclass.batch.inputs.manifest import PATH_HEADERS, is_manifest, manifest_cases
from mrsclass.batch.inputs.names import with_unique_ids
from mrsclass.batch.inputs.overrides import with_overrides
from mrsclass.batch.inputs.processed import table_cases, xml_cases
from mrsclass.core import GRID_PPM, Array, InputError, PathLike
from mrsclass.core.catalogue import split_list
from mrsclass.core.wording import some_of
from mrsclass.io import HeaderDefaults, find_scans, identify
from mrsclass.io.tables.cells import TABLE_SUFFIXES
from mrsclass.io.tables.headers import COHORT_HEADERS
from mrsclass.io.tables.spectra_xml import xml_maker
from mrsclass.io.tables.table import Table, read_table
from mrsclass.parallel import Workers


@dataclass(frozen=True)
class Request:
    """What to convert or quantify.

    Attributes
    ----------
    paths
        Scans, folders of them, manifests, or processed spectra in tables or XML.
    labels, label, group
        A table of labels by case id or folder, and its columns if they have other names.
    covariates
        The columns of that table, or of a manifest, that become features too.
    labels_optional
        Whether that table may lack a column of classes, as for new cases.
    manifest
        A table that lists the scans. Then `paths` only say where else its files may be.
    water
        The water scan of every scan found, instead of searching.
    overrides
        A table of ``case_id`` and ``phase_deg``, ``first_order_deg_per_ppm``, ``shift_ppm`` or
        ``decision``.
    frequency_mhz, width_hz, te_ms, sequence
        Values for the files that lack them.
    anonymous_ids
        A key file. Ids and groups become random, and only that file has the paths.
    nifti
        A folder for an anonymous NIfTI-MRS copy of each scan and its water scan.
    jobs, scheduler, progress
        Local processes or a Dask address, and whether to show a bar on a terminal.
    """

    paths: PathLike | Iterable[PathLike] = ()
    _: KW_ONLY
    labels: PathLike | None = None
    label: str | None = None
    group: str | None = None
    covariates: str | Sequence[str] | None = None
    labels_optional: bool = False
    manifest: PathLike | None = None
    water: PathLike | None = None
    overrides: PathLike | None = None
    frequency_mhz: float | None = None
    width_hz: float | None = None
    te_ms: float | None = None
    sequence: str | None = None
    anonymous_ids: PathLike | None = None
    nifti: PathLike | None = None
    jobs: int = 1
    scheduler: str | None = None
    progress: bool = False

    @cached_property
    def named(self) -> list[Path]:
        """`paths` as a list."""
        paths = [self.paths] if isinstance(self.paths, str | os.PathLike) else self.paths
        return [Path(path) for path in paths]

    @property
    def covariate_names(self) -> list[str]:
        """`covariates` as a list."""
        given = self.covariates or ()
        return split_list(given) if isinstance(given, str) else list(given)

    @property
    def given(self) -> HeaderDefaults:
        """The values for files that lack them."""
        return HeaderDefaults(self.frequency_mhz, self.width_hz, self.te_ms, self.sequence)

    @property
    def workers(self) -> Workers:
        """Where the work runs."""
        return Workers(self.jobs, self.scheduler, self.progress, fork=True)

    def plan(self, grid: Array = GRID_PPM) -> CaseList:
        """Find the cases and join the tables to them. Nothing is written.

        Spectra that are already processed are brought onto the ppm `grid`.
        """
        paths = self.named
        if self.anonymous_ids and not isinstance(self.anonymous_ids, str | os.PathLike):
            raise InputError(f"anonymous_ids is {self.anonymous_ids}; give the key file's path")
        self._check(paths)
        plans = list(self._plans(paths, grid))
        cases = with_unique_ids([case for plan in plans for case in plan.cases])
        notes = tuple(note for plan in plans for note in plan.notes)
        if not cases:
            raise InputError(
                f"no scans were found in {some_of(list(map(str, paths)))}"
                f"{''.join(f' ({note})' for note in notes)}; check the path, and unpack archives"
            )
        key = Path(self.anonymous_ids) if self.anonymous_ids else None
        passed_over = tuple(name for plan in plans for name in plan.passed_over)
        plan = CaseList(with_aliases(cases, key) if key else cases, notes, (), key, passed_over)
        if self.labels is not None:
            plan = with_labels(
                plan,
                self.labels,
                label=self.label,
                group=self.group,
                covariates=self.covariate_names,
                optional=self.labels_optional,
            )
        elif self.covariate_names and not any(case.covariates for case in cases):
            raise InputError("--covariates names columns of a table; give it with --labels")
        return plan if self.overrides is None else with_overrides(plan, self.overrides)

    def _check(self, paths: list[Path]) -> None:
        """Refuse what can be seen to be wrong before a long search."""
        if not paths and self.manifest is None:
            raise InputError("no input was given; name scans, folders or a manifest")
        for table in filter(None, (self.labels, self.overrides, self.manifest)):
            if not Path(table).is_file():
                raise InputError(f"{table}: no such file; check the path")
        has_table = self.labels or self.manifest or any(map(is_table, paths))
        if (self.label or self.group or self.covariates) and not has_table:
            raise InputError(
                "--label, --group and --covariates name columns of a table; give it with --labels"
            )
        if self.manifest and self.water:
            raise InputError("a manifest names its water scans in a column water; drop --water")
        for path in paths if self.nifti else ():
            if Path(self.nifti or "").resolve().is_relative_to(path.resolve()):
                raise InputError(
                    f"the NIfTI folder {self.nifti} lies in the input {path}, where the copies "
                    "would be taken for scans; choose a folder outside it"
                )

    def _plans(self, paths: list[Path], grid: Array) -> Iterator[CaseList]:
        # With a labels file, the column options are for that file.
        label, group = (None, None) if self.labels else (self.label, self.group)
        expected = [*COHORT_HEADERS, *PATH_HEADERS, "ppm", *filter(None, (label, group))]

        def listed(table: Table, folders: Sequence[Path] = ()) -> CaseList:
            covariates = () if self.labels else self.covariate_names
            return manifest_cases(
                table,
                folders,
                self.given,
                self.workers,
                label=label,
                group=group,
                covariates=covariates,
            )

        if self.manifest is not None:
            yield listed(read_table(self.manifest, expect=expected), paths)
            return
        others = []
        for path in dict.fromkeys(paths):
            if is_table(path):
                table = read_table(path, expect=expected)
                if is_manifest(table):
                    yield listed(table)
                else:
                    yield table_cases(table, grid, label=label, group=group)
            elif path.suffix.lower() == ".xml" and path.is_file():
                yield CaseList(xml_cases(path.absolute(), path.name, grid))
            else:
                others.append(path)
        if others:
            yield self._found(others, grid)

    def _found(self, paths: list[Path], grid: Array) -> CaseList:
        found = find_scans(paths, given=self.given, water=self.water, workers=self.workers)
        cases = [
            Case(s.stem, s.source, s.path, s.files, s.read, origin=s.origin) for s in found.scans
        ]
        # Beside raw scans, XML that mrsclass wrote is an earlier export of the same scans.
        wanted = ("other",) if cases else ("other", "mrsclass")
        xml = [file for file in found.others if xml_maker(file) in wanted]
        roots = [os.path.abspath(path) for path in paths]  # noqa: PTH100

        def source(file: Path) -> str:
            return file.relative_to(next(filter(file.is_relative_to, roots))).as_posix()

        cases += [case for file in xml for case in xml_cases(file, source(file), grid)]
        tables = [os.path.abspath(t) for t in (self.labels, self.overrides) if t]  # noqa: PTH100
        skipped = sorted(set(found.others).difference(xml, map(Path, tables)))
        # The files may be named after patients.
        names = () if self.anonymous_ids else tuple(readable(source(file)) for file in skipped)
        note = f"files passed over as not scans: {len(skipped)}"
        if names:
            note += f" ({some_of(names)})"
        return CaseList(cases, (note,) if skipped else (), passed_over=names)


def is_table(path: Path) -> bool:
    """Whether a file is to be read as a table. jMRUI's scans end in .txt too."""
    return path.suffix.lower() in TABLE_SUFFIXES and path.is_file() and identify(path) is None
