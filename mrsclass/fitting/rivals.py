"""Other sequences and echo times than the header's, and whether the data prefer one.

A rival is screened by amplitudes alone, with the line shape of the first fit. Only one that passes
is fitted in full, and the two fits are compared by their cost.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mrsclass.basis import BROAD, SEQUENCES
from mrsclass.basis.names import OTHER_MACROMOLECULES
from mrsclass.core import LONG_TE_MS, Array
from mrsclass.core.linking import linked
from mrsclass.fitting.signals import Setup
from mrsclass.fitting.solving.model import SpectralModel
from mrsclass.fitting.solving.rounds import Solution
from mrsclass.signal_model import nonnegative

# By how much a rival must lower the cost: where the header is silent, and where it is not.
PREFERRED, CONTRADICTING = 12.0, 40.0

_ECHO_TIMES_MS = (30.0, 70.0, 140.0, 280.0)
_NEAREST_TE_RATIO = 1.4
_ROLLING = 5.0
# Before this, sequences differ no more than two makers' versions of one sequence do.
# The protocol for 2HG often has an unusually late first echo. That rival is always fitted.
_2HG_FIRST_ECHO_MS, _2HG_MARGIN = 32.0, 4.0

_SCREENED = (
    *("NAA", "NAAG", "Cr", "GPC", "Gly", "sI", "Glu", "Gln", "mI", "Tau", "Lac", "Ala", "Asp"),
    *("Val", "Ace", "Suc", "2HG", *BROAD, *OTHER_MACROMOLECULES),
)


def rivals_of(setup: Setup, *, te_known: bool, sequence_known: bool) -> dict[Setup, float]:
    """Each rival, with the margin by which it must win."""
    rivals = {}
    if not sequence_known:
        rivals = {replace(setup, sequence=s): PREFERRED for s in SEQUENCES if s != setup.sequence}
    elif setup.te_ms >= LONG_TE_MS:
        other = "PRESS" if setup.sequence == "STEAM" else "STEAM"
        rivals[replace(setup, sequence=other)] = CONTRADICTING
    if setup.seeks_2hg:
        rivals[replace(setup, first_echo_ms=_2HG_FIRST_ECHO_MS)] = _2HG_MARGIN
    for te_ms in _ECHO_TIMES_MS:
        if (
            not 1 / _NEAREST_TE_RATIO
            < max(setup.te_ms, _ECHO_TIMES_MS[0]) / te_ms
            < _NEAREST_TE_RATIO
        ):
            rivals[replace(setup, te_ms=te_ms)] = CONTRADICTING if te_known else PREFERRED
    return rivals


def worth_fitting(
    model: SpectralModel,
    spectra: Array,
    solutions: Sequence[Solution],
    setup: Setup,
    rivals: Mapping[Setup, float],
) -> Iterator[tuple[Setup, Array]]:
    """Each rival, with the scans in which it might beat `solutions`, the fits with `setup`."""
    values = np.array([solution.parameters for solution in solutions])
    strengths = np.array([solution.strength for solution in solutions])
    gains = _screened_gains(model, spectra, values, strengths, (setup, *rivals))
    most = gains.max(axis=0)
    # At long TE the wrong sequence gives a false line shape, which misleads the screen.
    misled = (most > 2 * PREFERRED) & (setup.te_ms >= LONG_TE_MS)
    # The multiplets of a short TE pass for a rolling baseline in a fit of a long one.
    rolling = strengths > _ROLLING
    for (rival, margin), gain in zip(rivals.items(), gains, strict=True):
        promising = gain > np.maximum(PREFERRED, most / 2)
        unnamed = margin == PREFERRED and rival.sequence != setup.sequence
        shortest = rival.te_ms == _ECHO_TIMES_MS[0] < setup.te_ms
        worth = promising | (margin == _2HG_MARGIN) | (misled & unnamed) | (rolling & shortest)
        if worth.any():
            yield rival, np.flatnonzero(worth)


def _screened_gains(
    model: SpectralModel, spectra: Array, values: Array, strengths: Array, setups: tuple[Setup, ...]
) -> Array:
    """Roughly, by how much each later one of `setups` lowers the cost, (setups − 1, scans)."""
    fids, places = _screened(model.names, setups)
    signals = model.shaped(fids[:, : model.signals.shape[1]], model.shared_line_shape(values))
    turned = spectra * model.first_order(values).conj()
    turned /= np.abs(turned).max(axis=1, keepdims=True) + 1e-300
    rows = np.concatenate([signals, turned[:, None]], axis=1, dtype=signals.dtype)
    flat = model.baseline.whiten(rows, np.minimum(strengths, 1)).view(np.float32)
    gram = (flat @ flat.mT).astype(float)
    sizes = np.sqrt(np.einsum("sii->si", gram) + 1e-300)[:, :, None]
    gram /= sizes * sizes.mT
    count = places.shape[1]
    overlaps = gram[:, -1].take(places, axis=1).reshape(-1, count, 1)
    pairs = places[:, :, None] * gram.shape[1] + places[:, None]
    gram = gram.reshape(len(gram), -1).take(pairs, axis=1).reshape(-1, count, count)
    explained = nonnegative(gram, overlaps, np.ones((len(gram), 1)), rounds=30)[2]
    left = np.maximum(1 - explained.reshape(len(spectra), -1).T, 1e-9)
    return flat.shape[-1] * np.log(left[0] / left[1:])


@lru_cache(maxsize=32)
def _screened(names: tuple[str, ...], setups: tuple[Setup, ...]) -> tuple[Array, Array]:
    """The FIDs of the strong signals, and the places among them of each setup's, (setups, signals).

    Singlets and broad signals are the same in most setups, and stand only once.
    """
    strong = tuple(name for name in names if name in _SCREENED)
    fids = np.concatenate([setup.simulated(strong) for setup in setups], dtype=np.complex64)
    alike = linked([(fid.round(4) + 0).tobytes() for fid in fids])
    first, places = np.unique(alike, return_inverse=True)
    return fids[first], places.reshape(len(setups), -1)
