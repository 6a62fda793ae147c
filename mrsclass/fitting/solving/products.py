"""Products of rows in double precision. On matrices so small, BLAS took twice as long."""

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned, machine_code, subroutine

_Four = tuple[float, float, float, float]
_LANES = 8


def real_rows(*parts: Array) -> Array:
    """The complex rows of all `parts` as pairs of reals, with zeros to fill the last vector."""
    (scans, _, points), count = parts[0].shape, sum(part.shape[1] for part in parts)
    rows = aligned(scans, count, -(-2 * points // _LANES) * _LANES)
    rows[:, :, 2 * points :] = 0
    np.concatenate(parts, axis=1, out=rows.view(complex)[:, :, :points])
    return rows


def products(rows: Array, others: Array | None = None) -> Array:
    """Those of each scan's `real_rows` with each other, or with the same `others` for all scans."""
    columns = rows if others is None else others
    found = np.empty((*rows.shape[:2], columns.shape[1]))
    _multiply(rows, columns, others is None, found)
    return found


@machine_code
def _multiply(rows: Array, columns: Array, same: bool, found: Array) -> None:
    """Four rows by four at a time, so that each value that is read serves four sums."""
    for scan, out in enumerate(found):
        left, right = rows[scan], columns[scan if same else 0]
        for row in range(0, len(left), 4):
            i = _four(row, len(left))
            a, b, c, d = left[i[0]], left[i[1]], left[i[2]], left[i[3]]
            for column in range(row if same else 0, len(right), 4):
                j = _four(column, len(right))
                e, f, g, h = right[j[0]], right[j[1]], right[j[2]], right[j[3]]
                p = q = r = s = (0.0, 0.0, 0.0, 0.0)
                for t in range(len(a)):
                    values = e[t], f[t], g[t], h[t]
                    p, q = _plus(p, a[t], values), _plus(q, b[t], values)
                    r, s = _plus(r, c[t], values), _plus(s, d[t], values)
                _put(out, i[0], j, p, same)
                _put(out, i[1], j, q, same)
                _put(out, i[2], j, r, same)
                _put(out, i[3], j, s, same)


@subroutine
def _four(first: int, count: int) -> tuple[int, int, int, int]:
    """At the end, the last index is repeated."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@subroutine
def _plus(sums: _Four, factor: float, values: _Four) -> _Four:
    (p, q, r, s), (e, f, g, h) = sums, values
    return p + factor * e, q + factor * f, r + factor * g, s + factor * h


@subroutine
def _put(out: Array, row: int, columns: tuple[int, ...], sums: _Four, mirrored: bool) -> None:
    for k in range(4):
        out[row, columns[k]] = sums[k]
        if mirrored:
            out[columns[k], row] = sums[k]
