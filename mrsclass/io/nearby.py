"""The files on which the pairing of one scan depends, found without reading a whole folder."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from pathlib import Path

from mrsclass.io import naming
from mrsclass.io.formats import BRUKER, DICOM, VARIAN
from mrsclass.io.listing import listing
from mrsclass.io.pairing import home
from mrsclass.io.record import Given
from mrsclass.io.survey import Entry, look_at

_NEIGHBOURS = 8
_MAX_SIBLINGS = 64


def context(entries: Iterable[Entry], known: set[Path], given: Given) -> list[Entry]:
    """Survey the possible partners of `entries`, and their rivals, adding them to `known`."""
    found: list[Entry] = []
    studies = set()

    def add(files: Iterable[Path]) -> None:
        new = [file for file in dict.fromkeys(files) if file not in known]
        known.update(new)
        found.extend(filter(None, (look_at(file, given) for file in new if file.is_file())))

    for entry in entries:
        if entry.problem or entry.has_water:
            continue
        folder, name = entry.path.parent, entry.path.name
        if entry.format in (VARIAN, BRUKER):
            others = _around(listing(folder).folders, name)
            add(folder / other / entry.files[0].name for other in others)
        elif entry.format == DICOM:
            if (folder, entry.origin.study) not in studies:
                add(_same_study(entry))
            studies.add((folder, entry.origin.study))
        else:
            namesakes = [file for file in _namesakes(folder, name) if file.name != name]
            add(namesakes)
            if not (entry.is_water or any(naming.parse(file.name).water for file in namesakes)):
                add(_nearest(entry))
    return found


def _namesakes(folder: Path, name: str) -> list[Path]:
    names = listing(folder).by_words.get(naming.parse(name).words, [])
    return [folder / other for other in names if naming.extension(other) == naming.extension(name)]


def _nearest(entry: Entry) -> list[Path]:
    """The files nearest by name with their namesakes, which may have a better claim."""
    found, name = [], entry.path.name
    suffix = naming.extension(name)
    for place in _places(entry):
        contents = listing(place)
        for near in (name, *_around(contents.by_extension.get(suffix, []), name)):
            others = contents.by_words.get(naming.parse(near).words, [])
            found += [place / other for other in others if naming.extension(other) == suffix]
    return found


def _same_study(entry: Entry) -> list[Path]:
    """DICOM names say little, so every file is searched for the study."""
    from mrsclass.io.dicom import same_study

    files = [place / name for place in _places(entry) for name in listing(place).names]
    return same_study(entry.path, [file for file in files if file != entry.path])


def _around(names: Sequence[str], name: str) -> Sequence[str]:
    at = bisect_left(names, name)
    first = max(0, min(at - _NEIGHBOURS, len(names) - 2 * _NEIGHBOURS - 1))
    return names[first : first + 2 * _NEIGHBOURS + 1]


def _places(entry: Entry) -> list[Path]:
    """A scan's folder, and those in and beside it where its water scan may be."""
    folder = entry.path.parent
    above = listing(folder.parent)
    named = [folder / name for name in listing(folder).folders_by_words.get((), [])]
    words = naming.parse_folder(folder.name).words
    named += [folder.parent / name for name in above.folders_by_words.get(words, [])]
    places = [folder, *(place for place in named if home(place) == home(folder))]
    if entry.origin.study and len(above.folders) <= _MAX_SIBLINGS:
        places += [
            folder.parent / name
            for name in above.folders
            if entry.format == DICOM or naming.parse_folder(name).water
        ]
    return list(dict.fromkeys(places))
