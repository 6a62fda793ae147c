"""What one spike has added to a FID, which is what a linear predictor does not foresee.

A predictor is blind at the frequencies of the signals. So the spike is described with as few
unknowns as will do, and the rest of the spectrum then shows what it has added there.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrsclass.core import Array
from mrsclass.preprocess.repairs.cells import power_of

# In points: the order of the predictor, how far it looks, and how far a burst reaches.
_ORDER, REACH, _WIDEST = 20, 120, 20
# In points: the tails of sharp filters, the widths of soft ones, and how long a receiver rings.
_TAILS, _WIDTHS, _LIFETIMES = (2.5, 7.0, 1e3), (1.0, 1.7, 2.8), (1.0, 2.0, 4.0)
_TURNS = np.arange(16)[:, None] / 16
# A further point, or any shape, must explain this many times the power of an error.
_POINT_PRICE, _SHAPE_PRICE = 7.0, 12.0


def spike_in(data: Array, hit: int) -> Array:
    """The one at the point `hit` of a stretch that goes no further than `REACH` from there."""
    first, last = max(hit - _WIDEST, hit // 2), min(hit + _WIDEST, len(data) - 1)
    points = np.eye(len(data), dtype=np.complex64)[first : last + 1]
    shapes = np.vstack([points, _shapes()[:, REACH - hit :][:, : len(data)]])
    scale = np.abs(data).max() + 1e-300
    data, spike = data / scale, np.zeros(len(data), complex)
    for _ in range(2):  # A spike's tails spoil the first predictor.
        weights, noise = _predictor(data - spike, first, last)
        near = slice(max(first - len(weights), 0), last + len(weights))
        padded = np.pad(weights, len(data[near]) - len(weights))
        matrix = sliding_window_view(padded, len(data[near]))[::-1].T
        units, errors = shapes[:, near] @ matrix.astype(np.complex64), data[near] @ matrix
        # Of a few odd points, a shape would take the most and leave the rest scattered.
        rivals = (units[: len(points)], _POINT_PRICE), (units, _SHAPE_PRICE)
        _, taken = min(_fewest(*rival, errors, noise) for rival in rivals)
        spike = np.linalg.lstsq(units[taken].T, errors)[0] @ shapes[taken]
        if max(taken) < len(points) and len(taken) < 4:
            break
    return spike * scale


def _fewest(units: Array, price: float, errors: Array, noise: float) -> tuple[float, list[int]]:
    """The cost and the places of the `units` that are worth their price, taken greedily."""
    units, left, basis = units.astype(complex), errors, np.zeros((0, len(errors)))
    lengths, overlaps = power_of(units).sum(axis=1), units @ errors.conj()
    least, costs = 1e-4 * lengths + 1e-12, []
    order: list[int] = []
    for _ in range(len(errors) // 2 + 1):
        gains = power_of(overlaps) / lengths.clip(least) * (lengths > least)
        if gains[best := int(gains.argmax())] < price * noise and order:
            break
        unit = units[best] - (basis.conj() @ units[best]) @ basis
        unit /= np.linalg.norm(unit) + 1e-300
        shares, size = units @ unit.conj(), np.vdot(unit, left)
        lengths, overlaps = lengths - power_of(shares), overlaps - shares * size.conj()
        order, basis, left = [*order, best], np.vstack([basis, unit]), left - size * unit
        # What is left counts as noise, if it is more.
        ratio = power_of(left).mean() / noise
        misfit = len(left) * (np.log(ratio) + 1 if ratio > 1 else ratio)
        costs.append(misfit + price * len(order))
    return min(costs), order[: int(np.argmin(costs)) + 1]


@lru_cache(maxsize=1)
def _shapes() -> Array:
    """A spark between two points, as filters spread it or a receiver rings, (shapes, points)."""
    age = np.arange(-REACH, REACH)
    since = age - np.arange(-1.5, 1.6, 0.125)[:, None]
    shapes = [np.sinc(since) * np.exp(-((since / tail) ** 2)) for tail in _TAILS]
    shapes += [np.exp(-((since[::2] / width) ** 2)) for width in _WIDTHS]
    for since in age - np.arange(-3, 2)[:, None]:
        waves = np.exp(2j * np.pi * _TURNS * since) * (since >= 0)
        shapes += [waves * np.exp(-np.abs(since) / lifetime) for lifetime in _LIFETIMES]
    table = np.vstack(shapes)
    return (table * (np.abs(table) > 1e-6)).astype(np.complex64)


def _predictor(data: Array, first: int, last: int) -> tuple[Array, float]:
    """The weights of one that suits the data but from `first` to `last`, and its usual error."""
    order = min(_ORDER, len(data) // 6)
    rows, firsts = sliding_window_view(data, order + 1), np.arange(len(data) - order)
    clear = (firsts > last) | (firsts + order < first)
    for _ in range(2):  # The second time without any other spikes.
        # Backwards a decaying signal is predicted as well as forwards, and up to the first point.
        gram = rows[clear].conj().T @ rows[clear]
        gram += np.eye(order + 1) * (1e-12 * gram.trace().real + 1e-30)
        weights = np.linalg.solve(gram, np.eye(order + 1)[0])
        weights /= weights[0]
        errors = rows @ weights
        noise = float(np.median(power_of(errors[clear]))) / np.log(2) + 1e-14
        hit = np.convolve(power_of(errors) > 10 * noise, np.ones(order + 1))[order:] > 0
        clear = clear & ~hit if (clear & ~hit).sum() > 2 * order else clear
    return weights, noise
