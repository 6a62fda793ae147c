"""The ordered map on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from mrsclass.core import InputError, MissingExtraError

_CONNECT_TIMEOUT_S = 10
_TASKS_IN_FLIGHT_PER_THREAD = 4


def on_cluster(task: Callable[[Any], Any], items: Sequence[Any], address: str) -> Iterator[Any]:
    """Submit a bounded window of tasks. Dask runs again those of a worker that dies."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtraError.for_extra("dask", "a scheduler") from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address!r}; check the address, or use --jobs"
        ) from error
    with client:
        window = _TASKS_IN_FLIGHT_PER_THREAD * max(1, sum(client.nthreads().values()))
        pending: deque[Any] = deque()
        for item in items:
            # Bound into one callable, so that Dask does not search the item for its own keys.
            pending.append(client.submit(partial(task, item), pure=False))
            if len(pending) >= window:
                yield _result(pending.popleft(), address)
        while pending:
            yield _result(pending.popleft(), address)


def _result(future: Any, address: str) -> Any:
    """Wait for as long as there are workers. A scheduler alone would keep a task for ever."""
    had_workers = True
    while not future.done():
        has_workers = bool(future.client.nthreads())
        if not (has_workers or had_workers):
            raise InputError(
                f"the Dask scheduler at {address!r} has no workers; "
                f"start one with: dask worker {address}"
            )
        had_workers = has_workers
        with suppress(TimeoutError):
            future.exception(timeout=_CONNECT_TIMEOUT_S)
    return future.result()
