"""From a FID to a spectrum. Every step works alone; a `Protocol` chains them."""

from mrsclass.preprocess.pipeline import Prepared, prepare, process
from mrsclass.preprocess.protocol import Protocol, ProtocolLike
from mrsclass.preprocess.quality import assess
from mrsclass.preprocess.repairs.artefacts.phase_ramp import remove_phase_ramp
from mrsclass.preprocess.repairs.artefacts.spikes import remove_spikes
from mrsclass.preprocess.repairs.step import repair, repairs_text
from mrsclass.preprocess.spectrum_quality import assess_spectrum
from mrsclass.preprocess.steps.adjustment import Override, adjust
from mrsclass.preprocess.steps.alignment import align
from mrsclass.preprocess.steps.apodization import apodize
from mrsclass.preprocess.steps.averaging import average
from mrsclass.preprocess.steps.coils import combine_coils
from mrsclass.preprocess.steps.eddy import correct_eddy_currents, klose
from mrsclass.preprocess.steps.normalisation import normalise
from mrsclass.preprocess.steps.offset import remove_offset
from mrsclass.preprocess.steps.phasing import phase_and_reference
from mrsclass.preprocess.steps.resampling import resample
from mrsclass.preprocess.steps.ringing import remove_ringing
from mrsclass.preprocess.steps.transform import to_spectrum
from mrsclass.preprocess.steps.water import remove_water

__all__ = [
    "Override",
    "Prepared",
    "Protocol",
    "ProtocolLike",
    "adjust",
    "align",
    "apodize",
    "assess",
    "assess_spectrum",
    "average",
    "combine_coils",
    "correct_eddy_currents",
    "klose",
    "normalise",
    "phase_and_reference",
    "prepare",
    "process",
    "remove_offset",
    "remove_phase_ramp",
    "remove_ringing",
    "remove_spikes",
    "remove_water",
    "repair",
    "repairs_text",
    "resample",
    "to_spectrum",
]
