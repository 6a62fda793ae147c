"""A first look at each file: enough to assemble series and pair scans, small enough to keep."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path

import numpy as np

from mrsclass.core import Fid, ReadError, Reason
from mrsclass.io import naming
from mrsclass.io.listing import Listing, listing
from mrsclass.io.scanners.bruker import folder_of
from mrsclass.io.scanners.origin import Origin
from mrsclass.io.scanners.record import HeaderDefaults, NotAScanError, check_samples
from mrsclass.io.scanners.registry import BRUKER, SDAT, VARIAN, format_of, main_file, read_record
from mrsclass.io.scanners.sdat import other_half
from mrsclass.io.scanners.water_signal import (
    POSSIBLY_WATER,
    SURELY_WATER,
    level,
    water_dominance,
    water_frames,
)


@dataclass(frozen=True, eq=False)
class Entry:
    """One acquisition: a file, or the files of a series in order.

    Attributes
    ----------
    path
        The first file, or the folder for the formats that are folders.
    problem
        Why it cannot be read, if so. Then only its name is known.
    companions, stated_waters, for_scaling, gains
        As in `Record`.
    dominance, level
        How far water stands above the other peaks, and the strength of the FID.
    fid
        The samples, while there is room to keep them; otherwise they are read again.
    """

    path: Path
    files: tuple[Path, ...]
    format: str
    problem: Reason | None = None
    companions: tuple[Path, ...] = ()
    origin: Origin = field(default_factory=Origin)
    frequency_mhz: float = 0.0
    te_ms: float | None = None
    shape: tuple[int, ...] = ()
    dwell_s: float = 0.0
    stated_waters: tuple[str, ...] = ()
    for_scaling: bool = False
    gains: Mapping[str, float] = field(default_factory=dict)
    dominance: float = 0.0
    level: float = 0.0
    has_water: bool = False
    fid: Fid | None = None

    @cached_property
    def folder(self) -> Path:
        """The folder that it lies in."""
        return self.path.parent

    @cached_property
    def beside(self) -> Listing:
        """What that folder holds."""
        return listing(self.folder)

    @cached_property
    def home(self) -> tuple[Path, tuple[str, ...]]:
        """What folders share that differ only by a word for water or metabolites.

        That holds for ``p1/press`` and ``p1/press_ref``, and for ``p1`` and ``p1/water``.
        """
        return _home(self.folder)

    @cached_property
    def name(self) -> naming.Name:
        """The file's name; it takes its role from its folder's if it has none."""
        name = naming.parse(self.path.name)
        if name.water is None and (folder := naming.parse_folder(self.folder.name)).water:
            # Only a folder that is called nothing else: "water_study" says nothing of a file.
            return naming.Name(name.words, None if folder.words else True)
        return name

    @cached_property
    def entities(self) -> dict[str, str]:
        """Its BIDS entities."""
        return naming.entities(self.path)

    @cached_property
    def is_water(self) -> bool:
        """Whether, seen alone, this is water. The signal decides, or else the name."""
        if self.problem:
            return bool(self.name.water)
        if self.has_water or self.dominance <= POSSIBLY_WATER:
            return False
        return self.dominance > SURELY_WATER or bool(self.name.water)

    def load(self, given: HeaderDefaults) -> Fid:
        """The samples. A ReadError does not name the file."""
        if self.problem:
            raise ReadError(self.problem)
        if self.fid is not None:
            return self.fid
        return _joined([read_record(file, self.format, given).fid for file in self.files])


@lru_cache(maxsize=256)
def _home(folder: Path) -> tuple[Path, tuple[str, ...]]:
    folder = folder if naming.parse_folder(folder.name).words else folder.parent
    return folder.parent, naming.parse_folder(folder.name).words


def look_at(path: Path, given: HeaderDefaults) -> Entry | None:
    """Read a file. None if it is no scan."""
    try:
        found = format_of(path := main_file(path))
    except OSError as error:
        return Entry(path, (path,), "unknown", Reason("reading.closed", why=error.strerror))
    if found is None:
        return None
    shown = folder_of(path) if found in (VARIAN, BRUKER) else path
    for_scaling = naming.is_for_scaling(shown.name)
    spar = (other_half(path),) if found == SDAT else ()
    try:
        record = read_record(path, found, given)
    except NotAScanError:
        return None
    except ReadError as error:
        return Entry(shown, (path,), found, Reason.of(error), spar, for_scaling=for_scaling)
    fid = record.fid
    with np.errstate(all="ignore"):
        dominance = water_dominance(fid.data, fid.dwell_s, fid.frequency_mhz)
        strength = float(levels.mean() if (levels := level(fid.data)).ndim else levels)
    return Entry(
        shown,
        (path,),
        found,
        companions=spar + record.companions,
        origin=record.origin,
        frequency_mhz=fid.frequency_mhz,
        te_ms=fid.te_ms,
        shape=fid.data.shape,
        dwell_s=fid.dwell_s,
        stated_waters=record.stated_waters,
        for_scaling=record.for_scaling or for_scaling,
        gains=record.gains,
        dominance=dominance if fid.nucleus == "1H" and dominance > 0 else 0.0,
        level=strength,
        has_water=fid.water is not None,
        fid=fid,
    )


def join_series(entries: Iterable[Entry]) -> list[Entry]:
    """Make one entry of the files in a folder that are transients of one scan.

    Water and metabolite files of a series stay apart, and so do copies of one file.
    """
    groups: dict[Hashable, list[Entry]] = defaultdict(list)
    copies: Counter[Hashable] = Counter()
    for entry in entries:
        key: Hashable = entry
        if entry.origin.series and not entry.has_water:
            scan = _series(entry, entry.origin)
            copies[scan, entry.origin.instance] += 1
            key = (scan, copies[scan, entry.origin.instance])
        groups[key].append(entry)
    return [
        _as_one(part) for group in _despite_fresh_uids(groups.values()) for part in _by_role(group)
    ]


def _series(entry: Entry, origin: Origin) -> Hashable:
    return entry.folder, replace(origin, instance=None), entry.te_ms, entry.shape, entry.dwell_s


def _despite_fresh_uids(groups: Iterable[list[Entry]]) -> Iterator[list[Entry]]:
    """Join the lone files that all else shows to be one series, and only one."""
    alike: dict[Hashable, list[Entry]] = defaultdict(list)
    for group in groups:
        origin = group[0].origin
        is_numbered = None not in (origin.series_number, origin.instance)
        is_placed = origin.patient or origin.voxel or origin.time
        if len(group) == 1 and is_numbered and is_placed and not group[0].has_water:
            alike[_series(group[0], replace(origin, study="", series=""))] += group
        else:
            yield group
    for group in alike.values():
        is_one = len({entry.origin.instance for entry in group}) == len(group)
        yield from [group] if is_one else ([entry] for entry in group)


def _by_role(group: list[Entry]) -> list[list[Entry]]:
    if len(group) == 1:
        return [group]
    dominances = np.array([entry.dominance for entry in group])
    levels = np.array([entry.level for entry in group]).clip(min=1e-300)
    water = water_frames(levels, lambda chosen: dominances[chosen].min())
    scaling = water & [entry.for_scaling for entry in group]
    kinds = (~water, water & ~scaling, scaling)
    return [list(compress(group, chosen)) for chosen in kinds if chosen.any()]


def _as_one(group: list[Entry]) -> Entry:
    if len(group) == 1:
        return group[0]
    group.sort(key=lambda entry: entry.origin.instance or 0)
    whole = replace(group[0], files=tuple(entry.path for entry in group), fid=None)
    if whole.origin.series != group[1].origin.series:  # Then its UIDs say nothing.
        whole = replace(whole, origin=replace(whole.origin, study="", series=""))
    fids = [entry.fid for entry in group if entry.fid is not None]
    try:
        return replace(whole, fid=_joined(fids)) if len(fids) == len(group) else whole
    except ReadError as error:
        return replace(whole, problem=Reason.of(error))


def _joined(fids: Sequence[Fid]) -> Fid:
    if len(fids) == 1:
        return fids[0]
    check_samples(len(fids), *fids[0].data.shape)
    reasons = tuple(dict.fromkeys(reason for fid in fids for reason in fid.reasons))
    data = np.concatenate([np.atleast_2d(fid.data) for fid in fids], axis=-2)
    return replace(fids[0], data=data, reasons=reasons)
