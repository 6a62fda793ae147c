"""Many inputs to one cohort, with a status for each."""

from mrsclass.batch.images import radiomics
from mrsclass.batch.planning import Request
from mrsclass.batch.runner import Interrupted
from mrsclass.batch.spectra import convert, spectra_cohort

__all__ = ["Interrupted", "Request", "convert", "radiomics", "spectra_cohort"]
