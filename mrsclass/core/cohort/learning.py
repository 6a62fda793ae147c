"""Which of a cohort's cases may be learnt from."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.core.block import MILLIMOLAR, RELATIVE
from mrsclass.core.errors import InputError
from mrsclass.core.scans.acquisition import LONG_TE_MS

if TYPE_CHECKING:
    from mrsclass.core.cohort import Cohort


def for_learning(cohort: "Cohort") -> "Cohort":
    """See `Cohort.for_learning`."""
    measured = [b for b in cohort.blocks if b.kind != "covariates"] or cohort.blocks
    ok = (cohort.status == "ok") & np.any([block.present for block in measured], axis=0)
    lesion = ~cohort.is_reference
    labelled = (cohort.labels != "") & lesion
    if not labelled.any():
        raise InputError("no case has a label; add a label column, or convert with --labels")
    if not (ok & labelled).any():
        raise InputError("no labelled case is ok; set status to ok in the rows that you accept")
    notes = []
    if not ok.all():
        notes.append(
            f"{(~ok).sum()} of {len(cohort)} cases were left out because they are not ok; "
            "accept a review case on the review page, or change its status to ok"
        )
    if references := (ok & ~lesion).sum():
        notes.append(f"{references} of {len(cohort)} cases were left out as reference voxels")
    if unlabelled := (ok & lesion & ~labelled).sum():
        notes.append(f"{unlabelled} of {len(cohort)} cases were left out for having no label")
    usable = cohort.select(ok & labelled)
    mixed = [block for block in usable.blocks if {MILLIMOLAR, RELATIVE} <= set(block.units)]
    if mixed:
        notes.append("some scans have no water scan, so every profile is used as % of total")
        usable = replace(usable, blocks=[b.relative() if b in mixed else b for b in usable.blocks])
    usable = replace(usable, notes=tuple(notes))
    for block in usable.blocks:
        _refuse_mixtures(block.te_ms, block.units)
    return usable


def _refuse_mixtures(te_ms: Array, units: Array) -> None:
    """Raise `InputError` if cases with these echo times and units cannot be learnt together."""
    short, long = (te_ms < LONG_TE_MS).sum(), (te_ms >= LONG_TE_MS).sum()
    if short and long:
        raise InputError(
            f"the cases mix {short} of short and {long} of long echo time (te_ms from "
            f"{np.nanmin(te_ms):g} to {np.nanmax(te_ms):g}), whose spectra are not comparable; "
            f"split the table at te_ms {LONG_TE_MS:g} and use each part alone, or as two views"
        )
    if len(counts := Counter(filter(None, units.tolist()))) > 1:
        listed = " and ".join(f"{count} in {name}" for name, count in counts.items())
        raise InputError(f"the cases mix units ({listed}); keep the rows of one unit")
