"""How likely each fault is before a close look. Prices are twice the log odds against one."""

from typing import NamedTuple

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.close.average import Hypotheses
from mrsclass.preprocess.repairs.close.terms import BUMPS, DECAYS, DRIFTS

# The faults: a start in 1/ppm, the lipids' own phase and shift, eddy currents, and bad points,
# of which the first two rows are a slow recovery.
START, FAT, EDDY, BAD = 0, slice(1, 3), slice(3, 3 + DRIFTS), slice(3 + DRIFTS, None)
# What sound scans have of the smooth ones. Their own delay is among the humps.
SOUND_SDS = np.array([0, 0.05, 0.004, *[0.03] * len(DECAYS), *0 * BUMPS])

_FAT_SDS, _FAT_PRICE = np.array([1.0, 0.08]), 6.0
# There are no eddy currents, or they die away, or they swing as they do so.
_DYING = [0.15, 0.4, 0.4, 0.4, 0.4]
_EDDY_SDS = np.array([[0] * DRIFTS, [*_DYING, *0 * BUMPS], [*_DYING, *[0.3] * len(BUMPS)]])
_EDDY_PRICES = np.array([0, -1.2, 3.0])
# Of a receiver's slow recovery, of one bad point after the first, and of each further one.
_RECOVERY_PRICE, _GAP_PRICE, POINT_PRICE = 0.0, 2.0, 2.0

# In 1/ppm: the SD of a wrong start, the least one, and how finely and how far around it is tried.
_START_SD, _LEAST_START, _FINEST, _REACH = 0.2, 0.035, 0.011, 0.2
# This share of wrong starts are whole points too many or too few.
_START_PRICE, _WHOLE_SHARE = -3.0, 0.4

_HAS_FAT, _EDDY_OF = np.indices((2, len(_EDDY_SDS))).reshape(2, -1)


class Belief(NamedTuple):
    """Which faults are more likely than not, and how many first points are likeliest to be bad."""

    late: bool
    eddy: bool
    bad_points: int

    @classmethod
    def of(cls, odds: Array) -> "Belief":
        """From the posterior of `hypotheses`. A slow recovery counts as one point."""
        level = int(odds[:, BAD.start - 2 :: 2].sum(axis=(0, 2)).argmax())
        late, eddy = odds[:, :, 1:].sum() > 0.5, odds[_EDDY_OF > 0].sum() > 0.5
        return cls(late, eddy, level - (level > 1))


def hypotheses(start: float, step_time: float, bad_sds: Array) -> Hypotheses:
    """With starts near `start` and points that may be so far off."""
    bad = np.tile(np.append(1, bad_sds).repeat(2), (len(_HAS_FAT), 1))
    sds = np.hstack([np.outer(_HAS_FAT, _FAT_SDS), _EDDY_SDS[_EDDY_OF], bad])
    starts, of_starts = _starts(start, step_time)
    of_kinds = _FAT_PRICE * _HAS_FAT + _EDDY_PRICES[_EDDY_OF]
    of_points = np.r_[0, _RECOVERY_PRICE, _GAP_PRICE + POINT_PRICE * np.arange(len(bad_sds))]
    prices = np.full((*sds.shape, len(starts)), np.inf)
    prices[:, BAD.start - 2 :: 2] = of_kinds[:, None, None] + of_points[:, None] + of_starts
    return Hypotheses(starts, sds, prices)


def _starts(near: float, step_time: float) -> tuple[Array, Array]:
    """The starts that are tried, of which the first is none, and their prices."""
    parts = int(np.ceil(step_time / _FINEST))
    finest = step_time / parts
    index = np.arange(round((near - _REACH) / finest), round((near + _REACH) / finest) + 1)
    index = index[np.abs(index) * finest > _LEAST_START]
    starts, shares = index * finest, 1 + _WHOLE_SHARE * (parts * (index % parts == 0) - 1)
    widths = shares * finest / (np.sqrt(2 * np.pi) * _START_SD)
    prices = _START_PRICE + (starts / _START_SD) ** 2 - 2 * np.log(widths)
    return np.append(0, starts), np.append(0, prices)
