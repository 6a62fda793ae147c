"""Products of rows in double precision. On matrices so small, BLAS took twice as long."""

import numpy as np

from mrsclass.core import Array
from mrsclass.machine_code import aligned, machine_code
from mrsclass.signal_model.products import filled, multiply_rows


def real_rows(*parts: Array) -> Array:
    """The complex rows of all `parts` as pairs of reals, with zeros to fill the last vector."""
    (scans, _, points), count = parts[0].shape, sum(part.shape[1] for part in parts)
    rows = aligned(scans, count, filled(2 * points))
    rows[:, :, 2 * points :] = 0
    np.concatenate(parts, axis=1, out=rows.view(complex)[:, :, :points])
    return rows


def products(rows: Array, others: Array | None = None) -> Array:
    """Those of each scan's `real_rows` with each other, or with the same `others` for all scans."""
    columns = rows if others is None else others
    found = np.empty((*rows.shape[:2], columns.shape[1]))
    _multiply(rows, columns, others is None, found)
    return found


@machine_code
def _multiply(rows: Array, columns: Array, same: bool, found: Array) -> None:
    for scan, out in enumerate(found):
        multiply_rows(rows[scan], columns[scan if same else 0], same, 0.0, out)
