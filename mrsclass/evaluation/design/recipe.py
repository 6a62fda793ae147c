"""A recipe, and the one way in which it is fitted on a training fold."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mrsclass import classify, features
from mrsclass.classify.base import Classifier
from mrsclass.core import Array, Block, InputError, MrsError
from mrsclass.core.catalogue import parse_chain, split
from mrsclass.evaluation.design.cases import LabelledCases
from mrsclass.evaluation.design.views import View
from mrsclass.predictors import Chain, Predictor, Select


@dataclass(frozen=True)
class Recipe:
    """Features, a sampler and a classifier, each as catalogue text or an estimator."""

    features: Any = "all"
    sampler: Any = "none"
    classifier: Any = "auto"
    view: View = field(default_factory=View)

    def __str__(self) -> str:
        return " | ".join(map(_text, (self.features, self.sampler, self.classifier)))

    def describe(self) -> dict[str, str]:
        """The recipe's cells in a table of scores: bare names, and the parameters apart."""
        parts = {"features": self.features, "sampler": self.sampler, "classifier": self.classifier}
        names = {key: _bare(part) for key, part in parts.items()}
        detailed = [_text(part) for key, part in parts.items() if _text(part) != names[key]]
        return {**names, "parameters": "; ".join(detailed), "view": self.view.name}

    def to_row(self) -> dict[str, str]:
        """The cells of ``best.csv`` from which `from_row` makes this recipe again."""
        view = self.view
        cells = {"recipe": str(self), "view": view.name}
        return cells | {"columns": "|".join(view.patterns), "blocks": "|".join(view.blocks)}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Recipe":
        """Read the cells ``recipe`` and, if present, ``view``, ``columns`` and ``blocks``."""
        parts = split(str(row["recipe"]), "|")
        if len(parts) != 3:
            raise InputError(
                f"the recipe {row['recipe']!r} cannot be trained as one model; "
                "give features | sampler | classifier, as in peaks | none | lda"
            )
        name, *lists = (
            cell if isinstance(cell := row.get(key), str) else ""
            for key in ("view", "columns", "blocks")
        )
        patterns, blocks = (tuple(cell.split("|")) if cell else () for cell in lists)
        view = View(name or "subset", patterns, blocks) if patterns or blocks else View()
        return cls(parts[0], parts[1], parts[2], view)

    @cached_property
    def takes_blocks(self) -> bool:
        """Whether the classifier gets the columns as they are, to scale and fill them itself."""
        if (self.features, self.sampler) != ("all", "none"):
            return False
        with suppress(MrsError):
            return classify.takes_blocks(classify.make_classifier(self.classifier))
        return False

    def columns(self, blocks: Sequence[Block]) -> Array:
        """The positions of the columns that it reads among those of `blocks`."""
        return self.view.columns(blocks)

    def fit(self, cases: LabelledCases, *, seed: int = 0) -> "FittedRecipe":
        """Impute, scale, extract features, sample and classify, learning from `cases` alone."""
        spec = None if self.takes_blocks else self.features
        extractor, real = fit_features(spec, self.view, cases, seed)
        sample = draw_sample(self.sampler, real, seed)
        classifier = fit_classifier(self.classifier, sample, seed)
        return FittedRecipe(extractor, classifier, cases.classes, sample.synthetic, sample.notes)


@dataclass(frozen=True)
class Extractor:
    """The columns that a recipe uses, and the fitted step that makes features of them, if any."""

    columns: Array
    step: features.BlockExtractor | None

    def transform(self, X: Array) -> Array:
        """(cases, columns of the table) to (cases, features)."""
        X = X.take(self.columns, axis=1)
        return X if self.step is None else self.step.predictor_(X)


@dataclass(frozen=True)
class Sample:
    """What a classifier learns from, how many cases a sampler added, and its remarks."""

    X: Array
    y: Array
    patients: Array
    blocks: Sequence[features.BlockColumns]
    synthetic: float = 0
    notes: tuple[str, ...] = ()

    @cached_property
    def training_set(self) -> classify.TrainingSet:
        """The cases as all classifiers share them."""
        return classify.TrainingSet.of(self.X, self.y, self.patients, self.blocks)


