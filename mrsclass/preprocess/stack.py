"""What a step's kernel is given, and what it gives back for each scan."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrsclass.core import Array, Fid, Reason, Spectrum
from mrsclass.core.scans.finding import Finding


def stacked(arrays: Sequence[Array]) -> Array:
    """Along a new first axis, not to be written to. A single array is not copied."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


@dataclass(slots=True)
class FidStack:
    """Scans of one shape, dwell time and nominal field."""

    scans: Sequence[Fid]
    _data: Array | None = None

    @staticmethod
    def key(fid: Fid) -> object:
        """Equal for scans that can be stacked."""
        return fid.data.shape, fid.dwell_s, round(fid.frequency_mhz, 1)

    @property
    def data(self) -> Array:
        """(scans, points), with any coils and transients between."""
        if self._data is None:
            self._data = stacked([fid.data for fid in self.scans])
        return self._data

    @property
    def frequency_mhz(self) -> Array:
        """(scans,)"""
        return np.array([fid.frequency_mhz for fid in self.scans])

    @property
    def dwell_s(self) -> float:
        """The time between points."""
        return self.scans[0].dwell_s

    @property
    def points(self) -> int:
        """The length of one transient."""
        return self.scans[0].points

    def waters(self) -> Iterator[tuple[list[int], "FidStack"]]:
        """The water scans in stacks of their own, each with the places of its scans in this one."""
        alike: dict[object, dict[int, Fid]] = defaultdict(dict)
        for place, fid in enumerate(self.scans):
            if (water := fid.water) is not None:
                width_ppm = round(water.width_hz / water.frequency_mhz, 2)
                alike[water.data.shape, water.dwell_s, width_ppm][place] = water
        return (([*some], FidStack([*some.values()])) for some in alike.values())


class SpectrumStack:
    """Spectra on one axis: `ppm`, (points,), and `values`, (scans, points)."""

    __slots__ = ("ppm", "scans", "values")

    def __init__(self, scans: Sequence[Spectrum]) -> None:
        self.scans, self.ppm = scans, scans[0].ppm
        self.values = stacked([spectrum.values for spectrum in scans])

    @staticmethod
    def key(spectrum: Spectrum) -> object:
        """Equal for spectra that can be stacked."""
        return id(spectrum.ppm), spectrum.values.dtype


class Change:
    """What a step does to one scan.

    Parameters
    ----------
    found
        Figures for people to read in the history. No code reads them back.
    findings
        Values for later steps, which ask for them with `Fid.finding`.
    reasons
        New doubts.
    moved
        Whether the phase or the shift changed, so that each earlier `PhaseFinding` lapses.
    fields
        New values of the scan's attributes, such as ``data``.
    """

    __slots__ = ("fields", "findings", "found", "moved", "reasons")

    def __init__(
        self,
        *,
        found: Mapping[str, Any] | None = None,
        findings: Sequence[Finding] = (),
        reasons: Sequence[str] = (),
        moved: bool = False,
        **fields: Any,
    ) -> None:
        self.found, self.findings, self.moved, self.fields = found, findings, moved, fields
        self.reasons = reasons and tuple(map(Reason.of, reasons))
