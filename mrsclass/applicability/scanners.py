"""Scans of another field, sequence or TE: which are taken, and how they are made to fit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mrsclass.applicability.reasons import per_case
from mrsclass.applicability.trained_block import TrainedBlock, expressed_as, tesla
from mrsclass.core import Acquisition, Array, Block, Reason, te_class

# Scanners of one nominal field differ by up to 4%.
_FIELD_TOLERANCE = 0.08
# Further away, unknown relaxation times would decide the heights of the peaks.
_NEARBY_TE_MS, _NEARBY_TE_SHARE = 20.0, 0.2
# So far, features that cannot be harmonised are taken as they are.
_SAME_TE_MS = 10.0


def has_te_class(trained: TrainedBlock, block: Block) -> Array:
    """Whether each case has a scan of the training block's class of TE, short or long."""
    scans = block.te_ms.tolist()
    own = {te for te in set(scans) if te == te and te_class(te) == trained.te_class}
    return block.present & np.isin(scans, list(own))


def objections(trained: TrainedBlock, block: Block) -> Array:
    """Why each case's scan cannot be made to fit: its TE or, for some features, its field."""
    return per_case(partial(_objections, trained), expressed_as(block)) * block.present


def _objections(trained: TrainedBlock, scan: Acquisition) -> Iterator[Reason]:
    margin_ms = max(_NEARBY_TE_MS, _NEARBY_TE_SHARE * max(trained.te_ms, default=0))
    if not _carries_over(trained, scan):
        margin_ms = max(_SAME_TE_MS, trained.te_margin_ms)
        if scan.frequency_mhz and _other_field(trained, scan):
            field = tesla(scan.frequency_mhz)
            yield Reason("model.other_field", field=field, trained=trained.fields)
    if _other_te(trained, scan, margin_ms):
        yield Reason("model.other_te", te_ms=scan.te_ms, trained=trained.echo_times)


def expressed_as_trained(trained: TrainedBlock, block: Block, rows: Array) -> tuple[Block, Array]:
    """The block with the spectra at `rows` as the training scans would have recorded them.

    Concentrations need no change, since each scan is fitted with a basis of its own. Each case
    gets a tuple of notes on this.
    """
    notes = per_case(partial(_notes, trained), expressed_as(block)) * rows
    if trained.kind != "spectrum" or not len(others := np.flatnonzero(notes.astype(bool))):
        return block, notes
    from mrsclass.fitting.harmonising import harmonised_block

    done = harmonised_block(block.select(others), Acquisition(**trained.usual))
    values = block.values.copy()
    values[others] = done.values
    return replace(block, values=values), notes


def _carries_over(trained: TrainedBlock, scan: Acquisition) -> bool:
    """Whether it is known how these features depend on the scan."""
    return trained.kind == "profile" or (trained.kind == "spectrum" and bool(scan.frequency_mhz))


def _notes(trained: TrainedBlock, scan: Acquisition) -> Iterator[Reason]:
    other_sequence = trained.sequences and scan.sequence not in (None, *trained.sequences)
    other_te = _other_te(trained, scan, trained.te_margin_ms)
    if _carries_over(trained, scan) and (_other_field(trained, scan) or other_te or other_sequence):
        code = "model.harmonised" if trained.kind == "spectrum" else "model.concentrations_carried"
        yield Reason(code, scan=in_words(scan), reference=in_words(Acquisition(**trained.usual)))


def in_words(scan: Acquisition) -> str:
    """Such as ``1.5 T, PRESS, TE 30 ms``."""
    field = scan.frequency_mhz and tesla(scan.frequency_mhz)
    te = None if scan.te_ms is None else f"TE {scan.te_ms:g} ms"
    return ", ".join(str(part) for part in (field, scan.sequence, te) if part)


def _other_field(trained: TrainedBlock, scan: Acquisition) -> bool:
    if not (scan.frequency_mhz and trained.frequencies_mhz):
        return False
    return all(
        abs(scan.frequency_mhz / mhz - 1) > _FIELD_TOLERANCE for mhz in trained.frequencies_mhz
    )


def _other_te(trained: TrainedBlock, scan: Acquisition, margin_ms: float) -> bool:
    if scan.te_ms is None or not trained.te_ms:
        return False
    near = trained.te_ms[0] - margin_ms <= scan.te_ms <= trained.te_ms[-1] + margin_ms
    return not (near and te_class(scan.te_ms) == trained.te_class)
