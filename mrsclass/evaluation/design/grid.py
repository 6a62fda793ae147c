"""The recipes that a study tries on a table."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import cycle, product, starmap
from math import prod
from typing import Any

from mrsclass import classify, features
from mrsclass.classify.samplers import variants
from mrsclass.core import GRID_PPM, Block, InputError, MissingExtraError
from mrsclass.evaluation.design.recipe import Recipe
from mrsclass.evaluation.design.stacking import Stack
from mrsclass.evaluation.design.study import Study
from mrsclass.evaluation.design.views import (
    View,
    block_views,
    column_names,
    found_views,
    narrowed,
    prefix_views,
    subset_views,
)

MOST_RECIPES = 20_000

_EVERY_VARIANT = f"{variants.PREFIX}*"


def recipes_of(study: Study, blocks: Sequence[Block]) -> tuple[list[Recipe | Stack], list[str]]:
    """Every combination for a cohort with these blocks, and notes on what does not apply.

    Recipes that share features, and among them those that share a sampler, stand together.
    """
    samplers, notes = _samplers(study)
    views, stacks = _views(study, blocks), study.stacks
    if study.views == "auto" and not views:
        stacks = ()
        notes.append(
            "the column names suggest no views, so the table is one view and nothing is stacked; "
            "give a table for each view, or name the prefixes with --views"
        )
    if stacks and len(views) < 2:
        raise InputError("stacking needs two views or more; give a table for each, or --views")
    whole = [View("concatenated") if views else View()]
    measured = tuple(block.name for block in blocks if block.kind != "covariates")
    if 1 < len(measured) < len(blocks):
        whole.insert(0, View("without covariates", blocks=measured))
    subsets, remarks = subset_views(study.subsets, blocks) if study.subsets else (whole, [])
    columns, chosen = narrowed([*views, *subsets], blocks, study.metabolites)
    views = columns[: len(views)]
    axes = (columns, study.features, samplers, study.classifiers)
    if (count := prod(map(len, axes))) > MOST_RECIPES:
        raise InputError(f"the design has {count:,} recipes; keep it under {MOST_RECIPES:,}")
    _check_names(study, samplers)
    # Covariates pass by every feature step, so alone they have none.
    bare = [view for view in columns if len(blocks) > 1 and view.is_covariates(blocks)]

    def recipe(view: View, features: Any, sampler: Any, classifier: Any) -> Recipe:
        return Recipe("all" if view in bare else features, sampler, classifier, view)

    unbagged = _unbagged(study, subsets)
    recipes: list[Recipe | Stack] = [
        one
        for one in starmap(recipe, product(*axes))
        if not (one.view.name in unbagged and one.describe()["classifier"].startswith("bag-"))
    ]
    if len(recipes) < count:
        notes.append(
            f"the study bags no classifier on the subset {' or '.join(map(repr, unbagged))}; "
            "bagged_subsets = [] in a copy of it bags them on every subset"
        )
    for f, s, learners in product(study.features, samplers, stacks):
        members = tuple(recipe(view, f, s, c) for view, c in zip(views, cycle(learners)))
        recipes.append(Stack(members, study.stack_classifier))
    return list(dict.fromkeys(recipes)), notes + remarks + chosen


def _views(study: Study, blocks: Sequence[Block]) -> list[View]:
    """Those that the study names, or else the blocks, or else those that the names suggest."""
    if isinstance(study.views, str):
        return block_views(blocks) or found_views(column_names(blocks))
    views = prefix_views(study.views)
    for view in views:
        view.locate(blocks)
    return views or block_views(blocks)


def _unbagged(study: Study, subsets: Sequence[View]) -> list[str]:
    """The subsets beside `bagged_subsets`; none if the table has none of those."""
    others = [view.name for view in subsets if view.name not in study.bagged_subsets]
    return others if len(others) < len(subsets) else []


def _samplers(study: Study) -> tuple[list[Any], list[str]]:
    samplers = [sampler for sampler in study.samplers if sampler != _EVERY_VARIANT]
    if len(samplers) == len(study.samplers):
        return samplers, []
    if find_spec("smote_variants"):
        slow = variants.SLOW if study.quick else ()
        notes = (
            [f"the quick run leaves out the slowest samplers: {', '.join(slow)}"] if slow else []
        )
        return samplers + [name for name in variants.working() if name not in slow], notes
    missing = MissingExtraError.for_extra("variants", "trying the samplers of smote-variants")
    if not samplers:
        raise missing
    return samplers, [str(missing)]


def _check_names(study: Study, samplers: list[Any]) -> None:
    """Refuse a misspelt name before any work. A missing extra only fails its own recipes."""
    learners = [*study.classifiers, *(name for stack in study.stacks for name in stack)]
    learners.append(study.stack_classifier)
    checks: list[tuple[Callable[[Any], Any], Sequence[Any]]] = [
        (lambda spec: features.make_features(spec, ppm=GRID_PPM), study.features),
        (classify.make_sampler, samplers),
        (classify.make_classifier, learners),
    ]
    for make, specs in checks:
        for spec in specs:
            try:
                make(spec)
            except MissingExtraError:
                continue
