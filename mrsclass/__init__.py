"""From raw single-voxel ¹H MR spectroscopy to a tumour classification.

Research software, not a medical device. Names load on first use, so that a script that only
reads and processes scans never pays for scikit-learn, pandas or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mrsclass.core import Cohort, Fid, InputError, MrsError, ReadError, Spectrum, Step
from mrsclass.core.version import __version__

if TYPE_CHECKING:
    from mrsclass import basis, classify, features, fitting, io, preprocess, simulation
    from mrsclass.batch import convert, quantify_scans, radiomics
    from mrsclass.evaluation import evaluate
    from mrsclass.fitting import quantify
    from mrsclass.io import read, read_cohort, write_cohort, write_jmrui, write_lcmodel, write_nifti
    from mrsclass.mapping import map as map
    from mrsclass.model import load_model, train
    from mrsclass.preprocess import Protocol, process

_HOMES = {
    "Protocol": "preprocess",
    "convert": "batch",
    "evaluate": "evaluation",
    "load_model": "model",
    "map": "mapping",
    "process": "preprocess",
    "quantify": "fitting",
    "quantify_scans": "batch",
    "radiomics": "batch",
    "read": "io",
    "read_cohort": "io",
    "train": "model",
    "write_cohort": "io",
    "write_jmrui": "io",
    "write_lcmodel": "io",
    "write_nifti": "io",
}

__all__ = [
    "Cohort",
    "Fid",
    "InputError",
    "MrsError",
    "Protocol",
    "ReadError",
    "Spectrum",
    "Step",
    "__version__",
    "basis",
    "classify",
    "convert",
    "evaluate",
    "features",
    "fitting",
    "io",
    "load_model",
    "preprocess",
    "process",
    "quantify",
    "quantify_scans",
    "radiomics",
    "read",
    "read_cohort",
    "simulation",
    "train",
    "write_cohort",
    "write_jmrui",
    "write_lcmodel",
    "write_nifti",
]

if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            globals()[name] = getattr(import_module(f"mrsclass.{_HOMES[name]}"), name)
            return globals()[name]
        if name in __all__:
            return import_module(f"mrsclass.{name}")
        raise AttributeError(f"module 'mrsclass' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "map"]  # Not in __all__, where it would hide the built-in.
