"""Runs a server's background jobs, each on a thread that sleeps until it is due or woken."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from hipocampo.core.errors import HipocampoError
from hipocampo.core.helpers import Helpers, begin_with_limit

T = TypeVar("T")

RETRY_AFTER = 30.0
_QUIET = 0.3  # A caller has the processor to itself for this many seconds.
_LONGEST_WAIT = 2.0  # Steady callers slow a job down, but do not stop it.

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        """Set when the kernel closes; a long job should look at it between batches."""
        self._alarms: dict[str, threading.Event] = {}
        self._threads: list[threading.Thread] = []
        self._last_caller = -math.inf
        self._helpers = Helpers()

    def start(self, jobs: Mapping[str, Callable[[], float | None]]) -> None:
        """Run each job on a thread, and again after the seconds that it returns, until None."""
        for name, job in jobs.items():
            self._alarms[name] = threading.Event()
            thread = threading.Thread(target=self._repeat, args=(name, job), name=name, daemon=True)
            self._threads.append(thread)
            thread.start()

    def wake(self, name: str) -> None:
        """Run a job now. Outside a server, this does nothing."""
        if alarm := self._alarms.get(name):
            alarm.set()

    def alongside(self, work: Callable[[], T], patience: float | None = None) -> Callable[[], T]:
        """Begin short work on another thread, and return a function that gives its outcome.

        If no thread has taken the work up by then, that function does it, so nobody queues.
        With `patience`, it waits only so many seconds, and then raises `Unavailable`.
        """
        return self._helpers.begin(work) if patience is None else begin_with_limit(work, patience)

    def make_way(self) -> None:
        """Note that a caller is waiting. The kernel does so for each tool call, search and save."""
        self._last_caller = time.monotonic()

    def wait_for_a_turn(self) -> float:
        """Wait until callers have been quiet for a moment, and return the seconds since the last.

        A long job calls this between its steps.
        """
        limit = time.monotonic() + _LONGEST_WAIT
        while (left := min(self._last_caller + _QUIET, limit) - time.monotonic()) > 0:
            if self.stopping.wait(left):
                break
        return time.monotonic() - self._last_caller

    def stop(self) -> None:
        self.stopping.set()
        self._helpers.stop()
        for alarm in self._alarms.values():
            alarm.set()
        deadline = time.monotonic() + 0.5
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, name: str, job: Callable[[], float | None]) -> None:
        alarm = self._alarms[name]
        while True:
            alarm.clear()
            if self.stopping.is_set():
                return
            try:
                if (delay := job()) is None:
                    return
            except Exception as error:
                delay = RETRY_AFTER
                if not self.stopping.is_set():
                    log.warning(
                        "%s: %s", name, error, exc_info=not isinstance(error, HipocampoError)
                    )
            alarm.wait(delay)
