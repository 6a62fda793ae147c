"""The scans of one patient, visit and voxel as one case."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.core.block import Block
from mrsclass.core.cohort import Cohort
from mrsclass.core.errors import InputError
from mrsclass.core.joining.rows import Row, agreed, rows_of, same_voxels, shared_id
from mrsclass.core.reason import Private, Reason
from mrsclass.core.scans.acquisition import LONG_TE_MS

SEPARATOR = ":"


@dataclass(frozen=True, eq=False)
class _Part:
    """The rows of one TE class in one block of one table, which become the block `name`."""

    name: str
    table: str
    block: Block
    rows: Array


def join_scans(tables: Cohort | Mapping[str, Cohort]) -> Cohort:
    """One case for each patient, visit and voxel, with a block for each table and TE class.

    Rows of several tables with one ``case_id`` are one scan. Blocks are named ``short`` and
    ``long``, after their table, or both, as in ``spectra_short``, and their features
    ``block:feature``. Covariates become one block. A cohort with nothing to join is returned
    as it is.

    A case is ``ok`` if one of its scans is. It then lacks the blocks of the others, and its
    `reasons` say why. Scans that could belong to several cases stay cases of their own.

    Raises
    ------
    InputError
        If a table has no ids, the tables share no case, or they contradict each other.
    """
    named = {"": tables} if isinstance(tables, Cohort) else dict(tables)
    if not named or not all(isinstance(table, Cohort) for table in named.values()):
        raise InputError("give mc.read_cohort(path), mc.Cohort(X, labels) or a dict of them")
    several = len(named) > 1
    parts = [part for name in named for part in _parts(name, named[name], several)]
    if not several and len({id(part.block) for part in parts}) == len(parts):
        return next(iter(named.values()))
    rows = [
        row
        for name, table in named.items()
        for row in rows_of(name, table, {p.name: p.rows for p in parts if p.table == name})
    ]
    if several and (nameless := next((r for r in rows if not r.patient), None)):
        raise InputError(
            f"{nameless.table or 'a table'} has no ids, and rows are never joined by their order; "
            "give each table a column case_id, or each Cohort its case_ids"
        )
    cases, apart = same_voxels(rows)
    if several and all(len({row.table for row in case}) == 1 for case in cases):
        examples = ", ".join(f"{name} has {t.case_ids[0]!r}" for name, t in named.items() if len(t))
        raise InputError(f"the tables share no case_id ({examples}); give a case the same in each")
    used = list(map(_used, cases))
    blocks = [_block(part, used) for part in parts] + _covariates(named, cases)
    notes = [f"{name}: {note}" if several else note for name in named for note in named[name].notes]
    return Cohort(
        blocks=blocks,
        **_identities(cases, used),
        **_outcomes(cases, named),
        metadata=next(iter(named.values())).metadata,
        notes=(*notes, *_notes(blocks, len(rows), apart)),
    )


def _parts(table: str, cohort: Cohort, several: bool) -> Iterator[_Part]:
    measured = [block for block in cohort.blocks if block.kind != "covariates"]
    for block in measured:
        stem = [table] if several else []
        if len(measured) > 1:
            stem.append(block.name)
        classes = {"short": block.te_ms < LONG_TE_MS, "long": block.te_ms >= LONG_TE_MS}
        if all((rows & block.present).any() for rows in classes.values()):
            for name, rows in classes.items():
                yield _Part("_".join([*stem, name]), table, block, rows & block.present)
        else:
            yield _Part("_".join(stem), table, block, block.present)


def _scans(case: Sequence[Row]) -> Sequence[Row]:
    return [row for row in case if not row.whole_patient] or case


def _used(case: Sequence[Row]) -> Sequence[Row]:
    """The rows that give a case its values: the sound ones, or all if no scan is sound."""
    return [row for row in case if row.ok] if any(row.ok for row in _scans(case)) else case


def _block(part: _Part, cases: Sequence[Sequence[Row]]) -> Block:
    rows = [next((row for row in case if part.name in row.blocks), None) for case in cases]
    places = [row.place if row else 0 for row in rows]
    block = part.block.select(places, lacking=[row is None for row in rows])
    ids = [
        own or (row.scan_id if row else "") for own, row in zip(block.scan_ids, rows, strict=True)
    ]
    return replace(block, name=part.name, prefix=part.name + SEPARATOR, scan_ids=ids)


def _covariates(tables: Mapping[str, Cohort], cases: Sequence[Sequence[Row]]) -> list[Block]:
    given: dict[str, dict[str, Array]] = defaultdict(dict)
    for name, table in tables.items():
        for block in (block for block in table.blocks if block.kind == "covariates"):
            for covariate, values in block.columns().items():
                given[covariate][name] = values
    columns = {}
    for covariate, by_table in given.items():
        missing = "" if any(values.dtype == object for values in by_table.values()) else np.nan
        cells = [[by_table[r.table][r.place] for r in c if r.table in by_table] for c in cases]
        columns[covariate] = [next((v for v in c if v == v and v != ""), missing) for c in cells]
    return [Block.of_covariates(columns)] if columns else []


def _identities(cases: Sequence[Sequence[Row]], used: Sequence[Sequence[Row]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for fact in ("labels", "groups", "visits", "voxels", "centres"):
        cells = [agreed(case, fact) for case in cases]
        if fact == "groups":  # Cases whose ids differ only in the TE are one patient's.
            stems = Counter(case[0].stem for case in cases)
            named = (case[0].stem if stems[case[0].stem] > 1 else "" for case in cases)
            cells = [cell or stem for cell, stem in zip(cells, named, strict=True)]
        columns[fact] = cells if any(cells) else None
    # Each case takes the first of its names that no other case has.
    choices = [_names(case) for case in cases]
    taken = Counter(name for names in choices for name in set(names))
    ids = [
        next((name for name in names if name and taken[name] == 1), f"{names[-1]} ({number})")
        for number, names in enumerate(choices, 1)
    ]
    return columns | {
        "case_ids": ids,
        "invented_ids": [not any(row.patient for row in case) for case in cases],
        "sources": ["; ".join(dict.fromkeys(r.source for r in case if r.source)) for case in used],
    }


def _names(case: Sequence[Row]) -> list[str]:
    scans = _scans(case)
    shared = shared_id([row for row in scans if not row.invented]) or scans[0].patient
    qualified = "_".join(filter(None, (shared, agreed(case, "visits"), agreed(case, "voxels"))))
    return [shared, qualified, scans[0].scan_id]


def _outcomes(cases: Sequence[Sequence[Row]], tables: Mapping[str, Cohort]) -> dict[str, Any]:
    columns: dict[str, list[Any]] = defaultdict(list)
    for case in cases:
        scans = _scans(case)
        ok = any(row.ok for row in scans)
        failed = all(row.status == "failed" for row in scans)
        columns["status"].append("ok" if ok else "failed" if failed else "review")
        reasons: list[Reason] = []
        for row in scans:
            stated = tables[row.table].reasons[row.place].each
            if row.ok:
                reasons += stated
                continue
            if row.status == "ok" or not stated:
                stated = [_why_unused(row, tables[row.table])]
            for why in stated:
                left_out = Reason("tables.scan_left_out", scan=Private(row.scan_id), why=why)
                reasons.append(left_out if ok else why)
        columns["reasons"].append(reasons)
        columns["simulated"].append(any(tables[r.table].simulated[r.place] for r in case))
    for name in ("decisions", "overrides"):
        if given := {t: cells for t in tables if (cells := getattr(tables[t], name)) is not None}:
            each = ([given[r.table][r.place] for r in c if r.table in given] for c in cases)
            columns[name] = ["; ".join(dict.fromkeys(filter(None, cells))) for cells in each]
    return columns


def _why_unused(row: Row, table: Cohort) -> Reason:
    if row.status != "ok":
        return Reason("tables.not_ok", status=row.status)
    has_values = not np.isnan(table.main_block.values[row.place]).all()
    return Reason("tables.te_unknown" if has_values else "tables.no_values")


def _in_words(block: Block) -> str:
    return f"a {block.name} TE" if block.name in ("short", "long") else block.name


def _notes(blocks: Sequence[Block], rows: int, apart: Sequence[str]) -> Iterator[str]:
    cases = len(blocks[0])
    counts = ", ".join(f"{block.present.sum()} have {_in_words(block)}" for block in blocks)
    yield f"{rows} rows were joined into {cases} cases, of which {counts}"
    if apart:
        yield (
            f"some scans of {len(apart)} patients, such as {apart[0]!r}, could be paired in "
            "several ways and stay cases of their own; tell them apart by visit or voxel"
        )
