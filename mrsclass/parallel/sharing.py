"""Sharing a list of items between this process and others on this machine."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from mrsclass.parallel.forks import Fork
from mrsclass.parallel.processes import cores, new_process, processes_to_fork, room_in_memory

Result = TypeVar("Result")

EVERY_CORE = -1

# A new process imports much the same modules as this one, and takes about this long for each.
_IMPORT_S = 7e-4
_PATIENCE_S = 0.02
_IDLE_S = 30

# The other processes, by number. Each serves one map after another.
_processes: dict[int, Any] = {}


class SharedWork:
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
        count = min(processes_to_fork() if jobs == EVERY_CORE else jobs, len(self._items))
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
            elif processes < min(cores(), room_in_memory()):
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


def _dismiss(number: int) -> None:
    if process := _processes.pop(number, None):
        process.shutdown(kill_workers=True)
