"""The finished folds of an unfinished study, kept so that it can resume."""

import json
import zipfile
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from mrsclass.core import PathLike
from mrsclass.core.version import __version__
from mrsclass.evaluation.run.fold import Answer, FoldResult
from mrsclass.io.outputs import atomic_path

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn", "smote-variants")


def library_versions() -> dict[str, str]:
    """The releases on which scores depend."""
    versions = {"mrsclass": __version__}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def clear(folder: Path) -> None:
    """Remove every checkpoint in `folder`, and the folder if it holds nothing else."""
    for path in folder.glob("[0-9a-f]" * 40 + "-*.npz"):
        path.unlink()
    with suppress(OSError):
        folder.rmdir()


class Checkpoint:
    """Files in `folder`, named by a hash of all that `work` holds, so none is ever stale."""

    def __init__(self, folder: PathLike, work: Any) -> None:
        self.folder = Path(folder)
        self.key = joblib.hash((work, library_versions()), hash_name="sha1")

    def load(self, place: int) -> FoldResult | None:
        """The result of the fold at `place`, unless it is absent or damaged."""
        try:
            with self._path(place).open("rb") as file, np.load(file) as stored:
                rest = json.loads(str(stored["rest"]))
                arrays = zip(stored["predicted"], stored["probabilities"], strict=True)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None
        answers = {
            number: Answer(predicted, probabilities, synthetic, tuple(notes), trees)
            for (number, synthetic, notes, trees), (predicted, probabilities) in zip(
                rest["answers"], arrays, strict=True
            )
        }
        return FoldResult(answers, dict(rest["failures"]))

    def save(self, place: int, result: FoldResult) -> None:
        """Store the result of the fold at `place`."""
        answers = result.answers
        rest = {
            "answers": [(n, float(a.synthetic), a.notes, a.trees) for n, a in answers.items()],
            "failures": list(result.failures.items()),
        }
        with atomic_path(self._path(place), at_once=True) as temporary:
            np.savez(
                temporary,
                predicted=np.array([answer.predicted for answer in answers.values()]),
                probabilities=np.array([answer.probabilities for answer in answers.values()]),
                rest=json.dumps(rest),
            )

    def _path(self, place: int) -> Path:
        return self.folder / f"{self.key}-{place}.npz"
