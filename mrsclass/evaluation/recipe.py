"""A recipe, and the one way in which it is fitted on a training fold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mrsclass import classify, features
from mrsclass.core import Array, InputError
from mrsclass.core.catalogue import parse_chain, split
from mrsclass.evaluation.cases import Cases
from mrsclass.evaluation.splits import fold_splits
from mrsclass.evaluation.views import View

INNER_FOLDS = 3


@dataclass(frozen=True)
class Recipe:
    """Features, a sampler and a classifier, each as catalogue text or an estimator.

    Classifiers joined by ``/``, as in ``"svm(C=1) / svm(C=10)"``, are candidates: the best by
    cross-validation within the training cases is fitted.
    """

    features: Any = "all"
    sampler: Any = "none"
    classifier: Any = "auto"
    view: View = field(default_factory=View)

    def __str__(self) -> str:
        return " | ".join(map(_text, (self.features, self.sampler, self.classifier)))

    @property
    def candidates(self) -> list[Any]:
        """The classifier, or the classifiers to choose from."""
        given = self.classifier
        return list(split(given, "/")) if isinstance(given, str) else [given]

    def describe(self) -> dict[str, str]:
        """The recipe's cells in a table of scores: bare names, and the parameters apart."""
        parts = {"features": self.features, "sampler": self.sampler, "classifier": self.classifier}
        names = {key: _bare(part) for key, part in parts.items()}
        detailed = [_text(part) for key, part in parts.items() if _text(part) != names[key]]
        return {**names, "parameters": "; ".join(detailed), "view": self.view.name}

    def to_row(self) -> dict[str, str]:
        """The cells of ``best.csv`` from which `from_row` makes this recipe again."""
        return {"recipe": str(self), "columns": "|".join(self.view.patterns)}

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Recipe":
        """Read the cells ``recipe`` and, if present, ``columns`` and ``view``."""
        parts = split(str(row["recipe"]), "|")
        if len(parts) != 3:
            raise InputError(
                f"the recipe {row['recipe']!r} cannot be trained as one model; "
                "give features | sampler | classifier, as in peaks | none | lda"
            )
        columns, view = row.get("columns"), View()
        if isinstance(columns, str) and columns:
            view = View(str(row.get("view") or "subset"), tuple(columns.split("|")))
        return cls(parts[0], parts[1], parts[2], view)

    def fit(self, cases: Cases, *, seed: int = 0) -> "FittedRecipe":
        """Impute, scale, extract features, sample and classify, learning from `cases` alone."""
        candidates = self.candidates
        chosen = candidates[0] if len(candidates) == 1 else self._choose(cases, seed)
        extractor, X = fit_features(self.features, self.view, cases, seed)
        sample = draw_sample(self.sampler, X, cases.y, seed)
        classifier = fit_classifier(chosen, sample, seed)
        return FittedRecipe(extractor, classifier, cases.classes, sample.synthetic, sample.notes)

    def _choose(self, cases: Cases, seed: int) -> Any:
        candidates = self.candidates
        right = np.zeros((len(candidates), len(cases.y)))
        for inner in fold_splits(cases.y, cases.patients, folds=INNER_FOLDS, seed=seed):
            for place, candidate in enumerate(candidates):
                fitted = replace(self, classifier=candidate).fit(cases.rows(inner.train), seed=seed)
                predicted, _ = fitted.predict(cases.X[inner.test])
                right[place, inner.test] = predicted == cases.y[inner.test]
        return candidates[np.argmax(right @ (1 / np.bincount(cases.y)[cases.y]))]


@dataclass(frozen=True)
class Extractor:
    """The columns that a recipe uses, and its fitted transformers in order."""

    columns: Array
    steps: tuple[Any, ...]

    def transform(self, X: Array) -> Array:
        """(cases, columns of the table) to (cases, features)."""
        X = X[:, self.columns]
        for step in self.steps:
            X = step.transform(X)
        return X


@dataclass(frozen=True)
class Sample:
    """What a classifier learns from, how many cases a sampler added, and its remarks."""

    X: Array
    y: Array
    synthetic: float = 0
    notes: tuple[str, ...] = ()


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


def fit_features(spec: Any, view: View, cases: Cases, seed: int) -> tuple[Extractor, Array]:
    """The fitted transformers, and the features of `cases`.

    The columns of a table may differ in units, so each is standardised. The points of a spectrum
    share one unit and get one common factor, which keeps noise from being blown up to the size
    of the peaks.
    """
    columns, ppm = view.locate(cases.feature_names, cases.ppm)
    steps = (
        features.Imputer(),
        *([features.Standardiser()] if ppm is None else []),
        features.make_features(spec, ppm=ppm, seed=seed),
        features.Standardiser(common=True),
    )
    X = cases.X[:, columns]
    for step in steps:
        X = step.fit_transform(X, cases.y)
    return Extractor(columns, steps), X


def draw_sample(spec: Any, X: Array, y: Array, seed: int) -> Sample:
    """Over- or undersample the training features."""
    if (sampler := classify.make_sampler(spec, seed=seed)) is None:
        return Sample(X, y)
    new_X, new_y = sampler.fit_resample(X.copy(), y)
    grown = np.bincount(new_y, minlength=y.max() + 1) - np.bincount(y)
    synthetic = getattr(sampler, "synthetic_", grown.clip(0).sum())
    return Sample(new_X, new_y, synthetic, tuple(getattr(sampler, "notes_", ())))


def fit_classifier(spec: Any, sample: Sample, seed: int) -> Any:
    """A fitted classifier. It gets a copy of the sample, which other classifiers share."""
    return classify.make_classifier(spec, seed=seed).fit(sample.X.copy(), sample.y)


def apply_classifier(classifier: Any, X: Array, classes: int) -> tuple[Array, Array]:
    """Predictions (cases,) and probabilities (cases, classes), 0 for a class never seen.

    An estimator without probabilities gets the softmax of its decision function, or its votes.
    """
    predicted = np.asarray(classifier.predict(X), int)
    if hasattr(classifier, "predict_proba"):
        seen = classifier.predict_proba(X)
    elif hasattr(classifier, "decision_function"):
        from scipy.special import softmax

        margin = classifier.decision_function(X)
        seen = softmax(np.outer(margin, [0, 1]) if margin.ndim == 1 else margin, axis=1)
    else:
        seen = predicted[:, None] == classifier.classes_
    probabilities = np.zeros((len(X), classes))
    probabilities[:, classifier.classes_] = seen
    if not np.isfinite(probabilities).all():
        raise InputError("the classifier gave probabilities that are not numbers; try another")
    return predicted, probabilities


def _bare(part: Any) -> str:
    if not isinstance(part, str):
        return type(part).__name__
    names = ("+".join(step.name for step in parse_chain(text)) for text in split(part, "/"))
    return "/".join(dict.fromkeys(names))


def _text(part: Any) -> str:
    if not isinstance(part, str):
        return " ".join(repr(part).split()).removesuffix("()")
    return " / ".join("+".join(map(str, parse_chain(text))) for text in split(part, "/"))
