"""The inner loops of `hlsvd`, which describes their arrays.

Complex vectors are held as their real and imaginary parts, since only so does the compiler work on
several points at once.
"""

from math import sqrt

from mrsclass.core import Array
from mrsclass.machine_code import machine_code, subroutine

Vector = tuple[Array, Array]

# A new vector this much shorter than H is orthogonalised twice, or holds only rounding error.
_CANCELLATION = 1e-5
_EXHAUSTED = 1e-13
# Smaller squares would lead to subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-100


@machine_code
def lanczos(
    data: Array,
    turns: Array,
    corners: Array,
    twiddles: Array,
    work: Array,
    scaled: Array,
    vectors: Array,
    tridiagonal: Array,
) -> None:
    """Fill in `vectors`, and `tridiagonal`, whose last row is working space.

    The rows of `work` are two for the FFT, then each comb of the bins of the data's inverse FFT.
    """
    steps, largest, column = len(vectors) - 1, 0.0, (scaled[0], scaled[1])
    peak = 1e-300
    for value in data:
        peak = max(peak, abs(value.real), abs(value.imag))
    for i in range(len(column[0])):
        _put(column, i, data[i].conjugate() * (1 / peak))
    for comb in range(len(turns)):
        done, _ = _transform(column, _row(turns, comb), corners[comb], twiddles, work)
        bins = _row(work, 2 + comb)
        for i in range(work.shape[2]):
            _put(bins, i, _get(done, i).conjugate() * (1 / (len(turns) * work.shape[2])))
    overlaps = tridiagonal[steps]
    for step in range(steps + 1):
        new = _row(vectors, step)
        for i in range(len(new[0])):
            # The first column of H leans towards the signals, which makes it a good start.
            _put(new, i, 0j if step else _get(column, i))
        if step:
            for comb in range(len(turns)):
                last, turn, bins = _row(vectors, step - 1), _row(turns, comb), _row(work, 2 + comb)
                _add_product(new, last, bins, turn, corners[comb], twiddles, work)
            _orthogonalise(vectors, step, overlaps)
            tridiagonal[step - 1, step - 1] = alpha = overlaps[step - 1].conjugate()
            largest = max(largest, sqrt(_squared(alpha)))
        norm = sqrt(_dot(new, new).real)
        if 0 < step < steps:
            tridiagonal[step - 1, step] = tridiagonal[step, step - 1] = norm
        if norm < _CANCELLATION * largest:
            _orthogonalise(vectors, step, overlaps)
        scale = 1 / norm if norm > _EXHAUSTED * largest else 0.0
        for i in range(len(new[0])):
            _put(new, i, scale * _get(new, i))


@machine_code
def shift_matrix(vectors: Array, weights: Array, space: Array, shift: Array) -> None:
    """Solve U[:-1] Z = U[1:] for orthonormal U. Z has the poles.

    `space` gets the rows conj(U), which are ``-weights @ vectors``, and `shift` gets Z.
    """
    found, end = len(space), space.shape[2] - 1
    remainder = 1.0
    for k in range(found):
        row = _row(space, k)
        for i in range(end + 1):
            _put(row, i, 0j)
        _subtract_mixture(row, weights[k], vectors)
        remainder -= _squared(_get(row, end))
    for column in range(found):
        later, lost = (space[column, 0, 1:], space[column, 1, 1:]), 0j
        for k in range(found):
            shift[k, column] = _dot(later, _row(space, k))
            lost += _get(_row(space, k), end).conjugate() * shift[k, column]
        for k in range(found):
            shift[k, column] += _get(_row(space, k), end) * lost * (1 / max(remainder, 1e-14))


@machine_code
def normal_equations(poles: Array, data: Array, work: Array, signals: Array, sums: Array) -> None:
    """The `signals` of `poles`, and in `sums` their products with each other, then with `data`."""
    found, points = signals.shape
    for i in range(points):
        _put(_row(work, found), i, data[i])
    for k in range(found - 1, -1, -1):
        row = _row(work, k)
        _powers(row, poles[k])
        for i in range(points):
            signals[k, i] = _get(row, i)
        for other in range(k, found + 1):
            sums[k, other] = _dot(row, _row(work, other))
            if other < found:
                sums[other, k] = sums[k, other].conjugate()
        sums[k, k] *= 1 + 1e-15  # Equal poles would make the equations singular.


