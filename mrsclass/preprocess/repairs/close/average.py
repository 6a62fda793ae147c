"""Rival linear hypotheses about a series with Gaussian noise, averaged by their odds."""

import numpy as np

from mrsclass.core import Array


class Average:
    """The posterior of the sizes of `rows`, (sizes, values), given the series `left`.

    Parameters
    ----------
    precision : (values, values)
        Of the noise.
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

    def __init__(self, left: Array, precision: Array, rows: Array, sds: Array, prices: Array):
        self._precision, self._through = precision, rows @ precision
        gram = self._through @ rows.T * sds[:, None] * sds[:, :, None]
        # The leading part of a Cholesky factor is that of the leading rows, so one serves all.
        root = np.linalg.cholesky(gram + np.eye(len(rows)))
        self._spread = np.linalg.inv(root) * sds[:, None]
        self._scores = self._spread @ (self._through @ left)
        costs = np.cumsum(2 * np.log(np.einsum("hii->hi", root)) - self._scores**2, axis=1) + prices
        odds = np.exp((costs.min() - costs) / 2)
        self.odds = odds / odds.sum()
        self._used = np.cumsum(self.odds[:, ::-1], axis=1)[:, ::-1]
        self.sizes = np.einsum("hi,hij->j", self._used * self._scores, self._spread)
        self.pulled = precision @ left - self.sizes @ self._through

    def precision(self) -> Array:
        """That of the noise, less what the likeliest hypothesis could explain."""
        best, last = np.unravel_index(self.odds.argmax(), self.odds.shape)
        known = self._spread[best, : last + 1] @ self._through
        return self._precision - known.T @ known

    def error(self, effects: Array, parts: Array, their_effects: Array) -> float:
        """The expected length of the error in a sum of the `effects` of all sizes.

        It includes `parts` of the noise, (parts, values), with `their_effects`.
        """
        told = their_effects.T @ parts
        square = (their_effects**2).sum() - np.vecdot(told @ self._precision, told).sum()
        effects = effects - self._through @ told.T
        each = self._spread @ effects
        strays = np.cumsum(self._scores[:, :, None] * each, axis=1) - self.sizes @ effects
        square += (self._used * np.vecdot(each, each) + self.odds * np.vecdot(strays, strays)).sum()
        return float(np.sqrt(max(square, 0)))
