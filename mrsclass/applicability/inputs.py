"""What a training set takes, and new cases brought into its form."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mrsclass.applicability import conditions, scanners
from mrsclass.applicability.columns import is_bare, missing_columns, searched
from mrsclass.applicability.reasons import where
from mrsclass.applicability.trained_block import TrainedBlock
from mrsclass.core import Array, Block, Cohort, InputError, Reason
from mrsclass.core.block import side_by_side
from mrsclass.core.columns import fold


@dataclass(frozen=True, eq=False)
class MatchedBlock:
    """New cases' values with the columns, scale and acquisition of a training block.

    Attributes
    ----------
    objections, doubts, notes : (cases,) of tuples of reasons
        Why a case's values must not be used, why they cannot be fully trusted, and what was done
        to make them fit.
    """

    block: Block
    objections: Array
    doubts: Array
    notes: Array

    @property
    def usable(self) -> Array:
        """Whether each case has values to which there is no objection."""
        return self.block.present & ~self.objections.astype(bool)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The blocks of features that a training set has."""

    stored_as: ClassVar[str] = "inputs"

    blocks: tuple[TrainedBlock, ...]

    @classmethod
    def of(cls, cohort: Cohort) -> "Inputs":
        """Those of a training cohort."""
        return cls(tuple(map(TrainedBlock.of, cohort.blocks)))

    @property
    def measured(self) -> list[TrainedBlock]:
        """The blocks other than covariates, or all if there are no others."""
        return [block for block in self.blocks if block.kind != "covariates"] or list(self.blocks)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns of all blocks, side by side."""
        return tuple(block.prefix + name for block in self.blocks for name in block.names)

    @property
    def columns(self) -> dict[str, slice]:
        """Where each block, by name, stands among `feature_names`."""
        return side_by_side({block.name: block.names for block in self.blocks})

    def blocks_of(self, X: Array) -> list[Block]:
        """The blocks of an array (cases, features) in the order of `feature_names`."""
        return [block.block(X[:, self.columns[block.name]]) for block in self.blocks]

    def match(self, cohort: Cohort) -> list[MatchedBlock]:
        """Check new cases against each block: columns, protocol, scale, field, TE and units.

        Every case lacks a block of which the cohort has no column.

        Raises
        ------
        InputError
            If it has only part of a block, no measured one, or values made in another way.
        """
        if is_bare(cohort):
            cohort = self._by_position(cohort)
        found = {trained: self._candidates(trained, cohort) for trained in self.blocks}
        if not any(found[trained] for trained in self.measured):
            raise missing_columns(self.measured[0], self.measured[0].names)
        return [self._matched(trained, found[trained], cohort) for trained in self.blocks]

    def named(self, table: Cohort, name: str) -> Cohort:
        """The table with its `name` in its blocks', if only that tells training tables apart."""
        if not any(map(self._twins, self.blocks)):
            return table
        return replace(table, blocks=[replace(b, name=f"{name} {b.name}") for b in table.blocks])

    def supplied_by(self, table: Cohort) -> set[str]:
        """The names of the blocks for which a table has scans or values.

        Raises
        ------
        InputError
            If it has the columns of none, or as `match`.
        """
        found = {trained: self._candidates(trained, table) for trained in self.blocks}
        if not any(found.values()):
            raise missing_columns(self.measured[0], self.measured[0].names)
        return {
            trained.name
            for trained in [b for b in self.measured if found[b]] or self.blocks
            for block in found[trained]
            if np.isnan(block.te_ms).all() or scanners.has_te_class(trained, block).any()
        }

    def _by_position(self, cohort: Cohort) -> Cohort:
        wanted, names = tuple(dict.fromkeys(self.feature_names)), cohort.feature_names
        if set(names) <= set(wanted):
            return cohort
        if len(names) != len(wanted):
            raise InputError(Reason("model.other_width", count=len(names), total=len(wanted)))
        return replace(cohort, feature_names=wanted)

    def _candidates(self, trained: TrainedBlock, cohort: Cohort) -> list[Block]:
        """The cohort's blocks that can stand for `trained`, in its columns; the best first."""
        blocks = searched(trained, cohort)
        made = [conditions.other_provenance(trained, block.provenance) for block in blocks]
        if blocks and all(made):
            raise InputError(made[0])
        blocks = [block for block, otherwise in zip(blocks, made, strict=True) if not otherwise]
        if twins := self._twins(trained):
            blocks = _named(trained.name, twins, blocks)
        return sorted(blocks, key=lambda block: -scanners.has_te_class(trained, block).sum())

    def _twins(self, trained: TrainedBlock) -> set[str]:
        return {block.name for block in self._alike(trained) if block.te_class == trained.te_class}

    def _alike(self, trained: TrainedBlock) -> list[TrainedBlock]:
        """The other blocks that have the same columns, made in the same way."""
        same = (trained.names[0], trained.units, trained.protocol)
        return [
            b for b in self.blocks if b is not trained and (b.names[0], b.units, b.protocol) == same
        ]

    def _matched(self, trained: TrainedBlock, found: list[Block], cohort: Cohort) -> MatchedBlock:
        nothing = np.full((len(cohort), len(trained.names)), np.nan)
        block, *others = [trained.block(b.values, b) for b in found] or [trained.block(nothing)]
        objections = scanners.objections(trained, block)
        if {b.te_class for b in self._alike(trained)} - {trained.te_class}:
            # A scan of the other TE belongs to another block, and one of unknown TE to either.
            unknown = block.present & np.isnan(block.te_ms)
            own = scanners.has_te_class(trained, block)
            block = block.select(np.arange(len(block)), lacking=~own)
            objections = objections * own + where(unknown, Reason("model.unknown_te"))
        else:
            for other in others:
                objections += scanners.objections(trained, other) * ~block.present
        far, filled = conditions.covariate_reasons(trained, block)
        objections += far + conditions.value_objections(trained, block)
        sound = (cohort.status == "ok") & block.present & ~objections.astype(bool)
        block, notes = scanners.expressed_as_trained(trained, block, sound)
        return MatchedBlock(block, objections, conditions.doubts(trained, block), notes + filled)


def _named(name: str, twins: set[str], blocks: list[Block]) -> list[Block]:
    """Where several tables have the same columns, only their names tell them apart."""
    names = sorted({name, *twins}, key=len, reverse=True)
    owners = [next((n for n in names if fold(n) in fold(block.name)), None) for block in blocks]
    if None in owners:
        raise InputError(Reason("model.unnamed_tables", names=", ".join(sorted(names))))
    return [block for block, owner in zip(blocks, owners, strict=True) if owner == name]
