"""The cost of a split that would take too long to wait for, from a small part of it."""

from collections import defaultdict
from dataclasses import replace

from mrsclass.classify import variants
from mrsclass.core.catalogue import Spec, parse
from mrsclass.evaluation.design.recipe import Recipe
from mrsclass.evaluation.run.fold import Fold, run_fold

_MANY_BAGS, _PILOT_BAGS = 100, 4
_PILOT_SAMPLERS = 12


def pilot_seconds(fold: Fold) -> float:
    """Time a few bags, a few of many samplers and shorter searches; 0 if none of that applies."""
    recipes = {n: recipe for n, recipe in fold.recipes.items() if isinstance(recipe, Recipe)}
    samplers = list(dict.fromkeys(recipe.sampler for recipe in recipes.values()))
    quick = [sampler for sampler in samplers if sampler not in variants.SLOW]
    tried = quick[:: max(1, len(quick) // _PILOT_SAMPLERS)]
    share = len(tried) / len(quick) if quick else 1
    # Keyed by the factors that take a part's samplers, and its classifiers, to the whole fold.
    parts: dict[tuple[float, float], dict[int, Recipe]] = defaultdict(dict)
    for number, recipe in recipes.items():
        smaller, factor = _with_few_bags(recipe)
        if recipe.sampler in tried:
            parts[1 / share, factor / share][number] = smaller
        elif recipe.sampler not in quick:
            shorter, longer = variants.SHORTER[recipe.sampler]
            parts[longer, factor][number] = replace(smaller, sampler=shorter)
    if set(parts) <= {(1, 1)}:
        return 0.0
    timed = {key: run_fold(replace(fold, recipes=some)).seconds for key, some in parts.items()}
    return max(seconds["features"] for seconds in timed.values()) + sum(
        sampling * seconds["sampler"] + classifying * seconds["classifier"]
        for (sampling, classifying), seconds in timed.items()
    )


def _with_few_bags(recipe: Recipe) -> tuple[Recipe, float]:
    if isinstance(recipe.classifier, str):
        spec = parse(recipe.classifier)
        if (bags := spec.parameters.get("bags", 0)) >= _MANY_BAGS:
            smaller = Spec(spec.name, {**spec.parameters, "bags": _PILOT_BAGS})
            return replace(recipe, classifier=str(smaller)), bags / _PILOT_BAGS
    return recipe, 1.0
