"""One entry of a processing history or of a protocol."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, init=False)
class Step:
    """A named operation.

    Attributes
    ----------
    name
        The function in `mrsclass.preprocess` that performs it.
    parameters
        The options it was given: enough to run it again.
    found
        What it measured or assumed on one scan, such as a phase. Empty in a protocol.
    """

    name: str
    parameters: Mapping[str, Any]
    found: Mapping[str, Any]

    def __init__(
        self, name: str, /, *, found: Mapping[str, Any] | None = None, **parameters: Any
    ) -> None:
        parameters = {key: _tupled(value) for key, value in parameters.items()}
        vars(self).update(name=name, parameters=parameters, found=dict(found or {}))

    def having_found(self, found: Mapping[str, Any]) -> "Step":
        """The same step with what it measured on one scan."""
        entry = object.__new__(Step)
        object.__setattr__(entry, "__dict__", {**vars(self), "found": dict(found)})
        return entry

    def __repr__(self) -> str:
        text = f"{self.name}({_listed(self.parameters)})"
        return f"{text} -> {_listed(self.found)}" if self.found else text


def _tupled(value: Any) -> Any:
    """Lists become tuples, so that a step read from TOML equals the one that was written."""
    return tuple(map(_tupled, value)) if isinstance(value, (list, tuple)) else value


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value!r}"
        for key, value in values.items()
    )
