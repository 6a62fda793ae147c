"""Keeping what a person has changed in the table of an earlier run.

The JSON beside a table remembers the cells that were written, so the changed ones can be told.
An edit belongs to a scan's samples, whatever its id, and lapses if what it overruled has changed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mrsclass.batch.cases import Case, CaseList, Result
from mrsclass.batch.identity.voxels import voxel_name
from mrsclass.core import Cohort, Private, ReadError, Reason
from mrsclass.core.cohort import STATUSES
from mrsclass.core.wording import some_of
from mrsclass.io.tables.headers import COHORT_HEADERS
from mrsclass.io.tables.roles import known_text, voxel_text
from mrsclass.io.tables.sidecar import read_sidecar
from mrsclass.io.tables.table import Table, read_table

# Each column that a person may edit, with its field in a `Cohort`.
_EDITABLE = {
    "status": "status",
    "label": "labels",
    "group": "groups",
    "visit": "visits",
    "voxel": "voxels",
}


@dataclass(frozen=True)
class _Row:
    """A row as it was written.

    Attributes
    ----------
    cells, edits
        The cells that may be edited, and those among them that a person had set.
    scan, doubts, decision, label
        What edits overrule: the scan's fingerprint, the codes of its reasons, and what the
        overrides and labels tables stated.
    """

    cells: Mapping[str, str] = field(default_factory=dict)
    edits: Mapping[str, str] = field(default_factory=dict)
    scan: str = ""
    doubts: Sequence[str] | None = None
    decision: str = ""
    label: str = ""

    def holding(self, now: "_Row") -> dict[str, str]:
        """Those of the edits that still hold for the row as a later run makes it."""
        if self.scan not in ("", now.scan):
            return {}
        unknown = self.doubts is None
        seen = unknown or set(now.doubts or ()) <= set(self.doubts or ())
        labels = (self.label, self.edits.get("label", ""), "")
        holds = {
            "label": unknown or _spelt(now.label) in map(_spelt, labels),
            "status": now.decision in ("", self.decision)
            and (seen or self.edits.get("status") != "ok"),
        }
        return {name: cell for name, cell in self.edits.items() if holds.get(name, True)}


@dataclass(frozen=True)
class EarlierTable:
    """The rows that a person has edited, by their ids. A deleted row counts as ``failed``."""

    rows: Mapping[str, _Row]

    @classmethod
    def read(cls, path: Path) -> "EarlierTable":
        """The edits in the table at `path`; none if there is no such file."""
        if not (path.is_file() and path.stat().st_size):
            return cls({})
        table = read_table(path, expect=COHORT_HEADERS)
        ids = table.text(table.require("case_id", remedy="restore it, or choose another -o"))
        stored = read_sidecar(path).get("metadata", {}).get("written")
        try:
            written = (
                {k: _Row(**row) for k, row in stored.items()} if stored else _derived(table, ids)
            )
        except (TypeError, AttributeError) as error:
            raise ReadError(
                f"the JSON beside {path} is damaged; remove both, or choose another -o"
            ) from error
        now = {name: known_text(table, h) for name in _EDITABLE if (h := table.find(name))}
        if "voxel" in now:
            now["voxel"] = voxel_text(table, table.find("voxel"))
        places = {case_id: place for place, case_id in enumerate(ids)}
        rows = {}
        for case_id, row in written.items():
            place = places.get(case_id)
            cells = (
                {"status": "failed"}
                if place is None
                else {n: now[n][place] for n in now if n in row.cells}
            )
            edits = {
                n: cell for n, cell in cells.items() if _spelt(cell) != _spelt(row.cells.get(n, ""))
            }
            for name, read, allowed in (
                ("status", _status, ", ".join(STATUSES)),
                ("voxel", voxel_name, "lesion or reference"),
            ):
                if place is not None and edits.get(name):
                    edits[name] = read(edits[name])
                    if not edits[name]:
                        raise table.error(place, table.require(name), f"use {allowed}")
            edits = {n: cell for n, cell in {**row.edits, **edits}.items() if cell or n == "label"}
            if edits or (row.doubts is None and row.label):
                rows[case_id] = replace(row, edits=edits)
        return cls(rows)

    def applied(self, plan: CaseList, results: Sequence[Result]) -> CaseList:
        """The plan with the edits that still hold, and notes on them."""
        copies = Counter(result.fingerprint for result in results)
        by_scan = {
            row.scan: k for k, row in self.rows.items() if row.scan and copies[row.scan] == 1
        }
        cases, lapsed = [], dict.fromkeys(self.rows)
        for case, result in zip(plan.cases, results, strict=True):
            known_as = by_scan.get(result.fingerprint, case.shown_id)
            row = self.rows.get(known_as)
            if row and row.scan in ("", result.fingerprint):
                edits = row.holding(_row(case, result))
                if known_as != case.shown_id and plan.key:
                    edits.pop("group", None)  # It may be a name.
                if edits == row.edits:
                    lapsed.pop(known_as, None)
                case = replace(case, edits=edits)
                case = case if row.doubts is not None else _with_label_of(row, case)
            if doubt := _set_aside(case.edits):
                case = case.doubted(doubt)
            cases.append(case)
        notes = _notes([case.edits for case in cases], lapsed)
        return replace(plan, cases=cases).noted(*notes)

    def kept_in(self, cohort: Cohort, fingerprint: str) -> Cohort:
        """The voxels of one file with the edits that still hold, remembered, and notes on them."""
        rows, lapsed = [], dict.fromkeys(self.rows)
        for case_id, label, why in zip(cohort.case_ids, cohort.labels, cohort.reasons, strict=True):
            now = _Row(scan=fingerprint, doubts=_codes(why.each), label=label)
            earlier = self.rows.get(case_id, _Row())
            rows.append(replace(now, edits=earlier.holding(now)))
            if rows[-1].edits == earlier.edits:
                lapsed.pop(case_id, None)
        edits, columns = [row.edits for row in rows], cohort.columns()
        edited: dict[str, Any] = {
            _EDITABLE[name]: [
                each.get(name, cell)
                for each, cell in zip(edits, columns.get(name, [""] * len(cohort)), strict=True)
            ]
            for name in set().union(*edits)
        }
        cohort = replace(cohort, **edited, notes=(*cohort.notes, *_notes(edits, lapsed)))
        aside = [_set_aside(each) for each in edits]
        return _remembered(cohort.doubted(aside), rows)


def remembering(cohort: Cohort, plan: CaseList, results: Sequence[Result]) -> Cohort:
    """`cohort` with what a later run needs to find the edits in its table."""
    return _remembered(cohort, [_row(*pair) for pair in zip(plan.cases, results, strict=True)])


def _remembered(cohort: Cohort, rows: Sequence[_Row]) -> Cohort:
    columns, written = cohort.columns(), {}
    for place, (case_id, row) in enumerate(zip(cohort.case_ids, rows, strict=True)):
        cells = {name: columns[name][place] if name in columns else "" for name in _EDITABLE}
        stored = vars(row) | {"cells": cells}
        written[case_id] = {k: v for k, v in stored.items() if v or k == "doubts"}
    return replace(cohort, metadata={**cohort.metadata, "written": written})


def _row(case: Case, result: Result) -> _Row:
    doubts = _codes((*result.reasons, *case.reasons))
    return _Row({}, case.edits, result.fingerprint, doubts, case.decision, case.label)


def _codes(reasons: Iterable[Reason]) -> list[str]:
    return sorted({reason.code for reason in reasons})


def _set_aside(edits: Mapping[str, str]) -> Reason | None:
    return None if edits.get("status", "ok") == "ok" else Reason("batch.set_aside")


def _notes(kept: Sequence[Mapping[str, str]], lapsed: Mapping[str, None]) -> Iterator[str]:
    if count := sum(map(bool, kept)):
        yield f"the edits in {count} rows of the earlier table were kept"
    if lapsed:
        yield Reason("batch.edits_dropped", ids=Private(some_of(lapsed)))


def _with_label_of(row: _Row, case: Case) -> Case:
    """Where the written label is not known, one that differs may be a person's."""
    if _spelt(row.label) in ("", _spelt(case.label)):
        return case
    if not case.label:
        return replace(case, edits={**case.edits, "label": row.label})
    return case.doubted(Reason("batch.labelled_before", earlier=row.label, stated=case.label))


def _derived(table: Table, ids: list[str]) -> dict[str, _Row]:
    """The rows of a table whose JSON remembers none: a row was ok unless it had reasons."""
    reasons, last = table.text(table.find("reasons")), table.text(list(table.columns)[-1])
    labels = known_text(table, table.find("label"))
    return {
        case_id: _Row({"status": "ok" if not why else "review" if value else "failed"}, label=label)
        for case_id, why, value, label in zip(ids, reasons, last, labels, strict=True)
    }


def _status(cell: str) -> str:
    return cell.lower() if cell.lower() in STATUSES else ""


def _spelt(cell: str) -> str:
    """A cell without what a spreadsheet changes unasked, as 007 to 7."""
    return cell.casefold().lstrip("0") or cell
