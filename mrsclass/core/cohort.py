"""Many cases with the same features."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrsclass.core.arrays import Array, frozen
from mrsclass.core.errors import InputError

STATUSES = ("ok", "review", "failed")

# From this echo time on, lipids have faded and lactate inverts: spectra are not comparable.
LONG_TE_MS = 60.0

_TEXT_DEFAULTS = {"sources": "", "status": "ok", "reasons": "", "units": ""}
_NUMBER_DEFAULTS = {"frequency_mhz": np.nan, "te_ms": np.nan, "simulated": False}
_PER_CASE = ("X", "labels", "groups", "centres", "case_ids", *_TEXT_DEFAULTS, *_NUMBER_DEFAULTS)


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A table of cases. Every per-case field becomes a read-only array of one value per case.

    Attributes
    ----------
    X : (cases, features)
        NaN marks a missing value.
    labels : text
        Empty where unknown. Spellings that differ only in case or spacing become one.
    ppm : (features,) or None
        The axis, if the features are a spectrum.
    groups : text or None
        The patient of each case. A case with an empty group is a patient of its own.
    feature_names, case_ids
        Made up from the axis or the position if not given.
    centres : text or None
    sources, status, reasons, units, frequency_mhz, te_ms, simulated
        The table's columns of the same meaning. One value stands for every case.
    quality
        The table's ``qc_*`` columns by name, without that prefix.
    protocol
        The TOML of the protocol that made the features, if known.
    metadata
        The rest of the JSON beside the table, such as library versions.
    notes
        What the user should be told about how this cohort was made. Not stored in the table.
    """

    X: Array
    labels: Any = None
    ppm: Any = None
    groups: Any = None
    _: KW_ONLY
    feature_names: Sequence[str] = ()
    case_ids: Any = None
    centres: Any = None
    sources: Any = None
    status: Any = None
    reasons: Any = None
    units: Any = None
    frequency_mhz: Any = None
    te_ms: Any = None
    simulated: Any = None
    quality: Mapping[str, Array] = field(default_factory=dict)
    protocol: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, value in {**self._checked_features(), **self._checked_cases()}.items():
            object.__setattr__(self, name, value)

    def _checked_features(self) -> dict[str, Any]:
        X = frozen(self.X, float, "X")
        if X.ndim != 2 or X.shape[1] == 0:
            raise InputError(f"X has shape {X.shape}; give (cases, features)")
        if np.isinf(X).any():
            raise InputError("X holds infinite values; use NaN for a value that is missing")
        ppm = None if self.ppm is None else frozen(self.ppm, float, "ppm")
        if ppm is not None and (ppm.shape != X.shape[1:] or not np.isfinite(ppm).all()):
            raise InputError(f"ppm must hold one number for each of the {X.shape[1]} features")
        # A DataFrame brings its own names.
        given = self.feature_names if len(self.feature_names) else getattr(self.X, "columns", ())
        names = tuple(map(str, given)) or _default_names(X.shape[1], ppm)
        if len(names) != X.shape[1]:
            raise InputError(f"{len(names)} feature names were given for {X.shape[1]} features")
        _refuse_repeats(names, "feature name")
        return {"X": X, "ppm": ppm, "feature_names": names}

    def _checked_cases(self) -> dict[str, Any]:
        cases = len(self.X)
        ids = np.arange(1, cases + 1) if self.case_ids is None else self.case_ids
        checked = {
            "case_ids": _text(ids, cases, "case_ids"),
            "labels": _one_spelling(_text(self.labels, cases, "labels")),
        }
        _refuse_repeats(checked["case_ids"].tolist(), "case id")
        for name in ("groups", "centres"):
            if (values := getattr(self, name)) is not None:
                checked[name] = _one_spelling(_text(values, cases, name))
        for name, default in (_TEXT_DEFAULTS | _NUMBER_DEFAULTS).items():
            values = default if getattr(self, name) is None else getattr(self, name)
            if name in _TEXT_DEFAULTS:
                checked[name] = _text(values, cases, name)
            else:
                checked[name] = _column(values, type(default), cases, name)
        if unknown := set(checked["status"].tolist()) - set(STATUSES):
            raise InputError(f"status is {min(unknown)!r}; use {', '.join(STATUSES)}")
        quality = {name: _column(v, float, cases, name) for name, v in self.quality.items()}
        return {**checked, "quality": quality}

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} {count}" for name, count in self.class_counts.items())
        kind = "simulated cases" if self.simulated.any() else "cases"
        return f"Cohort({len(self)} {kind} × {self.X.shape[1]} features; {counts or 'no labels'})"

    @property
    def class_counts(self) -> dict[str, int]:
        """The number of cases of each label, in alphabetical order."""
        return dict(sorted(Counter(filter(None, self.labels.tolist())).items()))

    @property
    def patients(self) -> Array:
        """One integer per case, equal for the cases that share a group."""
        groups = [""] * len(self) if self.groups is None else self.groups.tolist()
        seen: dict[str | int, int] = {}
        return np.array([seen.setdefault(g or row, len(seen)) for row, g in enumerate(groups)], int)

    def select(self, rows: ArrayLike) -> "Cohort":
        """The cases at `rows`: indices or a boolean mask."""
        rows = np.asarray(rows)
        chosen = {n: getattr(self, n)[rows] for n in _PER_CASE if getattr(self, n) is not None}
        return replace(self, **chosen, quality={k: v[rows] for k, v in self.quality.items()})

    def for_learning(self) -> "Cohort":
        """The labelled ``ok`` cases, with `notes` that count the others.

        Raises
        ------
        InputError
            If there are none, or they mix short and long echo times or units.
        """
        ok = (self.status == "ok") & ~np.isnan(self.X).all(axis=1)
        labelled = self.labels != ""
        if not labelled.any():
            raise InputError("no case has a label; add a label column, or convert with --labels")
        if not (ok & labelled).any():
            raise InputError("no labelled case is ok; set status to ok in the rows that you accept")
        notes = []
        if not ok.all():
            notes.append(
                f"{(~ok).sum()} of {len(self)} cases were left out because they are not ok; "
                "to accept a review case, change its status to ok"
            )
        if unlabelled := (ok & ~labelled).sum():
            notes.append(f"{unlabelled} of {len(self)} cases were left out for having no label")
        usable = replace(self.select(ok & labelled), notes=tuple(notes))
        refuse_mixtures(usable.te_ms, usable.units)
        return usable


