"""Known signals, each times a line shape whose logarithm is linear in the parameters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mrsclass.core import Array

# Narrowing grows without limit, long after the signal itself has gone. The lower limit keeps
# single precision clear of subnormal numbers, which are slow.
_LOG_REACH = 25.0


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
    bounds
        The least and the most of each unknown: the amplitudes, then the parameters.
    """

    def __init__(
        self, signals: Array, courses: Mapping[str, Array], parameters: Sequence[Parameter]
    ) -> None:
        self.signals, real = signals, signals.real.dtype
        self.mean, self.sd, self.low, self.high = np.array([p.prior for p in parameters]).T
        none = np.zeros(len(signals))
        self.bounds = np.append(none, self.low), np.append(none + np.inf, self.high)
        members = np.array([np.broadcast_to(p.members, len(signals)) for p in parameters], real)
        uses = np.array([[p.course == name for name in courses] for p in parameters], real)
        table = np.array([*courses.values()], signals.dtype)
        # Signals that share every parameter share one line shape.
        groups, self._group_of = np.unique(members, axis=1, return_inverse=True)
        self._spread = (groups[:, :, None] * uses[:, None]).reshape(len(parameters), -1)
        self._log_size, self._angle = table.real.copy(), table.imag.copy()
        self._members, self._courses = members, uses @ table

    def line_shapes(self, values: Array) -> Array:
        """Each signal's line shape, (scans, signals, points), at `values`, (scans, parameters)."""
        return complex_of(*self._group_shapes(values)).take(self._group_of, axis=1)

    def jacobian(self, values: Array, amplitudes: Array) -> Array:
        """The derivatives by each amplitude, which are the shaped signals, then by each parameter.

        The result is complex, (scans, signals + parameters, points).
        """
        return self._with_derivatives(self.signals * self.line_shapes(values), amplitudes)

    def _with_derivatives(self, fids: Array, amplitudes: Array) -> Array:
        scans, count, points = fids.shape
        real = self._members.dtype
        rows = np.empty((scans, count + len(self._members), points), fids.dtype)
        rows[:, :count] = fids
        flat = rows.view(real)
        shares = amplitudes.astype(real)[:, None] * self._members
        np.matmul(shares, flat[:, :count], out=flat[:, count:])
        rows[:, count:] *= self._courses
        return rows

    def _group_shapes(self, values: Array) -> tuple[Array, Array, Array]:
        """The `polar` form of each distinct line shape, each part (scans, groups, points)."""
        sizes = (values.astype(self._spread.dtype) @ self._spread).reshape(-1, len(self._angle))
        shape = len(values), -1, self._angle.shape[1]
        return polar((sizes @ self._log_size).reshape(shape), (sizes @ self._angle).reshape(shape))


def polar(log_size: Array, angle: Array) -> tuple[Array, Array, Array]:
    """The size, cosine and sine of exp(log_size + i·angle). Overwrites both.

    These take a fraction of the time of NumPy's complex exponential.
    """
    size = np.exp(np.minimum(np.maximum(log_size, -_LOG_REACH), _LOG_REACH), out=log_size)
    return size, np.cos(angle), np.sin(angle, out=angle)


def complex_of(size: Array, cosine: Array, sine: Array) -> Array:
    """The numbers whose `polar` form this is."""
    result = np.empty(size.shape, size.dtype.char.upper())
    np.multiply(size, cosine, out=result.real)
    np.multiply(size, sine, out=result.imag)
    return result