@dataclass(frozen=True)
class FittedRecipe:
    """A recipe after `Recipe.fit`. The classifier's labels are positions in `classes`."""

    extractor: Extractor
    classifier: Any
    classes: tuple[str, ...]
    synthetic: float
    notes: tuple[str, ...]

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Positions in `classes` (cases,), and probabilities (cases, classes)."""
        return apply_classifier(self.classifier, self.extractor.transform(X), len(self.classes))

    def freeze(self) -> Predictor:
        """The probabilities as a function of plain arrays."""
        step = self.extractor.step
        steps = [] if step is None else [features.freeze_features(step)]
        classifier = classify.freeze_classifier(self.classifier)
        return Chain((Select(self.extractor.columns), *steps, classifier))


def fit_features(
    spec: Any, view: View, cases: LabelledCases, seed: int
) -> tuple[Extractor, Sample]:
    """The fitted step, and the features of the cases that have `view`. None leaves them raw."""
    cases = cases.having(view)
    columns, blocks = view.locate(cases.blocks)
    X, y, patients = cases.X.take(columns, axis=1), cases.y, cases.patients
    if spec is None:
        return Extractor(columns, None), Sample(X, y, patients, blocks)
    step = features.BlockExtractor(spec, blocks=blocks, random_state=seed)
    return Extractor(columns, step), Sample(step.extract(X, y), y, patients, step.blocks_)


def draw_sample(spec: Any, real: Sample, seed: int) -> Sample:
    """Over- or undersample the training features. A synthetic case is a patient of its own."""
    if (sampler := classify.make_sampler(spec, seed=seed)) is None:
        return real
    X, y, patients = real.X, real.y, real.patients
    new_X, new_y = sampler.fit_resample(X.copy(), y)
    unused = int(patients.max()) + 1
    new_patients = unused + np.arange(len(new_X))
    if np.array_equal(new_X[: len(X)], X) and set(X[:, 0].tolist()).isdisjoint(
        new_X[len(X) :, 0].tolist()
    ):
        new_patients[: len(X)] = patients
    else:
        owners = {row.tobytes(): patient for row, patient in zip(X, patients, strict=True)}
        new_patients[:] = [owners.get(row.tobytes(), n) for n, row in enumerate(new_X, unused)]
    grown = np.bincount(new_y, minlength=y.max() + 1) - np.bincount(y)
    synthetic = getattr(sampler, "synthetic_", grown.clip(0).sum())
    notes = tuple(getattr(sampler, "notes_", ()))
    return Sample(new_X, new_y, new_patients, real.blocks, synthetic, notes)


def fit_classifier(spec: Any, sample: Sample, seed: int) -> Any:
    """A fitted classifier."""
    return classify.fit_classifier(classify.make_classifier(spec, seed=seed), sample.training_set)


def apply_classifier(classifier: Any, X: Array, classes: int) -> tuple[Array, Array]:
    """Predictions (cases,) and probabilities (cases, classes), 0 for a class never seen."""
    ours = isinstance(classifier, Classifier)
    probabilities = (
        classifier.predictor_(X) if ours else classify.class_scores(classifier, X.copy())
    )
    if not ours or len(classifier.classes_) < classes:
        probabilities = probabilities @ np.eye(classes)[classifier.classes_]
    if not math.isfinite(probabilities.sum()):
        raise InputError("the classifier gave probabilities that are not numbers; try another")
    # Another library's classifier may have a threshold of its own.
    return probabilities.argmax(axis=1) if ours else classifier.predict(X), probabilities


def _bare(part: Any) -> str:
    if not isinstance(part, str):
        return type(part).__name__
    return "+".join(step.name for step in _steps(part))


def _text(part: Any) -> str:
    if not isinstance(part, str):
        return " ".join(repr(part).split()).removesuffix("()")
    return "+".join(map(str, _steps(part)))


_steps = lru_cache(maxsize=1024)(parse_chain)
