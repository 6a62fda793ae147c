"""Named sets of columns: feature subsets, and the views of a multi-view table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate

import numpy as np

from mrsclass.core import Array, InputError

_PPM_NAME = re.compile(r"(.*)ppm_(-?\d+\.\d+)")
_MOST_VIEWS = 8


@dataclass(frozen=True)
class View:
    """The columns whose names match any of `patterns`, such as ``"*_glcm_*"``; all if none."""

    name: str = "all"
    patterns: tuple[str, ...] = ()

    def columns(self, names: Sequence[str]) -> Array:
        """Positions in `names`. Letter case does not count."""
        if not self.patterns:
            return np.arange(len(names))
        wanted = re.compile("|".join(map(translate, self.patterns)), re.IGNORECASE)
        return np.flatnonzero([wanted.match(name) is not None for name in names])

    def locate(self, names: Sequence[str], ppm: Array | None) -> tuple[Array, Array | None]:
        """The columns of a table with this axis, and their own axis if they are one spectrum."""
        if not len(columns := self.columns(names)):
            raise InputError(
                f"no column matches {' or '.join(self.patterns)}; "
                f"choose among the table's, which begin with {', '.join(names[:3])}"
            )
        if ppm is not None:
            return columns, ppm[columns]
        matches = [_PPM_NAME.fullmatch(names[column]) for column in columns]
        named = [match for match in matches if match]
        if len(named) < len(matches) or len({match[1] for match in named}) > 1:
            return columns, None
        return columns, np.array([float(match[2]) for match in named])


def subset_views(
    subsets: Mapping[str, Sequence[str]], names: Sequence[str]
) -> tuple[list[View], list[str]]:
    """The subsets that this table has, each distinct one once, and notes on the others."""
    found: dict[bytes, View] = {}
    notes = []
    for name, patterns in subsets.items():
        view = View(name, tuple(patterns))
        if not len(columns := view.columns(names)):
            notes.append(f"the table has no column of the subset {name!r}")
        elif (same := found.setdefault(columns.tobytes(), view)) is not view:
            notes.append(f"the subset {name!r} has the same columns as {same.name!r}")
    if not found:
        return [View()], [*notes, "no subset applies, so all columns were used"]
    return list(found.values()), notes


def prefix_views(prefixes: Sequence[str] | str, names: Sequence[str]) -> list[View]:
    """A view for each prefix. ``"auto"`` takes what precedes the first underscore."""
    if isinstance(prefixes, str):
        prefixes = list(dict.fromkeys("".join(name.partition("_")[:2]) for name in names))
        if not 2 <= len(prefixes) <= _MOST_VIEWS or not all(p.endswith("_") for p in prefixes):
            raise InputError(
                f"the columns ({', '.join(names[:2])}, …) do not fall into 2 to {_MOST_VIEWS} "
                "views by what precedes their first underscore; give one table for each view, "
                "or name the prefixes with --views"
            )
    views = [View(p.rstrip("_:") or p, (re.sub(r"([*?[])", r"[\1]", p) + "*",)) for p in prefixes]
    if len({view.name for view in views} - {"concatenated", "stacked"}) < len(views):
        raise InputError(
            f"the views are {', '.join(prefixes)}; "
            "give each a name of its own, other than concatenated or stacked"
        )
    return views
