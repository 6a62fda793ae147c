"""Every recipe on one split, sharing features and synthetic cases between classifiers."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from sklearn import config_context

from mrsclass.classify import Smote, make_classifier, make_sampler, warm_up
from mrsclass.core import Array, MrsError
from mrsclass.evaluation.design.cases import LabelledCases
from mrsclass.evaluation.design.recipe import (
    Recipe,
    Sample,
    apply_classifier,
    draw_sample,
    fit_classifier,
    fit_features,
)
from mrsclass.evaluation.design.stacking import Stack
from mrsclass.evaluation.design.views import View
from mrsclass.evaluation.run.limit import time_limited

Step = Literal["features", "sampler", "classifier"]

_QUICK_S = 0.1


class Answer(NamedTuple):
    """What a recipe gave on one split. `trees` is the size that a tuned forest chose, or 0."""

    predicted: Array
    probabilities: Array
    synthetic: float
    notes: tuple[str, ...]
    trees: int = 0


@dataclass(frozen=True)
class Fold:
    """One piece of work: `recipes`, by their numbers, learn from `train` and predict `test_X`."""

    train: LabelledCases
    test_X: Array
    recipes: Mapping[int, Recipe | Stack]
    seed: int
    time_limit_s: float | None


@dataclass
class FoldResult:
    """By recipe number: its answer, or why it has none. `seconds` are by kind of step."""

    answers: dict[int, Answer] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    seconds: dict[Step, float] = field(default_factory=lambda: dict.fromkeys(get_args(Step), 0.0))


def run_fold(fold: Fold) -> FoldResult:
    """Never raises for a recipe that fails."""
    result, limited = FoldResult(), fold.time_limit_s is not None
    prepare = partial(_warm_up, *_named_parts(fold.recipes.values()))
    if not limited:
        prepare()
    with time_limited(fold.time_limit_s, prepare) as call, without_warnings():

        def attempt(step: Step, function: Callable[..., Any], *arguments: Any) -> Any:
            try:
                value, seconds = call(_timed, limited, function, *arguments)
            except Exception as error:  # Whatever one recipe does, the others go on.
                return _cause(error)
            result.seconds[step] += seconds
            return value

        for number, answer in _answers(fold, attempt):
            if isinstance(answer, str):
                result.failures[number] = answer
            else:
                result.answers[number] = answer
    return result


def _cause(error: Exception) -> str:
    kind = "" if isinstance(error, MrsError) else f"{type(error).__name__}: "
    return (kind + " ".join(str(error).split()))[:300]


def _answers(fold: Fold, attempt: Callable[..., Any]) -> Iterator[tuple[int, Answer | str]]:
    """Each recipe's answer. A step that fails gives its reason to all recipes that need it."""
    train, seed = fold.train, fold.seed
    plain = []
    for number, recipe in fold.recipes.items():
        if isinstance(recipe, Recipe) and not recipe.takes_blocks:
            plain.append((number, recipe))
        else:
            yield number, attempt("classifier", _whole, recipe, train, fold.test_X, seed)
    for (view, features), alike in groupby(plain, lambda item: (item[1].view, item[1].features)):
        made = attempt("features", _features, features, view, train, fold.test_X, seed)
        for sampler, recipes in groupby(alike, lambda item: item[1].sampler):
            sample = made
            if not isinstance(made, str):
                sample = attempt("sampler", draw_sample, sampler, made[0], seed)
            specs = {number: recipe.classifier for number, recipe in recipes}
            if isinstance(sample, str):
                yield from dict.fromkeys(specs, sample).items()
            else:
                classify = partial(_classify, sample, made[1], len(train.classes), seed)
                yield from zip(specs, _each(classify, [*specs.values()], attempt), strict=True)


def _each(
    classify: Callable[[Any], Answer], specs: list[Any], attempt: Callable[..., Any]
) -> list[Answer | str]:
    """Quick named classifiers share one attempt: a trip to another process outlasts a fit."""
    answers: list[Answer | str] = []
    while len(answers) < len(specs) - 1 and all(isinstance(spec, str) for spec in specs):
        some = attempt("classifier", _while_quick, classify, specs[len(answers) :])
        if isinstance(some, str):
            break
        answers += some
    # After a crash or the time limit, only trying each alone tells which one it was.
    return answers + [attempt("classifier", classify, spec) for spec in specs[len(answers) :]]


def _while_quick(classify: Callable[[Any], Answer], specs: list[Any]) -> list[Answer | str]:
    answers: list[Answer | str] = []
    end = time.perf_counter() + _QUICK_S
    for spec in specs:
        try:
            answers.append(classify(spec))
        except Exception as error:
            answers.append(_cause(error))
        if time.perf_counter() > end:
            break
    return answers


@contextmanager
def without_warnings() -> Iterator[None]:
    """Keep the libraries' warnings, such as on convergence, from repeating in every fold."""
    with (
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        config_context(assume_finite=True),
    ):
        yield


def _named_parts(recipes: Iterable[Recipe | Stack]) -> tuple[frozenset[str], frozenset[str]]:
    """The samplers and the classifiers that are given as text."""
    samplers, classifiers = [], []
    for recipe in recipes:
        members = recipe.members if isinstance(recipe, Stack) else [recipe]
        samplers += [member.sampler for member in members]
        classifiers += [recipe.classifier, *(member.classifier for member in members)]
    return (
        frozenset(spec for spec in samplers if isinstance(spec, str)),
        frozenset(spec for spec in classifiers if isinstance(spec, str)),
    )


@lru_cache(maxsize=8)
def _warm_up(samplers: frozenset[str], classifiers: frozenset[str]) -> None:
    """Importing smote-variants, or compiling a solver on its first use, takes many seconds."""
    for spec in samplers:
        with suppress(MrsError), without_warnings():
            if isinstance(make_sampler(spec), Smote):
                Smote().fit_resample(np.eye(5), np.arange(5) % 2)
    for spec in classifiers:
        with suppress(MrsError), without_warnings():
            warm_up(make_classifier(spec))


def _timed(elsewhere: bool, function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    with without_warnings() if elsewhere else nullcontext():
        return function(*arguments), time.perf_counter() - start


def _features(
    spec: Any, view: View, train: LabelledCases, test_X: Array, seed: int
) -> tuple[Sample, Array]:
    extractor, real = fit_features(spec, view, train, seed)
    return real, extractor.transform(test_X)


def _classify(sample: Sample, test_X: Array, classes: int, seed: int, spec: Any) -> Answer:
    classifier = fit_classifier(spec, sample, seed)
    trees = len(classifier.predictor_.roots) if getattr(classifier, "tune_trees", ()) else 0
    answers = apply_classifier(classifier, test_X, classes)
    return Answer(*answers, sample.synthetic, sample.notes, trees)


def _whole(recipe: Recipe | Stack, train: LabelledCases, test_X: Array, seed: int) -> Answer:
    fitted = recipe.fit(train, seed=seed)
    return Answer(*fitted.predict(test_X), fitted.synthetic, fitted.notes)
