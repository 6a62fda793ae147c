"""Scanner files and tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrsclass.io.discovery import Findings, Scan, find_scans, read
    from mrsclass.io.formats import identify
    from mrsclass.io.nifti import write_nifti
    from mrsclass.io.rda import write_rda
    from mrsclass.io.record import Given
    from mrsclass.io.sdat import write_sdat
    from mrsclass.io.table_cohort import read_cohort, write_cohort

_HOMES = {
    "Findings": "discovery",
    "Given": "record",
    "Scan": "discovery",
    "find_scans": "discovery",
    "identify": "formats",
    "read": "discovery",
    "read_cohort": "table_cohort",
    "write_cohort": "table_cohort",
    "write_nifti": "nifti",
    "write_rda": "rda",
    "write_sdat": "sdat",
}

__all__ = [
    "Findings",
    "Given",
    "Scan",
    "find_scans",
    "identify",
    "read",
    "read_cohort",
    "write_cohort",
    "write_nifti",
    "write_rda",
    "write_sdat",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mrsclass.io' has no attribute {name!r}")
        return getattr(import_module(f"mrsclass.io.{_HOMES[name]}"), name)
