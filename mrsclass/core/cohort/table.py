"""A cohort as the columns of its table."""

from typing import TYPE_CHECKING

import numpy as np

from mrsclass.core.arrays import Array
from mrsclass.core.block import Block
from mrsclass.core.errors import InputError

if TYPE_CHECKING:
    from mrsclass.core.cohort import Cohort


def table_columns(cohort: "Cohort") -> dict[str, Array]:
    """See `Cohort.columns`."""
    columns = {
        "case_id": cohort.case_ids,
        "label": cohort.labels,
        "group": cohort.groups,
        "visit": cohort.visits,
        "voxel": cohort.voxels,
        "centre": cohort.centres,
        "source": cohort.sources,
        "status": cohort.status,
        "reasons": cohort.reasons,
        "decision": cohort.decisions,
        "override": cohort.overrides,
    }
    for block in cohort.blocks:
        if block.prefix or block is cohort.main_block:
            columns |= {block.prefix + n: v for n, v in _scan_columns(block).items()}
    columns["simulated"] = cohort.simulated
    columns |= {f"qc_{name}": values for name, values in cohort.quality.items()}
    columns = {name: values for name, values in columns.items() if values is not None}
    features = {b.prefix + n: values for b in cohort.blocks for n, values in b.columns().items()}
    if taken := [name for name in features if name in columns]:
        raise InputError(f"the feature name {taken[0]!r} has another meaning in a table; rename it")
    return columns | features


def _scan_columns(block: Block) -> dict[str, Array]:
    columns = {"frequency_mhz": block.frequency_mhz, "te_ms": block.te_ms}
    for name, dtype in (("tr_ms", float), ("sequence", object), ("manufacturer", object)):
        if any(cells := [getattr(acquisition, name) for acquisition in block.acquisitions]):
            columns[name] = np.array(cells if dtype is float else [c or "" for c in cells], dtype)
    return columns | {"units": block.units}
