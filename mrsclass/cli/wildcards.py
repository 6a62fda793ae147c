"""Wildcards in the paths of a command. Windows's shells leave them to the program."""

import glob
import os
from pathlib import Path
from typing import Any

from mrsclass.core import InputError


def expanded(value: Any) -> Any:
    """An argument, or a list of them, with the files that ``*`` and ``?`` stand for."""
    if isinstance(value, list):
        return [match for item in value for match in _matches(item)]
    first, *others = _matches(value)
    if others:
        raise InputError(f"{value} fits {len(others) + 1} files, but one is needed; name it")
    return first


def _matches(value: Any) -> list[Any]:
    """What fits nothing stays as it is, for the verb to report."""
    if not (isinstance(value, Path) and {"*", "?"} & set(str(value))) or os.path.lexists(value):
        return [value]
    # Brackets are common in names, and no wildcard on Windows.
    found = glob.glob(str(value).replace("[", "[[]"), recursive=True)  # noqa: PTH207 (any root)
    return sorted(map(Path, found)) or [value]
