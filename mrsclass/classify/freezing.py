"""Fitted classifiers as predictors that need only NumPy."""

from typing import Any

from mrsclass.predictors import Predictor


def freeze_classifier(fitted: Any) -> Predictor:
    """The predictor that gives `fitted`'s class scores."""
    return fitted.predictor_
