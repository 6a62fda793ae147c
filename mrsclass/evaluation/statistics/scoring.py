"""From the predictions on one task to its scores and its winner."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from mrsclass.core import Array
from mrsclass.evaluation.design.tasks import Task
from mrsclass.evaluation.run.engine import Run
from mrsclass.evaluation.statistics.held_out import NO_ANSWER, HeldOut, Resamples, resample
from mrsclass.evaluation.statistics.metrics import CLASS_METRICS, METRICS, score_with_intervals
from mrsclass.evaluation.statistics.selection import (
    best_of_first_repeat,
    corrected_score,
    permutation_p,
)

_BAR = ("bar", "bar_low", "bar_high")
_Draw = Callable[[HeldOut], Resamples]
_Scores = tuple[dict[str, Array], dict[str, Array]]


@dataclass(frozen=True, eq=False)
class Scored:
    """The scores on one kind of split. Arrays follow `numbers`, the recipes that did not fail.

    Attributes
    ----------
    overall, by_class
        Each recipe's scores on the cases that it answers.
    compared
        The `outcome` on which recipes are compared: within strata, if the task is confounded.
    synthetic, trees : (recipes, splits)
        As in `Answer`.
    corrected
        The `corrected_score` of the best recipe, if there was a choice.
    """

    numbers: list[int]
    outcome: HeldOut
    compared: HeldOut
    overall: dict[str, Array]
    by_class: dict[str, Array]
    synthetic: Array
    trees: Array
    corrected: tuple[float, float, float] | None

    @classmethod
    def of(cls, run: Run, positive: int, seed: int) -> "Scored":
        """Score a finished run."""
        outcome = run.outcome()
        compared = outcome.within(run.strata[run.held])
        draw = lru_cache(maxsize=1)(partial(resample, seed=seed))
        scores = _scores_of_answers(outcome, positive, draw)
        counts = run.by_split("synthetic"), run.by_split("trees")
        chosen = len(run.survivors) > 1 and len(compared.case)
        corrected = corrected_score(compared, draw(compared)) if chosen else None
        return cls(run.survivors, outcome, compared, *scores, *counts, corrected)

    @property
    def cases(self) -> list[int]:
        """How many cases each recipe answers."""
        first = np.unique(self.outcome.case, return_index=True)[1]
        return (self.outcome.predicted[:, first] != NO_ANSWER).sum(axis=1).tolist()

    def row(self, place: int) -> dict[str, float]:
        """The `overall` scores of the recipe at `place`."""
        return {key: values[place] for key, values in self.overall.items()}


@dataclass(frozen=True, eq=False)
class TaskResult:
    """A task's scores by split (``cv``, perhaps ``test``), and the best scores of permutations."""

    task: Task
    splits: dict[str, Scored]
    null: Array
    seed: int

    @cached_property
    def merit(self) -> dict[str, Array]:
        """The scores by which recipes compete: on the same cases, within strata if need be."""
        cv = self.splits["cv"]
        if cv.compared is cv.outcome and (cv.outcome.predicted != NO_ANSWER).all():
            return cv.overall
        return self._overall(cv.compared)

    @cached_property
    def ranking(self) -> list[int]:
        """Places among the cross-validated recipes, by balanced accuracy and then AUC.

        Test cases have no say.
        """
        return np.lexsort((-self.merit["auc"].round(12), -self.merit["bar"].round(12))).tolist()

    @property
    def place(self) -> int:
        """The winner's place."""
        return self.ranking[0]

    @property
    def winner(self) -> int:
        """The winning recipe's number."""
        return self.splits["cv"].numbers[self.place]

    def winners(self, split: str) -> HeldOut | None:
        """The winner's predictions on that split, if it has any."""
        scored = self.splits.get(split)
        if scored is None or self.winner not in scored.numbers:
            return None
        outcome = scored.outcome.of_recipe(scored.numbers.index(self.winner))
        return outcome if len(outcome.case) else None

    @property
    def beats_chance(self) -> bool:
        """Whether the winner's corrected or test interval, to two decimals, lies above guessing."""
        lows = {"cv": self.summary["bar_low"], "test": self.summary.get("test_bar_low", 0.0)}
        return any(
            round(lows[split], 2) > round(1 / len(np.unique(scored.outcome.truth)), 2)
            for split, scored in self.splits.items()
        )

    @cached_property
    def summary(self) -> dict[str, float]:
        """The figures of the task's row in the table of winners."""
        cv = self.splits["cv"]
        bar, low, high = (self.merit[key][self.place] for key in _BAR)
        if cv.corrected:
            fair, fair_low, fair_high = cv.corrected
            fair = min(fair, bar)
            # Never narrower than the interval of a recipe that was not picked.
            low, high = min(fair_low, low - (bar - fair)), max(fair_high, high - (bar - fair))
            bar = fair
        row = {"bar": bar, "bar_low": max(low, 0.0), "bar_high": high, "ber": 1 - bar}
        for split, scored in self.splits.items():
            if self.winner in scored.numbers:
                place = scored.numbers.index(self.winner)
                keys = ["err", "ber", "bar", "auc"]
                if split == "test":
                    keys += ["bar_low", "bar_high"]
                row |= {f"{split}_{key}": scored.overall[key][place] for key in keys}
        test = self.splits.get("test")
        if test and "test_bar" in row and test.compared is not test.outcome:
            own = test.compared.of_recipe(test.numbers.index(self.winner))
            within = self._overall(own)
            row |= {f"test_{key}": within[key][0] for key in (*_BAR, "ber")}
        if len(self.null):
            row["p_permutation"] = permutation_p(best_of_first_repeat(cv.compared), self.null)
        return row

    def _overall(self, outcome: HeldOut) -> dict[str, Array]:
        return _scores(outcome, self.task.positive, partial(resample, seed=self.seed))[0]


def _scores(outcome: HeldOut, positive: int, draw: _Draw) -> _Scores:
    """As `score_with_intervals`; NaN if fewer than two classes have cases."""
    if len(np.unique(outcome.truth)) > 1:
        return score_with_intervals(outcome, positive, draw(outcome))
    recipes, _, classes = outcome.probabilities.shape
    names = [name + end for name in METRICS for end in ("", "_low", "_high")]
    return (
        dict.fromkeys(names, np.full(recipes, np.nan)),
        dict.fromkeys(CLASS_METRICS, np.full((recipes, classes), np.nan)),
    )


def _scores_of_answers(outcome: HeldOut, positive: int, draw: _Draw) -> _Scores:
    """Score together the recipes that answer the same cases."""
    answered = outcome.predicted != NO_ANSWER
    if answered.all():
        return _scores(outcome, positive, draw)
    masks, kind = np.unique(answered, axis=0, return_inverse=True)
    places = [np.flatnonzero(kind == number) for number in range(len(masks))]
    parts = [
        _scores(outcome.recipes(own.tolist()).rows(mask), positive, draw)
        for own, mask in zip(places, masks, strict=True)
    ]
    order = np.argsort(np.concatenate(places))
    overall, by_class = (
        {name: np.concatenate([part[name] for part in side])[order] for name in side[0]}
        for side in zip(*parts, strict=True)
    )
    return overall, by_class
