"""What a model's guards and classifier make of features that fit it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mrsclass.applicability.reasons import no_reasons, per_case, where
from mrsclass.core import Array, Reason
from mrsclass.model.calibration import COVERAGE, conformal_sets
from mrsclass.model.guard import HEALTHY_BRAIN, NEARLY_HEALTHY, Guard

if TYPE_CHECKING:
    from mrsclass.model.model import Model


class Judgement(NamedTuple):
    """Of some cases.

    Attributes
    ----------
    status, reasons : (cases,)
    probabilities, sets : (cases, classes)
        NaN and empty for a case that is turned away.
    """

    status: Array
    reasons: Array
    probabilities: Array
    sets: Array


def judged(
    model: "Model", X: Array, quality: Mapping[str, Mapping[str, Array]], doubts: Array
) -> Judgement:
    """Cases with these features, figures of `quality` by block, and `doubts` about them."""
    guards, probabilities = model.guards, np.full((len(X), len(model.classes)), np.nan)
    sets = np.zeros(probabilities.shape, bool)
    with np.errstate(all="ignore"):  # Absurd values overflow, and a guard turns them away.
        excesses = np.array([guard(X, quality) for guard in guards])
        # Whether a guard that spares some classes applies is known only after classifying.
        passed = (excesses[[not guard.spared for guard in guards]] <= 1).all(axis=0)
        if passed.any():
            probabilities[passed], sets[passed] = _classified(model, X[passed])
    for guard, excess in zip(guards, excesses, strict=True):
        excess[sets[:, list(guard.spared)].any(axis=1)] = 0
    away = (excesses > 1).any(axis=0)
    probabilities[away], sets[away] = np.nan, False

    reasons = _objections(guards, excesses) + _nearly_healthy(guards, excesses)
    reasons += (per_case(_set_doubts, sets.sum(axis=1).tolist()) + doubts) * ~away
    status = np.select([away, reasons.astype(bool)], ["unsuitable", "uncertain"], "ok")
    return Judgement(status, reasons, probabilities, sets)


def _objections(guards: Sequence[Guard], excesses: Array) -> Array:
    """One reason for each kind of guard that a case exceeds. `excesses` are (guards, cases)."""
    reasons = no_reasons(excesses.shape[1])
    for code in dict.fromkeys(guard.code for guard in guards):
        excess = excesses[[guard.code == code for guard in guards]].max(axis=0)
        for row in np.flatnonzero(excess > 1):
            reasons[row] += (Reason(code, excess=float(excess[row])),)
    return reasons


def _nearly_healthy(guards: Sequence[Guard], excesses: Array) -> Array:
    near: Array = np.max([guard.doubtful or np.inf for guard in guards] < excesses.T, axis=1)
    healthy = (excesses[[guard.code == HEALTHY_BRAIN for guard in guards]] > 1).any(axis=0)
    return where(near & ~healthy, Reason(NEARLY_HEALTHY))


def _classified(model: "Model", X: Array) -> tuple[Array, Array]:
    """Probabilities and conformal sets, each (cases, classes).

    The medians that fill missing values must not be what rules a class out, so it also stays
    in a set if it is plausible with its own means in the gaps.
    """
    probabilities = model.classifier(X)
    sets = conformal_sets(probabilities, model.thresholds)
    if (holed := np.isnan(X).any(axis=1) & sets.any(axis=1)).any():
        for k, means in enumerate(model.means):
            shares = model.classifier(np.where(np.isnan(X[holed]), means, X[holed]))
            sets[holed, k] |= shares[:, k] >= model.thresholds[k]
    return probabilities, sets


def _set_doubts(plausible: int) -> tuple[Reason, ...]:
    if not plausible:
        return (Reason("model.no_class", coverage=COVERAGE),)
    return (Reason("model.several_classes", count=plausible),) if plausible > 1 else ()
