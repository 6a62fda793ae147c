"""Tables that compare recipes with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mrsclass.evaluation.metrics import balanced_accuracy_by_split
from mrsclass.evaluation.recipe import Recipe
from mrsclass.evaluation.scoring import TaskResult
from mrsclass.evaluation.stacking import Stack
from mrsclass.evaluation.statistics import corrected_t_test, holm

COLUMNS = ("task", "contrast", "recipe", "against", "difference", "low", "high", "p", "p_holm")


def label(recipe: Recipe | Stack) -> str:
    """A recipe in one line, with its view unless it uses every column."""
    plain = isinstance(recipe, Stack) or not recipe.view.patterns
    return str(recipe) if plain else f"{recipe.describe()['view']}: {recipe}"


def compare(result: TaskResult, recipes: Sequence[Recipe | Stack]) -> pd.DataFrame:
    """Differences in balanced accuracy over the splits, tested and adjusted within each contrast.

    The contrasts are every recipe against the ``winner``, and recipes that differ only in their
    ``view``, their ``sampler`` or in ``bagging``.
    """
    cv, splits = result.splits["cv"], result.task.splits
    live = [recipes[number] for number in cv.numbers]
    labels = np.array([label(recipe) for recipe in live], object)
    by_split = balanced_accuracy_by_split(cv.outcome)
    overlap = float(np.mean([len(split.test) / len(split.train) for split in splits]))
    pairs = {"winner": [(i, result.place) for i in range(len(live)) if i != result.place]}
    for contrast, one, other in _twins(live):
        pairs.setdefault(contrast, []).append((one, other))
    tables = []
    for contrast, listed in pairs.items():
        ones, others = np.array(listed, int).reshape(-1, 2).T
        test = corrected_t_test(by_split[:, ones] - by_split[:, others], overlap)
        cells = result.task.name, contrast, labels[ones], labels[others], *test.values()
        tables.append(pd.DataFrame(dict(zip(COLUMNS, (*cells, holm(test["p"])), strict=True))))
    return pd.concat(tables, ignore_index=True)


def _twins(recipes: Sequence[Recipe | Stack]) -> Iterator[tuple[str, int, int]]:
    """Each recipe with the one that has the first view, no sampler or no bagging instead."""
    plain = {recipe: place for place, recipe in enumerate(recipes) if isinstance(recipe, Recipe)}
    first_view = next((recipe.view for recipe in plain), None)
    unbagged: dict[Recipe, int] = {}
    for recipe, place in plain.items():
        unbagged.setdefault(replace(recipe, classifier=recipe.describe()["classifier"]), place)
    for recipe, place in plain.items():
        twins = {
            "view": plain.get(replace(recipe, view=first_view or recipe.view)),
            "sampler": plain.get(replace(recipe, sampler="none")),
        }
        if (name := recipe.describe()["classifier"]).startswith("bag-"):
            twins["bagging"] = unbagged.get(replace(recipe, classifier=name.removeprefix("bag-")))
        for contrast, twin in twins.items():
            if twin is not None and twin != place:
                yield contrast, place, twin
