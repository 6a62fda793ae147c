"""Which voxels of a grid hold tissue, and which only noise or the scalp's fat.

A single scan of nothing but lipid may be necrosis. In a grid its place tells: necrosis lies
between voxels that have metabolites, and its lipid does not rise on towards the scalp.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mrsclass.core import Array, Reason
from mrsclass.mapping.grid import Grid
from mrsclass.signal_model.line_shapes import voigt

# Wide enough for the field's variation over a head. Fat has no line in the first.
_CREATINE_AND_CHOLINE_PPM, _NAA_PPM, _LIPID_PPM = (2.85, 3.5), (1.8, 2.3), (0.6, 1.7)
_RAMP_PER_PPM, _SMOOTHING_PPM = 2.5, 0.03
_LEAST_SNR = 5.0
# The tails of the point-spread function carry copies of the brain out to the scalp, below this.
_FAINT = 0.25
# Ringing fades into a lesion by this much a voxel, while the lesion's own lipid stays level.
_FADING = 0.75
_VOXELS_AT_ONCE = 128


class Peaks(NamedTuple):
    """The height of each voxel's tallest peak of three kinds, in units of the grid's noise."""

    metabolites: Array
    naa: Array
    lipid: Array


class Extent(NamedTuple):
    """Each (x, y, z).

    Attributes
    ----------
    inside
        Whether a voxel is worth fitting.
    doubts
        What its place casts on it: a `Reason` or None.
    own_lipid
        Whether it lies in a lesion, with far more lipid than the scalp can have brought.
    """

    inside: Array
    doubts: Array
    own_lipid: Array


def measure_peaks(grid: Grid) -> Peaks:
    """Heights that need no phasing, each (x, y, z)."""
    scan, voxels = grid.blank, int(np.prod(grid.space.shape))
    time = scan.time_s * scan.frequency_mhz
    # A slow start takes away the wings of water and fat, which would pass for peaks.
    window = np.sin(np.pi / 2 * np.minimum(time / _RAMP_PER_PPM, 1)) ** 2
    window *= voigt(time, lorentzian=_SMOOTHING_PPM)
    ppm = np.fft.ifftshift(scan.ppm)
    bands = [(ppm > a) & (ppm < b) for a, b in (_CREATINE_AND_CHOLINE_PPM, _NAA_PPM, _LIPID_PPM)]
    heights, noise = np.empty((len(bands), voxels)), np.empty(voxels)
    for part in np.array_split(np.arange(voxels), -(-voxels // _VOXELS_AT_ONCE)):
        magnitude = np.linalg.norm(np.fft.fft(grid.averaged(part) * window), axis=1)
        low, floor = np.quantile(magnitude, [0.16, 0.5], axis=1)
        heights[:, part] = [magnitude[:, band].max(axis=1, initial=0) - floor for band in bands]
        noise[part] = floor - low
    level = np.median(noise[noise > 0]) if noise.any() else 1.0
    return Peaks(*(heights / level).reshape(len(bands), *grid.space.shape))


def extent_of(peaks: Peaks) -> Extent:
    """What each voxel's place says of it."""
    tallest = np.maximum.reduce(peaks)
    inside, lesion = _tissue(peaks, tallest)
    doubts = np.full(inside.shape, None)
    doubts[~inside] = Reason("mapping.no_signal")
    doubts[~inside & (tallest > _LEAST_SNR)] = Reason("mapping.outside")
    # Brain has macromolecules of its own where the fat falls.
    own = np.quantile(peaks.lipid[inside], 0.4) if inside.any() else 0
    # Lipid that only falls on its way out is a lesion's, at the edge of the excited volume.
    scalp = peaks.lipid > _spilt(peaks.lipid, inside)
    fatty = _spilt(peaks.lipid, scalp, np.where(lesion, _FADING, 1)) - own > tallest / 3
    doubts[inside & fatty] = Reason("mapping.scalp_fat")
    # The scalp rings into healthy brain as much as into a lesion.
    elsewhere = peaks.lipid[inside & ~lesion]
    ringing = np.quantile(elsewhere, 0.5) if len(elsewhere) else np.inf
    return Extent(inside, doubts, lesion & ~fatty & (peaks.lipid > 2 * ringing))


def _tissue(peaks: Peaks, tallest: Array) -> tuple[Array, Array]:
    """The voxels that lie in the brain, and those of them that lie in a lesion."""
    seen = peaks.metabolites > np.maximum(_LEAST_SNR, peaks.lipid / 10)
    clear = seen & (peaks.metabolites > peaks.lipid / 2)
    # Choline that outweighs all at 2 ppm is neither fat's nor brain's, so it may bear more lipid.
    lesion = seen & (peaks.metabolites > peaks.naa)
    if not (sure := clear if clear.any() else lesion).any():
        return sure, sure
    seen &= peaks.metabolites > _FAINT * np.quantile(peaks.metabolites[sure], 0.75)
    clear &= tallest > _FAINT * np.quantile(tallest[sure], 0.75)
    brain = clear | (lesion & seen)
    pieces = ndimage.label(brain, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(pieces[brain], minlength=pieces.max() + 1)
    brain = (sizes >= 0.1 * sizes.max())[pieces]
    # Metabolites under more lipid may be beside the scalp: they bound the brain, but no more.
    rim = seen & (peaks.metabolites > peaks.naa / 3)
    lesion &= brain & seen
    return brain | _between(brain, brain | rim), lesion | _between(lesion, lesion)


def _between(one: Array, other: Array) -> Array:
    """The voxels that have `one` to a side and `other` opposite, along any axis."""
    found = np.zeros_like(one)
    for axis in range(one.ndim):
        for a, b in ((one, other), (other, one)):
            before = np.cumsum(a, axis) > a
            found |= before & (np.cumsum(b, axis) < b.sum(axis, keepdims=True))
    return found


def _spilt(lipid: Array, sources: Array, fading: Array | float = 1.0) -> Array:
    """The level to which lipid from `sources` fills each voxel, flowing only downhill."""
    level = np.where(sources, lipid, lipid.clip(max=0))
    neighbours = ndimage.generate_binary_structure(3, 1)
    while True:
        risen = np.clip(fading * ndimage.grey_dilation(level, footprint=neighbours), level, lipid)
        if np.array_equal(risen, level):
            return level
        level = risen
