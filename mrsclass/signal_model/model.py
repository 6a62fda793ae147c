"""Known signals, each times a line shape whose logarithm is linear in the parameters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned
from mrsclass.signal_model.shaping import fill_exponents, fill_rows


class Prior(NamedTuple):
    """A normal distribution, cut off at `low` and `high`."""

    mean: float
    sd: float
    low: float = -np.inf
    high: float = np.inf


class Parameter(NamedTuple):
    """A multiple of one of the model's courses, in the line shape of the signals `members`."""

    course: str
    members: Array | bool
    prior: Prior


class SignalModel:
    """FIDs as a sum of amplitude × signal × exp(Σ parameter × course).

    Parameters
    ----------
    signals : (signals, points)
        The model works in their precision.
    courses
        Functions of time, such as those of `line_shapes.courses`.

    Attributes
    ----------
    mean, sd, low, high : (parameters,)
    bounds : (2, unknowns)
        The least and the most of each unknown: the amplitudes, then the parameters.
    """

    def __init__(
        self, signals: Array, courses: Mapping[str, Array], parameters: Sequence[Parameter]
    ) -> None:
        self.signals, self._real = signals, signals.real.dtype.type
        self.mean, self.sd, self.low, self.high = np.array([p.prior for p in parameters]).T
        none = np.zeros(len(signals))
        self.bounds = np.array([np.append(none, self.low), np.append(none + np.inf, self.high)])
        self._members = np.array([np.full(len(signals), p.members, bool) for p in parameters])
        self._courses = parts_of(np.array([courses[p.course] for p in parameters], signals.dtype))
        self._forms = parts_of(signals[None, None])
        # Signals that share every parameter share one line shape.
        groups, self._group_of = np.unique(self._members.T, axis=0, return_inverse=True)
        acts = np.count_nonzero(self._courses, axis=2).T > 0
        self._groups = np.ascontiguousarray(groups & acts[:, None])

    def line_shapes(self, values: Array) -> Array:
        """Each signal's line shape, (scans, signals, points), at `values`, (scans, parameters)."""
        return complex_of(*self._group_shapes(values)).take(self._group_of, axis=1)

    def fids(self, values: Array) -> Array:
        """Each signal times its line shape, (scans, signals, points)."""
        return self._rows(self._forms, values, None)

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """The derivatives by each amplitude, which are the shaped signals, then by each parameter.

        The result is complex, (scans, signals + parameters, points).
        """
        return self._rows(self._forms, values, amplitudes)

    def _rows(self, forms: Array, values: Array, amplitudes: Array | None) -> Array:
        """See `fill_rows`. Without amplitudes there are no derivatives by the parameters."""
        values, (_, variants, signals, _, points) = values.astype(self._real, "C"), forms.shape
        count = signals if amplitudes is None else signals + len(self._members)
        rows = aligned(len(values), count, 2 * points, dtype=self._real)
        fill_rows(
            forms,
            values,
            *self._group_shapes(values),
            self._group_of,
            values if amplitudes is None else amplitudes.astype(self._real, "C"),
            self._members,
            self._courses,
            aligned(signals + variants + 1, 2, points, dtype=self._real),
            rows,
        )
        return rows.view(self.signals.dtype)

    def _group_shapes(self, values: Array) -> tuple[Array, Array, Array]:
        """The `polar` form of each distinct line shape, each part (scans, groups, points)."""
        shape = 2, len(values), self._groups.shape[1], self.signals.shape[1]
        parts = np.empty(shape, self._real)
        fill_exponents(np.ascontiguousarray(values, self._real), self._groups, self._courses, parts)
        return polar(parts[0], parts[1])


def parts_of(vectors: Array) -> Array:
    """Real and imaginary parts, (..., 2, points)."""
    parts = aligned(*vectors.shape[:-1], 2, vectors.shape[-1], dtype=vectors.real.dtype.type)
    parts[..., 0, :], parts[..., 1, :] = vectors.real, vectors.imag
    return parts


def polar(log_size: Array, angle: Array) -> tuple[Array, Array, Array]:
    """The size, cosine and sine of exp(log_size + i·angle). Overwrites both.

    These take a fraction of the time of NumPy's complex exponential.
    """
    return np.exp(log_size, log_size), np.cos(angle), np.sin(angle, angle)


def complex_of(size: Array, cosine: Array, sine: Array) -> Array:
    """The numbers whose `polar` form this is."""
    result = np.empty(size.shape, size.dtype.char.upper())
    np.multiply(size, cosine, out=result.real)
    np.multiply(size, sine, out=result.imag)
    return result
