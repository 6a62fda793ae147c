"""Reading tables as people save them, and writing ones that are safe in a spreadsheet."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from mrsclass.core import Array, InputError, ReadError
from mrsclass.io.atomic import atomic_path
from mrsclass.io.table_cells import MAX_CELLS, Layout, Row, layouts
from mrsclass.io.table_numbers import GAPS, AmbiguousNumberError, Notation, is_number

_ROWS_SEARCHED_FOR_HEADER = 60
_CELLS_WRITTEN_AT_ONCE = 200_000
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average|median|```", re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def column_key(name: str) -> str:
    """The form in which headers are compared: ``Case ID`` and ``case_id`` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text under their headers, with the line of each row for messages."""

    path: Path
    columns: dict[str, Sequence[str]]
    lines: Sequence[int]
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that the table has, in any spelling."""
        for name in names:
            if name in self.columns:
                return name
            if len(found := self._headers.get(column_key(name), [])) > 1:
                raise ReadError(f"{self.path} has both {found[0]!r} and {found[1]!r}; keep one")
            if found:
                return found[0]
        return None

    def require(self, *names: str, remedy: str = "add one") -> str:
        """As `find`, but a missing column is an error."""
        if (header := self.find(*names)) is None:
            shown = ", ".join(islice(self.columns, 8)) + ", …" * (len(self.columns) > 8)
            raise ReadError(f"{self.path} has no column {names[0]!r} (it has {shown}); {remedy}")
        return header

    def text(self, header: str | None) -> list[str]:
        """A column without outer spaces; empty cells if `header` is None."""
        if header is None:
            return [""] * len(self)
        return [_unescaped(cell.strip()) for cell in self.columns[header]]

    def numbers(self, header: str | None) -> Array:
        """A column as floats, with NaN for a gap and throughout if `header` is None."""
        if header is None:
            return np.full(len(self), np.nan)
        cells = self.columns[header]
        if (values := self._notation.column(cells)) is not None:
            return values
        values = np.empty(len(self))
        for row, cell in enumerate(cells):
            try:
                values[row] = self._notation.number(cell)
            except AmbiguousNumberError:
                remedy = "its mark may be decimal or group thousands, so save without grouping"
                raise self.error(row, header, remedy) from None
            except ValueError:
                raise self.error(row, header, "give a number or leave it empty") from None
        return values

    def is_text(self, header: str) -> bool:
        """Whether a column holds words and not a single number."""
        cells = self.columns[header]
        return not any(map(is_number, cells)) and any(c.strip().lower() not in GAPS for c in cells)

    def error(self, row: int, header: str, remedy: str) -> ReadError:
        """The error for one cell."""
        cell = self.columns[header][row].strip()[:60]
        return ReadError(f"{self.path}, line {self.lines[row]}: {header} is {cell!r}; {remedy}")

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.columns:
            headers.setdefault(column_key(header), []).append(header)
        return headers

    @cached_property
    def _notation(self) -> Notation:
        return Notation.of(list(self.columns.values()), self.separator)


def read_table(path: str | os.PathLike[str], *, expect: Iterable[str] = ("case_id",)) -> Table:
    """Read a text table with any separator, or an .xlsx workbook.

    The header is the row that holds most of the column names in `expect`, so titles may stand
    above it. Empty rows and columns, repeated headers, a row of units, and totals and notes
    below the table are dropped. A column without a header is named ``column <position>``.
    """
    path, keys = Path(path), set(map(column_key, expect))
    found = [(*best, layout) for layout in layouts(path) if (best := _header(layout, keys))]
    if not found:
        raise ReadError(f"{path} is empty; give a table with a header and a row per case")
    _, (start, header), layout = max(found, key=lambda candidate: candidate[0])
    rows = _body((row for row in layout.rows() if row[0] > start), header)
    if not rows:
        raise ReadError(f"{path} has no rows under its header; add a row per case")
    columns = _columns(path, header, rows, layout.separator)
    return Table(path, columns, [line for line, _ in rows], layout.separator)


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _header(layout: Layout, keys: set[str]) -> tuple[tuple[float, ...], Row] | None:
    """The likeliest header row, after a score of how much `layout` looks like the table."""
    rows: list[Row] = []
    try:
        rows.extend(r for r in islice(layout.rows(), _ROWS_SEARCHED_FOR_HEADER) if _filled(r[1]))
    except ReadError:
        # It is met again if the rows before it show that this is the table.
        if not rows:
            raise
    if not rows:
        return None
    usual = median(_filled(cells) for _, cells in rows)
    wide = [row for row in rows if _filled(row[1]) > usual / 2]
    known = [len(keys.intersection(map(column_key, cells))) for _, cells in wide]
    header = wide[known.index(max(known))]
    width = len(header[1])
    alike = sum(len(cells) == width for line, cells in rows if line >= header[0])
    if layout.separator == " " and any(len(c) != width for line, c in rows if line > header[0]):
        return None
    return (max(known), alike * (width > 1)), header