@subroutine
def _powers(row: Vector, pole: complex) -> None:
    """pole ** n, scaled to a largest modulus of 1."""
    points, growing = len(row[0]), _squared(pole) > 1
    factor = pole.conjugate() * (1 / _squared(pole)) if growing else pole
    for i in range(points):
        _put(row, i, 0j if i else 1 + 0j)
    known = 1
    while known < points and _squared(factor) > _NEGLIGIBLE:
        later = _part(row, 1, known)
        for i in range(len(later[0])):
            _put(later, i, factor * _get(row, i))
        known, factor = 2 * known, factor * factor
    for i in range(points // 2 if growing else 0):
        early, late = _get(row, i), _get(row, points - 1 - i)
        _put(row, i, late)
        _put(row, points - 1 - i, early)


@subroutine
def _orthogonalise(vectors: Array, step: int, overlaps: Array) -> None:
    """Against all earlier vectors: water can be thousands of times the rest."""
    for k in range(step):
        overlaps[k] = _dot(_row(vectors, k), _row(vectors, step))
    _subtract_mixture(_row(vectors, step), overlaps[:step], vectors)


@subroutine
def _add_product(
    total: Vector,
    vector: Vector,
    bins: Vector,
    turn: Vector,
    corners: Array,
    twiddles: Array,
    work: Array,
) -> None:
    """Add what one comb of the data's `bins` gives of conj(H vector).

    The second FFT is the transpose of the first, so the bins need not be put in order.
    """
    now, spare = _transform(vector, turn, corners, twiddles, work)
    for i in range(len(bins[0])):
        _put(now, i, _get(now, i) * _get(bins, i))
    for number in range(len(twiddles) - 1, -1, -1):
        _transposed_pass(now, _row(twiddles, number), spare)
        now, spare = spare, now
    for number, corner in enumerate(corners):
        part = _part(total, number, len(bins[0]))
        for i in range(len(part[0])):
            _put(part, i, _get(part, i) + (_get(now, i) * _get(turn, i) * corner).conjugate())


@subroutine
def _transform(
    vector: Vector, turn: Vector, corners: Array, twiddles: Array, work: Array
) -> tuple[Vector, Vector]:
    """One comb of the bins by Pease's FFT, in bit-reversed order, and the row that is spare."""
    now, spare = _row(work, 0), _row(work, 1)
    for i in range(work.shape[2]):
        _put(now, i, 0j)
    for number, corner in enumerate(corners):
        part = _part(vector, number, work.shape[2])
        for i in range(len(part[0])):
            _put(now, i, _get(now, i) + _get(part, i) * _get(turn, i) * corner)
    for number in range(len(twiddles)):
        _pass(now, _row(twiddles, number), spare)
        now, spare = spare, now
    return now, spare


@subroutine
def _pass(source: Vector, twiddles: Vector, target: Vector) -> None:
    half = len(twiddles[0])
    for i in range(half):
        low, high = _get(source, i), _get(source, half + i)
        difference = (low - high) * _get(twiddles, i)
        _put(target, 2 * i, low + high)
        _put(target, 2 * i + 1, difference)


@subroutine
def _transposed_pass(source: Vector, twiddles: Vector, target: Vector) -> None:
    half = len(twiddles[0])
    for i in range(half):
        even, odd = _get(source, 2 * i), _get(source, 2 * i + 1) * _get(twiddles, i)
        _put(target, i, even + odd)
        _put(target, half + i, even - odd)


@subroutine
def _dot(conjugated: Vector, other: Vector) -> complex:
    total = 0j
    for i in range(len(conjugated[0])):
        total += _get(conjugated, i).conjugate() * _get(other, i)
    return total


@subroutine
def _subtract_mixture(total: Vector, weights: Array, vectors: Array) -> None:
    """Two vectors at a time, which halves the writing."""
    for k in range(len(weights) - 1, -1, -2):
        first, second = _row(vectors, k), _row(vectors, max(k - 1, 0))
        a, b = weights[k], weights[k - 1] if k else 0j
        for i in range(len(total[0])):
            _put(total, i, _get(total, i) - a * _get(first, i) - b * _get(second, i))


@subroutine
def _row(vectors: Array, index: int) -> Vector:
    return vectors[index, 0], vectors[index, 1]


@subroutine
def _part(vector: Vector, number: int, length: int) -> Vector:
    first, last = number * length, (number + 1) * length
    return vector[0][first:last], vector[1][first:last]


@subroutine
def _get(vector: Vector, index: int) -> complex:
    return complex(vector[0][index], vector[1][index])


@subroutine
def _put(vector: Vector, index: int, value: complex) -> None:
    vector[0][index], vector[1][index] = value.real, value.imag


@subroutine
def _squared(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
