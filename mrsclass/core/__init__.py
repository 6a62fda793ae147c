"""The types that every layer shares: scans, spectra, cohorts, the ppm axis and errors."""

from mrsclass.core.arrays import Array
from mrsclass.core.axis import GRID_PPM, WATER_PPM, hz_to_ppm, ppm_axis, ppm_to_hz, rebin
from mrsclass.core.block import Block, Provenance
from mrsclass.core.cohort import Cohort
from mrsclass.core.columns import Reasons
from mrsclass.core.errors import InputError, MissingExtraError, MrsError, ReadError
from mrsclass.core.linking import grouped, linked
from mrsclass.core.paths import PathLike
from mrsclass.core.reason import Private, Reason
from mrsclass.core.scans.acquisition import (
    LONG_TE_MS,
    MHZ_PER_TESLA,
    Acquisition,
    nominal_tesla,
    te_class,
)
from mrsclass.core.scans.fid import Fid
from mrsclass.core.scans.spectrum import Spectrum, Status
from mrsclass.core.scans.step import Step

__all__ = [
    "GRID_PPM",
    "LONG_TE_MS",
    "MHZ_PER_TESLA",
    "WATER_PPM",
    "Acquisition",
    "Array",
    "Block",
    "Cohort",
    "Fid",
    "InputError",
    "MissingExtraError",
    "MrsError",
    "PathLike",
    "Private",
    "Provenance",
    "ReadError",
    "Reason",
    "Reasons",
    "Spectrum",
    "Status",
    "Step",
    "grouped",
    "hz_to_ppm",
    "linked",
    "nominal_tesla",
    "ppm_axis",
    "ppm_to_hz",
    "rebin",
    "te_class",
]
