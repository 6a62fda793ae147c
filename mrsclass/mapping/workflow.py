"""From a grid's file to its maps."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from mrsclass.core import Array, Fid, InputError, PathLike, Reason
from mrsclass.io.scanners.record import HeaderDefaults
from mrsclass.mapping.extent import extent_of, measure_peaks
from mrsclass.mapping.grid import Grid
from mrsclass.mapping.maps import Maps
from mrsclass.mapping.neighbours import settled
from mrsclass.mapping.own_brain import compared_with_own_brain
from mrsclass.mapping.space import read_image, read_mask
from mrsclass.mapping.voxels import Chunks, FittedVoxels, fit_voxels
from mrsclass.model import Model, load_model
from mrsclass.parallel import Workers

_BACKGROUND_PIXELS = 256


def map_grid(
    grid: PathLike,
    *,
    water: PathLike | None = None,
    model: Model | PathLike | None = None,
    image: PathLike | None = None,
    mask: PathLike | None = None,
    mask_labels: Mapping[int, str] | None = None,
    patient: str | None = None,
    basis: PathLike | None = None,
    te_ms: float | None = None,
    sequence: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Maps:
    """Fit the voxels of an MRSI grid that hold brain and, with a model, classify them.

    Parameters
    ----------
    grid, water
        Reconstructed grids in NIfTI-MRS. With the unsuppressed one, amounts are in mM.
    image, mask
        NIfTI images of the same exam, on any lattice. Voxels outside the mask are left out, and
        the others are labelled with its value, or with that value's name in `mask_labels`.
    patient
        The group of all voxels. By default it is made from the samples, and identifies nobody.
    te_ms, sequence
        Values for a header that lacks them.
    """
    workers = Workers(jobs, scheduler, progress, fork=True)
    given = HeaderDefaults(te_ms=te_ms, sequence=sequence)
    inputs = (grid, water, image, mask, basis, None if isinstance(model, Model) else model)
    trained = model if model is None or isinstance(model, Model) else load_model(model)
    scans = Grid.read(grid, given)
    space, viewed = scans.space, scans.space.as_viewed()[0]
    pixels = [1, *(-(-_BACKGROUND_PIXELS // size) for size in viewed.shape[1:])]
    background = None if image is None else read_image(image, viewed.finer(pixels))
    marks = np.ones(space.shape, int) if mask is None else read_mask(mask, space)
    scan = scans.voxel
    if water is not None:
        reference = Grid.read(water, given)
        scan = partial(_with_water, scans, reference, reference.cells_of(scans))

    inside, doubts, own_lipid = extent_of(measure_peaks(scans))
    doubts[marks == 0] = Reason("mapping.masked")
    if not len(cells := np.flatnonzero(inside & (marks != 0))):
        raise InputError(
            f"no voxel of {mask} lies where {grid} has brain; check the mask"
            if inside.any()
            else f"no voxel of {grid} shows creatine or choline above noise and fat; check that "
            "it is the water-suppressed grid, and that scalp fat does not ring through it all"
        )
    work = partial(fit_voxels, trained, basis)
    fitted = FittedVoxels.joined(list(workers.map(work, Chunks(scan, cells), label="Fitting")))
    labels = [(mask_labels or {}).get(mark, str(mark)) for mark in marks.flat[cells].tolist()]
    indices = np.column_stack(np.unravel_index(cells, space.shape))
    cohort = settled(fitted.cohort, indices, fitted.placements, own_lipid.flat[cells])
    group = patient or f"grid-{scans.fingerprint}"
    cohort = replace(
        cohort.doubted(doubts.flat[cells]),
        case_ids=[f"{group}/{x}_{y}_{z}" for x, y, z in indices],
        groups=group,
        sources=scans.path.name,
        labels=None if mask is None else labels,
    )
    fitted = replace(fitted, cohort=cohort)
    if trained is not None:
        fitted = compared_with_own_brain(fitted, trained)
    return Maps(space, cells, doubts, fitted, trained, background, inputs, scans.fingerprint)


def _with_water(scans: Grid, reference: Grid, cells: Array, cell: int) -> Fid:
    water = reference.voxel(cells[cell])
    return replace(scans.voxel(cell), water=water if water.data.any() else None)
