"""Voxels through the fit and the model of single scans, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mrsclass.basis import TOTALS
from mrsclass.batch import profiles_cohort, spectra_cohort
from mrsclass.core import Array, Block, Cohort, Fid, PathLike, Reason, rebin
from mrsclass.fitting import Profile, quantify
from mrsclass.fitting.profile import MAIN_RATIOS
from mrsclass.mapping.neighbours import as_if_settled
from mrsclass.model import Model, Prediction
from mrsclass.model.guard import HEALTHY_BRAIN, NEARLY_HEALTHY
from mrsclass.model.predicting.answering import answers_of
from mrsclass.model.predicting.measuring import cohort_of_scans
from mrsclass.preprocess import Protocol
from mrsclass.preprocess.repairs.outcome import Examination

AMOUNTS = (*TOTALS, "mI", "Lac")
QUALITY = ("snr", "linewidth_ppm", "misfit")
HEALTHY, UNCERTAIN = "healthy brain", "uncertain"
CURVES_PPM = np.linspace(4.15, 0.25, 256)

_VOXELS_IN_A_CHUNK = 32


class Verdict(NamedTuple):
    """What a model says of a voxel: a class, `HEALTHY` or `UNCERTAIN`, and on what grounds."""

    name: str
    plausible: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    notes: tuple[Reason, ...] = ()


@dataclass(frozen=True, eq=False)
class FittedVoxels:
    """What is kept of some voxels.

    Attributes
    ----------
    figures
        What is mapped, by the name of its map, each (voxels,).
    curves : int8, (voxels, 2, points)
        The spectrum and its fit on `CURVES_PPM`.
    placements : (voxels, 2)
        The shift in ppm and the phase in degrees that were corrected.
    """

    cohort: Cohort
    figures: dict[str, Array]
    curves: Array
    placements: Array
    verdicts: list[Verdict]

    @classmethod
    def joined(cls, parts: Sequence["FittedVoxels"]) -> "FittedVoxels":
        """All of `parts`, in order."""
        cohorts = [part.cohort for part in parts]
        cohort = Cohort(
            blocks=[_stacked(blocks) for blocks in zip(*(c.blocks for c in cohorts), strict=True)],
            **_end_to_end(cohorts, "status", "reasons", "simulated"),
        )
        figures = {n: np.concatenate([p.figures[n] for p in parts]) for n in parts[0].figures}
        verdicts = [verdict for part in parts for verdict in part.verdicts]
        return cls(cohort, figures, verdicts=verdicts, **_end_to_end(parts, "curves", "placements"))


@dataclass(frozen=True)
class Chunks(Sequence[list[Fid]]):
    """The scans of `cells`, made only as each chunk is asked for."""

    scan: Callable[[int], Fid]
    cells: Array

    def __len__(self) -> int:
        return -(-len(self.cells) // _VOXELS_IN_A_CHUNK)

    def __getitem__(self, index: Any) -> Any:
        start = range(len(self))[index] * _VOXELS_IN_A_CHUNK
        return list(map(self.scan, self.cells[start : start + _VOXELS_IN_A_CHUNK]))


def fit_voxels(model: Model | None, basis: PathLike | None, fids: list[Fid]) -> FittedVoxels:
    """Fit some voxels and, with a model, classify them."""
    protocol, profiles = Protocol(), quantify(fids, basis=basis)
    cohort = profiles_cohort(profiles, protocol=protocol)
    spectra = spectra_cohort([profile.spectrum for profile in profiles], protocol=protocol)
    cohort = replace(cohort, blocks=[*cohort.blocks, replace(spectra.main_block, quality={})])
    rows = [dict(_figures(profile)) for profile in profiles]
    figures = {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}
    verdicts = []
    if model is not None:
        cases = cohort_of_scans(model.all_inputs, fids, basis, fitted=profiles)
        answers = answers_of(model, as_if_settled(cases))
        verdicts = list(map(_verdict, answers))
        for name in model.classes:
            figures[f"p_{name}"] = np.array([_shown(a, name) for a in answers], np.float32)
    curves, placements = (np.array(list(map(of, profiles))) for of in (_curves, _placement))
    return FittedVoxels(cohort, figures, curves, placements, verdicts)


def ratio_name(ratio: str) -> str:
    """The name of a ratio's map."""
    return ratio.replace("/", "_over_")


def _figures(profile: Profile) -> Iterator[tuple[str, float]]:
    for names, values, bounds in (
        (MAIN_RATIOS, profile.ratios, profile.ratio_crlb_percent),
        (AMOUNTS, profile.concentrations, profile.crlb_percent),
    ):
        for name in names:
            yield ratio_name(name), values.get(name, np.nan)
            yield f"crlb_{ratio_name(name)}", bounds.get(name, np.nan)
    yield from ((name, profile.quality.get(name, np.nan)) for name in QUALITY)


def _curves(profile: Profile) -> Array:
    if (curves := profile.curves) is None:
        return np.zeros((2, len(CURVES_PPM)), np.int8)
    rows = rebin(curves.ppm, np.array([curves.data, curves.fit]), CURVES_PPM)
    return np.rint(rows * 127 / (np.abs(rows).max() or 1)).astype(np.int8)


def _placement(profile: Profile) -> Array:
    found = profile.spectrum.finding(Examination)
    return np.array([found.match.shift_ppm, found.match.phase_deg] if found else [np.nan, np.nan])


def _shown(answer: Prediction, name: str) -> float:
    """A probability, unless the voxel may be healthy: a map has no room for that caveat."""
    may_be_healthy = any(reason.code == NEARLY_HEALTHY for reason in answer.reasons)
    return np.nan if may_be_healthy else answer.probabilities[name]


def _verdict(answer: Prediction) -> Verdict:
    if any(reason.code == HEALTHY_BRAIN for reason in answer.reasons):
        return Verdict(HEALTHY, notes=answer.notes)
    return Verdict(answer.prediction or UNCERTAIN, answer.plausible, answer.reasons, answer.notes)


def _stacked(blocks: Sequence[Block]) -> Block:
    """One block's cases after another's. A column that some lack is NaN there."""

    def united(parts: Sequence[Any]) -> dict[str, Array]:
        names = dict.fromkeys(name for part in parts for name in part)
        pairs = list(zip(parts, blocks, strict=True))
        return {
            n: np.concatenate([p.get(n, np.full(len(b), np.nan)) for p, b in pairs]) for n in names
        }

    features = united([block.columns() for block in blocks])
    return replace(
        blocks[0],
        values=np.column_stack(list(features.values())),
        names=list(features),
        quality=united([block.quality for block in blocks]),
        **_end_to_end(blocks, "units", "acquisitions", "scan_ids"),
    )


def _end_to_end(parts: Sequence[object], *names: str) -> dict[str, Any]:
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
