"""A model's answer for one case, and answers as a table or in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mrsclass.core import Array


@dataclass(frozen=True, eq=False)
class Prediction:
    """The answer for one case.

    Attributes
    ----------
    status
        ``ok`` if one class is plausible and nothing casts doubt on it, ``unsuitable`` if the
        model does not apply, ``failed`` without values, and otherwise ``uncertain``.
    plausible
        The classes that cannot be ruled out, likeliest first. The true class is among them for
        about 90% of the cases of each class.
    probabilities
        By class, at the classes' shares of the training cohort. NaN if unsuitable or failed.
    values : (features,)
        What the model was given.
    simulated
        Whether the case or the model's training data is simulated.
    """

    status: Literal["ok", "uncertain", "unsuitable", "failed"]
    plausible: tuple[str, ...]
    probabilities: Mapping[str, float]
    reasons: tuple[str, ...]
    case_id: str = field(repr=False)
    source: str = field(repr=False)
    values: Array = field(repr=False)
    simulated: bool

    @property
    def prediction(self) -> str | None:
        """The class, if the status is ``ok``."""
        return self.plausible[0] if self.status == "ok" else None


def prediction_columns(predictions: Sequence[Prediction]) -> dict[str, list[Any]]:
    """The columns of ``predictions.csv``, for `write_table` or a DataFrame."""
    rows = [
        {
            "case_id": answer.case_id,
            "source": answer.source,
            "status": answer.status,
            "reasons": "; ".join(answer.reasons),
            "prediction": answer.prediction or "",
            "plausible": "|".join(answer.plausible),
            **{f"p_{name}": share for name, share in answer.probabilities.items()},
            "simulated": answer.simulated,
        }
        for answer in predictions
    ]
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def status_summary(answers: Sequence[Prediction]) -> str:
    """Such as ``5 cases: 3 ok, 2 uncertain``."""
    counts = Counter(answer.status for answer in answers)
    found = [f"{counts[s]} {s}" for s in ("ok", "uncertain", "unsuitable", "failed") if s in counts]
    return f"{len(answers)} case{'s' * (len(answers) != 1)}: {', '.join(found)}"


def verdict(answer: Prediction) -> str:
    """The plausible classes with their probabilities, and any reasons."""
    classes = " or ".join(
        f"{name} (p {answer.probabilities[name]:.2f})" for name in answer.plausible
    )
    return "; ".join(filter(None, (classes, *answer.reasons)))
