"""A scan as known signals times a line shape, and the solver that phasing and fitting share."""

from mrsclass.signal_model.elimination import inverse, inverse_root, solve
from mrsclass.signal_model.model import Parameter, Prior, SignalModel
from mrsclass.signal_model.nonnegative import nonnegative
from mrsclass.signal_model.solver import Estimate, Problem, descend

__all__ = [
    "Estimate",
    "Parameter",
    "Prior",
    "Problem",
    "SignalModel",
    "descend",
    "inverse",
    "inverse_root",
    "nonnegative",
    "solve",
]
