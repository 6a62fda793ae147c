"""Where a scan's water scan may lie.

`circles` says so for files that are already read. The other functions find the same files for
one scan, without reading a big folder whole.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from mrsclass.io import naming
from mrsclass.io.discovery.inspection import Entry
from mrsclass.io.listing import Listing, identity_of, listing
from mrsclass.io.scanners.origin import Origin
from mrsclass.io.scanners.record import HeaderDefaults
from mrsclass.io.scanners.registry import DICOM, origin_of

# Among more files of one kind than this, lying in one folder is no evidence.
_FEW_FILES = 16
# Among more folders than this, each is taken to hold one exam.
_FEW_FOLDERS = 64


def circles(entry: Entry) -> list[Hashable]:
    """The groups of files that `entry` is in. A scan and its water scan share at least one."""
    origin, home = entry.origin, entry.home
    found: list[Hashable] = [(home, entry.name.words)]
    found += [(entry.folder, name) for name in (entry.path.name, *entry.stated_waters)]
    contents = entry.beside
    is_small = len(contents.names) + len(contents.folders) <= _FEW_FILES
    if is_small or _peers(contents, entry.format, _kind(entry)).are_few:
        found.append(home)
    if _mark(origin):
        areas = (home, entry.folder.parent) if origin.exam else (home,)
        marks = {_mark(origin), (origin.visit, origin.voxel)}
        found += [(area, "header", mark) for area in areas for mark in marks]
    if origin.voxel:  # An anonymiser may leave one of the two without its study.
        found.append((home, origin.patient, origin.day, origin.voxel))
    return found


def namesakes(entry: Entry) -> list[Path]:
    """The files whose names differ from that of `entry` at most by a word for their role.

    Those that it states to be its water scans count too.
    """
    peers = _peers(entry.beside, entry.format, _kind(entry))
    stated = [peers.named[name] for name in entry.stated_waters if name in peers.named]
    return stated + peers.by_words.get(entry.name.words, [])


def at_home(
    entries: Iterable[Entry], given: HeaderDefaults, done: Container[Path]
) -> Iterator[Path]:
    """The files in the folders of `entries`, and in related ones, that share a circle with one.

    The folders that are `done` are left out.
    """
    places: dict[Path, list[Listing]] = {}
    for entry in entries:
        if entry.folder not in places:
            related = _related(entry.beside)
            places[entry.folder] = [contents for contents in related if contents.path not in done]
        yield from namesakes(entry) if entry.stated_waters else ()
        yield from _in_circles(entry, places[entry.folder], given)


def _in_circles(entry: Entry, places: list[Listing], given: HeaderDefaults) -> Iterator[Path]:
    for contents in places:
        peers = _peers(contents, entry.format, _kind(entry))
        if peers.are_few:
            yield from peers.files
            continue
        yield from peers.by_words.get(entry.name.words, [])
        if _mark(entry.origin):
            index = _by_mark(peers, given)
            yield from index.get(_mark(entry.origin), [])
            yield from index.get(_lasting_mark(entry.origin), [])


def _related(contents: Listing) -> list[Listing]:
    """A folder with all that have its `Entry.home`."""
    top = contents if contents.words else listing(contents.parent)
    beside = listing(top.parent).folders_by_words.get(top.words, [])
    outer = [top, *(listing(place) for place in beside if place.name != top.path.name)]
    return outer + [listing(place) for it in outer for place in it.folders_by_words.get((), [])]


def next_door(entries: Iterable[Entry], given: HeaderDefaults) -> Iterator[Path]:
    """The files of the exams of `entries` in the folders beside their own."""
    wanted = defaultdict(list)
    for entry in entries:
        if entry.origin.exam:
            wanted[entry.folder, entry.format, _kind(entry)].append(entry.origin.exam)
    for (folder, format_name, kind), exams in wanted.items():
        above, seen, own = listing(folder.parent), set(), folder.name
        places = above.paths
        if len(places) > _FEW_FOLDERS:
            by_exam = _folders_by_mark(above, format_name, kind, given)
            places = [place for exam in exams for place in by_exam.get(exam, [])]
        for place in (place for place in places if place.name != own):
            index = _by_mark(_peers(listing(place), format_name, kind), given)
            if not index.keys().isdisjoint(exams):
                # A link may lead to a folder that is already searched.
                seen.add(identity_of(folder))
                if (identity := identity_of(place)) not in seen:
                    seen.add(identity)
                    yield from (file for exam in exams for file in index.get(exam, []))


def _mark(origin: Origin) -> Hashable:
    """The most telling thing that a header shares with those of the same exam."""
    return origin.visit or origin.voxel or origin.series


def _lasting_mark(origin: Origin) -> Hashable:
    """What the files of a series share after an anonymiser gave each fresh UIDs."""
    return ("patient", origin.patient) if origin.patient else ("series", origin.series_number)


def _kind(entry: Entry) -> str:
    """What the paths of a format end in. The names of DICOM files follow no rule."""
    if entry.path != entry.files[0]:
        return f"/{entry.files[0].relative_to(entry.path).as_posix()}"
    return "*" if entry.format == DICOM else naming.extension(entry.path.name)


class _Peers:
    """The files in a folder that may be of one format."""

    def __init__(self, contents: Listing, format_name: str, kind: str) -> None:
        self.format = format_name
        if kind.startswith("/"):
            inside = {path.name: path / kind[1:] for path in contents.paths}
            self.named = {name: file for name, file in inside.items() if file.is_file()}
        else:
            names = (name for name in contents.names if kind in ("*", naming.extension(name)))
            self.named = {name: contents.path / name for name in names}
        self.files = list(self.named.values())
        self.are_few = len(self.files) <= _FEW_FILES

    @cached_property
    def by_words(self) -> dict[tuple[str, ...], list[Path]]:
        index = defaultdict(list)
        for name, file in self.named.items():
            index[naming.parse(name).words].append(file)
        return index


_peers = lru_cache(maxsize=256)(_Peers)


@lru_cache(maxsize=256)
def _by_mark(peers: _Peers, given: HeaderDefaults) -> dict[Hashable, list[Path]]:
    index = defaultdict(list)
    origins = {file: origin_of(file, peers.format, given) for file in peers.files}
    for file, origin in origins.items():
        index[_mark(origin)].append(file)
    numbered = Counter(
        (_lasting_mark(it), it.series_number, it.instance) for it in origins.values()
    )
    for file, origin in origins.items():
        is_only = numbered[_lasting_mark(origin), origin.series_number, origin.instance] == 1
        if origin.series and (origin.patient or is_only) and len(index[_mark(origin)]) == 1:
            index[_lasting_mark(origin)].append(file)
    return index


@lru_cache(maxsize=8)
def _folders_by_mark(
    above: Listing, format_name: str, kind: str, given: HeaderDefaults
) -> dict[Hashable, list[Path]]:
    index = defaultdict(list)
    for place in above.paths:
        files = _Peers(listing(place, keep=False), format_name, kind).files[:_FEW_FILES]
        marks = (_mark(origin_of(file, format_name, given)) for file in files)
        index[next(filter(None, marks), None)].append(place)
    return index
