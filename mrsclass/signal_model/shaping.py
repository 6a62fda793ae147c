"""The inner loops of `SignalModel`, as machine code.

Complex vectors are held as their real and imaginary parts, (2, points), since only so does the
compiler work on several points at once.
"""

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import machine_code, subroutine

# Narrowing grows without limit, long after the signal itself has gone. The lower limit keeps
# single precision clear of subnormal numbers, which are slow.
LOG_REACH = 25.0


@machine_code
def fill_exponents(values: Array, groups: Array, courses: Array, exponents: Array) -> None:
    """The logarithm of each group's line shape, (2, scans, groups, points).

    `groups`, (2, groups, parameters), has the parameters that act on either part.
    """
    for part in range(2):
        reach = np.float32(np.inf if part else LOG_REACH)
        for scan in range(len(values)):
            for group, acts in enumerate(groups[part]):
                out = exponents[part, scan, group]
                for i in range(len(out)):
                    out[i] = 0
                for p, value in enumerate(values[scan]):
                    for i in range(len(out) if acts[p] else 0):
                        out[i] += value * courses[p, part, i]
                for i in range(len(out)):
                    out[i] = min(max(out[i], -reach), reach)


@machine_code
def fill_rows(
    all_forms: Array,
    values: Array,
    size: Array,
    cosine: Array,
    sine: Array,
    group_of: Array,
    amplitudes: Array,
    members: Array,
    courses: Array,
    work: Array,
    rows: Array,
) -> None:
    """Write each scan's shaped signals into `rows` and, if there is room, their sum's derivatives.

    Parameters
    ----------
    all_forms : (scans or 1, forms, signals, 2, points)
        The signals, then the change by each variant.
    values : (scans, parameters)
    size, cosine, sine : (scans, groups, points)
        The line shapes.
    members, courses : (parameters, signals) and (parameters, 2, points)
        The last parameters are the variants, whose members are the signals that they change.
    work : (signals + variants + 2, 2, points)
    rows : (scans, signals or signals + parameters, 2 × points)
    """
    count, variants, derived = len(group_of), len(all_forms[0]) - 1, len(rows[0]) > len(group_of)
    shape, total, first_variant = work[-2], work[-1], len(members) - variants
    for scan in range(len(rows)):
        forms, shares = all_forms[scan % len(all_forms)], values[scan, first_variant:]
        for place in range(count, count + variants):
            _clear(work[place])
        for k, group in enumerate(group_of):
            _scale(shape[0], cosine[scan, group], size[scan, group])
            _scale(shape[1], sine[scan, group], size[scan, group])
            _clear(work[k])
            _add_product(work[k], np.float32(1), forms[0, k], shape)
            for v in range(variants):
                if members[first_variant + v, k]:
                    _add_product(work[k], shares[v], forms[v + 1, k], shape)
                    if derived:
                        _add_product(work[count + v], amplitudes[scan, k], forms[v + 1, k], shape)
            _put(rows[scan, k], work[k])
        for p in range(first_variant if derived else 0):
            if p == 0 or _differ(members[p], members[p - 1]):
                _clear(total)
                for k in range(count):
                    if members[p, k]:
                        _add(total, amplitudes[scan, k], work[k])
            _put_product(rows[scan, count + p], total, courses[p])
        for v in range(variants if derived else 0):
            _put(rows[scan, count + first_variant + v], work[count + v])


@subroutine
def _differ(first: Array, second: Array) -> bool:
    for i in range(len(first)):  # noqa: SIM110
        if first[i] != second[i]:
            return True
    return False


@subroutine
def _clear(out: Array) -> None:
    for i in range(out.shape[1]):
        out[0, i] = out[1, i] = 0


@subroutine
def _scale(out: Array, first: Array, second: Array) -> None:
    for i in range(len(out)):
        out[i] = first[i] * second[i]


@subroutine
def _add(out: Array, factor: float, vector: Array) -> None:
    for i in range(out.shape[1]):
        out[0, i] += factor * vector[0, i]
        out[1, i] += factor * vector[1, i]


@subroutine
def _add_product(out: Array, factor: np.float32, first: Array, second: Array) -> None:
    for i in range(out.shape[1]):
        a, b, c, d = first[0, i], first[1, i], second[0, i], second[1, i]
        out[0, i] += factor * (a * c - b * d)
        out[1, i] += factor * (a * d + b * c)


@subroutine
def _put(out: Array, vector: Array) -> None:
    for i in range(vector.shape[1]):
        out[2 * i], out[2 * i + 1] = vector[0, i], vector[1, i]


@subroutine
def _put_product(out: Array, first: Array, second: Array) -> None:
    for i in range(first.shape[1]):
        a, b, c, d = first[0, i], first[1, i], second[0, i], second[1, i]
        out[2 * i], out[2 * i + 1] = a * c - b * d, a * d + b * c
