"""A scan in the time domain."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mrsclass.core.arrays import Array, all_finite, frozen
from mrsclass.core.axis import ppm_axis
from mrsclass.core.errors import InputError
from mrsclass.core.reason import Reason
from mrsclass.core.scans.acquisition import Acquisition, Vector
from mrsclass.core.scans.finding import Finding, HasFindings
from mrsclass.core.scans.step import Step

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MIN_POINTS = 16
MAX_POINTS = 65_536

# Wide enough for any scanner, narrow enough to catch a value given in the wrong unit.
_LIMITS = {
    "dwell_s": (1e-6, 0.02),
    "frequency_mhz": (1.0, 1500.0),
    "te_ms": (0.0, 5000.0),
    "tr_ms": (0.0, 600_000.0),
}
_SHORTEST_MS = {"te_ms": 0.3, "tr_ms": 20.0}
_GEOMETRY = ("position_mm", "size_mm", "orientation")
_FACTS = tuple(fact.name for fact in fields(Acquisition))
_CHANGED_BY_STEPS = frozenset(
    {"data", "water", "scaling_water", "eddy_corrected", "eddy_phase"}
    | {"reasons", "quality", "findings", "history"}
)


@dataclass(frozen=True, eq=False)
class Fid(HasFindings):
    """A free induction decay, in the sign of NIfTI-MRS. It holds no patient details.

    Attributes
    ----------
    data : complex, (points,), (transients, points) or (coils, transients, points)
    dwell_s, frequency_mhz
        The time between points and the transmitter frequency.
    te_ms, sequence
        The echo time and a name such as ``"PRESS"`` or ``"STEAM"``; None where unknown.
    tr_ms, manufacturer, position_mm, size_mm, orientation
        As in `Acquisition`.
    water
        The unsuppressed water scan of the same voxel.
    scaling_water
        A second one without outer-volume suppression, from which mM are then taken.
    eddy_corrected
        Whether eddy currents are already corrected, by the scanner or by a step.
    eddy_phase : (points,) or None
        The phase, apart from a steady frequency, that a step took out as eddy currents.
    simulated
        Whether the scan was made by `mrsclass.simulation`.
    reasons
        Doubts about the scan. Any doubt gives its spectrum the status ``review``.
    quality
        Figures that steps have measured, by name.
    findings
        Values that steps have left for later ones.
    history
        The steps applied so far.
    """

    data: Array = field(repr=False)
    dwell_s: float
    frequency_mhz: float
    _: KW_ONLY
    te_ms: float | None = None
    water: "Fid | None" = field(default=None, repr=False)
    scaling_water: "Fid | None" = field(default=None, repr=False)
    sequence: str | None = None
    tr_ms: float | None = None
    manufacturer: str | None = None
    position_mm: Vector | None = field(default=None, repr=False)
    size_mm: Vector | None = field(default=None, repr=False)
    orientation: tuple[Vector, Vector, Vector] | None = field(default=None, repr=False)
    nucleus: str = "1H"
    eddy_corrected: bool = False
    eddy_phase: Array | None = field(default=None, repr=False)
    simulated: bool = False
    reasons: tuple[str, ...] = ()
    quality: Mapping[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    history: tuple[Step, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", _checked_data(self.data))
        for name, water in self.waters.items():
            if not isinstance(water, Fid):
                raise InputError(f"{name} is a {type(water).__name__}; give a Fid or None")
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is None and name in _SHORTEST_MS:
                continue
            number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
            if not (isinstance(number, (float, Real)) and low <= float(number) <= high):
                raise InputError(f"{name} is {value}; a number from {low:g} to {high:g} is needed")
            object.__setattr__(self, name, float(number))
            if 0 < float(number) < _SHORTEST_MS.get(name, 0):
                raise InputError(f"{name} is {value}, which looks like seconds; give milliseconds")
        for name in _GEOMETRY:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _checked_geometry(name, value))
        for name in ("sequence", "manufacturer"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} is {value!r}; give a name or None")
        reasons = (self.reasons,) if isinstance(self.reasons, str) else self.reasons
        object.__setattr__(self, "reasons", tuple(map(Reason.of, reasons)))

    @property
    def acquisition(self) -> Acquisition:
        """How and where the scan was recorded."""
        return Acquisition(**{fact: getattr(self, fact) for fact in _FACTS})

    @property
    def waters(self) -> dict[str, "Fid"]:
        """Those of `water` and `scaling_water` that the scan has, by name."""
        waters = {} if self.water is None else {"water": self.water}
        if self.scaling_water is not None:
            waters["scaling_water"] = self.scaling_water
        return waters

    @property
    def points(self) -> int:
        """The length of one transient."""
        return self.data.shape[-1]

    @property
    def width_hz(self) -> float:
        """The spectral width."""
        return 1 / self.dwell_s

    @property
    def time_s(self) -> Array:
        """The time of each point, from zero."""
        return np.arange(self.points) * self.dwell_s

    @property
    def ppm(self) -> Array:
        """The falling ppm axis of ``fftshift(fft(data))``."""
        return ppm_axis(self.points, self.dwell_s, self.frequency_mhz)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        label: str | None = None,
        color: Any = None,
        domain: Literal["frequency", "time"] = "frequency",
    ) -> "Figure":
        """Draw the real spectrum as it stands, water included, or the real signal in time.

        Coils and transients are combined first. The other options are those of `Spectrum.plot`.
        """
        from mrsclass.report.figures.spectrum import draw_fid

        return draw_fid(self, ax, label, color, domain)

    def after(self, step: Step, **changes: Any) -> "Fid":
        """A copy with `changes` made and `step` added to the history."""
        changes["history"] = (*self.history, step)
        if not _CHANGED_BY_STEPS.issuperset(changes):
            return replace(self, **changes)
        # A protocol makes a dozen copies of each scan, so only new data are checked again.
        if "data" in changes:
            changes["data"] = _checked_data(changes["data"])
        copy = object.__new__(Fid)
        object.__setattr__(copy, "__dict__", vars(self) | changes)
        return copy


def _checked_geometry(name: str, value: Any) -> tuple[Any, ...]:
    """As nested tuples, so that acquisitions can be compared and hashed.

    On so few numbers, NumPy would take a tenth as long as reading a file.
    """
    if name != "orientation":
        vector = _vector(value)
        if vector is None:
            raise InputError(f"{name} is {value}; give 3 numbers, or None")
        if name == "size_mm" and min(vector) <= 0:
            raise InputError(f"size_mm is {value}; every edge must be longer than 0")
        return vector
    try:
        axes: Any = tuple(map(_vector, value))
        (a, b, c), (d, e, f), (g, h, i) = axes
    except (TypeError, ValueError):
        raise InputError(f"orientation is {value}; give 3 × 3 numbers, or None") from None
    overlaps = a * d + b * e + c * f, a * g + b * h + c * i, d * g + e * h + f * i
    stretches = [x * x + y * y + z * z - 1 for x, y, z in axes]
    if max(map(abs, (*overlaps, *stretches))) > 0.02:
        raise InputError(f"orientation is {value}; give three unit vectors at right angles")
    return tuple(axes)


def _vector(values: Any) -> Vector | None:
    try:
        x, y, z = map(float, values.tolist() if isinstance(values, np.ndarray) else values)
    except (TypeError, ValueError):
        return None
    return (x, y, z) if math.isfinite(x + y + z) and not isinstance(values, str) else None


def _checked_data(values: Any) -> Array:
    data = frozen(values, np.complex128, "the FID")
    if not 1 <= data.ndim <= 3 or data.size == 0:
        raise InputError(
            f"the FID has shape {data.shape}; give (points,), (transients, points) "
            "or (coils, transients, points)"
        )
    if not MIN_POINTS <= data.shape[-1] <= MAX_POINTS:
        raise InputError(
            f"the FID has {data.shape[-1]} points on its last axis; "
            f"{MIN_POINTS} to {MAX_POINTS} are allowed"
        )
    if not all_finite(data):
        raise InputError(Reason("steps.not_finite"))
    return data
