"""A NIfTI-MRS copy of each scan of a batch, named after its id."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mrsclass import io
from mrsclass.batch.cases import Case, CaseList
from mrsclass.batch.inputs.anonymous import read_key
from mrsclass.core import InputError
from mrsclass.core.wording import some_of
from mrsclass.io.outputs import Outputs
from mrsclass.parallel import Workers

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*\\\x00-\x1f]|(?<![^/])\.+')
# For the scan, its water, and the water that only scales it.
_ENDS = ("", "_ref", "_ref_quant")
_SCANS_IN_A_CHUNK = 16


@dataclass(frozen=True)
class NiftiCopies:
    """The files for each case and its water scan, and the named ones that they supersede."""

    folder: Path
    targets: dict[Case, list[Path]]
    named: list[Path]

    @classmethod
    def claimed(cls, plan: CaseList, folder: Path, outputs: Outputs) -> "NiftiCopies":
        """Claim the files. An anonymous run leaves no copy in `folder` under another name."""
        targets = dict(
            zip(plan.cases, _files(folder, (c.shown_id for c in plan.cases)), strict=True)
        )
        targets = {case: files for case, files in targets.items() if case.load}
        outputs.claim(*(file for files in targets.values() for file in files))
        if not plan.key:
            return cls(folder, targets, [])
        aliases = {*(row.case_id for row in read_key(plan.key).values())}
        anonymous = {file for files in _files(folder, aliases) for file in files}
        named = [
            f for f in outputs.earlier(folder) if f.name.endswith(".nii.gz") and f not in anonymous
        ]
        own = {file for files in _files(folder, (c.case_id for c in plan.cases)) for file in files}
        if others := [str(file) for file in named if file not in own]:
            raise InputError(
                f"{folder} holds copies whose names are not of this key: {some_of(others)}; "
                "move them away, or choose another folder with --nifti"
            )
        return cls(folder, targets, named)

    def write(self, outputs: Outputs, workers: Workers) -> None:
        """Write the drafts. A scan that cannot be read has its reason in the table."""
        outputs.remove(*self.named, *(file for files in self.targets.values() for file in files))
        tasks = [(case, list(map(outputs.draft, files))) for case, files in self.targets.items()]
        chunks = [
            tasks[at : at + _SCANS_IN_A_CHUNK] for at in range(0, len(tasks), _SCANS_IN_A_CHUNK)
        ]
        list(workers.map(_write, chunks, label="Copying"))

    def remove_empty_folders(self) -> None:
        """Those of the named copies bear the names too."""
        for file in self.named:
            for parent in file.relative_to(self.folder).parents[:-1]:
                with suppress(OSError):
                    (self.folder / parent).rmdir()


def _files(folder: Path, ids: Iterable[str]) -> Iterable[list[Path]]:
    """The names for each scan and its water scan, inside `folder` whatever the id."""
    taken: set[str] = set()
    for case_id in ids:
        name = _UNSAFE_IN_NAMES.sub("_", case_id).strip("/") or "_"
        # Some disks ignore letter case.
        while any(f"{name}{end}".lower() in taken for end in _ENDS):
            name += "+"
        taken |= {f"{name}{end}".lower() for end in _ENDS}
        yield [folder / f"{name}{end}.nii.gz" for end in _ENDS]


def _write(tasks: Sequence[tuple[Case, list[Path]]]) -> None:
    for case, files in tasks:
        assert case.load is not None
        with suppress(InputError):
            fid = case.load()
            for part, file in zip((fid, fid.water, fid.scaling_water), files, strict=True):
                if part:
                    io.write_nifti(part, file)
