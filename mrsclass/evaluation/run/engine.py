"""Running recipes over lists of splits, on any number of workers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np

from mrsclass.core import Array, PathLike
from mrsclass.core.wording import counted
from mrsclass.evaluation.design.cases import LabelledCases
from mrsclass.evaluation.design.recipe import Recipe
from mrsclass.evaluation.design.splits import Split
from mrsclass.evaluation.design.stacking import Stack
from mrsclass.evaluation.run.checkpoint import Checkpoint
from mrsclass.evaluation.run.fold import Fold, FoldResult, run_fold
from mrsclass.evaluation.run.pilot import pilot_seconds
from mrsclass.evaluation.statistics.held_out import NO_ANSWER, HeldOut
from mrsclass.parallel import Workers

# The cost is estimated once this much work is timed, beside which first calls cost little.
_ENOUGH_SECONDS, _ENOUGH_FOLDS = 0.3, 3


@dataclass(eq=False)
class Run:
    """Splits of some cases, and what the recipes gave on them.

    A recipe that fails on one split is dropped from the run, and from those that have it as
    their `parent`. `rows` are the cases' places in their cohort, and `strata` those of the
    task's confounding.
    """

    cases: LabelledCases
    rows: Array
    strata: Array
    splits: list[Split]
    recipes: Sequence[Recipe | Stack]
    parent: "Run | None" = None
    results: list[FoldResult] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)

    def has_dropped(self, number: int) -> bool:
        """Whether that recipe has failed so far."""
        return number in self.failures or bool(self.parent and self.parent.has_dropped(number))

    def add(self, result: FoldResult) -> None:
        """Take the result of the next split."""
        self.results.append(result)
        for number, reason in result.failures.items():
            if not self.has_dropped(number):
                self.failures[number] = reason

    @property
    def survivors(self) -> list[int]:
        """The numbers of the recipes that answered on every split."""
        return sorted(n for n in self.results[-1].answers if not self.has_dropped(n))

    @property
    def held(self) -> Array:
        """The cases that are predicted, split after split."""
        return np.concatenate([split.test for split in self.splits])

    def outcome(self) -> HeldOut:
        """The held-out predictions of the `survivors`."""
        held, views = self.held, [self.recipes[n].view for n in self.survivors]
        lacking = {view: view.lacking(self.cases.blocks, self.cases.X)[held] for view in set(views)}
        sizes = [len(split.test) for split in self.splits]
        answers = [[result.answers[n] for result in self.results] for n in self.survivors]
        predicted = np.array(
            [np.concatenate([a.predicted for a in own]) for own in answers], np.int8
        )
        predicted[np.array([lacking[view] for view in views])] = NO_ANSWER
        return HeldOut(
            self.rows[held],
            self.cases.y[held],
            self.cases.patients[held],
            np.repeat([split.repeat for split in self.splits], sizes),
            np.repeat([split.fold for split in self.splits], sizes),
            predicted,
            np.array([np.concatenate([a.probabilities for a in own]) for own in answers]),
        )

    def by_split(self, name: str) -> Array:
        """A number that each `Answer` holds, as (survivors, splits)."""
        return np.array(
            [[getattr(r.answers[n], name) for r in self.results] for n in self.survivors]
        )

    def notes(self) -> dict[int, Counter[str]]:
        """For each survivor, in how many splits its sampler made each remark."""
        notes: dict[int, Counter[str]] = defaultdict(Counter)
        for number in self.survivors:
            notes[number].update(note for r in self.results for note in r.answers[number].notes)
        return notes


@dataclass(frozen=True)
class Engine:
    """How runs are carried out. None of it changes a score, time-outs aside."""

    workers: Workers
    time_limit_s: float | None = None
    checkpoint: PathLike | None = None
    announce: Callable[[str], None] = lambda _: None

    def run(self, runs: list[Run], recipes: list[Recipe | Stack], seed: int) -> None:
        """Fill in the results of `runs`. A parent must come before its children."""
        places = [(run, split) for run in runs for split in run.splits]
        size = f"{counted(len(recipes), 'recipe')} × {len(places):,} splits"
        self.announce(f"Cost: {size} = {len(recipes) * len(places):,} fits.")
        store, done = None, 0
        if self.checkpoint is not None:
            work = [(run.cases, run.splits) for run in runs], recipes, seed, self.time_limit_s
            store = Checkpoint(self.checkpoint, work)
            while done < len(places) and (stored := store.load(done)):
                places[done][0].add(stored)
                done += 1
            if done:
                self.announce(f"Resuming after {done:,} of {len(places):,} splits.")
        queue = _Queue(places[done:], recipes, seed, self.time_limit_s)
        if queue and (seconds := pilot_seconds(queue[0])):
            self.announce(self._estimate(seconds * len(queue), "First rough estimate"))
        timed: list[float] | None = []
        for place, result in enumerate(self.workers.map(run_fold, queue, label="Evaluating"), done):
            places[place][0].add(result)
            if store:
                store.save(place, result)
            if timed is not None:
                timed.append(sum(result.seconds.values()))
                if sum(timed) > _ENOUGH_SECONDS or len(timed) == min(_ENOUGH_FOLDS, len(queue)):
                    self.announce(self._estimate(timed[-1] * len(queue)))
                    timed = None

    def _estimate(self, seconds: float, title: str = "Estimated time") -> str:
        if self.workers.scheduler is not None:
            return f"{title}: {_duration(seconds)} divided among the cluster's workers."
        jobs = joblib.effective_n_jobs(self.workers.jobs)
        return f"{title}: {_duration(seconds / jobs)} on {counted(jobs, 'worker')}."


@dataclass(frozen=True)
class _Queue(Sequence[Fold]):
    """Folds that are made only when a worker is free, without the recipes that failed by then."""

    places: list[tuple[Run, Split]]
    recipes: list[Recipe | Stack]
    seed: int
    time_limit_s: float | None

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, place: Any) -> Any:
        run, split = self.places[place]
        remaining = {n: recipe for n, recipe in enumerate(self.recipes) if not run.has_dropped(n)}
        (state,) = np.random.SeedSequence([self.seed, split.repeat, split.fold]).generate_state(1)
        train, test_X = run.cases.rows(split.train), run.cases.X[split.test]
        return Fold(train, test_X, remaining, int(state) // 2, self.time_limit_s)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"
