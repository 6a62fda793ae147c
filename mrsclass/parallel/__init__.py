"""One ordered map, run in this process, on local processes or on a Dask cluster."""

from mrsclass.parallel.processes import cores, new_process
from mrsclass.parallel.sharing import EVERY_CORE
from mrsclass.parallel.tuning import keep_freed_memory, one_thread, tune_memory
from mrsclass.parallel.workers import Workers

__all__ = [
    "EVERY_CORE",
    "Workers",
    "cores",
    "keep_freed_memory",
    "new_process",
    "one_thread",
    "tune_memory",
]
