"""Rival linear hypotheses about a series with Gaussian noise, averaged by their odds."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.signal_model import inverse_root

# Rows with lesser odds add nothing to an expected error.
_UNLIKELY = 1e-5


class Hypotheses(NamedTuple):
    """The prior of the sizes of some rows. The first size has one of a few values.

    Attributes
    ----------
    firsts : (firsts,)
    sds : (hypotheses, others)
        Of each other size under each hypothesis.
    prices : (hypotheses, others, firsts)
        Twice the negative log prior of a hypothesis that has only the other rows up to each.
    """

    firsts: Array
    sds: Array
    prices: Array


class Average:
    """The posterior of the sizes of `rows`, (sizes, values), given the series `left`.

    `whitener` is the `inverse_root` of the noise's covariance.

    Attributes
    ----------
    sizes, sds : (sizes,)
        `sds` are those of the prior of the likeliest hypothesis.
    odds : (hypotheses, others, firsts)
        The probabilities that the prices become.
    cost
        Twice the negative log of the likelihood of all hypotheses together, less a constant.
    pulled : (values,)
        The precision times what the sizes leave. Its product with any part of the noise, of unit
        SD, is the size of that part.
    """

    def __init__(self, left: Array, whitener: Array, rows: Array, prior: Hypotheses) -> None:
        self._whitener, self._rows, left = whitener, rows @ whitener.T, whitener @ left
        (firsts, sds, prices), first, others = prior, self._rows[0], self._rows[1:]
        gram = others @ others.T * sds[:, None] * sds[:, :, None]
        # The leading part of a Cholesky factor is that of the leading rows, so one serves all.
        root = inverse_root(gram + np.eye(len(others)))
        self._spread = root * sds[:, None]
        # Given the first size, each score is the one of `left` less a multiple of the first row's.
        self._scores = of_left, of_first = np.moveaxis(
            self._spread @ (others @ np.transpose([left, first])), 2, 0
        )
        each = [
            -2 * np.log(np.einsum("hii->hi", root)) - of_left**2,
            2 * of_left * of_first,
            -(of_first**2),
        ]
        terms = np.cumsum(np.stack(each, axis=-1), axis=1)
        terms += left @ left, -2 * left @ first, first @ first
        powers = np.vander(firsts, 3, increasing=True)
        costs = terms @ powers.T + prices
        odds = np.exp(np.maximum((costs.min() - costs) / 2, -60))
        self.odds = odds / odds.sum()
        self.cost = costs.min() - 2 * (np.log(odds.sum()) + np.log(whitener.diagonal()).sum())
        self._moments = np.moveaxis(self.odds @ powers, 2, 0)
        best, last = np.unravel_index(self._moments[0].argmax(), sds.shape)
        self._likeliest = self._spread[best, : last + 1]
        self.sds = np.append(0, sds[best] * (np.arange(len(others)) <= last))
        self._used, by_first = np.cumsum(self._moments[:2, :, ::-1], axis=2)[:, :, ::-1]
        sizes = np.einsum("hi,hij->j", self._used * of_left - by_first * of_first, self._spread)
        self.sizes = np.append(self._moments[1].sum(), sizes)
        self._left = left - self.sizes @ self._rows
        self.pulled = self._left @ whitener

    def in_place_of(self, unused: slice, signals: Array) -> tuple[Array, Array, float]:
        """How further `signals` of any phase, each alone, would do in place of the `unused` rows.

        The results are each one's size, the cost that it explains, and the cost that those explain.
        """
        left = self._left + self.sizes[unused] @ self._rows[unused]
        overlaps = np.abs(signals.view(complex).conj() @ (left @ self._whitener).view(complex))
        white = signals.astype(np.float32) @ self._whitener.astype(np.float32).T
        sizes = overlaps / np.vecdot(white, white).clip(1e-30)
        return sizes, sizes * overlaps, left @ left - self._left @ self._left

    def curvatures(self, rows: Array) -> Array:
        """The precision of each further row's size, beside the likeliest hypothesis."""
        white, imitated = self._whitened(rows.astype(np.float32, copy=False))
        return np.maximum(np.vecdot(white, white) - np.vecdot(imitated, imitated), 0, dtype=float)

    def covariance(self, parts: Array) -> Array:
        """Of the sizes of parts of the noise or of the likeliest hypothesis, each of unit SD."""
        white, imitated = self._whitened(parts)
        return np.eye(len(parts)) - white @ white.T + imitated @ imitated.T

    def error(self, effects: Array, parts: Array, their_effects: Array) -> float:
        """The expected length of the error in a sum of the `effects` of all sizes.

        It includes `parts` of the noise, (parts, values), with `their_effects`.
        """
        told = their_effects.T @ (parts @ self._whitener.T)
        square = (their_effects**2).sum() - np.vecdot(told, told).sum()
        effects = effects - self._rows @ told.T
        likely = slice(None, 1 + (self._used.sum(axis=0) > _UNLIKELY).sum())
        each = self._spread[:, likely] @ effects[1:]
        of_left, of_first = np.cumsum(self._scores[..., likely, None] * each, axis=2)
        stray, slope = of_left - self.sizes @ effects, effects[0] - of_first
        between = np.vecdot(stray, stray), 2 * np.vecdot(stray, slope), np.vecdot(slope, slope)
        square += (self._used[:, likely] * np.vecdot(each, each)).sum()
        square += (self._moments[..., likely] * between).sum()
        return float(np.sqrt(max(square, 0)))

    def _whitened(self, rows: Array) -> tuple[Array, Array]:
        """These rows, and what the likeliest hypothesis can imitate of each."""
        white = rows @ self._whitener.astype(rows.dtype, copy=False).T
        return white, white @ (self._likeliest @ self._rows[1:]).astype(rows.dtype).T
