"""The array type used in signatures, and read-only copies for the frozen types."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mrsclass.core.errors import InputError

Array: TypeAlias = NDArray[Any]


def frozen(values: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    """Copy `values` into an array that cannot be written to, unless they are one already."""
    if isinstance(values, np.ndarray) and values.dtype == dtype:
        flags = values.flags
        if flags.owndata and flags.c_contiguous and not flags.writeable:
            return values
    try:
        array = np.array(values, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a regular array of {np.dtype(dtype).name}") from error
    array.setflags(write=False)
    return array


def all_finite(values: Array) -> bool:
    """Whether there is no NaN and no infinity. A sum of squares shows that soonest."""
    return math.isfinite(np.vdot(values, values).real) or bool(np.isfinite(values).all())


def medians(values: Array) -> Array:
    """Of finite values, along the last axis. NumPy's `median` takes milliseconds to import."""
    ranked, middle = np.sort(values), values.shape[-1] // 2
    return (ranked[..., middle] + ranked[..., ~middle]) / 2
