"""Values that one step measures and a later one needs."""

from typing import TypeVar


class Finding:
    """Base of such values. A scan carries the latest of each class."""


class PhaseFinding(Finding):
    """A finding that holds only until the scan's phase or shift is changed."""


AnyFinding = TypeVar("AnyFinding", bound=Finding)


class HasFindings:
    """A scan that carries findings."""

    findings: tuple[Finding, ...]

    def finding(self, kind: type[AnyFinding]) -> AnyFinding | None:
        """What a step left of this class, if any did."""
        for one in reversed(self.findings):
            if isinstance(one, kind):
                return one
        return None
