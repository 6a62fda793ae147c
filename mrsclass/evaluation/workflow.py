"""A study on a cohort, from start to end."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrsclass.core import Cohort, InputError
from mrsclass.evaluation.engine import Engine, Run
from mrsclass.evaluation.fold import FoldResult
from mrsclass.evaluation.grid import recipes_of
from mrsclass.evaluation.independent import match_test
from mrsclass.evaluation.joining import SEPARATOR, join
from mrsclass.evaluation.recipe import Recipe
from mrsclass.evaluation.results import Results
from mrsclass.evaluation.scoring import Scored, TaskResult
from mrsclass.evaluation.selection import best_of_first_repeat, permuted
from mrsclass.evaluation.splits import Split
from mrsclass.evaluation.stacking import Stack
from mrsclass.evaluation.study import Study
from mrsclass.evaluation.tasks import Task, check_merge, merge_classes, splits_of, tasks_of
from mrsclass.parallel import Workers

MOST_PREDICTIONS = 200_000_000


def evaluate(
    cohort: Cohort | Mapping[str, Cohort],
    *,
    study: Study | str | os.PathLike[str] | None = None,
    test: Cohort | Mapping[str, Cohort] | None = None,
    quick: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    announce: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Results:
    """Cross-validate every combination of features, sampler and classifier.

    All that learns is fitted inside the training fold, and no patient is on both sides.

    Parameters
    ----------
    cohort
        The cases, or a table for each view by name, to be joined on the case id.
    study
        A built-in name, a TOML file or a `Study`.
    test
        Independent cases, predicted by each recipe fitted on all of `cohort`.
    quick
        Use the study's ``[quick]`` settings: fewer repeats and smaller ensembles.
    checkpoint
        A folder for finished folds, from which the same call resumes if it is interrupted.
    announce
        Is given lines on the cost, such as `print`.
    **settings
        Any field of `Study`, which replaces the study's own. The usual ones are
        ``features=["all"]``, ``samplers=["none"]``, ``classifiers=["auto"]`` (catalogue names or
        estimators), ``tasks="pairwise"`` (or ``"multiclass"``), ``folds=10`` and ``repeats=1``.
    """
    workers = Workers(jobs, scheduler, progress)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to {2**32 - 1}")
    if study is None or isinstance(study, Study):
        design = replace(study or Study(), repeats=1, quick=True) if quick else study or Study()
    else:
        design = Study.load(study, quick=quick)
    if isinstance(cohort, Mapping):
        design = design.changed(views=[name + SEPARATOR for name in cohort])
    design = design.changed(**settings)

    given = _one_cohort(cohort)
    check_merge(given, design.merge)
    train = merge_classes(given, design.merge).for_learning()
    notes = [*given.notes, *train.notes]
    held = None
    if test is not None:
        held = match_test(train, merge_classes(_one_cohort(test), design.merge))
        notes += held.notes
    tasks, task_notes = tasks_of(design, train, int(seed))
    recipes, recipe_notes = recipes_of(design, train.feature_names)
    plans = [_Plan.of(task, design, held, int(seed)) for task in tasks]
    runs = [run for plan in plans for run in (plan.cv, plan.test, *plan.permutations) if run]
    _refuse_too_many(runs, len(recipes))
    Engine(workers, design.time_limit_s, checkpoint, announce).run(runs, recipes, int(seed))

    failed = [failure for plan in plans for failure in plan.failures()]
    if not (scored := [plan.result(int(seed)) for plan in plans if plan.cv.survivors]):
        raise InputError(f"no recipe worked; {recipes[failed[0][2]]} failed: {failed[0][3]}")
    notes += [*task_notes, *recipe_notes, *_run_notes(plans, recipes, tested=held is not None)]
    return Results(design, train, held, recipes, scored, failed, tuple(notes), int(seed))


class _NullRun(Run):
    """A run on permuted labels, of which only the best score is kept."""

    best: float | None = None

    def add(self, result: FoldResult) -> None:
        super().add(result)
        if len(self.results) == len(self.splits):
            self.best = best_of_first_repeat(self.outcome()) if self.survivors else None
            self.results.clear()


@dataclass(frozen=True)
class _Plan:
    """The runs of one task."""

    task: Task
    cv: Run
    test: Run | None
    permutations: list[_NullRun]

    @classmethod
    def of(cls, task: Task, study: Study, test: Cohort | None, seed: int) -> "_Plan":
        cv = Run(task.cases, task.rows, task.splits)
        random = np.random.default_rng([seed, 1])
        # The statistic is that of the first repeat, so one is enough.
        once = replace(study, repeats=1) if study.scheme == "folds" else study
        permutations = []
        for _ in range(study.permutations):
            cases = permuted(task.cases, random)
            splits = (
                task.splits if study.scheme == "centres" else splits_of(once, cases, None, seed)
            )
            permutations.append(_NullRun(cases, task.rows, splits, cv))
        return cls(task, cv, _test_run(cv, test) if test else None, permutations)

    def failures(self) -> list[tuple[str, str, int, str]]:
        return [
            (self.task.name, split, number, reason)
            for split, run in (("cv", self.cv), ("test", self.test))
            for number, reason in (sorted(run.failures.items()) if run else ())
        ]

    def result(self, seed: int) -> TaskResult:
        splits = {
            split: Scored.of(run, self.task.positive, seed)
            for split, run in (("cv", self.cv), ("test", self.test))
            if run and run.survivors
        }
        null = [run.best for run in self.permutations if run.best is not None]
        return TaskResult(self.task, splits, np.array(null), seed)


def _test_run(cv: Run, test: Cohort) -> Run | None:
    """One split, from all training cases to the test cases; None if those lack a class."""
    train = cv.cases
    rows = np.flatnonzero(np.isin(test.labels, train.classes))
    y = np.searchsorted(train.classes, test.labels[rows].astype(str))
    if len(np.unique(y)) < len(train.classes):
        return None
    both = replace(
        train,
        X=np.vstack([train.X, test.X[rows]]),
        y=np.append(train.y, y),
        patients=np.append(train.patients, train.patients.max() + 1 + test.patients[rows]),
    )
    split = Split(np.arange(len(train.y)), len(train.y) + np.arange(len(rows)))
    return Run(both, np.append(cv.rows, rows), [split], cv)


def _one_cohort(given: Cohort | Mapping[str, Cohort]) -> Cohort:
    parts = list(given.values()) if isinstance(given, Mapping) else [given]
    if not parts or not all(isinstance(part, Cohort) for part in parts):
        raise InputError(
            f"a {type(given).__name__} cannot be evaluated; "
            "give mc.read_cohort(path) or mc.Cohort(X, labels)"
        )
    return join(given) if isinstance(given, Mapping) else given


def _refuse_too_many(runs: list[Run], recipes: int) -> None:
    count = recipes * sum(len(split.test) for run in runs for split in run.splits)
    if count > MOST_PREDICTIONS:
        raise InputError(
            f"the design makes {count:,} predictions, and {MOST_PREDICTIONS:,} is the limit; "
            "use fewer recipes, repeats or permutations"
        )


def _run_notes(plans: list[_Plan], recipes: Sequence[Recipe | Stack], tested: bool) -> list[str]:
    notes = []
    remarks: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for plan in plans:
        name = plan.task.name
        if not plan.cv.survivors:
            notes.append(f"{name} has no scores, because every recipe failed")
        elif tested and not plan.test:
            notes.append(f"{name} has no test scores, because the test table lacks a class")
        for number, counts in plan.cv.notes().items():
            for remark, splits in counts.items():
                by_task = remarks[recipes[number].describe()["sampler"], remark]
                by_task[name] = max(by_task[name], splits)
    splits_of = {plan.task.name: len(plan.task.splits) for plan in plans}
    for (sampler, remark), by_task in remarks.items():
        where = "; ".join(f"{task}: {n} of {splits_of[task]} splits" for task, n in by_task.items())
        notes.append(f"{sampler}: {remark} ({where})")
    return notes
