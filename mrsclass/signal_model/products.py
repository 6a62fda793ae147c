"""Products of real vectors and matrices, for loops in machine code."""

from mrsclass.core import Array
from mrsclass.machine_code import subroutine

# So many numbers fill one of the processor's vectors.
LANES = 8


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
