"""The signals that a spectrum is made of: simulated for any field and echo time, or from a file."""

from mrsclass.basis.lcmodel import FileBasis, read
from mrsclass.basis.lines import Basis, simulate
from mrsclass.basis.names import BROAD, METABOLITES, TOTALS, with_totals
from mrsclass.basis.sequences import SEQUENCES

__all__ = [
    "BROAD",
    "METABOLITES",
    "SEQUENCES",
    "TOTALS",
    "Basis",
    "FileBasis",
    "read",
    "simulate",
    "with_totals",
]
