"""From a FID to a spectrum. Every step works alone; a `Protocol` chains them."""

from mrsclass.preprocess.adjustment import Override, adjust
from mrsclass.preprocess.alignment import align
from mrsclass.preprocess.apodization import apodize
from mrsclass.preprocess.averaging import average
from mrsclass.preprocess.coils import combine_coils
from mrsclass.preprocess.eddy import correct_eddy_currents, klose
from mrsclass.preprocess.normalisation import normalise
from mrsclass.preprocess.offset import remove_offset
from mrsclass.preprocess.phasing import phase_and_reference
from mrsclass.preprocess.pipeline import Prepared, prepare, process
from mrsclass.preprocess.protocol import Protocol, ProtocolLike
from mrsclass.preprocess.quality import assess
from mrsclass.preprocess.resampling import resample
from mrsclass.preprocess.ringing import remove_ringing
from mrsclass.preprocess.transform import to_spectrum
from mrsclass.preprocess.water import remove_water

__all__ = [
    "Override",
    "Prepared",
    "Protocol",
    "ProtocolLike",
    "adjust",
    "align",
    "apodize",
    "assess",
    "average",
    "combine_coils",
    "correct_eddy_currents",
    "klose",
    "normalise",
    "phase_and_reference",
    "prepare",
    "process",
    "remove_offset",
    "remove_ringing",
    "remove_water",
    "resample",
    "to_spectrum",
]
