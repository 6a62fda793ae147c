"""Affine maps, the softmax, and networks made of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.predictors.base import Predictor

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "logistic": lambda values: 0.5 + 0.5 * np.tanh(0.5 * values),
    "relu": lambda values: np.maximum(values, 0.0),
}

_HALVES = np.array([-0.5, 0.5])


def softmax(logits: Array) -> Array:
    """Rows of exp(logits), scaled to sum to one."""
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def class_logits(margins: Array) -> Array:
    """One column per class: a lone column is the second class's logit against the first."""
    if margins.shape[1] > 1:
        return margins
    return margins * _HALVES


@dataclass(frozen=True, eq=False)
class Affine(Predictor, kind="affine"):
    """``X @ weights + offset``."""

    weights: Array
    offset: Array

    def __post_init__(self) -> None:
        self.check_arrays(weights="inputs outputs", offset="outputs")

    def __call__(self, X: Array) -> Array:
        return X @ self.weights + self.offset


@dataclass(frozen=True, eq=False)
class Softmax(Predictor, kind="softmax"):
    """Class shares from a predictor of logits, which for two classes may give one column."""

    logits: Predictor

    def __post_init__(self) -> None:
        self.check_parts((self.logits,))

    def __call__(self, X: Array) -> Array:
        return softmax(class_logits(self.logits(X)))

    def choose(self, X: Array) -> Array:
        return class_logits(self.logits(X)).argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Network(Predictor, kind="network"):
    """Layers with an activation between each and the next."""

    layers: tuple[Predictor, ...]
    activation: str

    def __post_init__(self) -> None:
        self.check_parts(self.layers)
        self.require(self.activation in tuple(ACTIVATIONS), "its activation is unknown")

    def __call__(self, X: Array) -> Array:
        for layer in self.layers[:-1]:
            X = ACTIVATIONS[self.activation](layer(X))
        return self.layers[-1](X)
