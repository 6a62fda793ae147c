"""The columns that say who a case is: the same in cohorts, labels files and manifests."""

import re
from dataclasses import dataclass

from mrsclass.io.tables import Table

_PATIENT = ("patient", "patient_id", "subject", "subject_id", "participant_id")
ID_HEADERS = ("case_id", "case", "id", "scan_id", "sample_id", "sample", *_PATIENT)
LABEL_HEADERS = ("label", "labels", "diagnosis", "class")
GROUP_HEADERS = ("group", *_PATIENT)
CENTRE_HEADERS = ("centre", "center")
CASE_HEADERS = (*ID_HEADERS, *LABEL_HEADERS, *GROUP_HEADERS, *CENTRE_HEADERS)
ROW_NUMBERS = re.compile(r"column 1|Unnamed: 0|index|#|no\.?|nr\.?|row", re.IGNORECASE)

# What pandas, R and spreadsheets write for a missing value. "None" and "-" can be classes.
_UNKNOWN = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"})


@dataclass(frozen=True)
class CaseColumns:
    """The headers of a table's case id, label, patient and centre; None where it has none."""

    case_id: str | None
    label: str | None
    group: str | None
    centre: str | None

    @classmethod
    def of(cls, table: Table, label: str | None = None, group: str | None = None) -> "CaseColumns":
        """Find them by their usual names, or by the names given."""
        label = table.require(label, remedy="check --label") if label else None
        group = table.require(group, remedy="check --group") if group else None

        def first(names: tuple[str, ...], *taken: str | None) -> str | None:
            return next((h for n in names if (h := table.find(n)) and h not in taken), None)

        label = label or first(LABEL_HEADERS, group)
        return cls(
            first(ID_HEADERS, label),
            label,
            group or first(GROUP_HEADERS, label),
            first(CENTRE_HEADERS),
        )


def known_text(table: Table, header: str | None) -> list[str]:
    """A column of labels, groups or centres, in which ``NA`` and its like are empty."""
    return ["" if cell in _UNKNOWN else cell for cell in table.text(header)]


def unique_ids(table: Table, who: CaseColumns) -> list[str] | None:
    """The id of each row, if the table has ids. A patient with several rows gets numbers."""
    first = next(iter(table.columns))
    header = who.case_id or (first if ROW_NUMBERS.fullmatch(first) else None)
    if header is None:
        return None
    ids = table.text(header)
    if header == who.group and len(set(ids)) < len(ids):
        return [f"{patient}-{row}" for row, patient in enumerate(ids, 1)]
    seen: dict[str, int] = {}
    for row, case in enumerate(ids):
        if not case:
            raise table.error(row, header, "give every row an id")
        if (earlier := seen.setdefault(case, row)) != row:
            remedy = "give each row its own id, and rows of one patient the same group"
            raise table.error(row, header, f"so is line {table.lines[earlier]}: {remedy}")
    return ids
