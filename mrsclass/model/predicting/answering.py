"""From a model and a cohort to the answers, computed for all cases at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrsclass.applicability import MatchedBlock, TrainedBlock
from mrsclass.applicability.reasons import no_reasons, per_case, where
from mrsclass.core import Array, Cohort, Reason
from mrsclass.model.predicting.judging import Judgement, judged
from mrsclass.model.predicting.prediction import Prediction

if TYPE_CHECKING:
    from mrsclass.model.model import Model

_CASES_AT_ONCE = 4096


def answers_of(model: "Model", cohort: Cohort) -> list[Prediction]:
    """A prediction for each row, by the first of the model and its fallbacks that it fits."""
    inputs = model.all_inputs
    matched = {b.key: found for b, found in zip(inputs.blocks, inputs.match(cohort), strict=True)}
    usable = {key: found.usable for key, found in matched.items()}
    sound = (cohort.status == "ok") & ~cohort.is_reference
    answers, unanswered = np.empty(len(cohort), object), np.ones(len(cohort), bool)
    for member in (model, *model.fallbacks):
        fits = np.all([usable[block.key] for block in member.inputs.blocks], axis=0)
        taken = np.flatnonzero(sound & unanswered & fits)
        for start in range(0, len(taken), _CASES_AT_ONCE):
            rows = taken[start : start + _CASES_AT_ONCE]
            answers[rows] = list(_Cases(member, cohort, matched, rows).answered())
        unanswered[taken] = False
    rows = np.flatnonzero(unanswered)
    answers[rows] = list(_Cases(model, cohort, matched, rows).refused())
    return list(answers)


@dataclass(frozen=True)
class _Cases:
    """Some `rows` of a cohort before one model, with the cohort's blocks by `TrainedBlock.key`."""

    model: "Model"
    cohort: Cohort
    matched: Mapping[tuple[str, str], MatchedBlock]
    rows: Array

    def answered(self) -> Iterator[Prediction]:
        """The answers, given that the cases have all that the model takes."""
        rows, used, X = self.rows, self._found(self.model.inputs.blocks), self._features()
        quality = {m.block.name: {k: v[rows] for k, v in m.block.quality.items()} for m in used}
        doubts = sum((found.doubts[rows] for found in used), no_reasons(len(rows)))
        return self._predictions(X, judged(self.model, X, quality, doubts), self._notes(used))

    def refused(self) -> Iterator[Prediction]:
        """The answers, given that neither the model nor a fallback can take the cases."""
        rows, blocks, none = self.rows, self.model.inputs.measured, no_reasons(len(self.rows))
        status, stated, measured = self.cohort.status[rows], self._stated(), self._found(blocks)
        objections = sum((found.objections[rows] for found in measured), none)
        present = np.column_stack([found.block.present[rows] for found in measured])
        empty = ~(present.any(axis=1) | (stated + objections).astype(bool))
        status, reference = np.where(empty, "failed", status), self.cohort.is_reference[rows]
        has = map(tuple, present.tolist())
        refusals = map(_Refusal, status.tolist(), reference, stated, objections, has)
        nothing = np.full((len(rows), len(self.model.classes)), np.nan)
        judgement = Judgement(
            status=np.where(status == "failed", "failed", "unsuitable"),
            reasons=per_case(partial(_Refusal.reasons, blocks=blocks), refusals),
            probabilities=nothing,
            sets=nothing > 0,
        )
        return self._predictions(self._features(), judgement, none)

    def _found(self, blocks: Sequence[TrainedBlock]) -> list[MatchedBlock]:
        return [self.matched[block.key] for block in blocks]

    def _features(self) -> Array:
        return np.hstack([m.block.values[self.rows] for m in self._found(self.model.inputs.blocks)])

    def _stated(self) -> Array:
        """The cohort's own reasons."""
        return per_case(lambda stated: stated.each, self.cohort.reasons[self.rows])

    def _notes(self, used: Sequence[MatchedBlock]) -> Array:
        """What was done to the blocks that were used, and which were not used or lacking."""
        notes = sum((found.notes[self.rows] for found in used), self._stated())
        taken = {block.name for block in self.model.inputs.blocks}
        for (name, _), found in self.matched.items():
            if name not in taken:
                notes += per_case(partial(_unused, name), found.objections[self.rows])
        lacking = " and ".join(self.model.card.lacking)
        without = Reason("model.answered_without", lacking=lacking)
        return notes + where(np.full(len(self.rows), bool(lacking)), without)

    def _predictions(self, X: Array, judgement: Judgement, notes: Array) -> Iterator[Prediction]:
        classes, order = self.model.classes, np.argsort(-judgement.probabilities, axis=1)
        ranked = np.where(np.take_along_axis(judgement.sets, order, axis=1), order, -1)
        return map(
            Prediction,
            judgement.status.tolist(),
            per_case(lambda ks: (classes[k] for k in ks if k >= 0), map(tuple, ranked.tolist())),
            (dict(zip(classes, row, strict=True)) for row in judgement.probabilities.tolist()),
            per_case(dict.fromkeys, judgement.reasons),
            per_case(dict.fromkeys, notes),
            repeat(self.model),
            X,
            (self.cohort.simulated[self.rows] | self.model.card.simulated).tolist(),
            repeat(self.cohort),
            self.rows.tolist(),
        )


class _Refusal(NamedTuple):
    """What is known of a case that gets no answer. It `has` some of the measured blocks."""

    status: str
    is_reference: bool
    stated: tuple[Reason, ...]
    objections: tuple[Reason, ...]
    has: tuple[bool, ...]

    def reasons(self, blocks: Sequence[TrainedBlock]) -> Sequence[Reason]:
        if self.status == "failed":
            return self.stated or [Reason("model.no_values")]
        if self.is_reference:
            return [Reason("model.reference_voxel")]
        if self.status != "ok":
            return (self.stated or (Reason("model.not_ok"),)) + self.objections
        lacks = " or ".join(b.name for b, has in zip(blocks, self.has, strict=True) if not has)
        return self.stated + self.objections or [Reason("model.lacks_block", block=lacks)]


def _unused(block: str, objections: Sequence[Reason]) -> Iterator[Reason]:
    return (Reason("model.block_unused", block=block, why=why) for why in objections)
