"""The signals that a spectrum is made of, simulated for any field and echo time."""

from mrsclass.basis.lines import Basis, simulate
from mrsclass.basis.names import BROAD, METABOLITES, TOTALS, with_totals
from mrsclass.basis.sequences import SEQUENCES

__all__ = ["BROAD", "METABOLITES", "SEQUENCES", "TOTALS", "Basis", "simulate", "with_totals"]
