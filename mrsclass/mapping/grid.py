"""A reconstructed MRSI grid, whose voxels are handed out as single scans."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from mrsclass.core import Array, Fid, InputError, PathLike, ReadError
from mrsclass.io.scanners import nifti, registry
from mrsclass.io.scanners.record import HeaderDefaults
from mrsclass.mapping.space import Space

_FORMAT = "NIfTI-MRS"
# Two affines agree if they put every voxel within this share of a voxel of the same place.
_SAME_PLACE = 0.25


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel's `cell` is its place in the flattened grid. `blank` is a voxel without signal."""

    path: Path
    space: Space
    blank: Fid
    contents: nifti.NiftiMrs
    given: HeaderDefaults

    @classmethod
    def read(cls, path: PathLike, given: HeaderDefaults) -> "Grid":
        """Open a NIfTI-MRS grid. `given` are values for what its header lacks."""
        path = Path(path)
        try:
            contents = _load(path, given)
            with registry.reading(path, _FORMAT):
                blank = replace(contents, samples=np.zeros_like(contents.samples[:1, :1, :1])).fid(
                    given
                )
        except ReadError as error:
            raise ReadError(f"{path}: {error}") from None
        space = Space.of(contents.header, path)
        if space.placed and not _alike(space, contents.affine):
            raise ReadError(
                f"{path}: its qform and sform disagree, so left and right are in doubt; "
                "convert the grid again with spec2nii"
            )
        return cls(path, space, blank, contents, given)

    @property
    def fingerprint(self) -> str:
        """A digest of the samples, which a copy with its axes in another order shares."""
        samples = np.sort(np.abs(self.contents.samples[:, :, :, 0]), axis=None).tobytes()
        return hashlib.blake2s(samples, digest_size=5).hexdigest()

    def voxel(self, cell: int) -> Fid:
        """The scan of one voxel; one of zeros if its samples are no numbers."""
        x, y, z = map(int, np.unravel_index(cell, self.space.shape))
        if not np.isfinite(self.contents.samples[x, y, z]).all():
            return self.blank
        return self.contents.fid(self.given, (x, y, z))

    def averaged(self, cells: Array) -> Array:
        """The mean transient of these voxels, (voxels, coils, points); zeros as in `voxel`."""
        samples, tags = self.contents.samples, self.contents.tags
        samples = samples[np.unravel_index(cells, self.space.shape)]
        samples[~np.isfinite(samples).reshape(len(cells), -1).all(axis=1)] = 0
        if "DIM_COIL" in tags:
            samples = np.moveaxis(samples, 2 + tags.index("DIM_COIL"), 1)
            samples = samples.reshape(-1, *samples.shape[2:])
        # Read as the coils of one scan, they share the work on its header.
        samples = samples.reshape(*samples.shape[:2], -1).swapaxes(0, 1)[None, None, None]
        meta = self.contents.meta | {"dim_5": "DIM_COIL", "dim_6": "DIM_DYN"}
        data = replace(self.contents, samples=samples, meta=meta).fid(self.given).data
        means = data.reshape(samples.shape[4], -1, data.shape[-1]).mean(axis=1)
        return means.reshape(len(cells), -1, data.shape[-1])

    def cells_of(self, other: "Grid") -> Array:
        """For each voxel of `other`, the cell here at the same place in the head."""
        ours, theirs = self.contents.origin.patient, other.contents.origin.patient
        if ours and theirs and ours != theirs:
            raise InputError(f"{self.path} is of another patient than {other.path}; check --water")
        here, there = self.space, other.space
        positions = there.positions_mm(np.arange(np.prod(there.shape)))
        indices = apply_affine(np.linalg.inv(here.affine), positions)
        nearest = np.rint(indices).astype(int)
        if (
            here.placed != there.placed
            or np.abs(indices - nearest).max() > _SAME_PLACE
            or ((nearest < 0) | (nearest >= here.shape)).any()
            or not np.allclose(np.sort(here.size_mm), np.sort(there.size_mm), rtol=0.02)
        ):
            raise InputError(
                f"the voxels of {self.path} are not those of {other.path}; "
                "give the water grid of the same slab and matrix, or none"
            )
        return np.asarray(np.ravel_multi_index(tuple(nearest.T), here.shape))


def _load(path: Path, given: HeaderDefaults) -> nifti.NiftiMrs:
    if not path.is_file():
        raise ReadError("no such file; check the path")
    if (format_name := registry.identify(path)) is None:
        raise ReadError("this is no spectroscopy; give a grid in NIfTI-MRS, as spec2nii makes it")
    if format_name == _FORMAT:
        with registry.reading(path, _FORMAT):
            contents = nifti.load(path, grid=True)
        if np.any(contents.meta.get("kSpace")):
            raise ReadError("these data are in k-space; reconstruct the grid first")
        if np.prod(contents.samples.shape[:3]) > 1:
            return contents
    else:
        registry.read_record(registry.main_file(path), format_name, given)  # Refuses a grid.
    raise ReadError("this is a single voxel, not a grid; use convert or quantify")


def _alike(space: Space, affine: Array | None) -> bool:
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * np.subtract(space.shape, 1).clip(1)
    moved = apply_affine(np.linalg.inv(space.affine), apply_affine(affine, corners)) - corners
    return bool(np.abs(moved).max() <= _SAME_PLACE)
