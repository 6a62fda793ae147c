"""Fitted models as plain arrays. Nothing here needs more than NumPy."""

from mrsclass.predictors.base import KINDS, Chain, Predictor
from mrsclass.predictors.densities import DiagonalGaussians, Gaussians, KernelDensities
from mrsclass.predictors.distances import Distances, KernelMachine, Neighbours
from mrsclass.predictors.linear import Affine, Network, Softmax
from mrsclass.predictors.trees import Trees
from mrsclass.predictors.votes import OneAgainstOne, Sum, Vote

__all__ = [
    "KINDS",
    "Affine",
    "Chain",
    "DiagonalGaussians",
    "Distances",
    "Gaussians",
    "KernelDensities",
    "KernelMachine",
    "Neighbours",
    "Network",
    "OneAgainstOne",
    "Predictor",
    "Softmax",
    "Sum",
    "Trees",
    "Vote",
]
