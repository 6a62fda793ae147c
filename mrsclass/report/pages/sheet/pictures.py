"""The large picture of each scan, and the small ones of other cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mrsclass.applicability import TrainedBlock
from mrsclass.core import Array, te_class
from mrsclass.model import Model, Prediction
from mrsclass.model.predicting.influence import Influence
from mrsclass.report.pages.sheet.curves import HeightScale, ShiftAxis
from mrsclass.report.pages.sheet.grounds import regions_of
from mrsclass.report.pages.sheet.scans import SheetScan

# A spectrum that the model was given counts as the measured one within this share of its height.
_SAME = 0.02


@dataclass(frozen=True)
class ClassBand:
    """A class's mean ± SD, on a scale of its own."""

    name: str
    outline: str
    mean: str
    scale: HeightScale
    extent: Array


@dataclass(frozen=True)
class ScanPicture:
    """A measured spectrum, and what the model made of it.

    Attributes
    ----------
    given
        The path of the spectrum that the model was given, if harmonising changed it.
    leader, rival
        The name of each of these classes' `ClassBand`, and the transform onto this picture's scale.
    bars
        The left edge and width in percent, and the weight, of each region.
    """

    axis: ShiftAxis
    path: str
    zero: float
    given: str = ""
    leader: tuple[str, str] | None = None
    rival: tuple[str, str] | None = None
    bars: Sequence[tuple[float, float, float]] = ()


@dataclass
class Pictures:
    """Draws a page's spectra, and collects the `axes` and `bands` that its sheets share."""

    axes: dict[ShiftAxis, str] = field(default_factory=dict)
    bands: dict[tuple[Model, str, int, ShiftAxis], ClassBand] = field(default_factory=dict)

    def of_scan(
        self, scan: SheetScan, answer: Prediction, influence: Influence | None
    ) -> ScanPicture | None:
        """The picture of one of an answer's scans; None if it has no spectrum."""
        if scan.ppm is None or scan.values is None:
            return None
        axis = ShiftAxis.over(scan.ppm)
        self.axes.setdefault(axis, f"axis-{len(self.axes)}")
        measured = axis.values(scan.ppm, scan.values)
        if influence is None or (block := _block_of(scan, answer.model)) is None:
            scale = HeightScale.to_fit(measured)
            return ScanPicture(axis, scale.path(measured), scale.zero)
        given = axis.values(block.ppm, answer.values[answer.model.inputs.columns[block.name]])
        shared = ~np.isnan(given + measured)
        # A table's spectra may have any size; the classes' means have that of `given`.
        measured = measured * (_size(given[shared]) / _size(measured[shared]))
        changed = np.abs(given - measured)[shared].max(initial=0) > _SAME * _size(
            given[shared], np.inf
        )
        bands = [
            self._band(answer.model, block, k, axis) for k in (influence.leader, influence.rival)
        ]
        scale = HeightScale.to_fit(measured, given, bands[0].extent, bands[1].extent)
        leader, rival = ((band.name, scale.transform_from(band.scale)) for band in bands)
        return ScanPicture(
            axis,
            scale.path(measured),
            scale.zero,
            scale.path(given) if changed else "",
            leader,
            rival,
            list(_bars(axis, regions_of(answer, influence, block))),
        )

    def _band(self, model: Model, block: TrainedBlock, label: int, axis: ShiftAxis) -> ClassBand:
        if (key := (model, block.name, label, axis)) not in self.bands:
            columns = model.inputs.columns[block.name]
            mean, spread = (
                axis.values(block.ppm, a[label, columns]) for a in (model.means, model.spreads)
            )
            scale = HeightScale.to_fit(extent := np.array([mean - spread, mean + spread]))
            name = f"band-{len(self.bands)}"
            self.bands[key] = ClassBand(
                name, scale.outline(*extent), scale.path(mean), scale, extent
            )
        return self.bands[key]


def thumbnail(ppm: Array, values: Array) -> tuple[int, str]:
    """The number of points and the path of a spectrum that fills its box."""
    axis = ShiftAxis.over(ppm)
    even = axis.values(ppm, values)
    return axis.points, HeightScale.to_fit(even).path(even)


def _block_of(scan: SheetScan, model: Model) -> TrainedBlock | None:
    """The model's spectrum that this scan gave, if any."""
    te_ms = scan.acquisition.te_ms
    return next(
        (
            block
            for block in model.inputs.blocks
            if block.kind == "spectrum"
            and (te_ms is None or block.te_class in ("", te_class(te_ms)))
        ),
        None,
    )


def _size(values: Array, order: float = 2) -> float:
    return float(np.linalg.norm(values, order)) if values.any() else 1.0


def _bars(
    axis: ShiftAxis, regions: Iterator[tuple[float, float, float]]
) -> Iterator[tuple[float, float, float]]:
    for high_ppm, low_ppm, weight in regions:
        left = axis.percent(high_ppm)
        yield left, max(axis.percent(low_ppm) - left, 0.5), weight
