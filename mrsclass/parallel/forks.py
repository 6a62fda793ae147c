"""Copies of this process. They start in milliseconds, and have the work in their memory."""

import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

_ENDING_S, _CLEARING_UP_S = 0.01, 1.0


def can_fork() -> bool:
    """Only Linux's libraries allow it, and only while no other thread may hold a lock."""
    if sys.platform != "linux":
        return False
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        with suppress(RuntimeError, AssertionError):  # Not every thread can be joined.
            thread.join(_ENDING_S)  # That of the last progress bar may be about to end.
        if thread.is_alive():
            return False
    return True


class Fork:
    """A copy that calls `work` on request. It ends on any error, and when this process does."""

    def __init__(self, work: Callable[[int], Any]) -> None:
        import multiprocessing

        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=self._serve, args=(work, theirs), daemon=True)
        with theirs:
            self._process.start()

    def run(self, place: int) -> Callable[[], Any]:
        """Wait for ``work(place)``, and give the call that unpacks it."""
        self._pipe.send(place)
        return partial(pickle.loads, self._pipe.recv_bytes())

    def kill(self) -> None:
        """End it. A thread that waits in `run` gets an error."""
        self._process.terminate()
        self._process.join(_CLEARING_UP_S)
        self._process.kill()
        self._process.join()

    def _serve(self, work: Callable[[int], Any], pipe: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Half-written files are removed.
        self._pipe.close()
        with suppress(Exception):
            while True:
                pipe.send_bytes(pickle.dumps(work(pipe.recv()), pickle.HIGHEST_PROTOCOL))
