"""One ordered map, run in this process, on local processes or on a Dask cluster."""

import atexit
import gc
import operator
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from mrsclass.core import InputError
from mrsclass.parallel.cluster import on_cluster
from mrsclass.parallel.forks import Fork, can_fork

Item = TypeVar("Item")
Result = TypeVar("Result")

EVERY_CORE = -1

# A new process imports much the same modules as this one, and takes about this long for each.
_IMPORT_S = 7e-4
_PATIENCE_S = 0.02
_IDLE_S = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# The other processes, by number. Each serves one map after another.
_processes: dict[int, Any] = {}


@dataclass(frozen=True)
class Workers:
    """Where long work runs.

    Attributes
    ----------
    jobs
        Local processes, this one included. -1 uses every core, once the work repays it.
    scheduler
        The address of a Dask scheduler, used instead of local processes.
    progress
        Show a progress bar if standard error is a terminal.
    fork
        Whether the work may run in copies of this process, which start at once. That is safe for
        NumPy, but not for every library.
    """

    jobs: int = 1
    scheduler: str | None = None
    progress: bool = False
    fork: bool = False

    def __post_init__(self) -> None:
        if self.jobs < 1 and self.jobs != EVERY_CORE:
            raise InputError(f"jobs is {self.jobs}; give 1 or more, or -1 for every core")

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, label: str = "Working"
    ) -> Iterator[Result]:
        """Yield ``function(item)`` for each item, in order, as the results come in.

        Each call runs on one BLAS thread, so results do not depend on where it ran. An item
        should be worth some tens of milliseconds: pass chunks of anything smaller.
        """
        task = partial(_on_one_thread, function)
        results: Iterator[Result]
        if self.scheduler is not None:
            results = on_cluster(task, items, self.scheduler)
        elif self.jobs != 1 and len(items) > 1:
            work = _SharedWork(task, items)
            results = (
                work.forked(self.jobs) if self.fork and can_fork() else work.results(self.jobs)
            )
        else:
            results = map(task, items)
        return (
            _with_bar(results, len(items), label)
            if self.progress and sys.stderr.isatty()
            else results
        )

    def together(self, calls: Sequence[Callable[[], object]]) -> None:
        """Make calls that write files: side by side if forks may, else here and in turn."""
        if self.jobs != 1 and self.fork and can_fork():
            list(_SharedWork(operator.call, calls).forked(self.jobs))
        else:
            for call in calls:
                call()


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


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with one_thread():
        return function(item)


