"""Cross-validation of recipes, the statistics on it, and the five built-in studies."""

from mrsclass.evaluation.cases import Cases
from mrsclass.evaluation.recipe import FittedRecipe, Recipe
from mrsclass.evaluation.results import Results
from mrsclass.evaluation.splits import Split, fold_splits
from mrsclass.evaluation.study import STUDIES, Study, study_text
from mrsclass.evaluation.views import View
from mrsclass.evaluation.workflow import evaluate

__all__ = [
    "STUDIES",
    "Cases",
    "FittedRecipe",
    "Recipe",
    "Results",
    "Split",
    "Study",
    "View",
    "evaluate",
    "fold_splits",
    "study_text",
]
