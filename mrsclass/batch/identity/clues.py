"""All that is known of one row, as evidence of its patient, visit and voxel."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from mrsclass.batch.cases import Case, Result
from mrsclass.batch.identity.wording import Wording, wording
from mrsclass.core import LONG_TE_MS
from mrsclass.core.columns import fold
from mrsclass.core.scans.healthy import HEALTHY


@dataclass(eq=False)
class Clues:
    """A case and its result. `case` is replaced as more is found out.

    Attributes
    ----------
    wording
        What its path says; its id, if it is a row of a table of spectra.
    folders
        The input folder, then each folder below it that holds the scan.
    header, stated
        The patient according to a header that can be trusted, and according to a table.
    person
        Shared by the scans that are linked without a table's groups, which may be whole families.
    """

    case: Case
    result: Result
    wording: Wording = field(init=False)
    folders: tuple[str, ...] = field(init=False)
    header: str = ""
    stated: str = ""
    person: int = 0

    def __post_init__(self) -> None:
        case = self.case
        parts, depth = case.path.parts, case.source.count("/")
        self.folders = ("/".join(parts[: -depth - 1]), *parts[-depth - 1 : -1])
        name = case.case_id if self.is_processed else case.source
        self.wording = wording(name, self.result.acquisition.te_ms)

    @property
    def is_processed(self) -> bool:
        """Whether it is a row of a table of spectra, or the like, and no file of its own."""
        return self.case.result is not None and self.case.listed

    @property
    def row(self) -> str:
        """The id by which a labels table describes it."""
        return self.case.labels_row

    @property
    def subject(self) -> Hashable:
        """What its path has in common with those of the patient's other scans."""
        return None if self.case.invented else (self.folders[0], self.wording.subject)

    @property
    def label(self) -> str:
        """The label, in the form in which it is compared."""
        return fold(self.case.label)

    @property
    def is_long(self) -> bool:
        """Whether its echo time is long."""
        return (self.result.acquisition.te_ms or 0) >= LONG_TE_MS

    @property
    def is_abnormal(self) -> bool:
        """Whether it has a spectrum that is unlike healthy brain's."""
        return self.result.naa_dominance < HEALTHY


def distinct(values: Iterable[Hashable]) -> int:
    """How many different values there are, apart from unknown ones."""
    return len(set(filter(None, values)))
