"""A few threads that do short work beside their caller.

Python joins the threads of a `ThreadPoolExecutor` as it exits, so a call to a service that hangs
would keep the process alive. These are daemons.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

from hipocampo.core.errors import Unavailable

T = TypeVar("T")

_THREADS = 2


class Helpers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._started = self._busy = 0
        self._stopped = False

    def begin(self, work: Callable[[], T]) -> Callable[[], T]:
        with self._lock:
            if self._stopped or self._busy == _THREADS:
                return work
            if self._busy == self._started:
                threading.Thread(target=self._serve, name="helper", daemon=True).start()
                self._started += 1
            self._busy += 1
            outcome: Future[T] = Future()
            self._tasks.put((work, outcome))
        return lambda: work() if outcome.cancel() else outcome.result()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for _ in range(self._started):
                self._tasks.put(None)

    def _serve(self) -> None:
        while task := self._tasks.get():
            _do(*task)
            del task  # It holds a caller's text.
            with self._lock:
                self._busy -= 1


def begin_with_limit(work: Callable[[], T], seconds: float) -> Callable[[], T]:
    """The work has a thread of its own, so that it keeps no helper if it hangs."""
    outcome: Future[T] = Future()
    threading.Thread(target=_do, args=(work, outcome), name="helper", daemon=True).start()

    def result() -> T:
        if not wait([outcome], seconds).done:
            raise Unavailable(f"No answer came within {seconds:g} seconds.")
        return outcome.result()

    return result


def _do(work: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
