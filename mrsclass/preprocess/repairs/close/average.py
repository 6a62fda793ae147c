"""Rival linear hypotheses about a series with Gaussian noise, averaged by their odds."""

import numpy as np

from mrsclass.core import Array
from mrsclass.signal_model import inverse_root


class Average:
    """The posterior of the sizes of `rows`, (sizes, values), given the series `left`.

    Parameters
    ----------
    whitener : (values, values)
        The `inverse_root` of the noise's covariance.
    sds : (hypotheses, sizes)
        The prior of each size under each hypothesis.
    prices : (hypotheses, sizes)
        Twice the negative log prior of a hypothesis that has only the rows up to each.

    Attributes
    ----------
    sizes : (sizes,)
    odds : (hypotheses, sizes)
        The probabilities that `prices` become.
    pulled : (values,)
        The precision times what the sizes leave. Its product with any part of the noise, of unit
        SD, is the size of that part.
    """

    def __init__(self, left: Array, whitener: Array, rows: Array, sds: Array, prices: Array):
        self._whitener, self._rows, left = whitener, rows @ whitener.T, whitener @ left
        gram = self._rows @ self._rows.T * sds[:, None] * sds[:, :, None]
        # The leading part of a Cholesky factor is that of the leading rows, so one serves all.
        root = inverse_root(gram + np.eye(len(rows)))
        self._spread = root * sds[:, None]
        self._scores = self._spread @ (self._rows @ left)
        costs = (
            np.cumsum(-2 * np.log(np.einsum("hii->hi", root)) - self._scores**2, axis=1) + prices
        )
        odds = np.exp((costs.min() - costs) / 2)
        self.odds = odds / odds.sum()
        self._used = np.cumsum(self.odds[:, ::-1], axis=1)[:, ::-1]
        self.sizes = np.einsum("hi,hij->j", self._used * self._scores, self._spread)
        self.pulled = (left - self.sizes @ self._rows) @ whitener

    def curvatures(self, rows: Array) -> Array:
        """The precision of each further row's size, beside the likeliest hypothesis."""
        best, last = np.unravel_index(self.odds.argmax(), self.odds.shape)
        known = (self._spread[best, : last + 1] @ self._rows).astype(np.float32)
        white = rows.astype(np.float32, copy=False) @ self._whitener.astype(np.float32).T
        imitated = white @ known.T
        return np.maximum(np.vecdot(white, white) - np.vecdot(imitated, imitated), 0, dtype=float)

    def error(self, effects: Array, parts: Array, their_effects: Array) -> float:
        """The expected length of the error in a sum of the `effects` of all sizes.

        It includes `parts` of the noise, (parts, values), with `their_effects`.
        """
        told = their_effects.T @ (parts @ self._whitener.T)
        square = (their_effects**2).sum() - np.vecdot(told, told).sum()
        effects = effects - self._rows @ told.T
        each = self._spread @ effects
        strays = np.cumsum(self._scores[:, :, None] * each, axis=1) - self.sizes @ effects
        square += (self._used * np.vecdot(each, each) + self.odds * np.vecdot(strays, strays)).sum()
        return float(np.sqrt(max(square, 0)))
