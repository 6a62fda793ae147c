"""Ruling out most features of a node at once, before any is searched for its best split."""

import numpy as np

from mrsclass.classify.solvers import compiled
from mrsclass.classify.solvers.splits import Targets, TreeRule
from mrsclass.core.arrays import Array

# A screen passes over all cases, and only repays that for a large node with many features.
_LEAST_FEATURES, _LEAST_SHARE = 24, 0.25


@compiled
def screen_features(
    order: Array,
    targets: Targets,
    rule: TreeRule,
    rows: Array,
    sums: tuple[float, float],
    bounds: Array,
) -> None:
    """Fill in the `bounds` of a `Workspace` for the node that holds the cases `rows`.

    All features take their next case together, so that the processor does several at a time.
    Equal values are parted as if they differed, which can only raise a bound.
    """
    (features, cases), amount, whole = order.shape, sums[0], sums[1] + 2 * rule.ridge
    if features < _LEAST_FEATURES or len(rows) < _LEAST_SHARE * cases:
        bounds[:] = np.inf
        return
    # An amount and its mass are fetched together, as the parts of a complex number.
    pairs, steps = np.zeros(cases, np.complex128), np.empty(features, np.complex128)
    parts, weights, counts = np.zeros(features), np.empty(features), np.zeros(features)
    for case in rows:
        pairs[case] = complex(targets.amounts[case], targets.masses[case])
    bounds[:], weights[:] = 0, rule.ridge
    least_mass, fewest = rule.least_mass + rule.ridge, float(rule.least_cases)
    most = len(rows) - fewest
    for at in range(cases - 1):
        for feature in range(features):
            steps[feature] = pairs[order[feature, at]]
        for feature in range(features):
            parts[feature] = part = parts[feature] + steps[feature].real
            weights[feature] = mass = weights[feature] + steps[feature].imag
            counts[feature] = count = counts[feature] + (steps[feature].imag != 0)
            contrast = (part * whole - amount * mass) ** 2 / (mass * (whole - mass))
            allowed = (min(mass, whole - mass) >= least_mass) & (count >= fewest) & (count <= most)
            before = bounds[feature]
            bounds[feature] = contrast if allowed & (contrast > before) else before
