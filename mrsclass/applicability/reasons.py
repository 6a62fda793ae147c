"""Reasons for many cases at once, as an array that holds a tuple for each case.

Such arrays are joined by ``+``, kept only for some cases by ``* mask``, and tested by
``.astype(bool)``.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import TypeVar

import numpy as np

from mrsclass.core import Array, Reason

_Fact = TypeVar("_Fact", bound=Hashable)


def per_case(make: Callable[[_Fact], Iterable[str]], facts: Iterable[_Fact]) -> Array:
    """The tuple of each case, made once for each distinct fact."""
    return np.fromiter(map(cache(lambda fact: tuple(make(fact))), facts), object)


def no_reasons(cases: int) -> Array:
    """An empty tuple for each case."""
    return per_case(tuple, [()] * cases)


def where(rows: Array, reason: Reason) -> Array:
    """`reason` for the cases at which `rows` is true."""
    return per_case(lambda chosen: [reason] if chosen else [], rows.tolist())
