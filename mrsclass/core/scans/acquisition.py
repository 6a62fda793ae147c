"""How and where a scan was recorded."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

Vector: TypeAlias = tuple[float, float, float]

MHZ_PER_TESLA = {"1H": 42.577, "19F": 40.078, "31P": 17.235, "23Na": 11.262, "13C": 10.708}

# From this echo time on, lipids have faded and lactate inverts: spectra are not comparable.
LONG_TE_MS = 60.0


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """The conditions of one scan. None means unknown. It holds no patient details.

    Attributes
    ----------
    frequency_mhz, te_ms, tr_ms
        The transmitter frequency, the echo time and the repetition time.
    sequence, manufacturer
        Names of our own, such as ``"PRESS"`` and ``"Siemens"``, never a header's text.
    points, width_hz
        The length of a transient and the spectral width.
    position_mm
        The voxel's centre as in NIfTI: to the patient's right, front and head.
    size_mm, orientation
        The length of each of the voxel's three edges, and its unit vector in that space.
    """

    frequency_mhz: float | None = None
    te_ms: float | None = None
    tr_ms: float | None = None
    sequence: str | None = None
    manufacturer: str | None = None
    points: int | None = None
    width_hz: float | None = None
    position_mm: Vector | None = None
    size_mm: Vector | None = None
    orientation: tuple[Vector, Vector, Vector] | None = None

    @property
    def known(self) -> dict[str, Any]:
        """The facts that are not None, by name."""
        return {name: fact for name, fact in vars(self).items() if fact is not None}

    def expressed_as(self, reference: "Acquisition") -> "Acquisition":
        """With what `reference` states. Short and long echo times never become each other."""
        facts = reference.known
        if self.te_ms and te_class(self.te_ms) != te_class(facts.get("te_ms", self.te_ms)):
            del facts["te_ms"]
        return replace(self, **facts)


def te_class(te_ms: float) -> str:
    """``short`` or ``long``."""
    return "short" if te_ms < LONG_TE_MS else "long"


def nominal_tesla(frequency_mhz: float) -> float:
    """The field at this proton frequency, as people name it."""
    strength = frequency_mhz / MHZ_PER_TESLA["1H"]
    # Siemens' 2.89 T is sold, and thought of, as 3 T.
    return 3.0 if 2.85 < strength < 3.05 else round(strength, 1)
