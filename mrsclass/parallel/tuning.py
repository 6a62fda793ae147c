"""The threads and the memory of this process, set for work on many small arrays."""

import atexit
import gc
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS on one thread: on arrays as small as ours, more threads only cost time."""
    pools = _thread_pools(len(sys.modules))
    if all(pool.num_threads == 1 for pool in pools.lib_controllers):
        return nullcontext()
    return pools.limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def tune_memory() -> None:
    """Spare a process of our own the tenth of its time that goes into managing memory."""
    # Look for cyclic garbage seldom, and not at all on leaving.
    gc.set_threshold(10_000, 50)
    atexit.register(gc.freeze)
    keep_freed_memory()


@cache
def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones instead of asking anew."""
    np.empty(30 * 2**20, np.uint8)
