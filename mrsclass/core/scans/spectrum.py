"""A scan in the frequency domain."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from mrsclass.core.arrays import Array, all_finite, frozen
from mrsclass.core.axis import GRID_PPM
from mrsclass.core.errors import InputError
from mrsclass.core.reason import Reason
from mrsclass.core.scans.acquisition import Acquisition
from mrsclass.core.scans.fid import Fid
from mrsclass.core.scans.finding import Finding, HasFindings
from mrsclass.core.scans.step import Step

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Status: TypeAlias = Literal["ok", "review", "failed"]

_FROM_FID = ("acquisition", "simulated", "reasons", "quality", "findings")
_CHANGED_BY_STEPS = frozenset({"values", "quality", "findings", "history"})


@dataclass(frozen=True, eq=False)
class Spectrum(HasFindings):
    """One spectrum with what is known about its quality.

    Attributes
    ----------
    ppm : (points,), falling
    values : (points,)
        Complex until it is resampled to the grid, then real. All NaN if the scan failed.
    acquisition
        How and where the scan was recorded.
    reasons
        Why the status is not ``ok``.
    quality
        Measured figures by name, such as ``snr`` and ``linewidth_ppm``.
    findings
        Values that steps have left for later ones.
    history
        The steps that made it.
    """

    ppm: Array = field(repr=False)
    values: Array = field(repr=False)
    _: KW_ONLY
    acquisition: Acquisition = field(default=Acquisition(), repr=False)
    simulated: bool = False
    reasons: tuple[str, ...] = ()
    quality: Mapping[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    history: tuple[Step, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        ppm = self.ppm if _is_frozen(self.ppm) else frozen(self.ppm, float, "ppm")
        if ppm.ndim != 1 or ppm.size < 2:
            raise _unequal(ppm, self.values)
        object.__setattr__(self, "values", _checked_values(self.values, ppm))
        if np.count_nonzero(ppm[1:] < ppm[:-1]) < len(ppm) - 1:
            raise InputError("ppm must fall from the first point to the last; reverse both arrays")
        object.__setattr__(self, "ppm", ppm)
        object.__setattr__(self, "reasons", tuple(map(Reason.of, self.reasons)))

    @classmethod
    def of(cls, fid: Fid, step: Step, **given: Any) -> "Spectrum":
        """The spectrum that `step` makes of `fid`, with all that is known of the scan."""
        known: dict[str, Any] = {name: getattr(fid, name) for name in _FROM_FID}
        return cls(history=(*fid.history, step), **{**known, **given})

    @classmethod
    def failed(cls, *reasons: str, ppm: Array = GRID_PPM, **known: Any) -> "Spectrum":
        """The result for a scan that gave no values. The last reason is why."""
        return cls(ppm, np.full(ppm.shape, np.nan), reasons=reasons, **known)

    @property
    def frequency_mhz(self) -> float | None:
        """The transmitter frequency."""
        return self.acquisition.frequency_mhz

    @property
    def te_ms(self) -> float | None:
        """The echo time."""
        return self.acquisition.te_ms

    @property
    def status(self) -> Status:
        """``failed`` without values, ``review`` with any doubt in `reasons`, else ``ok``."""
        if np.isnan(self.values[0]):
            return "failed"
        return "review" if self.reasons else "ok"

    def after(self, step: Step, **changes: Any) -> "Spectrum":
        """A copy with `changes` made and `step` added to the history."""
        changes["history"] = (*self.history, step)
        if not _CHANGED_BY_STEPS.issuperset(changes):
            return replace(self, **changes)
        # As for a `Fid`, only new values are checked again.
        if "values" in changes:
            changes["values"] = _checked_values(changes["values"], self.ppm)
        copy = object.__new__(Spectrum)
        object.__setattr__(copy, "__dict__", vars(self) | changes)
        return copy

    def plot(
        self, ax: "Axes | None" = None, *, label: str | None = None, color: Any = None
    ) -> "Figure":
        """Draw the real part, with ppm falling to the right and the main peaks marked.

        Give `ax` to lay it over another plot. `label` names it in a legend.
        """
        from mrsclass.report.figures.spectrum import draw_spectrum

        return draw_spectrum(self, ax, label, color)


def _checked_values(given: Any, ppm: Array) -> Array:
    values = frozen(given, complex if np.iscomplexobj(given) else float, "values")
    if values.shape != ppm.shape:
        raise _unequal(ppm, values)
    if not (all_finite(values) or np.isnan(values).all()):
        raise InputError("the spectrum holds NaN or infinite values")
    return values


def _unequal(ppm: Array, values: Any) -> InputError:
    shapes = f"ppm has shape {ppm.shape} and values {np.shape(values)}"
    return InputError(f"{shapes}; give two equal vectors")


def _is_frozen(ppm: Any) -> bool:
    """Whether spectra can share this axis, which lets them be stacked."""
    own = isinstance(ppm, np.ndarray) and ppm.flags.owndata
    return own and ppm.dtype == float and not ppm.flags.writeable
