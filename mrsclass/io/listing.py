"""What folders hold. Listings are kept while a folder is unchanged, so big ones stay cheap."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import filterfalse
from pathlib import Path

from mrsclass.io import naming

# A folder's time of change is coarse: one that changed this recently may change again unseen.
_SETTLED_NS = 2_000_000_000


@dataclass(frozen=True, eq=False)
class Listing:
    """The sorted names of the files and folders in the folder `path`."""

    path: Path
    names: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()

    @cached_property
    def parent(self) -> Path:
        """The folder above. A path that is kept is hashed and spelt out only once."""
        return self.path.parent

    @cached_property
    def paths(self) -> list[Path]:
        """The folders, but for hidden ones: waste bins and snapshots hold copies, not cases."""
        return [self.path / name for name in self.folders if not name.startswith(".")]

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Those in the folder's name, less any for water and metabolites."""
        return naming.parse_folder(self.path.name).words

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The files by their names without letter case."""
        return {name.casefold(): name for name in self.names}

    @cached_property
    def folders_by_words(self) -> dict[tuple[str, ...], list[Path]]:
        """The folders by the words in their names, less those for water and metabolites."""
        index = defaultdict(list)
        for path in self.paths:
            index[naming.parse_folder(path.name).words].append(path)
        return dict(index)


def listing(folder: Path, *, keep: bool = True) -> Listing:
    """The contents of a folder; empty if it cannot be opened.

    A pass over many folders should not `keep` them: that would push out their parent's.
    """
    try:
        if not keep:
            return _contents(folder)
        name = str(folder)  # Text is compared several times faster than a path.
        changed = os.stat(name).st_mtime_ns  # noqa: PTH116
        if time.time_ns() - changed < _SETTLED_NS:
            return _kept(name, tuple(os.listdir(name)))  # noqa: PTH208 (names only)
        return _kept(name, changed)
    except OSError:
        return Listing(folder)


@lru_cache(maxsize=256)
def _kept(folder: str, state: tuple[str, ...] | int) -> Listing:
    """One listing for as long as the folder's `state`, its names or time of change, lasts."""
    return _contents(Path(folder))


def _contents(folder: Path) -> Listing:
    files, folders = [], []
    with os.scandir(folder) as items:
        for item in items:
            try:
                if item.is_dir():
                    folders.append(item.name)
                # Opening a pipe would never return; a broken link may be a scan that is gone.
                elif item.is_file() or not Path(item).exists():
                    files.append(item.name)
            except OSError:
                continue
    return Listing(folder, tuple(sorted(files)), tuple(sorted(folders)))


def identity_of(path: Path) -> object:
    """What every name of one file or folder shares. Some disks have no inode numbers."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def walk(root: Path) -> Iterator[tuple[Path, Listing | OSError]]:
    """Each folder under `root`, once even if links loop, with its contents or its error."""
    pending, seen = [root], set()
    links: list[Path] = []
    # Links come last, so that a folder goes by its own name and not by that of a link to it.
    while pending or links:
        folder = pending.pop() if pending else links.pop(0)
        try:
            if (identity := identity_of(folder)) in seen:
                continue
            seen.add(identity)
            contents = _contents(folder)
        except OSError as error:
            yield folder, error
            continue
        yield folder, contents
        links += filter(os.path.islink, contents.paths)
        pending += filterfalse(os.path.islink, reversed(contents.paths))