class _SharedWork:
    """Items that this process works through while others, as they become ready, join in.

    An item that fails in another process is done again in this one. So a process that cannot
    start, or is killed for want of memory, costs only time, and errors are raised from here.
    """

    def __init__(self, task: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._task, self._items = task, items
        self._waiting = deque(range(len(items)))
        # The place of each item that is done, and the call that gives its result.
        self._done: SimpleQueue[tuple[int, Callable[[], Any]]] = SimpleQueue()
        self._making = threading.Lock()
        self._under_way, self._delivered = threading.Event(), 0

    def results(self, jobs: int) -> Iterator[Any]:
        """The result of each item, in order."""
        try:
            if jobs == EVERY_CORE:
                threading.Thread(target=self._recruit, daemon=True).start()
            for number in range(1, min(jobs, len(self._items))):
                self._enlist(number, self._take())
            yield from self._in_order()
        finally:
            if self._delivered < len(self._items):
                for number in list(_processes):
                    _dismiss(number)

    def forked(self, jobs: int) -> Iterator[Any]:
        """The same with forks. They are made at once, before a progress bar starts its thread."""
        count = min(_processes_to_fork() if jobs == EVERY_CORE else jobs, len(self._items))
        forks = []
        with suppress(OSError, AssertionError):  # No room, or this process is a pool's daemon.
            for _ in range(1, count):
                forks.append(Fork(lambda place: self._task(self._items[place])))

        def results() -> Iterator[Any]:
            try:
                for fork in forks:
                    threading.Thread(target=self._feed, args=(fork,), daemon=True).start()
                yield from self._in_order()
            finally:
                for fork in forks:
                    fork.kill()

        return results()

    def _in_order(self) -> Iterator[Any]:
        ready: dict[int, Callable[[], Any]] = {}
        try:
            for place in range(len(self._items)):
                while place not in ready:
                    if self._done.empty() and (taken := self._take()) is not None:
                        self._do_here(taken)
                    ready.update([self._done.get()])
                self._under_way.set()
                self._delivered += 1
                yield ready.pop(place)()
        finally:
            self._waiting.clear()

    def _feed(self, fork: Fork) -> None:
        """Keep a fork at work."""
        try:
            while (place := self._take()) is not None:
                self._done.put((place, fork.run(place)))
        except (EOFError, OSError):
            self._leave(place)

    def _leave(self, place: int | None) -> None:
        """Let this process do an item that another has failed at."""
        if place is not None:
            self._done.put((place, lambda: self._task(self._item(place))))

    def _take(self) -> int | None:
        """The place of the first item that nobody has taken."""
        with suppress(IndexError):
            return self._waiting.popleft()
        return None

    def _item(self, place: int) -> Any:
        with self._making:  # A sequence may make its items as they are asked for.
            return self._items[place]

    def _do_here(self, place: int) -> None:
        try:
            self._done.put((place, partial(_returning, self._task(self._item(place)))))
        except Exception as error:  # It is raised in its turn, after the results before it.
            self._done.put((place, partial(_raising, error)))

    def _recruit(self) -> None:
        """Add a process whenever, at the pace so far, the rest would repay starting it."""
        starting_s = _IMPORT_S * len(sys.modules)
        self._under_way.wait(starting_s)  # The first item fills caches, so it sets no pace.
        start, at_start, processes = time.perf_counter(), len(self._waiting), 1
        while waiting := len(self._waiting):
            pace_s = (time.perf_counter() - start) / (at_start - waiting + 1)
            if processes > waiting or pace_s * waiting < starting_s * (processes + 1):
                time.sleep(_PATIENCE_S)
            elif processes < min(cores(), _room_in_memory()):
                self._enlist(processes, None)
                processes += 1
            else:
                return

    def _enlist(self, number: int, place: int | None) -> None:
        threading.Thread(target=self._supply, args=(number, place), daemon=False).start()

    def _supply(self, number: int, place: int | None) -> None:
        """Keep another process at work. If it is given no item, it takes one once it is ready."""
        try:
            process = _processes[number] = _processes.get(number) or new_process(_IDLE_S)
            if place is None:
                process.submit(callable, self._task).result()  # It imports what the task needs.
                place = self._take()
            while place is not None:
                result = process.submit(self._task, self._item(place)).result()
                self._done.put((place, partial(_returning, result)))
                place = self._take()
        except Exception:
            self._leave(place)
            _dismiss(number)


def _returning(result: Result) -> Result:
    return result


def _raising(error: Exception) -> NoReturn:
    raise error


def cores() -> int:
    """How many cores this process may use, within any limit of its container."""
    import joblib

    return int(joblib.cpu_count())


def _processes_to_fork() -> int:
    """How many processes to use. Counting the cores takes long, and two do no harm on any limit."""
    allowed = len(os.sched_getaffinity(0))
    return min(allowed if allowed <= 2 else cores(), _room_in_memory())


def _room_in_memory() -> int:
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


def _dismiss(number: int) -> None:
    if process := _processes.pop(number, None):
        process.shutdown(kill_workers=True)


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


def tune_memory() -> None:
    """Spare a process of our own the tenth of its time that goes into managing memory."""
    # Look for cyclic garbage seldom, and not at all on leaving.
    gc.set_threshold(10_000, 50)
    atexit.register(gc.freeze)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones instead of asking anew."""
    np.empty(30 * 2**20, np.uint8)


def _with_bar(results: Iterator[Result], total: int, label: str) -> Iterator[Result]:
    from rich.console import Console
    from rich.progress import track

    yield from track(results, label, total, console=Console(stderr=True), transient=True)
