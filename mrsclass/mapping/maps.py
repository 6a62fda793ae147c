"""The maps of one grid."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrsclass.core import Array, Cohort, PathLike
from mrsclass.mapping.space import Space
from mrsclass.mapping.voxels import AMOUNTS, HEALTHY, UNCERTAIN, FittedVoxels
from mrsclass.model import Model

#: What each value of the status map means.
STATUSES = ("left out", "ok", "review", "failed")


@dataclass(frozen=True, eq=False, repr=False)
class Maps(Mapping[str, Array]):
    """Arrays (x, y, z) by name, as in ``maps["tCho"]``, with NaN where a voxel is not ``ok``.

    Attributes
    ----------
    cells
        The places, in the flattened grid, of the voxels that were `fitted`.
    doubts : (x, y, z)
        Why each of the other voxels was left out.
    background
        The MR image in the planes of `Space.as_viewed`.
    inputs
        The files that were read.
    fingerprint
        That of the grid's samples.
    """

    space: Space
    cells: Array
    doubts: Array
    fitted: FittedVoxels
    model: Model | None
    background: Array | None
    inputs: tuple[PathLike | None, ...]
    fingerprint: str

    def __getitem__(self, name: str) -> Array:
        values = self._figures[name]
        volume = np.full(self.space.shape, 0 if name == "status" else np.nan, values.dtype)
        volume.flat[self.cells] = values
        return volume

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"Maps({self.summary})"

    @property
    def affine(self) -> Array:
        """That of the grid, and of every map."""
        return self.space.affine

    @property
    def voxels(self) -> Cohort:
        """The concentrations and spectrum of each fitted voxel. All are one patient's."""
        return self.fitted.cohort

    @property
    def classes(self) -> tuple[str, ...]:
        """What the values of the class map mean, from 1 on. Empty without a model."""
        return tuple(dict.fromkeys((*self.model.classes, HEALTHY, UNCERTAIN))) if self.model else ()

    @property
    def units(self) -> str:
        """Those of the concentrations: mM if most voxels have usable water."""
        units = Counter(filter(None, self.voxels.units[self.voxels.status == "ok"]))
        return max(units, key=units.__getitem__, default="")

    @property
    def simulated(self) -> bool:
        """Whether the grid or the model's training data is simulated."""
        return bool(self.voxels.simulated.any() or (self.model and self.model.card.simulated))

    @property
    def summary(self) -> str:
        """The number of voxels of each status and class, in words."""
        counts = np.bincount(self["status"].ravel(), minlength=len(STATUSES))
        kind = "simulated voxels" if self.simulated else "voxels"
        text = f"{' × '.join(map(str, self.space.shape))} {kind}: "
        text += ", ".join(f"{counts[k]} {STATUSES[k]}" for k in (1, 2, 3, 0) if counts[k])
        found = [(np.sum(self._figures["class"] == k), n) for k, n in enumerate(self.classes, 1)]
        listed = ", ".join(f"{count} {name}" for count, name in found if count)
        return f"{text}; of the ok ones, {listed}" if listed else text

    @property
    def notes(self) -> list[str]:
        """What holds for most of the voxels, such as a model that does not suit them."""
        said = [[*reasons.each] for reasons in self.voxels.reasons]
        for reasons, verdict in zip(said, self.fitted.verdicts, strict=False):
            reasons += [*verdict.reasons, *verdict.notes]
        examples = {reason.code: reason for reasons in said for reason in reasons}
        counts = Counter(code for reasons in said for code in {reason.code for reason in reasons})
        common = [code for code in examples if counts[code] > len(self.cells) / 2]
        return [
            f"{counts[code]} voxels have a remark like this one: {examples[code]}"
            for code in common
        ]

    def save(self, folder: PathLike) -> None:
        """Write a NIfTI image of each map, ``voxels.csv`` and ``map.html``, all or none."""
        from mrsclass.report.pages.map_files import write_maps

        write_maps(self, folder)

    @cached_property
    def _figures(self) -> dict[str, Array]:
        figures, ok = dict(self.fitted.figures), self.voxels.status == "ok"
        if self.model:
            numbers = [self.classes.index(verdict.name) + 1 for verdict in self.fitted.verdicts]
            figures["class"] = np.array(numbers, np.float32)
        in_units = ok & (self.voxels.units == self.units)
        figures = {
            n: np.where(in_units if n in AMOUNTS else ok, v, np.nan) for n, v in figures.items()
        }
        return figures | {
            "status": np.array(list(map(STATUSES.index, self.voxels.status)), np.uint8)
        }