def _body(rows: Iterator[Row], header: list[str]) -> list[Row]:
    kept = [row for row in rows if any(map(str.strip, row[1])) and row[1] != header]
    # A note is a lone cell, and the last ones are set off from the table by an empty row.
    notes = len(kept)
    while _filled(header) > 1 and notes > 1 and _filled(kept[notes - 1][1]) == 1:
        notes -= 1
        if kept[notes][0] > kept[notes - 1][0] + 1:
            del kept[notes:]
    while kept and _SUMMARY.fullmatch(next(filter(None, map(str.strip, kept[-1][1])))):
        kept.pop()
    # A row of units has no id and no number, above a row that has both.
    if len(kept) > 1:
        first, second = (cells for _, cells in kept[:2])
        is_bare = not (first[0].strip() or any(map(is_number, first)))
        if is_bare and second[0].strip() and any(map(is_number, second)):
            del kept[0]
    return kept


def _columns(
    path: Path, header: list[str], rows: list[Row], separator: str
) -> dict[str, Sequence[str]]:
    width = len(header)
    for line, cells in rows:
        if separator and _filled(cells[width:]):
            raise ReadError(
                f"{path}, line {line}: {len(cells)} cells under {width} headers; "
                f"put quotes around any cell that holds {separator!r}"
            )
    width = width if separator else max(width, *(len(cells) for _, cells in rows))
    if width * len(rows) > MAX_CELLS:
        raise ReadError(f"{path} has over {MAX_CELLS:,} cells; split it")
    padded = (cells[:width] + [""] * (width - len(cells)) for _, cells in [(0, header), *rows])
    named = [
        (_unescaped(" ".join(column[0].split())) or f"column {position}", column[1:])
        for position, column in enumerate(zip(*padded, strict=True), 1)
        if any(map(str.strip, column))
    ]
    name, count = Counter(name for name, _ in named).most_common(1)[0]
    if count > 1:
        raise ReadError(f"{path} has {count} columns named {name!r}; rename or remove the extra")
    return dict(named)


def write_table(path: str | os.PathLike[str], columns: Any) -> None:
    """Write a mapping of headers to columns, or a DataFrame, atomically.

    The file is UTF-8 CSV, unless `path` ends in .tsv or .xlsx. Floats keep every digit, and NaN
    and None are empty. Text that a spreadsheet would run as a formula gets a leading
    apostrophe, which `read_table` takes off again.
    """
    path = Path(path)
    headers = [_escaped(str(name)) for name in columns]
    arrays = [np.asarray(c, None if hasattr(c, "dtype") else object) for _, c in columns.items()]
    if len({array.shape for array in arrays}) != 1 or arrays[0].ndim != 1:
        raise InputError(f"the columns of {path} must be vectors of one length")
    with atomic_path(path) as temporary:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(temporary, [headers], _rows(arrays))
            return
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
            writer.writerow(headers)
            writer.writerows(_rows(arrays))


def _write_workbook(path: Path, *parts: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in chain(*parts):
        sheet.append([ILLEGAL_CHARACTERS_RE.sub("", c) if isinstance(c, str) else c for c in row])
    book.save(path)


def _rows(arrays: list[Array]) -> Iterator[tuple[Any, ...]]:
    step = max(1, _CELLS_WRITTEN_AT_ONCE // len(arrays))
    for start in range(0, len(arrays[0]), step):
        yield from zip(*(_cells(array[start : start + step]) for array in arrays), strict=True)


def _cells(values: Array) -> list[Any]:
    if values.dtype.kind == "f":
        cells = values.astype(object)
        cells[np.isnan(values)] = None
        return list(cells)
    return [_cell(value) for value in values.tolist()]


def _cell(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, str) and str(value) in ("None", "nan", "<NA>"):
        return None
    return value if isinstance(value, int | float) else _escaped(str(value))


def _escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not re.fullmatch(r"[+-][\d.]+", text) else text


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
