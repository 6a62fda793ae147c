"""Where long work runs, and the map that runs it there."""

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from mrsclass.core import InputError
from mrsclass.parallel.cluster import on_cluster
from mrsclass.parallel.forks import can_fork
from mrsclass.parallel.sharing import EVERY_CORE, SharedWork
from mrsclass.parallel.tuning import one_thread

Item = TypeVar("Item")
Result = TypeVar("Result")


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
            work = SharedWork(task, items)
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
            list(SharedWork(operator.call, calls).forked(self.jobs))
        else:
            for call in calls:
                call()


def _on_one_thread(function: Callable[[Item], Result], item: Item) -> Result:
    with one_thread():
        return function(item)


def _with_bar(results: Iterator[Result], total: int, label: str) -> Iterator[Result]:
    from rich.console import Console
    from rich.progress import track

    yield from track(results, label, total, console=Console(stderr=True), transient=True)
