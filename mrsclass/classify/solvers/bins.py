"""Each value of a table (cases, features) replaced by the upper edge of its bin.

A column has a bin for each distinct value or, if those are too many, for each quantile.
"""

import numpy as np

from mrsclass.core.arrays import Array


def midway_edges(X: Array, weights: Array, bins: int) -> Array:
    """As in scikit-learn: midway between two values."""
    edged = (X + _next_values(X)) / 2
    for feature in _crowded(X, bins):
        order = np.argsort(X[:, feature])
        rising, summed = X[order, feature], np.cumsum(weights[order])
        levels = np.linspace(0, 1, bins + 1)[1:-1] * summed[-1]
        below, above = (rising[summed.searchsorted(levels * f)] for f in (1 - 1e-12, 1 + 1e-12))
        edges = (below + above) / 2
        edged[:, feature] = np.append(edges, np.inf)[edges.searchsorted(X[:, feature])]
    return edged


def edges_below_next(X: Array, weights: Array, bins: int) -> Array:
    """As in XGBoost: just below the next bin's first value, in single precision."""
    cuts = _next_values(X)
    for feature in _crowded(X, bins):
        values, kinds = np.unique(X[:, feature], return_inverse=True)
        summed = np.cumsum(np.bincount(kinds, weights))
        levels = np.linspace(summed[0], summed[-2], bins + 1)[1:-1]
        chosen = np.union1d(values[summed.searchsorted(levels, "right")], values[-1])[: bins - 1]
        cuts[:, feature] = np.append(chosen, np.inf)[chosen.searchsorted(X[:, feature], "right")]
    return np.nextafter(cuts, np.float32(-np.inf))


def _next_values(X: Array) -> Array:
    """For each value the next larger one in its column, or infinity."""
    order = np.argsort(X, axis=0)
    rising, following = np.take_along_axis(X, order, axis=0), np.full_like(X, np.inf)
    following[:-1] = np.where(rising[1:] > rising[:-1], rising[1:], np.inf)
    np.put_along_axis(rising, order, np.minimum.accumulate(following[::-1])[::-1], axis=0)
    return rising


def _crowded(X: Array, bins: int) -> Array:
    """The columns that have more distinct values than `bins`."""
    return np.flatnonzero((np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0) >= bins)
