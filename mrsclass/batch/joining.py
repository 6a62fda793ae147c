"""Joining a labels or overrides table to cases, by their ids or their folders."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrsclass.batch.cases import Case, PathLike, Plan, readable, shared_depth, some_of
from mrsclass.core import ReadError
from mrsclass.core.cohort import fold
from mrsclass.io import naming
from mrsclass.io.table_cases import CASE_HEADERS, ID_HEADERS, CaseColumns, known_text
from mrsclass.io.tables import Table, read_table

OVERRIDE_HEADERS = ("phase_deg", "first_order_deg_per_ppm", "shift_ppm")

_PATH_HEADERS = ("source", "path", "file", "filename", "folder")

_Parts = tuple[str, ...]


def with_labels(
    plan: Plan, path: PathLike, *, label: str | None, group: str | None, anonymous: bool = False
) -> Plan:
    """Give cases the label, patient and centre of their row. Cases of one row share a group."""
    table = read_table(path, expect=filter(None, (*CASE_HEADERS, *_PATH_HEADERS, label, group)))
    who = CaseColumns.of(table, label, group)
    table.require(who.label or "label", remedy="name the column of classes with --label")
    header = who.case_id or table.find(*_PATH_HEADERS) or next(iter(table.columns))
    if header == who.label:
        table.require("case_id", remedy="add one with each scan's name or folder")
    columns = (known_text(table, name) for name in (who.label, who.group, who.centre))
    rows = list(zip(*columns, strict=True))
    join = _Join(table, header, [tuple(map(fold, row)) for row in rows], plan.cases)
    shared = len(set(matched := [row for row in join.rows if row is not None])) < len(matched)
    cases = []
    for case, row, unsure in zip(plan.cases, join.rows, join.unsure, strict=True):
        if row is not None:
            name, patient, centre = rows[row]
            case = replace(
                case,
                label=name or case.label,
                group=patient or case.group or (join.keys[row] if shared else ""),
                centre=centre or case.centre,
                reasons=(*case.reasons, *[_unsure("labels", table, row)] * unsure),
            )
        cases.append(case)
    notes = join.notes("labels", anonymous)
    if missing := [case.case_id for case in cases if not case.label]:
        names = "" if anonymous else f": {some_of(missing)}"
        notes += (f"{len(missing)} of {len(cases)} cases have no label{names}",)
    return Plan(cases, plan.notes + notes, (*plan.files, table.path))


def with_overrides(plan: Plan, path: PathLike, *, originals: Sequence[Case] = ()) -> Plan:
    """Give cases the phase and shift of their row. Anonymous ones also go by their `originals`."""
    table = read_table(path, expect=(*ID_HEADERS, *OVERRIDE_HEADERS))
    table.require(*OVERRIDE_HEADERS, remedy=f"give any of {', '.join(OVERRIDE_HEADERS)}")
    header = table.require(*ID_HEADERS, *_PATH_HEADERS)
    overrides = read_overrides(table)
    # A misspelt header would otherwise leave the spectra as they were, without a word.
    for other in table.columns.keys() - set(map(table.find, OVERRIDE_HEADERS)):
        if re.match(r"phase|shift|first|zero", other, re.IGNORECASE):
            raise ReadError(f"{path} has a column {other!r}; use {', '.join(OVERRIDE_HEADERS)}")
    keys = set(table.text(header))
    known_as = [
        case if case.case_id in keys else original
        for case, original in zip(plan.cases, originals or plan.cases, strict=True)
    ]
    join = _Join(table, header, overrides, known_as)
    cases = [
        case
        if row is None
        else replace(
            case,
            override={**case.override, **overrides[row]},
            reasons=(*case.reasons, *[_unsure("overrides", table, row)] * unsure),
        )
        for case, row, unsure in zip(plan.cases, join.rows, join.unsure, strict=True)
    ]
    notes = join.notes("overrides", anonymous=bool(originals))
    return Plan(cases, plan.notes + notes, (*plan.files, table.path))


def read_overrides(table: Table) -> list[dict[str, float]]:
    """The phase and shift that each row sets."""
    columns = {name: table.numbers(table.find(name)) for name in OVERRIDE_HEADERS}
    return [
        {name: float(v[row]) for name, v in columns.items() if not np.isnan(v[row])}
        for row in range(len(table))
    ]


def _unsure(kind: str, table: Table, row: int) -> str:
    return (
        f"line {table.lines[row]} of the {kind} table fits this case, but so does another line "
        "or another case of that name; write the whole case id there"
    )


@dataclass(frozen=True)
class _Hit:
    row: int
    place: _Parts
    is_whole_path: bool


class _Join:
    """The row of each case, or None, and whether that match is in doubt.

    A case id counts first; then the path of the case or of its nearest folder, from the input
    folder down; then the end of such a path, which is in doubt unless it is unique.
    """

    def __init__(
        self, table: Table, header: str, contents: Sequence[object], cases: Sequence[Case]
    ) -> None:
        self.table, self.keys = table, table.text(header)
        self.first: dict[str, int] = {}
        for row, key in enumerate(self.keys):
            if key and contents[earlier := self.first.setdefault(key, row)] != contents[row]:
                line = table.lines[earlier]
                raise table.error(row, header, f"so is line {line}, with other values: keep one")
        self.by_last_part: dict[str, list[tuple[_Parts, int]]] = defaultdict(list)
        for key, row in self.first.items():
            if parts := _parts(key):
                self.by_last_part[parts[-1]].append((parts, row))
        top = shared_depth(cases) - 1
        hits = [self._hits(case, top) for case in cases]
        places: dict[int, set[_Parts]] = defaultdict(set)
        for found in filter(None, hits):
            places[found[-1].row].add(found[-1].place)
        self.rows = [found[-1].row if found else None for found in hits]
        self.unsure = [
            len({hit.row for hit in found}) > 1
            or any(not hit.is_whole_path and len(places[hit.row]) > 1 for hit in found)
            for found in hits
        ]

    def _hits(self, case: Case, top: int) -> list[_Hit]:
        """The rows that fit a case, from its own name up to its outermost folder."""
        if case.case_id in self.first:
            return [_Hit(self.first[case.case_id], (case.case_id,), True)]
        own = _parts(case.case_id) or ("",)
        hits = [
            _Hit(row, own, True) for key, row in self.by_last_part.get(own[-1], ()) if key == own
        ]
        for place, depth in _places(case, top):
            hits += [
                _Hit(row, place, len(parts) == depth)
                for parts, row in self.by_last_part.get(place[-1], ())
                if place[-len(parts) :] == parts
            ]
        whole = [hit for hit in hits if hit.is_whole_path]
        nearest = [hit for hit in whole if hit.place == whole[0].place]
        return nearest or hits

    def notes(self, kind: str, anonymous: bool) -> tuple[str, ...]:
        """The rows that fit no case, by their line if their ids may be names."""
        used = set(self.rows)
        unused = [
            r for r, key in enumerate(self.keys) if self.first.get(key) not in used or not key
        ]
        if not unused:
            return ()
        names = [(not anonymous and self.keys[r]) or f"line {self.table.lines[r]}" for r in unused]
        return (f"rows of the {kind} table that match no case: {some_of(names)}",)


def _parts(text: str) -> _Parts:
    folded = fold(readable(text))
    return tuple(part for part in re.split(r"[/\\]", folded) if part not in ("", "."))


def _places(case: Case, top: int) -> Iterator[tuple[_Parts, int]]:
    """The paths that a case goes by, each with how many of its parts lie under the input."""
    *folders, name = _parts("/".join(case.path.parts[1:])) or ("",)
    depth = len(_parts(case.source))
    stem = naming.without_extension(name)
    # case01_act.SDAT is case01.
    suffix = re.fullmatch(r"(.+)[-_. ]([^-_. ]+)", stem)
    bare = suffix[1] if suffix and naming.parse(suffix[2]) == ((), False) else stem
    for last in dict.fromkeys((name, stem, bare)):
        yield (*folders, last), depth
    for end in range(len(folders), max(0, min(top - 1, len(folders) - depth)), -1):
        yield tuple(folders[:end]), depth - 1 - len(folders) + end
