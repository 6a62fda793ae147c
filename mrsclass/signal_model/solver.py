"""Bounded Levenberg–Marquardt on a stack of scans.

The unknowns of a scan are its amplitudes, which are never negative, then the model's parameters.
Costs are twice the negative log posterior. Each scan takes its own steps and stops on its own,
so its result does not depend on the others in the stack.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import machine_code
from mrsclass.signal_model.elimination import bounded_step
from mrsclass.signal_model.model import SignalModel
from mrsclass.signal_model.products import dot, multiply_rows

_DAMPING_AFTER_MISS = 1e-2


class Estimate(NamedTuple):
    """The unknowns of each scan, and the model linearised there.

    Attributes
    ----------
    unknowns : (scans, signals + parameters)
    jacobian : (scans, unknowns, points)
    residual : (scans, points)
        Both are complex and not whitened.
    """

    unknowns: Array
    jacobian: Array
    residual: Array

    @classmethod
    def at(cls, unknowns: Array, model: SignalModel, data: Array) -> "Estimate":
        """Evaluate `model` against `data`, (scans, points)."""
        count = len(model.signals)
        jacobian = model.jacobian(unknowns[:, count:], unknowns[:, :count])
        amplitudes = unknowns[:, None, :count].astype(jacobian.dtype)
        return cls(unknowns, jacobian, data - (amplitudes @ jacobian[:, :count])[:, 0])

    def of(self, scans: Array) -> "Estimate":
        """Some of the scans."""
        return Estimate(*(part[scans] for part in self))


class Linearisation(Protocol):
    """An `Estimate`, or a tuple of other arrays by scan that serves as one."""

    @property
    def unknowns(self) -> Array: ...
    def __iter__(self) -> Iterator[Array]: ...
    def of(self, scans: Array) -> Self: ...


Linear = TypeVar("Linear", bound=Linearisation)


class Objective(Protocol[Linear]):
    """What `descend` asks of a `Problem`."""

    @property
    def model(self) -> SignalModel: ...
    @property
    def precision(self) -> Array: ...
    def at(self, unknowns: Array, scans: Array) -> Linear: ...
    def quadratic(self, estimate: Linear, scans: Array) -> tuple[Array, Array, Array]: ...


@dataclass(frozen=True)
class Problem:
    """Data, with what is known of their noise and of the unknowns.

    Attributes
    ----------
    data : (scans, points)
    whiten
        Takes rows, (some scans, rows, points), and the indices of those scans. It weighs the rows
        so that whatever the model leaves out, such as noise and baseline, has unit variance.
    mean : (scans, unknowns)
    precision : (scans, unknowns, unknowns)
        The normal prior.
    """

    model: SignalModel
    data: Array
    whiten: Callable[[Array, Array], Array]
    mean: Array
    precision: Array

    def at(self, unknowns: Array, scans: Array) -> Estimate:
        """The estimate of `scans` with these unknowns."""
        return Estimate.at(unknowns, self.model, self.data.take(scans, axis=0))

    def quadratic(self, estimate: Estimate, scans: Array) -> tuple[Array, Array, Array]:
        """The cost of an estimate of `scans`, with half its downhill slope and its curvature."""
        rows = np.concatenate([estimate.jacobian, estimate.residual[:, None]], axis=1)
        rows = self.whiten(rows, scans)
        flat, count = np.ascontiguousarray(rows).view(rows.real.dtype), self.mean.shape[1]
        cost, slope = np.empty(len(scans)), np.empty((len(scans), count))
        curvature, gram = self.precision.take(scans, axis=0), np.empty((count + 1, count + 1))
        stray = np.subtract(estimate.unknowns, self.mean.take(scans, axis=0), order="C")
        _add_products(flat, stray, flat.dtype.type(0), gram, cost, slope, curvature)
        return cost, slope, curvature


@machine_code
def _add_products(
    rows: Array, stray: Array, zero: float, gram: Array, cost: Array, slope: Array, curvature: Array
) -> None:
    """The last of the `rows` is the residual, and `curvature` comes as the prior's precision."""
    for scan, matrix in enumerate(curvature):
        multiply_rows(rows[scan], rows[scan], True, zero, gram)
        cost[scan] = gram[-1, -1]
        for j, row in enumerate(matrix):
            pull = dot(row, stray[scan])
            cost[scan] += pull * stray[scan, j]
            slope[scan, j] = gram[-1, j] - pull
            for i in range(len(row)):
                row[i] += gram[j, i]


def descend(
    problem: Objective[Linear],
    start: Linear,
    *,
    steps: int,
    settled: float = 0.5,
    damping: float = 1e-4,
    wary: bool = True,
) -> tuple[Linear, Array]:
    """Step until the cost would fall by less than `settled`; give the estimate and curvature.

    Unless `wary`, every step is taken, cut off at the bounds and at the prior's SD. That is
    quicker, and safe from a start near the answer.
    """
    count, bounds = len(problem.model.signals), problem.model.bounds
    scans = np.arange(len(start.unknowns))
    best, (cost, slope, curvature) = start, problem.quadratic(start, scans)
    dampings = np.full(len(scans), damping)
    if not wary:
        reach = np.full(slope.shape, np.inf)
        reach[:, count:] = problem.precision.diagonal(0, 1, 2)[:, count:] ** -0.5
    for _ in range(steps):
        some = slice(None) if len(scans) == len(cost) else scans
        damped = curvature[some]
        if wary or damping:
            damped = damped.copy()
            diagonals(damped)[:, count:] *= 1 + dampings[some, None]
        unknowns, gains = bounded_step(
            best.unknowns[some], damped, slope[some], bounds, None if wary else reach[some]
        )
        if not all(going := [abs(gain) > settled for gain in gains.tolist()]):
            if not any(going):
                break
            scans, unknowns = scans[going], unknowns[going]
        trial = problem.at(unknowns, scans)
        found = problem.quadratic(trial, scans)
        better = found[0] < cost[scans] if wary else scans >= 0
        if wary or damping:
            damped = dampings[scans]
            dampings[scans] = np.where(
                better, damped / 5, np.maximum(10 * damped, _DAMPING_AFTER_MISS)
            )
        if (all_better := all(better.tolist())) and len(scans) == len(cost):
            best, (cost, slope, curvature) = trial, found
            continue
        best = start.of(np.arange(len(cost))) if best is start else best
        for kept, new in zip((*best, cost, slope, curvature), (*trial, *found), strict=True):
            kept[scans[better]] = new if all_better else new[better]
    return best, curvature


def diagonals(matrices: Array) -> Array:
    """Of a contiguous stack, as a view that can be written to."""
    return matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1]
