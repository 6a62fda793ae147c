"""The design of an evaluation, and its TOML form."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from mrsclass.core import InputError, PathLike, ReadError
from mrsclass.core.catalogue import check_number, split_list

FORMAT_VERSION = 1
STUDIES = ("interpret", "paediatric", "oversamplers", "ensembles", "multiview")
SCHEMES = ("folds", "holdout", "centres")
SECTIONS = (
    *("boxes", "hard-cases", "rates", "feature-tests", "synthetic", "freeviz"),
    *("ranks", "metrics", "contrasts"),
)

_COUNTS = {"folds": (2, 1000), "repeats": (1, 1000), "permutations": (0, 10_000)}
_MOST_BYTES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Study:
    """Which recipes are tried on which tasks and splits. docs/studies.md lists the keys."""

    name: str = ""
    title: str = "Evaluation"
    features: Any = ("all",)
    samplers: Any = ("none",)
    classifiers: Any = ("auto",)
    tasks: str | Sequence[Sequence[str]] = "pairwise"
    merge: Mapping[str, Sequence[str]] = field(default_factory=dict)
    positive: str | None = None
    scheme: str = "folds"
    folds: int = 10
    repeats: int = 1
    test_share: float = 0.1
    permutations: int = 0
    subsets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    bagged_subsets: Sequence[str] = ()
    metabolites: Sequence[str] = ()
    views: str | Sequence[str] = ()
    stacks: Sequence[Sequence[str]] = ()
    stack_classifier: str = "rusboost"
    time_limit_s: float | None = None
    sections: Sequence[str] = ()
    quick: bool = False

    def __post_init__(self) -> None:
        for key in ("features", "samplers", "classifiers"):
            object.__setattr__(self, key, _entries(getattr(self, key), key))
        for key, (least, most) in _COUNTS.items():
            check_number("the study", key, getattr(self, key), least, most, whole=True)
            object.__setattr__(self, key, int(getattr(self, key)))
        if isinstance(self.positive, Integral):
            object.__setattr__(self, "positive", str(self.positive))
        share, limit = self.test_share, self.time_limit_s
        for key, valid, remedy in (
            ("name", isinstance(self.name, str), "text"),
            ("title", isinstance(self.title, str), "text"),
            ("stack_classifier", isinstance(self.stack_classifier, str), "text"),
            ("positive", isinstance(self.positive, str | None), "a class, as text"),
            ("scheme", self.scheme in SCHEMES, ", ".join(SCHEMES)),
            ("test_share", isinstance(share, Real) and 0 < share < 1, "a number within 0 to 1"),
            (
                "time_limit_s",
                limit is None or (isinstance(limit, Real) and 0 < limit < 1e7),
                "a positive number of seconds",
            ),
            (
                "tasks",
                self.tasks in ("pairwise", "multiclass") or _lists_of_text(self.tasks, least=1),
                'pairwise, multiclass or lists of classes, as in [["GBM", "MET"]]',
            ),
            ("merge", _named_lists(self.merge), 'new classes, as in AGG = ["GBM", "MET"]'),
            ("subsets", _named_lists(self.subsets), 'patterns, as in glcm = ["*_glcm_*"]'),
            ("bagged_subsets", _texts(self.bagged_subsets), 'a list of subsets, as in ["glcm"]'),
            ("metabolites", _texts(self.metabolites), 'a list of names, as in ["mI", "tCr"]'),
            ("views", self.views == "auto" or _texts(self.views), '"auto" or a list of prefixes'),
            ("stacks", _lists_of_text(self.stacks), 'lists of classifiers, as in [["svm"]]'),
            (
                "sections",
                _texts(self.sections) and set(self.sections) <= set(SECTIONS),
                f"a list from {', '.join(SECTIONS)}",
            ),
        ):
            if not valid:
                raise InputError(f"{key} is {getattr(self, key)!r}; give {remedy}")

    @classmethod
    def load(cls, name_or_path: PathLike, *, quick: bool = False) -> "Study":
        """A built-in study or a TOML file; with `quick`, as its ``[quick]`` table changes it."""
        text = study_text(name_or_path)
        try:
            settings = tomllib.loads(text)
            version = settings.pop("format_version", FORMAT_VERSION)
            if version != FORMAT_VERSION:
                raise InputError(f"format_version is {version!r}; this release reads version 1")
            sizes, lighter = _table(settings, "sizes"), _table(settings, "quick")
            small_sizes = _table(lighter, "sizes")
            if quick:
                settings |= {"repeats": 1} | lighter
                sizes |= small_sizes
            filled = {key: _fill(value, sizes) for key, value in settings.items()}
            return cls(name=Path(name_or_path).stem, quick=quick).changed(**filled)
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise ReadError(f"the study {name_or_path}: {error}") from error

    def changed(self, **settings: Any) -> "Study":
        """A copy with the settings that are not None."""
        keys = [entry.name for entry in fields(self) if entry.name != "quick"]
        if unknown := [key for key in settings if key not in keys]:
            raise InputError(f"there is no setting {unknown[0]!r}; use {', '.join(keys)}")
        return replace(self, **{key: value for key, value in settings.items() if value is not None})


def study_text(name_or_path: PathLike) -> str:
    """The TOML of a built-in study, to copy and change, or of a file."""
    path = Path(name_or_path)
    if isinstance(name_or_path, str) and name_or_path.lower() in STUDIES:
        path = Path(__file__).with_name("studies") / f"{name_or_path.lower()}.toml"
    if not path.is_file():
        raise ReadError(f"there is no study {str(path)!r}; use {', '.join(STUDIES)} or a file")
    if path.stat().st_size > _MOST_BYTES:
        raise ReadError(f"{path} is over {_MOST_BYTES:,} bytes long; give a study's TOML file")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _entries(given: Any, key: str) -> tuple[Any, ...]:
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, str | None):
            entries += split_list("none" if entry is None else entry)
        elif hasattr(entry, "get_params"):
            entries.append(entry)
        else:
            raise InputError(f"{key} holds {entry!r}; give names or scikit-learn estimators")
    if not entries:
        raise InputError(f"{key} is empty; give at least one name")
    return tuple(entries)


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := settings.pop(key, {}), dict):
        raise InputError(f"{key} is {table!r}; write it as a table, [{key}]")
    return table


def _fill(value: Any, sizes: Mapping[str, Any]) -> Any:
    """Replace ``{name}`` in a text, or in lists of them, by that entry of `sizes`."""
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda match: str(sizes.get(match[1], match[0])), value)
    return [_fill(item, sizes) for item in value] if isinstance(value, list) else value


def _texts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _lists_of_text(value: Any, least: int = 0) -> bool:
    listed = isinstance(value, list | tuple) and len(value) >= least
    return listed and all(_texts(item) and item for item in value)


def _named_lists(value: Any) -> bool:
    return isinstance(value, Mapping) and _lists_of_text(list(value.values()))
