"""Gaussian elimination on stacks of small symmetric matrices, as machine code.

NumPy's general solver takes three times as long.
"""

from functools import cache
from math import sqrt

import numpy as np

from mrsclass.core import Array
from mrsclass.core.arrays import all_finite
from mrsclass.machine_code import aligned, machine_code, subroutine
from mrsclass.signal_model.products import LANES, dot

_MOST_PINNINGS = 4


def bounded_step(
    start: Array, curvature: Array, slope: Array, bounds: Array, reach: Array | None = None
) -> tuple[Array, Array]:
    """The unknowns after a Newton step, (scans, unknowns), and each scan's expected gain.

    Unknowns that press on one of their `bounds`, (2, unknowns), are held there. Those that would
    cross one are pinned to it, and the others found again. With a `reach`, (scans, unknowns), the
    step is simply cut off at that and at the bounds.
    """
    ends, gains, count = np.array(start, float, order="C"), np.empty(len(start)), start.shape[1]
    _steps(
        np.ascontiguousarray(curvature, float),
        np.ascontiguousarray(slope, float),
        bounds,
        ends if reach is None else reach,
        _MOST_PINNINGS if reach is None else 0,
        room_for(count + 2),
        np.empty(count, np.uintp),
        ends,
        gains,
    )
    return ends, gains


def solve(matrices: Array, sides: Array) -> Array:
    """For positive definite matrices and one right side each, (scans, size)."""
    return bounded_step(np.zeros(sides.shape), matrices, sides, _no_bounds(sides.shape[1]))[0]


@cache
def _no_bounds(count: int) -> Array:
    return np.outer([-np.inf, np.inf], np.ones(count))


def marginal(gram: Array, kept: Array) -> Array:
    """The products of the rows `kept`, once the others have taken what they can of them.

    Of a curvature, this is the inverse covariance of those unknowns. If they are the last, only
    the upper triangle is read.
    """
    order = np.append(np.delete(np.arange(gram.shape[1]), kept), kept).astype(np.uintp)
    rest = np.empty((len(gram), len(kept), len(kept)))
    _marginals(np.ascontiguousarray(gram, float), order, room_for(len(order)), rest)
    return rest


def inverse_root(matrices: Array) -> Array:
    """The inverse of the lower Cholesky factor of each matrix, (..., size, size).

    Only the upper triangles are read.
    """
    size = matrices.shape[-1]
    flat = np.ascontiguousarray(matrices, float).reshape(-1, size, size)
    roots = np.empty(flat.shape)
    _roots(flat, np.arange(size, dtype=np.uintp), room_for(size), room_for(size), roots)
    if not all_finite(roots):
        raise np.linalg.LinAlgError("a matrix is not positive definite")
    return roots.reshape(matrices.shape)


def inverse(matrices: Array) -> Array:
    """Of positive definite matrices, (..., size, size)."""
    roots = inverse_root(matrices)
    return roots.mT @ roots


def room_for(count: int) -> Array:
    """Room for a matrix with one more column, and for the reciprocals of its pivots."""
    return aligned(count + 1, (count // LANES + 1) * LANES)


@machine_code
def _steps(
    curvature: Array,
    slopes: Array,
    bounds: Array,
    reach: Array,
    pinnings: int,
    work: Array,
    free: Array,
    unknowns: Array,
    gains: Array,
) -> None:
    low, high, step, wanted = bounds[0], bounds[1], work[-3], work[-2]
    for scan in range(len(slopes)):
        matrix, slope, at, count = curvature[scan], slopes[scan], unknowns[scan], 0
        for i in range(len(at)):
            # A start may lie beyond a bound.
            step[i] = min(max(at[i], low[i]), high[i]) - at[i] if pinnings else 0.0
            if not (at[i] <= low[i] if slope[i] < 0 else at[i] >= high[i]):
                free[count], count = i, count + 1
        for _ in range(max(pinnings, 1)):
            _gather(work, matrix, free[:count])
            for i in free[:count]:
                step[i] = 0
            for row, i in enumerate(free[:count]):
                work[row, count] = slope[i] - dot(matrix[i], step)
            eliminate(work, count, count, count)
            substitute(work, count, count, wanted)
            left = 0
            for row, i in enumerate(free[:count]):
                least = low[i] - at[i] if pinnings else -reach[scan, i]
                most = high[i] - at[i] if pinnings else reach[scan, i]
                step[i] = min(max(wanted[row], least), most)
                # An overshoot of under a standard error is simply cut off.
                if not (wanted[row] - step[i]) ** 2 * matrix[i, i] > 1:
                    free[left], left = i, left + 1
            if left == count:
                break
            count = left
        gains[scan] = dot(slope, step)
        for i in range(len(at)):
            at[i] = min(max(at[i] + step[i], low[i]), high[i])


@machine_code
def _marginals(gram: Array, order: Array, work: Array, rest: Array) -> None:
    others = len(order) - rest.shape[1]
    for scan in range(len(gram)):
        _gather(work, gram[scan], order)
        eliminate(work, len(order), others, len(order))
        for i in range(rest.shape[1]):
            for j in range(i, rest.shape[1]):
                rest[scan, i, j] = rest[scan, j, i] = work[others + i, others + j]


@machine_code
def _roots(matrices: Array, order: Array, work: Array, unit: Array, roots: Array) -> None:
    """The steps that eliminate a matrix turn the `unit` matrix into its root, but for a scale."""
    for scan in range(len(matrices)):
        _gather(work, matrices[scan], order)
        eliminate(work, len(order), len(order), len(order))
        for j in range(len(order)):
            row, scale = unit[j], sqrt(work[-1, j])
            for i in range(len(row)):
                row[i] = i == j
            _take_out(unit, work, j, j, 0, j)
            for i in range(len(order)):
                roots[scan, j, i] = scale * row[i]


@subroutine
def _gather(work: Array, matrix: Array, places: Array) -> None:
    for j, place in enumerate(places):
        row, source = work[j], matrix[place]
        for i in range(len(row)):
            row[i] = 0
        for i in range(np.uintp(j), np.uintp(len(places))):
            row[i] = source[places[i]]


@subroutine
def eliminate(work: Array, count: int, pivots: int, last: int) -> None:
    """Take the first `pivots` of `count` rows out of those below, up to the column `last`."""
    for j in range(count):
        _take_out(work, work, j, min(j, pivots), j, last)
        work[-1, j] = 1 / work[j, j]


@subroutine
def substitute(work: Array, count: int, column: int, solution: Array) -> None:
    """Solve the `count` eliminated rows for the right side that stands in this `column`."""
    for j in range(count - 1, -1, -1):
        known = dot(work[j, j + 1 : count], solution[j + 1 : count])
        solution[j] = (work[j, column] - known) * work[-1, j]


@subroutine
def _take_out(rows: Array, work: Array, j: int, above: int, first: int, last: int) -> None:
    """From these columns of row `j`, the rows `above` it, four at a time, as `work` dictates."""
    row, over = rows[j], work[-1]
    start, end = np.uintp(first // LANES * LANES), np.uintp((last // LANES + 1) * LANES)
    for k in range(0, above - 3, 4):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        p, q = work[k, j] * over[k], work[k + 1, j] * over[k + 1]
        r, s = work[k + 2, j] * over[k + 2], work[k + 3, j] * over[k + 3]
        for i in range(start, end):
            row[i] -= p * a[i] + q * b[i] + r * c[i] + s * d[i]
    for k in range(above - above % 4, above):
        a, p = rows[k], work[k, j] * over[k]
        for i in range(start, end):
            row[i] -= p * a[i]
