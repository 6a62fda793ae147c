"""What the name of a file or folder says about the scan in it."""

import re
from functools import lru_cache
from typing import NamedTuple

_WATER = (
    r"(?:no|non|un|not)[-_ ]?(?:ws|(?:water[-_ ]?)?sup(?:p|pressed)?)|ws[-_ ]?off|nws|"
    r"(?:water|wat|w|h2o|mrs)?ref(?:erence|scan)?|water|wat|h2o|wus|ecc|w"
)
_METABOLITES = (
    r"(?:water[-_ ]?|w)?sup(?:p|pressed)?|ws[-_ ]?on|ws|act|metab(?:olites?)?|^met(?=/?$)|"
    r"(?:(?<=lcm_)|(?<=jmrui_))a"  # Osprey's exports end in _A and _REF.
)
# "Water suppressed" must be tried before "water".
_ROLE = re.compile(rf"(?<![a-z])(?:(?!ws[-_ ]?off)({_METABOLITES})|({_WATER}))(?![a-z])")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_WORD = re.compile(r"\d+|[^\W\d_]+")
_EXTENSION = re.compile(r"(?<=[^/])(\.nii\.gz|\.[a-z][a-z\d]{0,4}|\.7)$", re.IGNORECASE)


class Name(NamedTuple):
    """A name taken apart.

    Attributes
    ----------
    words
        The words and numbers that are left without those for water and metabolites. A scan and
        its water scan share them.
    water
        Whether the name says water (True), metabolites (False) or neither (None).
    """

    words: tuple[str, ...]
    water: bool | None


def without_extension(name: str) -> str:
    """A file's name or path less its extension. The end of a DICOM UID is not one."""
    return _EXTENSION.sub("", name)


@lru_cache(maxsize=2**16)
def extension(name: str) -> str:
    """The lower-case extension, the same for files of a format that may be partners."""
    suffix = name[len(without_extension(name)) :].lower()
    return {".h2o": ".raw", ".nii.gz": ".nii"}.get(suffix, suffix)


@lru_cache(maxsize=2**16)
def parse(name: str) -> Name:
    """Take a file's name apart. Of several words for its role, the last counts."""
    text = _CAMEL.sub("_", without_extension(name)).lower()
    roles = [found[2] is not None for found in _ROLE.finditer(text)]
    if name.lower().endswith(".h2o"):
        roles.append(True)
    # LCModel's own exports are called RAW, and BIDS has _svs beside _mrsref.
    words = [word for word in _WORD.findall(_ROLE.sub("_", text)) if word not in ("raw", "svs")]
    return Name(tuple(words), roles[-1] if roles else None)


def parse_folder(name: str) -> Name:
    """As `parse`, but what follows a dot is part of the name."""
    return parse(f"{name}/")
