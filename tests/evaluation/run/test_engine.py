"""Failures, time limits, workers and resuming."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import mrsclass as mc
from mrsclass.classify import variants
from mrsclass.core.catalogue import parse
from mrsclass.evaluation import LabelledCases, Recipe
from mrsclass.evaluation.run import engine, pilot
from mrsclass.evaluation.run.fold import Fold, FoldResult

GRID = {"samplers": ["none", "smote"], "classifiers": ["lda", "bag-tree(bags=3)"], "folds": 4}


def misbehaving(action):
    """A classifier defined in here, so that other processes get it by value."""

    class Misbehaving(DummyClassifier):
        def fit(self, X, y):
            action()

    return Misbehaving()


def test_a_failing_recipe_is_recorded_and_the_rest_go_on(make_cohort):
    classifiers = [misbehaving(lambda: 1 / 0), "lda"]
    results = mc.evaluate(make_cohort(), features=["peaks", "all"], classifiers=classifiers)
    assert results.scores[["features", "classifier"]].to_numpy().tolist() == [["all", "lda"]]
    reasons = results.failures["reason"].tolist()
    assert [("needs a spectrum" in reason) for reason in reasons] == [True, True, False]
    assert reasons[2] == "ZeroDivisionError: division by zero"


def test_it_is_an_error_when_nothing_works_or_a_name_is_misspelt(make_cohort):
    with pytest.raises(mc.InputError, match=r"no recipe worked.*needs a spectrum"):
        mc.evaluate(make_cohort(), features="peaks", classifiers="lda")
    with pytest.raises(mc.InputError, match="no classifier 'lad'"):
        mc.evaluate(make_cohort(), classifiers=["lda", "lad"])


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_a_recipe_that_hangs_is_killed_once(make_cohort, tmp_path):
    log = tmp_path / "processes"

    def hang():
        with log.open("a") as file:
            print(os.getpid(), file=file)
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        time.sleep(600)

    results = mc.evaluate(make_cohort(), classifiers=[misbehaving(hang), "lda"], time_limit_s=2)
    assert results.failures["reason"].tolist() == ["stopped at the time limit of 2 s"]
    assert results.scores.equals(mc.evaluate(make_cohort(), classifiers="lda").scores)
    (process,) = log.read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_the_limited_process_does_not_outlive_a_killed_parent():
    script = (
        "import os\nfrom mrsclass.evaluation.run.limit import time_limited\n"
        "with time_limited(60, int) as call:\n"
        "    print(call(abs, -3), flush=True)\n"
        "    os.kill(os.getpid(), 9)"
    )
    # The output ends only when every process that inherited it has.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout == b"3\n"


def test_workers_and_other_recipes_change_no_score_but_the_seed_does(make_cohort):
    cohort = make_cohort(shift=1)
    serial = mc.evaluate(cohort, **GRID)
    parallel = mc.evaluate(cohort, jobs=2, **GRID)
    assert serial.scores.equals(parallel.scores)
    assert serial.predictions.equals(parallel.predictions)
    alone = mc.evaluate(cohort, samplers="smote", classifiers="bag-tree(bags=3)", folds=4)
    assert alone.scores["auc"][0] == pytest.approx(serial.scores["auc"][3])
    assert not serial.predictions.equals(mc.evaluate(cohort, seed=1, **GRID).predictions)


@pytest.fixture
def folds_run(monkeypatch):
    """The folds that are computed, of which the third is interrupted."""
    folds, run_fold = [], engine.run_fold

    def counted(fold):
        folds.append(fold)
        if len(folds) == 3:
            raise KeyboardInterrupt
        return run_fold(fold)

    monkeypatch.setattr(engine, "run_fold", counted)
    return folds


@pytest.mark.parametrize(
    ("change", "computed"),
    [("nothing", 2), ("damage", 3), ("values", 4), ("labels", 4), ("seed", 4), ("recipe", 4)],
)
def test_a_study_resumes_only_from_its_own_folds(
    make_cohort, tmp_path, folds_run, change, computed
):
    cohort, options = make_cohort(shift=1), GRID | {"features": ["all", "peaks"]}
    with pytest.raises(KeyboardInterrupt):
        mc.evaluate(cohort, checkpoint=tmp_path, **options)
    if change == "damage":
        next(tmp_path.glob("*-1.npz")).write_bytes(b"PK\x03\x04 cut short")
    cohort = {
        "values": replace(cohort, X=cohort.X + 1e-9),
        "labels": replace(cohort, labels=np.roll(cohort.labels, 1)),
    }.get(change, cohort)
    options |= {"seed": {"seed": 1}, "recipe": {"classifiers": ["lda", "nb"]}}.get(change, {})
    resumed = mc.evaluate(cohort, checkpoint=tmp_path, **options)
    assert len(folds_run) - 3 == computed
    fresh = mc.evaluate(cohort, **options)
    assert resumed.scores.equals(fresh.scores)
    assert resumed.failures.equals(fresh.failures)


def test_the_cost_is_announced(make_cohort):
    lines = []
    mc.evaluate(make_cohort(), announce=lines.append, **GRID)
    assert lines[0] == "Cost: 4 recipes × 4 splits = 16 fits."
    assert lines[1].startswith("Estimated time")


def test_a_large_ensemble_is_timed_from_a_few_bags_before_any_split(make_cohort):
    lines = []

    def announce(line):
        lines.append(line)
        if len(lines) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mc.evaluate(make_cohort(), classifiers="bag-rf(bags=10000)", repeats=50, announce=announce)
    assert lines[1].startswith("First rough estimate: about")


def test_of_classifiers_that_share_a_process_only_the_slow_one_is_stopped(make_cohort):
    slow = "bag-bayes-mlp(bags=99, hidden=3000)"
    results = mc.evaluate(make_cohort(), classifiers=["nb", slow, "lda"], time_limit_s=2)
    assert results.scores["classifier"].tolist() == ["nb", "lda"]
    assert results.failures["reason"].tolist() == ["stopped at the time limit of 2 s"]


def test_the_first_estimate_scales_each_step_by_what_was_left_out_of_it(make_cohort, monkeypatch):
    def timed(fold):
        """Features take 7 s, a bag 1 s, and a sampler 3 s, or 5 s for a short search."""
        samplers = {recipe.sampler for recipe in fold.recipes.values()}
        bags = sum(parse(r.classifier).parameters.get("bags", 1) for r in fold.recipes.values())
        sampling = sum(5 if "AMSCO(" in sampler else 3 for sampler in samplers)
        return FoldResult(seconds={"features": 7, "sampler": sampling, "classifier": bags})

    monkeypatch.setattr(pilot, "run_fold", timed)
    samplers = [*(f"smote(rate={rate})" for rate in range(48)), "variants:AMSCO"]
    recipes = dict(enumerate(Recipe("all", s, "bag-nb(bags=200)") for s in samplers))
    cases = LabelledCases.of(make_cohort())
    searching = 5 * variants.SHORTER["variants:AMSCO"][1]
    assert pilot.pilot_seconds(Fold(cases, cases.X, recipes, 0, None)) == pytest.approx(
        7 + 48 * 3 + searching + 49 * 200
    )
