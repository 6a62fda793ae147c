"""What the examination of a scan leaves for later steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mrsclass.core import Array, Reason
from mrsclass.core.scans.finding import PhaseFinding
from mrsclass.preprocess.phasing.match import TissueMatch


@dataclass(frozen=True, eq=False)
class Repair:
    """A mended FID, upright and without water, and the size of each fault that it had."""

    data: Array
    sizes: Mapping[str, float]
    water_height: float


@dataclass(frozen=True)
class Examination(PhaseFinding):
    """The outcome for one scan.

    Attributes
    ----------
    match
        The phase and shift that the scan needs as it is, and its figures once it is repaired.
    eddy_undone
        Whether these apply to the scan without the correction that a step made.
    repair
        One that is called for and has not been made yet.
    doubts
        What no repair mends.
    uncertain
        Whether a repair is called for, but could leave the vector far off. Any other fault that
        the figures show is the likelier cause.
    disputed
        Whether another reading of its faults, with another phase or shift, is about as likely.
    covered
        The largest share of a main metabolite's signal under the echoes that `repair` takes out.
    """

    match: TissueMatch
    eddy_undone: bool = False
    repair: Repair | None = field(default=None, repr=False)
    doubts: tuple[Reason, ...] = ()
    uncertain: bool = False
    disputed: bool = False
    covered: float = 0.0
