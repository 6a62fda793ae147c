"""Cases with named blocks of features."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mrsclass.core.arrays import Array, frozen
from mrsclass.core.block import Block, BlockKind, side_by_side
from mrsclass.core.cohort.learning import for_learning
from mrsclass.core.cohort.table import table_columns
from mrsclass.core.columns import (
    category_column,
    column,
    fold,
    reasons_column,
    refuse_repeats,
    text_column,
)
from mrsclass.core.errors import InputError
from mrsclass.core.reason import Reason

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STATUSES = ("ok", "review", "failed")

_CATEGORIES = ("groups", "centres", "visits", "voxels", "decisions", "overrides")
_PER_CASE = ("labels", "case_ids", "invented_ids", "sources", "status", "reasons", "simulated")
_BLOCK_FIELDS = ("units", "acquisitions")
_ACQUISITION_FIELDS = ("frequency_mhz", "te_ms")
_OF_THE_SCANS = (*_BLOCK_FIELDS, *_ACQUISITION_FIELDS)
_UNSET = {"X": None, "ppm": None, "feature_names": (), "quality": None, "protocol": None}
_UNSET |= dict.fromkeys(_OF_THE_SCANS)


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A table of cases. Give either `X`, which becomes one block, or `blocks`.

    Every per-case field becomes a read-only array, and one value stands for every case.

    Attributes
    ----------
    blocks
        The features, each `Block` with its kind, its provenance and its scans.
    X : (cases, features)
        The blocks side by side. NaN marks a missing value.
    feature_names
        Made up from the axis or the position if not given.
    ppm : (features,) or None
        The axis, if the only block is a spectrum.
    units, acquisitions, frequency_mhz, te_ms, protocol
        Those of the `main_block`.
    quality
        The table's ``qc_*`` columns by name, without that prefix.
    labels : text
        Empty where unknown. Spellings that differ only in case or spacing become one.
    groups : text or None
        The patient of each case. A case with an empty group is a patient of its own.
    visits, voxels, centres : text or None
        A voxel is ``lesion`` or ``reference``.
    case_ids, invented_ids
        Ids that were not given count the rows, are marked as invented, and identify nobody.
    sources, status, reasons, simulated
        The table's columns of the same meaning. Each cell of `reasons` is a `Reasons`.
    decisions, overrides : text or None
        What a person decided of each scan (``accept`` or ``reject``), and set by hand.
    unused_columns
        The other columns of the table that was read, as text. They select rows, and are
        neither learnt from nor written.
    metadata
        The rest of the JSON beside the table, such as library versions.
    notes
        What the user should be told about how this cohort was made. Not stored in the table.
    """

    X: Array = None  # type: ignore[assignment]
    labels: Any = None
    ppm: Any = None
    groups: Any = None
    _: KW_ONLY
    blocks: Sequence[Block] = ()
    feature_names: Sequence[str] = ()
    case_ids: Any = None
    invented_ids: Any = None
    visits: Any = None
    voxels: Any = None
    centres: Any = None
    sources: Any = None
    status: Any = None
    reasons: Any = None
    decisions: Any = None
    overrides: Any = None
    units: Any = None
    acquisitions: Any = None
    frequency_mhz: Any = None
    te_ms: Any = None
    simulated: Any = None
    quality: Mapping[str, Array] = None  # type: ignore[assignment]
    protocol: str | None = None
    unused_columns: Mapping[str, Array] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # `dataclasses.replace` hands every field back. This tells the changed ones from the rest.
    _derived: Mapping[str, Any] = field(default_factory=lambda: _UNSET)

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocks", self._checked_blocks())
        derived = self._views() | self._checked_cases()
        for name, value in (derived | {"_derived": derived}).items():
            object.__setattr__(self, name, value)

    def _changed(self, name: str) -> bool:
        return getattr(self, name) is not self._derived.get(name)

    def _checked_blocks(self) -> tuple[Block, ...]:
        """The blocks, with whatever was given through one of their views."""
        blocks = self._with_features(list(self.blocks))
        if len(set(map(len, blocks))) > 1:
            raise InputError(f"the blocks differ in their number of cases: {blocks}")
        refuse_repeats([block.name for block in blocks], "block name")
        main = _main(blocks)
        place = [block.name for block in blocks].index(main.name)
        if stated := {n: getattr(self, n) for n in _BLOCK_FIELDS if self._changed(n)}:
            main = replace(main, **stated)
        if numbers := [name for name in _ACQUISITION_FIELDS if self._changed(name)]:
            columns = {n: column(getattr(self, n), float, len(main), n) for n in numbers}
            main = main.with_scans(**columns)
        if self._changed("protocol"):
            main = replace(main, provenance=replace(main.provenance, protocol=self.protocol))
        blocks[place] = main
        if self._changed("quality"):
            blocks = [replace(b, quality=self.quality or {} if b is main else {}) for b in blocks]
        return tuple(blocks)

    def _with_features(self, blocks: list[Block]) -> list[Block]:
        relabelled = self._changed("ppm") or self._changed("feature_names")
        if blocks and not (relabelled or self._changed("X")):
            return blocks
        if self.X is None:
            raise InputError("give a cohort either X or blocks")
        edges = np.cumsum([len(block.names) for block in blocks])
        if blocks and not relabelled and np.shape(self.X) == (len(blocks[0]), edges[-1]):
            parts = np.split(frozen(self.X, float, "X"), edges[:-1], axis=1)
            return [replace(b, values=part) for b, part in zip(blocks, parts, strict=True)]
        kind: BlockKind = "other" if self.ppm is None else "spectrum"
        if len(blocks) == 1 and self.ppm is None and blocks[0].kind != "spectrum":
            kind = blocks[0].kind
        block = Block(kind, kind, self.X, names=self.feature_names, ppm=self.ppm)
        if blocks:
            main = _main(blocks)
            block = replace(block, provenance=main.provenance)
            if len(main) == len(block):
                kept = ("units", "acquisitions", "scan_ids", "quality")
                block = replace(block, **{name: getattr(main, name) for name in kept})
        return [block]

    def _views(self) -> dict[str, Any]:
        blocks, main = self.blocks, self.main_block
        names = tuple(block.prefix + name for block in blocks for name in block.names)
        refuse_repeats(names, "feature name")
        alone = len(blocks) == 1
        return {
            "X": main.values if alone else frozen(np.hstack([b.values for b in blocks]), float, ""),
            "ppm": main.ppm if alone else None,
            "feature_names": names,
            "protocol": main.provenance.protocol,
            "quality": {b.prefix + name: v for b in blocks for name, v in b.quality.items()},
            **{name: getattr(main, name) for name in _OF_THE_SCANS},
        }

    def _checked_cases(self) -> dict[str, Any]:
        cases = len(self)
        ids = np.arange(1, cases + 1) if self.case_ids is None else self.case_ids
        invented = self.invented_ids
        if invented is None or (self._changed("case_ids") and not self._changed("invented_ids")):
            invented = self.case_ids is None
        simulated = False if self.simulated is None else self.simulated
        checked = {
            "case_ids": text_column(ids, cases, "case_ids"),
            "invented_ids": column(invented, bool, cases, "invented_ids"),
            "labels": category_column(self.labels, cases, "labels"),
            "sources": text_column(self.sources, cases, "sources"),
            "status": text_column("ok" if self.status is None else self.status, cases, "status"),
            "reasons": reasons_column(self.reasons, cases),
            "simulated": column(simulated, bool, cases, "simulated"),
        }
        refuse_repeats(checked["case_ids"].tolist(), "case id")
        for name in _CATEGORIES:
            if (values := getattr(self, name)) is not None:
                checked[name] = category_column(values, cases, name)
        if unknown := set(checked["status"].tolist()) - set(STATUSES):
            raise InputError(f"status is {min(unknown)!r}; use {', '.join(STATUSES)}")
        return checked

    def __len__(self) -> int:
        return len(self.blocks[0])

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} {count}" for name, count in self.class_counts.items())
        kind = "simulated cases" if self.simulated.any() else "cases"
        return f"Cohort({len(self)} {kind} × {self.X.shape[1]} features; {counts or 'no labels'})"

    @property
    def main_block(self) -> Block:
        """The first block that was measured on scans or images, or else the first of all."""
        return _main(self.blocks)

    @property
    def block_columns(self) -> dict[str, slice]:
        """Where each block, by name, stands in `X`."""
        return side_by_side({block.name: block.names for block in self.blocks})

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

    @property
    def is_reference(self) -> Array:
        """Whether each case is a reference voxel, in healthy tissue beside a lesion."""
        voxels = [""] * len(self) if self.voxels is None else self.voxels
        return np.array([fold(voxel) == "reference" for voxel in voxels], bool)

    def block(self, name: str) -> Block:
        """The block of this name."""
        blocks = {block.name: block for block in self.blocks}
        if name not in blocks:
            raise InputError(f"there is no block {name!r}; choose among {', '.join(blocks)}")
        return blocks[name]

    def learnt_from(self) -> str:
        """The sentence in which a run says what its features were."""
        parts = (
            b.describe() if b.name == "other" else f"{b.name}: {b.describe()}" for b in self.blocks
        )
        return f"Learnt from {'; '.join(parts)}"

    def select(self, rows: ArrayLike) -> "Cohort":
        """The cases at `rows`: indices or a boolean mask."""
        rows = np.asarray(rows, None if np.size(rows) else int)
        columns = {name: getattr(self, name) for name in (*_PER_CASE, *_CATEGORIES)}
        chosen = {name: values[rows] for name, values in columns.items() if values is not None}
        unused = {name: cells[rows] for name, cells in self.unused_columns.items()}
        blocks = [block.select(rows) for block in self.blocks]
        return replace(self, **chosen, blocks=blocks, unused_columns=unused)

    def doubted(self, doubts: Iterable[Reason | None]) -> "Cohort":
        """With a further reason for each case that has one. Such a case is not ``ok``."""
        pairs = list(zip(self.reasons, doubts, strict=True))
        review = (self.status == "ok") & np.array([bool(doubt) for _, doubt in pairs], bool)
        return replace(
            self,
            status=np.where(review, "review", self.status),
            reasons=[(*stated.each, doubt) if doubt else stated for stated, doubt in pairs],
        )

    def for_learning(self) -> "Cohort":
        """The labelled ``ok`` cases but for reference voxels, with `notes` that count the others.

        Raises
        ------
        InputError
            If there are none, or a block mixes short and long echo times or units.
        """
        return for_learning(self)

    def columns(self) -> dict[str, Array]:
        """Every column of the cohort's table by its header, in order."""
        return table_columns(self)

    def plot(
        self,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        label: str | None = None,
        color: Any = None,
        block: str | None = None,
    ) -> "Figure":
        """Draw each class's mean ± SD over its ``ok`` lesions, in a panel for each block and TE.

        `ax` is one axes for each panel, such as an earlier plot's ``figure.axes``, or one for all
        that have the first's features. `color` is one colour, or one for each class by name.
        """
        from mrsclass.report.figures.cohort import draw_cohort

        return draw_cohort(self, ax, label, color, block)

    def to_frame(self) -> "pd.DataFrame":
        """The cohort's table as a pandas DataFrame, with a row for each case."""
        import pandas as pd

        return pd.DataFrame(self.columns() | {"reasons": list(map(str, self.reasons))})


def _main(blocks: Sequence[Block]) -> Block:
    return min(blocks, key=lambda block: {"other": 1, "covariates": 2}.get(block.kind, 0))
