"""Fitting the variances of the Gaussian to one scan, before its faults are weighed."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.close.average import Average, Hypotheses
from mrsclass.signal_model import inverse_root

# The humps' SDs are first taken at this share of those of real scans.
USUAL_SCALE = 0.65
# How firm that is, as a number of observations, for a kind of hump and for one alone.
_KIND_WEIGHT, _HUMP_WEIGHT = 2.0, 4.0


class Weighed(NamedTuple):
    """The faults beside humps that suit the scan, those humps' factors, and beside usual humps."""

    average: Average
    scales: Array
    usual: Average


class Evidence(NamedTuple):
    """One scan as real values with noise of unit SD.

    Attributes
    ----------
    left : (values,)
        What the model leaves.
    faults, prior
        The rows of `Average`, and their prior.
    humps : (humps, values)
    kinds : (humps,)
        Small integers. The humps of a kind grow and shrink together.
    """

    left: Array
    faults: Array
    prior: Hypotheses
    humps: Array
    kinds: Array

    def weighed(self, fixed: Array) -> Weighed:
        """The faults beside further rows of unit SD.

        Each kind's variance takes one step of MacKay's (1992) update, and any one hump may grow
        further, so that a signal that the dictionary lacks does not mislead.
        """
        rest, humps = fixed.T @ fixed + np.eye(len(self.left)), USUAL_SCALE * self.humps
        first = self._average(humps, rest)
        found, known = (humps @ first.pulled) ** 2, first.curvatures(humps)
        levels = np.bincount(self.kinds, found) + _KIND_WEIGHT
        levels = (levels / (np.bincount(self.kinds, known) + _KIND_WEIGHT))[self.kinds]
        alone = (found / levels + _HUMP_WEIGHT) / (known + _HUMP_WEIGHT)
        scales = USUAL_SCALE * np.sqrt(levels * np.maximum(alone, 1))[:, None]
        return Weighed(self._average(scales * self.humps, rest), scales, first)

    def _average(self, humps: Array, rest: Array) -> Average:
        whitener = inverse_root(humps.T @ humps + rest)
        return Average(self.left, whitener, self.faults, self.prior)
