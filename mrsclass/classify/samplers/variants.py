"""The samplers of the smote-variants package, as ``variants:<Name>``."""

import inspect
import logging
import tomllib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from mrsclass.classify.samplers.balancing import Oversampler
from mrsclass.classify.samplers.searches import quicker
from mrsclass.core import Array, InputError, MissingExtraError
from mrsclass.core.catalogue import Spec, check_parameters
from mrsclass.features import standard_scale

PREFIX = "variants:"

_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

#: The operating principles of each sampler, by catalogue name, the built-in ones included.
PRINCIPLES: dict[str, tuple[str, ...]] = {
    prefix + name: tuple(_TABLE["principles"][code] for code in codes)
    for prefix, section in (("", "built_in"), (PREFIX, "working"))
    for name, codes in _TABLE[section].items()
}

#: For each sampler that searches: a shorter search, and how many times as long the whole one takes.
SHORTER: dict[str, tuple[str, float]] = {
    PREFIX + name: (f"{PREFIX}{name}({options})", factor)
    for name, (options, factor) in _TABLE["searches"].items()
}

#: These search for up to seconds per fold, where the others take hundredths.
SLOW = tuple(SHORTER)

# Arguments that the adapter sets, or that name code to import.
_RESERVED = ("random_state", "n_jobs", "proportion")


def working() -> list[str]:
    """The catalogue names of the samplers of smote-variants that work."""
    return [PREFIX + name for name in _TABLE["working"]]


def make_variant(spec: Spec, *, seed: int = 0) -> "SmoteVariant":
    """The sampler that ``variants:<Name>(...)`` names, in any letter case."""
    asked = spec.name.removeprefix(PREFIX)
    known = {name.lower(): name for name in (*_TABLE["working"], *_TABLE["left_out"])}
    if (name := known.get(asked.lower())) is None:
        raise InputError(f"smote-variants has no {asked!r}; use {', '.join(_TABLE['working'])}")
    if why := _TABLE["left_out"].get(name):
        raise InputError(f"{PREFIX}{name} is left out because it {why}; choose another sampler")
    arguments = inspect.signature(_load(name)).parameters
    # Only plain options are passed on: the others are estimators, given by module and name.
    plain = [key for key, a in arguments.items() if isinstance(a.default, int | float | str)]
    check_parameters(spec, ["rate", *(key for key in plain if key not in _RESERVED)])
    options = dict(spec.parameters)
    return SmoteVariant(name, rate=options.pop("rate", None), options=options, random_state=seed)


class SmoteVariant(Oversampler):
    """One sampler of smote-variants, run for each smaller class against all the others.

    With two classes, a method that also removes or moves real cases does so. With more, only
    its new cases are taken, since the runs would disagree about the rest.
    """

    def __init__(
        self,
        name: str = "SMOTE",
        *,
        rate: float | None = None,
        options: dict[str, Any] | None = None,
        sampling_strategy: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(rate=rate, sampling_strategy=sampling_strategy, random_state=random_state)
        self.name = name
        self.options = options

    def _resample(self, X: Array, y: Array) -> tuple[Array, Array]:
        self._kept = np.arange(len(X))
        self._moved = X[:0]
        cases, labels = super()._resample(X, y)
        if len(classes := np.unique(y)) > 2:
            return cases, labels
        largest = max(classes, key=lambda label: (y == label).sum())
        rows = np.concatenate([self._kept, np.arange(len(X), len(cases))])
        new_X = np.concatenate([self._moved, cases[rows]], dtype=cases.dtype)
        new_y = np.concatenate([np.full(len(self._moved), largest, y.dtype), labels[rows]])
        return (cases, labels) if self._empties_a_class(y, new_y) else (new_X, new_y)

    def _synthesise(self, X: Array, own: Array, count: int, rng: Any) -> Array:
        X = X.astype(float)
        gap = len(X) - 2 * int(own.sum())
        cases, labels = self._sample(X, own, count / max(gap, 1), rng.randint(2**31))
        self._kept, new = _match(X, own, cases, labels == 1)
        self._moved = cases[new & (labels == 0)]
        added = cases[new & (labels == 1)]
        if len(added) == 0:
            self._note("nothing was added to a class")
        # A method without a `proportion` aims at the size of all other classes together.
        if count < min(gap, len(added)):
            return added[np.sort(rng.choice(len(added), count, replace=False))]
        return added

    def _sample(self, X: Array, own: Array, proportion: float, seed: int) -> tuple[Array, Array]:
        method = _load(self.name)
        options = dict(self.options or {})
        if "proportion" in inspect.signature(method).parameters:
            options["proportion"] = proportion + 1e-9  # It is multiplied and rounded down.
        # Some methods draw from NumPy's global generator, whatever their own seed.
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                sampler = quicker(method)(**options, random_state=seed)
                cases, labels = sampler.sample(X.copy(), own * 1)
        except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{PREFIX}{self.name} failed ({cause}); try another") from error
        finally:
            np.random.set_state(state)  # noqa: NPY002
        finite = np.isfinite(cases).all(axis=1)
        if not finite.all():
            self._note("new cases with missing values were dropped")
        return cases[finite], labels[finite]


def _match(X: Array, own: Array, cases: Array, cases_own: Array) -> tuple[Array, Array]:
    """The rows of `X` that are among `cases`, and a mask of the `cases` that are new.

    The methods return real and new cases in any order, some after scaling them and back.
    """
    standardise = standard_scale(X)
    real = np.column_stack([standardise(X), own])
    given = np.column_stack([standardise(cases), cases_own])
    distinct, kinds = np.unique(real, axis=0, return_inverse=True)
    nearest = pairwise_distances_argmin(given, distinct)
    unclaimed = [list(np.flatnonzero(kinds.ravel() == kind)) for kind in range(len(distinct))]
    kept, new = [], np.ones(len(cases), bool)
    for row in np.flatnonzero(np.abs(given - distinct[nearest]).max(axis=1) < 1e-7):
        if rows := unclaimed[nearest[row]]:
            kept.append(rows.pop(0))
            new[row] = False
    return np.sort(np.array(kept, int)), new


def _load(name: str) -> Any:
    try:
        import smote_variants
    except ImportError as error:
        raise MissingExtraError.for_extra("variants", PREFIX + name) from error
    # The package prints a line for every call.
    logging.getLogger("smote_variants").disabled = True
    return getattr(smote_variants, name)
