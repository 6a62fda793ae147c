"""Removal of the ringing that a sharp receiver filter leaves on a large water signal."""

from functools import lru_cache

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.stack import Change, FidStack

_EDGE_SHARE = 0.035
_FEWEST_BINS = 8
# In standard errors. Below it, subtracting the estimate would only add noise.
_SIGNIFICANT = 8.0


@step(combined=True)
def remove_ringing(stack: FidStack) -> Changes:
    """Subtract the ringing at the edge of the spectral window, where there is any.

    A scanner that crops an oversampled spectrum, as Siemens' do, cuts off the skirts of the
    residual water. The FID then rings as (−1)ⁿ/n from both ends. No damped sinusoid describes
    that, so HLSVD leaves it, and it bends and tilts the whole baseline. Its size is measured
    from the step that it makes where the two edges of the window meet.
    """
    if stack.points * _EDGE_SHARE < _FEWEST_BINS:
        return [Change(found={"skipped": "too few points"})] * len(stack.scans)
    ringing, bins, design, inverse, least = _model(stack.points)
    edges = np.fft.fft(stack.data).take(bins, axis=1)
    shares = edges.dot(inverse.T)
    left = edges - shares.dot(design.T)
    misfits = np.sqrt(np.vecdot(left, left).real).tolist()
    sizes = (np.abs(shares[:, :2]) / least).tolist()
    rings = [max(both) > misfit for both, misfit in zip(sizes, misfits, strict=True)]
    return [
        Change(data=row - share @ ringing, found={"size": float(abs(share[0]) / np.abs(row).max())})
        if ring
        else Change(found={"skipped": "none found"})
        for row, share, ring in zip(stack.data, shares[:, :2], rings, strict=True)
    ]


@lru_cache(maxsize=16)
def _model(points: int) -> tuple[Array, ...]:
    """The ringing from each end, the bins at the edge, their design matrix and its inverse.

    Last comes the least size of each ringing that is significant beside a misfit of length 1.
    """
    index = np.arange(points)
    start = np.where(index > 0, (-1.0) ** index / np.maximum(index, 1), 0)
    ringing = np.array([start, np.roll(start[::-1], 1)], complex)
    reach = int(points * _EDGE_SHARE)
    bins = np.arange(-reach, reach + 1) + points // 2
    smooth = np.vander(np.linspace(-1, 1, len(bins)), 4)
    design = np.hstack([np.fft.fft(ringing)[:, bins].T, smooth])
    inverse = np.linalg.pinv(design)
    errors = np.linalg.norm(inverse[:2], axis=1) / np.sqrt(len(bins) - len(inverse))
    return ringing, bins, design, inverse, _SIGNIFICANT * errors
