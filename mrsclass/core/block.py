"""Features of one kind, made in one way, for every case of a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from mrsclass.core.arrays import Array, frozen
from mrsclass.core.columns import category_column, column, fold, refuse_repeats, text_column
from mrsclass.core.errors import InputError
from mrsclass.core.scans.acquisition import Acquisition
from mrsclass.core.wording import some_of

BlockKind: TypeAlias = Literal["spectrum", "profile", "image", "covariates", "other"]

# The units of a profile with and without a water scan.
MILLIMOLAR, RELATIVE = "mM", "% of total"

_NAMES_LISTED = 24


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """How a block was made. None means unknown, or not applied.

    Attributes
    ----------
    protocol
        The TOML of the protocol that processed the scans.
    options
        What else decides the values, as JSON can hold it: for a profile `basis`, `water_mm`
        and `attenuation`, and for an image the settings of the extraction.
    reference
        The acquisition as which every scan is expressed.
    release
        That of mrsclass. It does not count in comparisons.
    """

    protocol: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    reference: Acquisition | None = None
    release: str | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Block:
    """Features of one kind. Every per-case field becomes a read-only array.

    Attributes
    ----------
    name
        Unique in its cohort.
    kind
        ``spectrum``, ``profile``, ``image``, ``covariates`` or ``other``.
    values : (cases, features)
        NaN marks a missing value, and a row of NaN a case that lacks the block.
    names
        Made up from the axis or the position if not given.
    ppm : (features,) or None
        The axis, which a spectrum has and no other kind.
    categories
        The levels of each covariate that is no number. Each level is a feature of 0 or 1
        called ``covariate=level``.
    prefix
        What stands before `names` in the cohort's `feature_names`.
    units, acquisitions, scan_ids
        Those of each case's scan. `scan_ids` are the ids of the rows that were joined.
    quality
        Each scan's figures by name.
    """

    name: str
    kind: BlockKind
    values: Array
    _: KW_ONLY
    names: Sequence[str] = ()
    ppm: Any = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    prefix: str = ""
    provenance: Provenance = field(default_factory=Provenance)
    units: Any = None
    acquisitions: Any = None
    scan_ids: Any = None
    quality: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in (self._checked_features() | self._checked_scans()).items():
            object.__setattr__(self, name, value)

    def _checked_features(self) -> dict[str, Any]:
        if self.kind not in get_args(BlockKind):
            raise InputError(f"kind is {self.kind!r}; use {', '.join(get_args(BlockKind))}")
        if (self.kind == "spectrum") != (self.ppm is not None):
            raise InputError("give ppm for a block of the kind spectrum, and for no other")
        X = frozen(self.values, float, "X")
        if X.ndim != 2 or X.shape[1] == 0:
            raise InputError(f"X has shape {X.shape}; give (cases, features)")
        if np.isinf(X).any():
            raise InputError("X holds infinite values; use NaN for a value that is missing")
        ppm = None if self.ppm is None else frozen(self.ppm, float, "ppm")
        if ppm is not None and (ppm.shape != X.shape[1:] or not np.isfinite(ppm).all()):
            raise InputError(f"ppm must hold one number for each of the {X.shape[1]} features")
        # A DataFrame brings its own names.
        given = self.names if len(self.names) else getattr(self.values, "columns", ())
        names = tuple(map(str, given)) or default_names(X.shape[1], ppm)
        if len(names) != X.shape[1]:
            raise InputError(f"{len(names)} feature names were given for {X.shape[1]} features")
        refuse_repeats(names, "feature name")
        return {"values": X, "ppm": ppm, "names": names}

    def _checked_scans(self) -> dict[str, Any]:
        cases = len(self.values)
        acquisitions = Acquisition() if self.acquisitions is None else self.acquisitions
        return {
            "units": text_column(self.units, cases, "units"),
            "scan_ids": text_column(self.scan_ids, cases, "scan_ids"),
            "acquisitions": column(acquisitions, object, cases, "acquisitions"),
            "quality": {name: column(v, float, cases, name) for name, v in self.quality.items()},
        }

    @classmethod
    def of_covariates(
        cls,
        columns: Mapping[str, Any],
        *,
        categories: Mapping[str, Sequence[str]] | None = None,
    ) -> "Block":
        """The block ``covariates``, from columns of numbers (NaN is missing) or text ("" is).

        Give a training set's `categories` to get its features. Other levels are then missing.
        """
        features, found = {}, {}
        for name, cells in columns.items():
            if name not in (categories or {}) and not any(isinstance(c, str) for c in cells):
                features[name] = column(cells, float, len(cells), name)
                continue
            text = category_column(cells, len(cells), name)
            found[name] = tuple((categories or {}).get(name) or sorted(set(text) - {""}))
            folded = np.array(list(map(fold, text)), object)
            known = np.isin(folded, list(map(fold, found[name])))
            for level in found[name]:
                features[f"{name}={level}"] = np.where(known, folded == fold(level), np.nan)
        if not features:
            raise InputError(f"the covariates {', '.join(columns)} are empty; fill them in")
        values = np.column_stack(list(features.values()))
        return cls("covariates", "covariates", values, names=tuple(features), categories=found)

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Block) and self._content() == other._content())

    def _content(self) -> tuple[Any, ...]:
        numbers = {"": self.values, **self.quality}
        filled = {name: np.nan_to_num(v, nan=np.inf).tolist() for name, v in numbers.items()}
        listed = [np.asarray(a).tolist() for a in (self.units, self.acquisitions, self.scan_ids)]
        made = (self.name, self.kind, self.prefix, self.names, self.categories, self.provenance)
        return (*made, np.asarray(self.ppm).tolist(), listed, filled)

    def __repr__(self) -> str:
        return f"Block({self.name!r}, {self.kind}, {len(self)} cases × {len(self.names)} features)"

    @property
    def present(self) -> Array:
        """Whether each case has this block."""
        return np.asarray(~np.isnan(self.values).all(axis=1))

    @cached_property
    def frequency_mhz(self) -> Array:
        """That of each scan; NaN where unknown."""
        return frozen([a.frequency_mhz for a in self.acquisitions], float, "frequency_mhz")

    @cached_property
    def te_ms(self) -> Array:
        """That of each scan; NaN where unknown."""
        return frozen([a.te_ms for a in self.acquisitions], float, "te_ms")

    def describe(self) -> str:
        """Its features in a few words."""
        if self.kind == "spectrum":
            return f"{len(self.ppm)} points from {self.ppm.min():.2f} to {self.ppm.max():.2f} ppm"
        names = list(self.columns())
        if self.kind == "covariates" or len(names) <= _NAMES_LISTED:
            return ", ".join(names)
        return some_of(names, most=_NAMES_LISTED // 3)

    def columns(self) -> dict[str, Array]:
        """The features by name, with each covariate of `categories` as one column of text."""
        covariate = {f"{n}={level}": n for n, levels in self.categories.items() for level in levels}
        columns: dict[str, Array] = {}
        for name, values in zip(self.names, self.values.T, strict=True):
            if name in covariate:
                text = columns.setdefault(covariate[name], np.full(len(self), "", object))
                text[values == 1] = name.removeprefix(f"{covariate[name]}=")
            else:
                columns[name] = values
        return columns

    def select(self, rows: ArrayLike, *, lacking: ArrayLike = False) -> "Block":
        """The cases at `rows`. Those that are `lacking` get neither values nor a scan."""
        rows, lacking = np.asarray(rows), np.asarray(lacking)
        return replace(
            self,
            values=np.where(lacking[..., None], np.nan, self.values[rows]),
            units=np.where(lacking, "", self.units[rows]),
            scan_ids=np.where(lacking, "", self.scan_ids[rows]),
            acquisitions=np.where(lacking, np.array(Acquisition()), self.acquisitions[rows]),
            quality={k: np.where(lacking, np.nan, v[rows]) for k, v in self.quality.items()},
        )

    def relative(self) -> "Block":
        """The block with its profiles in mM as ``% of total``, where their total is known."""
        total = self.quality.get("total", np.full(len(self), np.nan))
        if not (rows := (self.units == MILLIMOLAR) & (total > 0)).any():
            return self
        factors = np.where(rows, 100, 1) / np.where(rows, total, 1)
        scaled = [name for name in self.quality if name == "total" or name.startswith("excluded_")]
        return replace(
            self,
            values=self.values * factors[:, None],
            units=np.where(rows, RELATIVE, self.units),
            quality={**self.quality, **{name: self.quality[name] * factors for name in scaled}},
        )

    def layout(self, columns: ArrayLike | slice = slice(None)) -> "Block":
        """The block without any case, which describes its features, or those at `columns`."""
        kept = np.arange(len(self.names))[columns]  # type: ignore[index]
        return replace(
            self.select(np.arange(0)),
            values=np.empty((0, len(kept))),
            names=[self.names[place] for place in kept],
            ppm=None if self.ppm is None else self.ppm[kept],
        )

    def with_scans(self, **columns: Any) -> "Block":
        """The block with these fields of each `Acquisition` set. NaN and "" mean unknown."""
        cells = [column(values, object, len(self), name) for name, values in columns.items()]
        stated = [[None if c in ("", None) or c != c else c for c in part] for part in cells]
        rows = list(zip(self.acquisitions, *stated, strict=True))
        made = {r: replace(r[0], **dict(zip(columns, r[1:], strict=True))) for r in set(rows)}
        return replace(self, acquisitions=[made[row] for row in rows])


def side_by_side(features: Mapping[str, Sequence[str]]) -> dict[str, slice]:
    """The columns of each block, from the names of its features, when one follows another."""
    edges = pairwise(accumulate(map(len, features.values()), initial=0))
    return dict(zip(features, starmap(slice, edges), strict=True))


def default_names(features: int, ppm: Array | None = None) -> tuple[str, ...]:
    """The names of features that were given none."""
    if ppm is None:
        return tuple(f"x{index + 1}" for index in range(features))
    for decimals in range(3, 9):
        names = tuple(f"ppm_{value:.{decimals}f}" for value in ppm)
        if len(set(names)) == features:
            break
    return names
