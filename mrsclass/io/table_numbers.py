"""Numbers as people write them: either decimal mark, grouped thousands, words for a gap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrsclass.core import Array

GAPS = frozenset({"", "na", "n/a", "n.a.", "nan", "null", "none", "#n/a", "-", "–", "—", "?", "."})

# Typographic minus signs, and the spaces and apostrophes that group thousands.
_TYPOGRAPHY = str.maketrans("−–", "--", "\u00a0\u202f\u2009'’")
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3}( \d{3})+([.,]\d*)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


class AmbiguousNumberError(ValueError):
    """A number such as 1,234 in a table that does not show which mark is decimal."""


@dataclass(frozen=True)
class Notation:
    """Which marks are known to be decimal in a table, and which to group thousands."""

    decimal: frozenset[str]
    grouping: frozenset[str] = frozenset()

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]], separator: str) -> "Notation":
        """Learn from the numbers that can be read in only one way."""
        decimal, grouping = set[str](), set[str]()
        for column in columns:
            text = "".join(column)
            marks = {mark for mark in ".," if mark in text}
            for cell in column:
                if marks <= decimal:
                    break
                if _EITHER.fullmatch(cell := _tidy(cell)):
                    continue
                if _PLAIN.fullmatch(cell):
                    decimal.update(marks.intersection(cell))
                elif grouped := _GROUPED.fullmatch(cell):
                    grouping.add(grouped[1])
                    decimal.update(marks.intersection(cell) - {grouped[1]})
        if not decimal:
            # Spreadsheets separate by semicolons where the comma is their decimal mark.
            commas = any("," in cell for column in columns for cell in column)
            decimal = {"," if commas and separator == ";" else "."} - grouping
        return cls(frozenset(decimal), frozenset(grouping))

    def column(self, cells: Sequence[str]) -> Array | None:
        """All of `cells` at once, or None if any of them needs a closer look."""
        if len(self.decimal) != 1:
            return None
        if "," in self.decimal:
            if "." in "".join(cells):
                return None
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)
        except ValueError:
            return None
        # Python reads 1_2 as twelve.
        return None if np.isinf(values).any() or "_" in "".join(cells) else values

    def number(self, cell: str) -> float:
        """One cell; NaN for a gap. Raises ValueError for anything but a finite number."""
        if cell.strip().lower() in GAPS:
            return np.nan
        cell = _tidy(cell)
        if either := _EITHER.fullmatch(cell):
            if (either[1] in self.decimal) == (either[1] in self.grouping):
                raise AmbiguousNumberError(cell)
            cell = cell.replace(either[1], "." if either[1] in self.decimal else "")
        elif not _PLAIN.fullmatch(cell):
            if not (grouped := _GROUPED.fullmatch(cell)):
                raise ValueError(cell)
            cell = cell.replace(grouped[1], "")
        if np.isinf(value := float(cell.replace(",", "."))):
            raise ValueError(cell)
        return value


def is_number(cell: str) -> bool:
    """Whether `cell` is a number in any notation."""
    cell = _tidy(cell)
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _tidy(cell: str) -> str:
    cell = cell.strip().translate(_TYPOGRAPHY)
    return cell.replace(" ", "") if _SPACED_THOUSANDS.fullmatch(cell) else cell
