"""Listing folders: a whole tree, or just the files that may belong with one scan."""

import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mrsclass.io import naming
from mrsclass.io.formats import BRUKER, DICOM, VARIAN
from mrsclass.io.pairing import home
from mrsclass.io.survey import Entry

_NEIGHBOURS = 16
_MAX_SIBLINGS = 64
# A folder's time of change is coarse, so the listing of one that just changed is not kept.
_SETTLED_NS = 2_000_000_000


def walk(root: Path) -> Iterator[tuple[Path, list[str] | OSError]]:
    """Each folder under `root`, once even if links loop, with its files' names or its error."""
    pending, seen = [root], set()
    while pending:
        folder = pending.pop()
        try:
            status = folder.stat()
            identity = (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()
            if identity in seen:
                continue
            seen.add(identity)
            files, folders = _contents(folder)
        except OSError as error:
            yield folder, error
            continue
        yield folder, files
        # Hidden folders are waste bins, snapshots and version control: copies, not cases.
        pending += [folder / name for name in reversed(folders) if not name.startswith(".")]


def _contents(folder: Path) -> tuple[list[str], list[str]]:
    files, folders = [], []
    with os.scandir(folder) as items:
        for item in items:
            try:
                if item.is_dir():
                    folders.append(item.name)
                elif item.is_file() or (item.is_symlink() and not Path(item).exists()):
                    files.append(item.name)
            except OSError:
                files.append(item.name)
    return sorted(files), sorted(folders)


@dataclass
class _Listing:
    """A folder's contents, indexed by extension and by name."""

    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    namesakes: dict[object, list[str]] = field(default_factory=lambda: defaultdict(list))
    folders: list[str] = field(default_factory=list)
    role_folders: dict[object, list[str]] = field(default_factory=lambda: defaultdict(list))


def _listing(folder: Path) -> _Listing:
    try:
        changed = folder.stat().st_mtime_ns
        if time.time_ns() - changed < _SETTLED_NS:
            return _index.__wrapped__(folder, changed)
        return _index(folder, changed)
    except OSError:
        return _Listing()


@lru_cache(maxsize=32)
def _index(folder: Path, changed: int) -> _Listing:
    files, folders = _contents(folder)
    listing = _Listing(folders=folders)
    for name in files:
        listing.files[naming.extension(name)].append(name)
        listing.namesakes[naming.extension(name), naming.parse(name).words].append(name)
    for name in folders:
        if naming.parse(name).water is not None:
            listing.role_folders[naming.parse(name).words].append(name)
    return listing


def namesakes(entry: Entry) -> list[Path]:
    """The other files in the folder whose names differ only by a word for their role."""
    folder, name = entry.path.parent, entry.path.name
    found = _listing(folder).namesakes.get((naming.extension(name), naming.parse(name).words), [])
    return [folder / other for other in found if other != name]


def neighbours(entry: Entry) -> list[Path]:
    """The files that may be the water scan or the other transients of `entry`, or their rivals.

    For DICOM these are the files of its study. Otherwise, so that a big folder costs no more
    than a small one, they are those nearest to it by name.
    """
    folder, name = entry.path.parent, entry.path.name
    if entry.format in (VARIAN, BRUKER):
        near = _around(_listing(folder).folders, name)
        return [folder / other / entry.files[0].name for other in near]
    if entry.format == DICOM:
        from mrsclass.io.dicom import same_study

        files = [
            place / other
            for place in _places(entry)
            for names in _listing(place).files.values()
            for other in names
        ]
        return same_study(entry.path, files)
    found = []
    suffix = naming.extension(name)
    for place in _places(entry):
        listing = _listing(place)
        for near in {name, *_around(listing.files.get(suffix, []), name)}:
            others = listing.namesakes.get((suffix, naming.parse(near).words), [])
            found += [place / other for other in others]
    return found


def _around(names: list[str], name: str) -> list[str]:
    at = bisect_left(names, name)
    return names[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]


def _places(entry: Entry) -> list[Path]:
    """A scan's folder, and those in and beside it where its water scan may be."""
    folder = entry.path.parent
    above = _listing(folder.parent)
    named = [folder / name for name in _listing(folder).role_folders.get((), [])]
    named += [
        folder.parent / name for name in above.role_folders.get(naming.parse(folder.name).words, [])
    ]
    places = [folder, *(place for place in named if home(place) == home(folder))]
    if entry.origin.study and len(above.folders) <= _MAX_SIBLINGS:
        places += [
            folder.parent / name
            for name in above.folders
            if entry.format == DICOM or naming.parse(name).water
        ]
    return list(dict.fromkeys(places))
