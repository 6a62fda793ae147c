"""A table of images and masks to a cohort of radiomic features."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mrsclass.batch.cases import Case, CaseList, Result, versions
from mrsclass.batch.gathering import gather
from mrsclass.batch.inputs.labels import with_labels
from mrsclass.batch.inputs.paths import locate, sources
from mrsclass.batch.runner import Batch, MeasuredCohort
from mrsclass.core import Block, Cohort, InputError, PathLike, Provenance, Reason
from mrsclass.imaging import Extraction
from mrsclass.io.tables.headers import CASE_HEADERS, ID_HEADERS
from mrsclass.io.tables.roles import CaseColumns, agreed, known_text
from mrsclass.io.tables.table import Table, read_table
from mrsclass.parallel import Workers

_IMAGE = ("image", "image_path", "post", "post_contrast")
_MASK = ("mask", "mask_path", "segmentation")
_PRE = ("pre", "pre_contrast", "pre_image", "pre_path")
_TIME_POINT = ("time_point", "view", "visit")
_MAX_TIME_POINTS = 32

# The image, mask and pre-contrast image of each time point, by its column prefix.
_Files = Mapping[str, tuple[Path, ...]]


def radiomics(
    cases: PathLike,
    *,
    labels: PathLike | None = None,
    label: str | None = None,
    group: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Cohort:
    """Measure images and masks into a cohort with a status for each case.

    Parameters
    ----------
    cases
        A table with ``case_id``, ``image`` and ``mask``. A column ``pre`` names a pre-contrast
        image to subtract. With a column ``time_point`` a case has a row for each, and each
        becomes a view: its name is the prefix of its features.
    labels, label, group
        A table of labels, if `cases` has none, and its columns if they have other names.
    **options
        Those of `mrsclass.imaging.Extraction`, such as `features`, `bin_width` and `dilate`.
    """
    extraction, workers = Extraction(**options), Workers(jobs, scheduler, progress)
    batch = images_batch(cases, extraction, workers, labels=labels, label=label, group=group)
    return batch.run().cohort


def images_batch(
    cases: PathLike,
    extraction: Extraction,
    workers: Workers,
    *,
    labels: PathLike | None = None,
    label: str | None = None,
    group: str | None = None,
) -> Batch:
    """Plan what `radiomics` does."""
    expected = (*CASE_HEADERS, *_IMAGE, *_MASK, *_PRE, *_TIME_POINT, label, group)
    table = read_table(cases, expect=filter(None, expected))
    prefixes = _prefixes(table)
    who = CaseColumns.of(table) if labels else CaseColumns.of(table, label, group)
    plan = CaseList(_cases(table, who, prefixes), tuple(table.notes), files=(table.path,))
    if labels is not None:
        plan = with_labels(plan, labels, label=label, group=group)
    views = tuple(dict.fromkeys(prefixes))
    measure, assemble = partial(_measure, extraction, views), partial(_assemble, extraction, views)
    return Batch(
        plan, measure, assemble, f"{extraction} {views}", workers, label="Measuring", of_scans=False
    )


def _prefixes(table: Table) -> list[str]:
    """The column prefix of each row. A view's name ends at the first underscore."""
    if (header := table.find(*_TIME_POINT)) is None:
        return [""] * len(table)
    spellings: dict[str, str] = {}
    prefixes = []
    for row, cell in enumerate(table.text(header)):
        name = re.sub(r"[\s_]+", "-", cell)
        prefix = f"{'tp' * name[:1].isdigit()}{name}_"
        prefixes.append(spellings.setdefault(prefix.casefold(), prefix))
        if not name or len(spellings) > _MAX_TIME_POINTS:
            remedy = f"give every row one of up to {_MAX_TIME_POINTS} names that the cases share"
            raise table.error(row, header, remedy)
    return prefixes


def _cases(table: Table, who: CaseColumns, prefixes: list[str]) -> list[Case]:
    id_header = who.case_id or table.require(*ID_HEADERS)
    headers = [table.require(*_IMAGE), table.require(*_MASK), *filter(None, [table.find(*_PRE)])]
    paths = {header: table.text(header) for header in headers}
    about = {h: known_text(table, h) for h in (who.label, who.group, who.centre)}
    rows: dict[str, dict[str, int]] = {}
    for row, case_id in enumerate(table.text(id_header)):
        if not case_id or rows.setdefault(case_id, {}).setdefault(prefixes[row], row) != row:
            remedy = "give each row its own id, or its own name in a column time_point"
            raise table.error(row, id_header, remedy)
    cases, images = [], sources(table, headers[0])
    for case_id, views in rows.items():
        source = images[min(views.values())]
        files = {
            v: tuple(locate(paths[h][row], table) for h in headers) for v, row in views.items()
        }
        every = [file for view in files.values() for file in view]
        label, group, centre = (
            agreed(table, header, about[header], list(views.values()))
            for header in (who.label, who.group, who.centre)
        )
        case = Case(
            case_id, source, every[0], tuple(every), files.copy, label, group, centre, listed=True
        )
        if empty := [h for h in headers for row in views.values() if not paths[h][row]]:
            unfilled = Reason("batch.empty_cell", column=empty[0])
            case = replace(case, result=Result(reasons=(unfilled,)))
        cases.append(case)
    return cases


def _measure(extraction: Extraction, views: Sequence[str], cases: Sequence[Case]) -> list[Result]:
    return [_measure_case(extraction, views, case.load()) for case in cases if case.load]


def _measure_case(extraction: Extraction, views: Sequence[str], files: _Files) -> Result:
    values = np.full((len(views), len(extraction.names)), np.nan)
    reasons, quality = [], {}
    for row, view in enumerate(views):
        if view not in files:
            reasons.append(_at(view, Reason("batch.no_image")))
            continue
        try:
            found = extraction.measure(*files[view])
        except InputError as error:
            return Result(reasons=(_at(view, Reason.of(error)),))
        values[row] = list(found.values.values())
        reasons += [_at(view, Reason.of(reason)) for reason in found.reasons]
        quality[f"{view}voxels"] = found.voxels
    return Result(np.where(np.isfinite(values), values, np.nan).ravel(), tuple(reasons), quality)


def _at(view: str, problem: Reason) -> Reason:
    return Reason("batch.at_time_point", time_point=view[:-1], problem=problem) if view else problem


def _assemble(
    extraction: Extraction, views: Sequence[str], plan: CaseList, results: Sequence[Result]
) -> MeasuredCohort:
    names = [view + name for view in views for name in extraction.names]
    made = Provenance(options=asdict(extraction))
    layout = Block("image", "image", np.empty((0, len(names))), names=names, provenance=made)
    from importlib.metadata import version

    libraries = versions("numpy") | {it: version(it) for it in ("flash-radiomics", "SimpleITK")}
    return MeasuredCohort(gather(plan, results, layout, versions=libraries), results)
