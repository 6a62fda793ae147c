"""How many processes this machine has room for, and starting one."""

import os
import signal
import sys
import threading
import time
from typing import Any

from mrsclass.parallel.tuning import tune_memory

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    """How many cores this process may use, within any limit of its container."""
    import joblib

    return int(joblib.cpu_count())


def processes_to_fork() -> int:
    """How many processes to use. Counting the cores takes long, and two do no harm on any limit."""
    allowed = len(os.sched_getaffinity(0))
    return min(allowed if allowed <= 2 else cores(), room_in_memory())


def room_in_memory() -> int:
    """How many processes as large as this one half of the memory holds. Windows does not say."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (2 * max(peak, 1))


def new_process(idle_s: float) -> Any:
    """An executor of one process on one thread, which ends when idle or when this one does."""
    import joblib

    return joblib.externals.loky.ProcessPoolExecutor(
        1, timeout=idle_s, env=_ONE_THREAD, initializer=_follow, initargs=(os.getpid(),)
    )


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end this process if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_memory()
    # On Windows a launcher may stand between the two, and an orphan keeps its parent's id.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
