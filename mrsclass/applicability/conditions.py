"""Whether new values were made and measured as a training block's were."""

from collections.abc import Iterable

import numpy as np

from mrsclass.applicability.reasons import no_reasons, per_case, where
from mrsclass.applicability.trained_block import TrainedBlock, root_mean_squares, stated
from mrsclass.core import Array, Block, Reason
from mrsclass.core.block import Provenance
from mrsclass.core.columns import fold

_DOUBTFUL_GAPS, _UNSUITABLE_GAPS = 0.1, 0.5
# No case is this many times larger or smaller than every training case, unless it was scaled.
_OTHER_SCALE = 5.0


def other_provenance(trained: TrainedBlock, given: Provenance) -> Reason | None:
    """How the new values are known to have been made otherwise than the training values."""
    if not (trained.protocol and given.protocol):
        return None
    if given.protocol != trained.protocol:
        from mrsclass.preprocess import Protocol

        if not Protocol.from_toml(given.protocol).agrees_with(Protocol.from_toml(trained.protocol)):
            return Reason("model.other_protocol")
    if trained.kind == "profile" and stated(given.options) != trained.options:
        return Reason("model.other_fitting")
    return None


def covariate_reasons(trained: TrainedBlock, block: Block) -> tuple[Array, Array]:
    """Objections to numbers far outside the training range, and notes on what is filled in."""
    objections, notes = no_reasons(len(block)), no_reasons(len(block))
    for name, cells in block.columns().items() if trained.kind == "covariates" else ():
        missing = cells == "" if name in trained.categories else np.isnan(cells)
        notes += where(missing & block.present, Reason("model.covariate_missing", name=name))
        if name in trained.limits:
            low, high = trained.limits[name]
            far = Reason("model.covariate_far", name=name)
            objections += where((cells < low) | (cells > high), far)
    return objections, notes


def value_objections(trained: TrainedBlock, block: Block) -> Array:
    """Why each case's values cannot be used: their units, their scale or their gaps."""

    def objections(facts: tuple[str, float, float]) -> Iterable[Reason]:
        units, factor, gaps = facts
        if units and trained.units and fold(units) != fold(trained.units):
            yield Reason("model.other_units", units=units, trained=trained.units)
        elif factor:
            yield Reason("model.other_scale", factor=factor)
        if trained.kind != "covariates" and max(trained.gaps, _UNSUITABLE_GAPS) < gaps < 1:
            yield Reason("model.many_gaps", share=gaps)

    factors = np.zeros(len(block))
    if trained.sizes:
        sizes = root_mean_squares(block.values)
        with np.errstate(all="ignore"):
            ratios = sizes / sizes.clip(min(trained.sizes), max(trained.sizes))
        factors = np.where((ratios > _OTHER_SCALE) | (ratios < 1 / _OTHER_SCALE), ratios, 0)
    return per_case(objections, zip(block.units, factors.tolist(), _gaps(block), strict=True))


def doubts(trained: TrainedBlock, block: Block) -> Array:
    """Why each case's answer can be no better than ``uncertain``."""

    def reasons(facts: tuple[bool, float]) -> Iterable[Reason]:
        unknown_te, gaps = facts
        if unknown_te and (trained.te_ms or trained.protocol):
            yield Reason("model.unknown_te")
        if trained.kind != "covariates" and gaps > max(trained.gaps, _DOUBTFUL_GAPS):
            yield Reason("model.some_gaps", share=gaps)

    facts = zip(np.isnan(block.te_ms).tolist(), _gaps(block), strict=True)
    return per_case(reasons, facts) * block.present


def _gaps(block: Block) -> list[float]:
    return list(np.isnan(block.values).mean(axis=1).tolist())
