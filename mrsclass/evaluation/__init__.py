"""Cross-validation of recipes, the statistics on it, and the five built-in studies."""

from mrsclass.evaluation.cases import Cases
from mrsclass.evaluation.recipe import FittedRecipe, Recipe
from mrsclass.evaluation.splits import Split, fold_splits
from mrsclass.evaluation.views import View

__all__ = ["Cases", "FittedRecipe", "Recipe", "Split", "View", "fold_splits"]
