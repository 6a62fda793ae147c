"""Products of real vectors and matrices, for loops in machine code."""

from mrsclass.core import Array
from mrsclass.machine_code import subroutine

# So many numbers fill one of the processor's vectors.
LANES = 8

_Four = tuple[float, float, float, float]


def filled(count: int) -> int:
    """The next multiple of `LANES`."""
    return -(-count // LANES) * LANES


@subroutine
def dot(first: Array, second: Array) -> float:
    """Over the length of the first."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@subroutine
def add_product(total: Array, left: Array, right: Array) -> None:
    """Add ``left @ right``, whose inner length is `filled` up with zeros."""
    for block in range(len(right) // LANES):
        rows = right[LANES * block :]
        for j in range(len(left)):
            part = left[j, LANES * block :]
            a, b, c, d = part[0], part[1], part[2], part[3]
            e, f, g, h = part[4], part[5], part[6], part[7]
            for i in range(total.shape[1]):
                first = a * rows[0, i] + b * rows[1, i] + c * rows[2, i] + d * rows[3, i]
                second = e * rows[4, i] + f * rows[5, i] + g * rows[6, i] + h * rows[7, i]
                total[j, i] += first + second


@subroutine
def multiply_rows(left: Array, right: Array, same: bool, zero: float, out: Array) -> None:
    """``left @ right.T`` in the precision of `zero`, by halves if the two are the `same`.

    Four rows by four at a time, so that each value that is read serves four sums.
    """
    for row in range(0, len(left), 4):
        i = _four(row, len(left))
        a, b, c, d = left[i[0]], left[i[1]], left[i[2]], left[i[3]]
        for column in range(row if same else 0, len(right), 4):
            j = _four(column, len(right))
            e, f, g, h = right[j[0]], right[j[1]], right[j[2]], right[j[3]]
            p = q = r = s = (zero, zero, zero, zero)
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
