"""What every predictor is: a frozen dataclass of plain values that maps rows to rows."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.core.errors import InputError

KINDS: dict[str, type["Predictor"]] = {}
"""Every predictor that can be stored, by the name it has in a model file."""

_CHUNK_VALUES = 1 << 20
_INTEGER, _REAL = np.dtype(np.int64), np.dtype(np.float64)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted function from (cases, inputs) to (cases, outputs).

    Fields are arrays, plain scalars, other predictors or tuples of predictors, and are checked
    when it is made, because they may come from a file. ``class X(Predictor, kind="x")`` enters
    a subclass in `KINDS`. Kinds and field names are part of the model format: never rename one.
    """

    kind: ClassVar[str | None] = None

    def __init_subclass__(cls, *, kind: str | None = None) -> None:
        cls.kind = kind
        if kind is not None:
            KINDS[kind] = cls

    def __call__(self, X: Array) -> Array:
        raise NotImplementedError

    def choose(self, X: Array) -> Array:
        """The index of each case's largest output."""
        return self(X).argmax(axis=1)

    def parts(self) -> Iterator["Predictor"]:
        """The predictors that this one holds directly."""
        for field in fields(self):
            value = getattr(self, field.name)
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, Predictor):
                    yield part

    @property
    def keeps_training_vectors(self) -> bool:
        """Whether the values of single training cases can be read from its arrays."""
        return any(part.keeps_training_vectors for part in self.parts())

    def require(self, condition: Any, rule: str) -> None:
        """Refuse this predictor unless `condition` holds."""
        if not condition:
            raise InputError(f"invalid {self.kind} predictor: {rule}")

    def check_arrays(self, *, integers: tuple[str, ...] = (), **axes: str) -> dict[str, int]:
        """Make the named fields finite, read-only arrays whose like-named axes agree.

        ``check_arrays(weights="inputs outputs", offset="outputs")`` returns each axis's length.
        """
        sizes: dict[str, int] = {}
        for name, names in axes.items():
            array, labels, whole = np.asarray(getattr(self, name)), names.split(), name in integers
            kind = array.dtype.kind
            lengths = tuple(map(sizes.setdefault, labels, array.shape))
            shaped = lengths == array.shape and len(labels) == array.ndim
            if not (
                shaped and (kind in "iu" or (kind == "f" and not whole and _all_finite(array)))
            ):
                self.require(False, f"{name} must be finite numbers shaped ({', '.join(labels)})")
            array = array.astype(_INTEGER if whole else _REAL, copy=False).view()
            array.setflags(write=False)
            object.__setattr__(self, name, array)
        return sizes

    def check_parts(self, parts: object) -> None:
        """Refuse anything but a tuple of one or more predictors."""
        self.require(
            isinstance(parts, tuple) and parts and all(isinstance(p, Predictor) for p in parts),
            "its parts must be one or more predictors",
        )


@dataclass(frozen=True, eq=False)
class Chain(Predictor, kind="chain"):
    """Each step applied to the output of the one before."""

    steps: tuple[Predictor, ...]

    def __post_init__(self) -> None:
        self.check_parts(self.steps)

    def __call__(self, X: Array) -> Array:
        for step in self.steps:
            X = step(X)
        return X


@dataclass(frozen=True, eq=False)
class SideBySide(Predictor, kind="side-by-side"):
    """The outputs of all `members`, joined as columns."""

    members: tuple[Predictor, ...]

    def __post_init__(self) -> None:
        self.check_parts(self.members)

    def __call__(self, X: Array) -> Array:
        return np.hstack([member(X) for member in self.members])


def row_chunks(X: Array, values_per_row: int) -> list[Array]:
    """Cut the rows of `X` into chunks whose working arrays stay small."""
    rows = max(1, _CHUNK_VALUES // max(1, values_per_row))
    return [X[start : start + rows] for start in range(0, max(1, len(X)), rows)]


def _all_finite(array: Array) -> bool:
    """Counting takes a third of the time of ``all`` on the small arrays of most predictors."""
    return np.count_nonzero(np.isfinite(array)) == array.size