def refuse_mixtures(te_ms: Array, units: Array) -> None:
    """Raise `InputError` if cases with these echo times and units cannot be learnt together."""
    short, long = (te_ms < LONG_TE_MS).sum(), (te_ms >= LONG_TE_MS).sum()
    if short and long:
        raise InputError(
            f"the cases mix {short} of short and {long} of long echo time (te_ms from "
            f"{np.nanmin(te_ms):g} to {np.nanmax(te_ms):g}), whose spectra are not comparable; "
            f"split the table at te_ms {LONG_TE_MS:g} and use each part alone, or as two views"
        )
    if len(counts := Counter(filter(None, units.tolist()))) > 1:
        listed = " and ".join(f"{count} in {name}" for name, count in counts.items())
        raise InputError(f"the cases mix units ({listed}); keep the rows of one unit")


def _default_names(features: int, ppm: Array | None) -> tuple[str, ...]:
    if ppm is None:
        return tuple(f"x{index + 1}" for index in range(features))
    for decimals in range(3, 9):
        names = tuple(f"ppm_{value:.{decimals}f}" for value in ppm)
        if len(set(names)) == features:
            break
    return names


def _column(values: Any, dtype: type, cases: int, name: str) -> Array:
    column = frozen(values, dtype, name)
    if column.ndim == 0:
        return frozen(np.full(cases, column), dtype, name)
    if column.shape != (cases,):
        raise InputError(
            f"{name} has shape {column.shape}; give one value for each of {cases} cases"
        )
    return column


def _text(values: Any, cases: int, name: str) -> Array:
    return frozen([_spelt(cell) for cell in _column(values, object, cases, name)], object, name)


def _spelt(cell: Any) -> str:
    """None, and the NaN and NA of pandas, are empty; 1.0 is the same class as 1."""
    if isinstance(cell, str):
        return cell.strip()
    return "" if str(cell) in ("None", "nan", "<NA>") else str(cell).removesuffix(".0")


def _one_spelling(text: Array) -> Array:
    """Replace each text by the commonest of its spellings."""
    commonest: dict[str, str] = {}
    for spelling, _ in Counter(text.tolist()).most_common():
        commonest.setdefault(fold(spelling), spelling)
    return frozen([commonest[fold(cell)] for cell in text], object, "text")


def fold(text: str) -> str:
    """The form in which labels are compared: letter case and extra spaces do not count."""
    return " ".join(text.casefold().split())


def _refuse_repeats(names: Sequence[str], kind: str) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"the {kind} {name!r} appears {count} times; each must be unique")
